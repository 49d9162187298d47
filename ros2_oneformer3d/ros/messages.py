"""Results as ROS messages."""

import array

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.duration import Duration
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..geometry.boxes import Box
from ..io.pointcloud2 import DATATYPES, LABELLED, labelled_points
from ..result import Instance, Result

_CODES = {np.dtype("<" + name): code for code, name in DATATYPES.items()}
_LINE_WIDTH, _TEXT_HEIGHT = 0.015, 0.12


def cloud_message(header: Header, points: np.ndarray, height: int = 1) -> PointCloud2:
    """`points` is a structured array."""
    message = _blank_cloud(header, points.dtype, len(points), height)
    np.frombuffer(message.data, np.uint8)[:] = points.view(np.uint8)
    return message


def labelled_cloud(header: Header, xyz: np.ndarray, token: np.ndarray, result: Result, height: int = 1) -> PointCloud2:
    message = _blank_cloud(header, LABELLED, len(xyz), height)
    labelled_points(xyz, token, result, np.frombuffer(message.data, LABELLED))
    return message


def _blank_cloud(header: Header, point: np.dtype, count: int, height: int) -> PointCloud2:
    layout, width = (point.fields or {}).items(), count // max(height, 1)
    message = PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=[
            PointField(name=name, offset=offset, datatype=_CODES[dtype], count=1)
            for name, (dtype, offset, *_) in layout
        ],
        point_step=point.itemsize,
        row_step=point.itemsize * width,
        is_dense=False,
    )
    message.data = array.array("B", [0]) * (count * point.itemsize)  # rclpy would check any other type byte by byte.
    return message


def no_markers(header: Header) -> MarkerArray:
    # RViz takes a DELETEALL with an empty namespace to mean every namespace, and wants a frame even for it.
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def markers_message(header: Header, result: Result, seconds: float) -> MarkerArray:
    """A box and a caption for each object, in place of the previous frame's."""
    message, lifetime = no_markers(header), Duration(seconds=seconds).to_msg()
    for item in result.instances:
        red, green, blue = (channel / 255 for channel in result.classes[item.label].colour)
        for marker in (_box(item.box, ColorRGBA(r=red, g=green, b=blue, a=1.0)), _caption(item)):
            marker.header, marker.id, marker.lifetime = header, item.id, lifetime
            message.markers.append(marker)
    return message


def _box(box: Box, colour: ColorRGBA) -> Marker:
    x, y, z, w = Rotation.from_matrix(box.rotation).as_quat().tolist()
    return Marker(
        ns="boxes",
        type=Marker.LINE_LIST,
        pose=Pose(position=_point(box.center), orientation=Quaternion(x=x, y=y, z=z, w=w)),
        points=[_point(end) for end in (box.edges.reshape(-1, 3) - box.center) @ box.rotation],
        scale=Vector3(x=_LINE_WIDTH),
        color=colour,
    )


def _caption(item: Instance) -> Marker:
    above = item.box.center + item.box.rotation[:, 2] * (item.box.size[2] / 2 + _TEXT_HEIGHT)
    return Marker(
        ns="captions",
        type=Marker.TEXT_VIEW_FACING,
        pose=Pose(position=_point(above)),
        text=f"{item.name}\n{item.score:.0%}",
        scale=Vector3(z=_TEXT_HEIGHT),
        color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
    )


def _point(position: np.ndarray) -> Point:
    x, y, z = position.tolist()
    return Point(x=x, y=y, z=z)
