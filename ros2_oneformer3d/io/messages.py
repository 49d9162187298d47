"""Results as ROS messages. A `Kit` makes them, for rclpy or for a bag, so nothing here imports ROS."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from ..classes import NO_LABEL, ObjectClass
from ..geometry.boxes import Box
from ..result import FLOOR, Instance, MapPoints, Result
from .cloud import Cloud
from .pointcloud2 import DATATYPES, PointLabels, fill_labelled, labelled_layout

CLOUD = "sensor_msgs/msg/PointCloud2"
MARKERS = "visualization_msgs/msg/MarkerArray"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
LABELS = "vision_msgs/msg/LabelInfo"
FRAME_OUTPUTS = {
    "markers": MARKERS,
    "detections": DETECTIONS,
    "voxels": CLOUD,
    "filtered": CLOUD,
    "label_image": "sensor_msgs/msg/Image",
    "cloud": CLOUD,
}
"""What each frame gives, by topic, lightest first."""

_CODES = {np.dtype("<" + name): code for code, name in DATATYPES.items()}
_LINE_WIDTH = 0.015
_TEXT_HEIGHT = 0.12
_SPACE_WIDTH = _TEXT_HEIGHT / 2
"""RViz takes this from a caption's scale.x. At 0, a space is as wide as in a text that is a metre high."""
_MARKER, _LINE_LIST, _TEXT, _DELETE_ALL = "visualization_msgs/msg/Marker", 5, 9, 3


class Kit(Protocol):
    def new(self, kind: str, /, **fields: Any) -> Any:
        """A message; the fields that are not given have their defaults."""

    def blank(self, size: int) -> Any:
        """Writable bytes, in the form that a message's `data` takes."""


