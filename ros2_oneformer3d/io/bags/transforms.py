"""A bag's TF tree, whole, so that every cloud gets the pose between the transforms before and after it."""

from array import array
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry.pose import Pose, PoseHistory, numbers_of
from ..messages import nanoseconds


class Transforms:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static, self._histories = set[str](), dict[str, PoseHistory]()
        # Most frames, such as an arm's joints, are never asked for, so they stay as bare numbers.
        self._stamps, self._numbers = defaultdict[str, list[int]](list), defaultdict[str, array](lambda: array("d"))

    def add(self, transform: Any, is_static: bool) -> None:
        """A TransformStamped. All are added before any is looked up."""
        child, motion = transform.child_frame_id.lstrip("/"), transform.transform
        self._parents[child] = transform.header.frame_id.lstrip("/")
        self._stamps[child].append(nanoseconds(transform.header.stamp))
        self._numbers[child].extend(numbers_of(motion.translation, motion.rotation))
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
            if not (step := self._history(frame).at(0 if frame in self._static else stamp)):
                break
            poses[parent], frame = (step[0] @ poses[frame][0], max(step[1], poses[frame][1])), parent
        return poses

    def _history(self, frame: str) -> PoseHistory:
        if frame not in self._histories:
            self._histories[frame] = PoseHistory()
            for stamp, numbers in zip(self._stamps[frame], np.reshape(self._numbers[frame], (-1, 7)), strict=True):
                with suppress(InputError):  # as tf2 passes over what is no pose
                    self._histories[frame].add(stamp, Pose.from_numbers(numbers))
        return self._histories[frame]
