"""A bag's TF tree, whole, so that every cloud gets the pose between the transforms before and after it."""

from collections import defaultdict
from typing import Any

from ...errors import InputError
from ...geometry.pose import Pose, PoseHistory
from ..messages import nanoseconds


class Transforms:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._histories, self._static = defaultdict[str, PoseHistory](PoseHistory), set[str]()

    def add(self, transform: Any, is_static: bool) -> None:
        """A TransformStamped. Like tf2, this passes over one that is no pose."""
        child = transform.child_frame_id.lstrip("/")
        try:
            pose = Pose.from_message(transform.transform.translation, transform.transform.rotation)
        except InputError:
            return
        self._parents[child] = transform.header.frame_id.lstrip("/")
        self._histories[child].add(nanoseconds(transform.header.stamp), pose)
        if is_static:
            self._static.add(child)

    def look_up(self, inner: str, stamp: int, outer: str) -> tuple[Pose, float] | None:
        """Also how many seconds it is off."""
        of_inner, of_outer = (self._in_ancestors(frame.lstrip("/"), stamp) for frame in (inner, outer))
        if (common := next((frame for frame in of_inner if frame in of_outer), None)) is None:
            return None
        (inner_pose, inner_error), (outer_pose, outer_error) = of_inner[common], of_outer[common]
        return outer_pose.inverse() @ inner_pose, max(inner_error, outer_error)

    def _in_ancestors(self, frame: str, stamp: int) -> dict[str, tuple[Pose, float]]:
        poses = {frame: (Pose(), 0.0)}
        while (parent := self._parents.get(frame)) is not None and parent not in poses:
            step = self._histories[frame].at(0 if frame in self._static else stamp)
            assert step
            poses[parent], frame = (step[0] @ poses[frame][0], max(step[1], poses[frame][1])), parent
        return poses
