"""TF through tf2, with what tf2 does not tell: whether a link has turned invalid or fallen silent."""

import time
from typing import Any

import numpy as np
import tf2_ros
from rclpy.node import Node
from rclpy.time import Time

from ..errors import InputError
from ..geometry.pose import Pose, check_numbers, numbers_of
from ..geometry.pose_history import TimedPose, invalid_pose_error, unstamped_age
from ..io.frames import frame_name, link_name, path_between
from ..io.messages import nanoseconds


class _WatchedBuffer(tf2_ros.Buffer):
    """Notes the state of each link, by its child frame."""

    def __init__(self) -> None:
        super().__init__()
        self.parents: dict[str, str] = {}
        self.faults: dict[str, str] = {}
        self.heard_at: dict[str, float] = {}
        """Only for the links that move."""

    def set_transform(self, transform: Any, authority: str) -> None:
        self.heard_at[frame_name(transform.child_frame_id)] = time.monotonic()
        if self._is_valid(transform):
            super().set_transform(transform, authority)

    def set_transform_static(self, transform: Any, authority: str) -> None:
        if self._is_valid(transform):
            super().set_transform_static(transform, authority)

    def _is_valid(self, transform: Any) -> bool:
        child = frame_name(transform.child_frame_id)
        self.parents[child] = frame_name(transform.header.frame_id)
        try:
            check_numbers(numbers_of(transform.transform.translation, transform.transform.rotation))
        except InputError as error:
            self.faults[child] = str(error)
            return False
        self.faults.pop(child, None)
        return True


class Tf:
    def __init__(self, node: Node) -> None:
        self._buffer = _WatchedBuffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    def forget_motion(self) -> None:
        """After a step back in time, tf2 would refuse the new transforms as old ones. It keeps the static ones."""
        self._buffer.clear()

    def look_up(self, source: str, stamp: int, target: str) -> TimedPose | None:
        """Returns the pose of the source frame in the target frame. Raises InputError if a link is invalid."""
        path = path_between(self._buffer.parents, source, target)
        if path is None:
            return None
        if stamp > 0 and (exact := self._transform(source, stamp, target)):
            return TimedPose(exact[0])

        children = [*path[0], *path[1]]
        for child in children:
            if fault := self._buffer.faults.get(child):
                raise invalid_pose_error(link_name(self._buffer.parents[child], child), fault)
        latest = self._transform(source, 0, target)  # A cloud often arrives just ahead of its transform.
        if latest is None:
            return None
        pose, found_at = latest
        now = time.monotonic()
        silence = max((now - self._buffer.heard_at.get(child, now) for child in children), default=0)
        return TimedPose(pose, (stamp - found_at) / 1e9 if stamp and found_at else unstamped_age(silence), silence)

    def _transform(self, source: str, stamp: int, target: str) -> tuple[Pose, int] | None:
        """Returns a pose and its stamp. A stamp of 0 asks for the latest."""
        try:
            found = self._buffer.lookup_transform(target, source, Time(nanoseconds=stamp))
        except tf2_ros.TransformException:
            return None
        numbers = np.array(numbers_of(found.transform.translation, found.transform.rotation))
        return Pose.from_numbers(numbers), nanoseconds(found.header.stamp)
