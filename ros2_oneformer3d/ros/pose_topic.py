"""The poses on a topic, whose type is known only once it has a publisher."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from ..geometry.pose import numbers_of
from ..geometry.pose_history import PoseHistory, TimedPose
from ..io.frames import frame_name
from ..io.messages import nanoseconds
from .kit import is_installed, message_class

_POSE_TYPES = ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
_MOST_POSES = 4000
"""At 200 Hz they cover 20 s, which is longer than any frame waits and takes."""
_LEAST_UPRIGHT = 0.7
"""The cosine of 45 degrees, which is steeper than any stairs."""
_QOS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Best effort matches any publisher."""


@dataclass(frozen=True)
class PoseFrames:
    world: str = ""
    body: str = ""
    """Only Odometry names it."""


class PoseTopic:
    def __init__(self, node: Node, topic: str) -> None:
        self.name = node.resolve_topic_name(topic)
        self.source = f"the pose on {self.name}"
        self.frames = PoseFrames()
        self._node = node
        self._subscription: object = None
        self._offered_types: set[str] = set()
        self._history = PoseHistory(self.source, _MOST_POSES)
        self._lock = threading.Lock()

    def follow(self) -> None:
        """Subscribes once there is a publisher."""
        if self._subscription:
            return
        self._offered_types = {info.topic_type for info in self._node.get_publishers_info_by_topic(self.name)}
        kind = next((kind for kind in _POSE_TYPES if kind in self._offered_types and is_installed(kind)), None)
        if kind:
            self._subscription = self._node.create_subscription(message_class(kind), self.name, self._receive, _QOS)

    def at(self, stamp: int) -> tuple[TimedPose | None, PoseFrames]:
        """Returns the pose at a cloud's stamp, and its frames. Raises InputError while the poses are invalid."""
        with self._lock:
            return self._history.at(stamp, time.monotonic_ns()), self.frames

    @property
    def is_body_upright(self) -> bool:
        """Whether the posed body could be a robot's base. A camera's optical frame, for one, lies on its side."""
        with self._lock:
            last = self._history.last()
        return last is None or bool(last.pose.up[2] > _LEAST_UPRIGHT)

    def why_silent(self) -> str:
        if self._subscription:
            return f"no pose has come on {self.name}"
        if self._offered_types:
            return f"{self.name} has {min(self._offered_types)}, and not Odometry or PoseStamped"
        return f"nobody publishes Odometry or PoseStamped on {self.name}"

    def _receive(self, message: Any) -> None:
        pose = getattr(message.pose, "pose", message.pose)
        numbers = np.array(numbers_of(pose.position, pose.orientation))
        frames = PoseFrames(frame_name(message.header.frame_id), frame_name(getattr(message, "child_frame_id", "")))
        with self._lock:
            if frames != self.frames:  # Poses of different frames must not be interpolated.
                self._history = PoseHistory(self.source, _MOST_POSES)
                self.frames = frames
            self._history.add(nanoseconds(message.header.stamp), time.monotonic_ns(), numbers)
