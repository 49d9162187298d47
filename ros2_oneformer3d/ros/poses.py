"""How a sensor was turned when it took a cloud."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

_STALE_NANOSECONDS = 10**9


@dataclass(frozen=True)
class Pose:
    """Of a cloud's frame, in a frame whose z is up."""

    rotation: np.ndarray

    @property
    def up(self) -> np.ndarray:
        """In the cloud's frame."""
        return self.rotation[2]


class Poses(Protocol):
    def find(self, header: Header, world_frame: str) -> Pose | None:
        """Never waits."""


class NoPoses:
    def find(self, header: Header, world_frame: str) -> Pose | None:
        return None


class TfPoses:
    def __init__(self, node: Node) -> None:
        import tf2_ros

        self._buffer, self._unknown = tf2_ros.Buffer(node=node), tf2_ros.TransformException
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    def find(self, header: Header, world_frame: str) -> Pose | None:
        stamp = Time.from_msg(header.stamp)
        # A cloud often arrives just ahead of its transform; the latest one then serves.
        for time in (stamp, Time()):
            try:
                # Frames from ROS 1 bags begin with a slash, which tf2 refuses.
                found = self._buffer.lookup_transform(world_frame.lstrip("/"), header.frame_id.lstrip("/"), time)
            except self._unknown:
                continue
            found_at = Time.from_msg(found.header.stamp).nanoseconds  # zero for a static transform
            if found_at and stamp.nanoseconds and abs(found_at - stamp.nanoseconds) > _STALE_NANOSECONDS:
                return None
            turn = found.transform.rotation
            return Pose(Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix())
        return None


def listen_for_poses(node: Node) -> Poses:
    try:
        return TfPoses(node)
    except ImportError:
        node.get_logger().info("tf2_ros is not installed, so TF is not used")
        return NoPoses()