class Messages:
    def __init__(self, kit: Kit, header: Any) -> None:
        self._kit, self._new, self._header = kit, kit.new, header

    def of_frame(self, topic: str, cloud: Cloud, result: Result, removed: Collection[str], lifetime: float) -> Any:
        """None if this cloud has no such output. `removed` are the classes that `filtered` leaves out."""
        if topic == "markers":
            return self.markers(result.instances, result.classes, lifetime)
        if topic == "detections":
            return self.detections(result.instances)
        if topic == "label_image":
            return self._label_image(result, cloud.height) if cloud.height > 1 else None
        if topic == "voxels":
            of_tokens = PointLabels(result.tokens.label, result.tokens.instance, result.tokens.confidence)
            return self._labelled_cloud(result.voxel_xyz, of_tokens.take(result.voxel_token), result.classes)
        labels = PointLabels(result.label, result.instance, result.confidence)
        if topic == "filtered":
            kept = _kept_points(result, removed)
            return self._labelled_cloud(cloud.xyz[kept], labels.take(kept), result.classes, is_dense=True)
        return self._labelled_cloud(cloud.xyz, labels, result.classes, cloud.height)

    def cloud(self, points: np.ndarray, height: int = 1) -> Any:
        """`points` is a structured array."""
        message = self._blank_cloud(points.dtype, len(points), height, is_dense=False)
        np.frombuffer(message.data, np.uint8)[:] = points.view(np.uint8)
        return message

    def _labelled_cloud(
        self,
        xyz: np.ndarray,
        labels: PointLabels,
        classes: Sequence[ObjectClass],
        height: int = 1,
        is_dense: bool = False,
    ) -> Any:
        layout = labelled_layout(xyz)
        message = self._blank_cloud(layout, len(xyz), height, is_dense)
        fill_labelled(np.frombuffer(message.data, layout), xyz, labels, classes)
        return message

    def map(self, points: MapPoints, classes: Sequence[ObjectClass]) -> Any:
        labels = PointLabels(points.label, points.instance, points.confidence)
        return self._labelled_cloud(points.xyz, labels, classes, is_dense=True)

    def _label_image(self, result: Result, height: int) -> Any:
        """A pixel with no label has the largest value, as vision_msgs asks."""
        pixel = np.dtype("u1" if len(result.classes) < 256 else "<u2")
        width = len(result.label) // height
        data = self._kit.blank(len(result.label) * pixel.itemsize)
        np.frombuffer(data, pixel)[:] = result.label
        layout = {
            "height": height,
            "width": width,
            "encoding": f"mono{8 * pixel.itemsize}",
            "step": width * pixel.itemsize,
        }
        return self._new(FRAME_OUTPUTS["label_image"], header=self._header, data=data, **layout)

    def labels(self, classes: Sequence[ObjectClass], threshold: float) -> Any:
        names = [self._new("vision_msgs/msg/VisionClass", class_id=i, class_name=c.name) for i, c in enumerate(classes)]
        return self._new(LABELS, header=self._header, class_map=names, threshold=float(threshold))

    def detections(self, objects: Sequence[Instance]) -> Any:
        return self._new(DETECTIONS, header=self._header, detections=[self._detection(item) for item in objects])

    def markers(self, objects: Sequence[Instance] = (), classes: Sequence[ObjectClass] = (), seconds: float = 0) -> Any:
        """A box and a caption for each object, in place of the previous frame's."""
        # RViz takes a DELETEALL with an empty namespace to mean every namespace, and wants a frame even for it.
        markers = [self._new(_MARKER, header=self._header, action=_DELETE_ALL)]
        lifetime = self._new("builtin_interfaces/msg/Duration", sec=int(seconds), nanosec=int(seconds % 1 * 1e9))
        for item in objects:
            box, common = item.box, {"header": self._header, "id": item.id, "lifetime": lifetime}
            corners = [self._triple("Point", corner) for corner in (box.corners - box.center) @ box.rotation]
            above = box.center + box.rotation[:, 2] * (box.size[2] / 2 + _TEXT_HEIGHT)
            outline = {
                "pose": self._pose(box),
                "points": [corners[end] for edge in Box.EDGES for end in edge],
                "scale": self._triple("Vector3", (_LINE_WIDTH, 0, 0)),
                "color": self._colour(classes[item.label].colour),
            }
            caption = {
                "pose": self._new("geometry_msgs/msg/Pose", position=self._triple("Point", above)),
                "text": f"{item.name}\n{item.score:.0%}",
                "scale": self._triple("Vector3", (_SPACE_WIDTH, 0, _TEXT_HEIGHT)),
                "color": self._colour((255, 255, 255)),
            }
            markers.append(self._new(_MARKER, ns="boxes", type=_LINE_LIST, **common, **outline))
            markers.append(self._new(_MARKER, ns="captions", type=_TEXT, **common, **caption))
        return self._new(MARKERS, markers=markers)

    def _blank_cloud(self, point: np.dtype, count: int, height: int, is_dense: bool) -> Any:
        width = count // max(height, 1)
        return self._new(
            CLOUD,
            header=self._header,
            height=height,
            width=width,
            fields=[
                self._new("sensor_msgs/msg/PointField", name=name, offset=offset, datatype=_CODES[dtype], count=1)
                for name, (dtype, offset, *_) in (point.fields or {}).items()
            ],
            point_step=point.itemsize,
            row_step=point.itemsize * width,
            data=self._kit.blank(count * point.itemsize),
            is_dense=is_dense,
        )

    def _detection(self, item: Instance) -> Any:
        new, pose = self._new, self._pose(item.box)
        hypothesis = new("vision_msgs/msg/ObjectHypothesis", class_id=item.name, score=item.score)
        placed = new("geometry_msgs/msg/PoseWithCovariance", pose=pose)
        return new(
            "vision_msgs/msg/Detection3D",
            header=self._header,
            results=[new("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=placed)],
            bbox=new("vision_msgs/msg/BoundingBox3D", center=pose, size=self._triple("Vector3", item.box.size)),
            id=str(item.id),
        )

    def _pose(self, box: Box) -> Any:
        x, y, z, w = Rotation.from_matrix(box.rotation).as_quat().tolist()
        turn = self._new("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)
        return self._new("geometry_msgs/msg/Pose", position=self._triple("Point", box.center), orientation=turn)

    def _triple(self, kind: str, values: Sequence[float] | np.ndarray) -> Any:
        x, y, z = map(float, values)
        return self._new(f"geometry_msgs/msg/{kind}", x=x, y=y, z=z)

    def _colour(self, rgb: tuple[int, int, int]) -> Any:
        return self._new("std_msgs/msg/ColorRGBA", r=rgb[0] / 255, g=rgb[1] / 255, b=rgb[2] / 255, a=1.0)


def _kept_points(result: Result, removed: Collection[str]) -> np.ndarray:
    """Returns the indices of the valid points whose class is not removed. Only the ground counts as floor."""
    is_class_kept = np.zeros(NO_LABEL + 1, bool)
    is_class_kept[: len(result.classes)] = [name == FLOOR or name not in removed for name in result.class_names]
    is_kept = is_class_kept.take(result.label)
    if FLOOR in removed:
        is_kept &= ~result.is_ground
    return np.flatnonzero(is_kept)


def nanoseconds(stamp: Any) -> int:
    return stamp.sec * 10**9 + stamp.nanosec
