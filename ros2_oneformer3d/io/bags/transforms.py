"""A bag's TF tree, whole, so that every cloud gets the pose between the transforms before and after it."""

from array import array
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ...geometry.pose import Pose, numbers_of
from ...geometry.pose_history import PoseHistory, TimedPose
from ..frames import frame_name, link_name, path_between
from ..messages import nanoseconds


@dataclass
class _Link:
    """Most links, such as an arm's joints, are never asked for, so they stay as bare numbers until they are."""

    name: str
    is_static: bool = False
    times: list[tuple[int, int]] = field(default_factory=list)
    """Each transform's stamp and time of recording."""
    numbers: array = field(default_factory=lambda: array("d"))

    @cached_property
    def history(self) -> PoseHistory:
        history = PoseHistory(self.name)
        for (stamp, recorded_at), numbers in zip(self.times, np.reshape(self.numbers, (-1, 7)), strict=True):
            history.add(stamp, recorded_at, numbers)
        return history


class Transforms:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._links: dict[str, _Link] = {}

    def add(self, transform: Any, recorded_at: int, is_static: bool) -> None:
        """Adds a TransformStamped. All are added, in the order of recording, before any is looked up."""
        child = frame_name(transform.child_frame_id)
        self._parents[child] = frame_name(transform.header.frame_id)
        if child not in self._links:
            self._links[child] = _Link(link_name(self._parents[child], child))
        link = self._links[child]
        link.is_static |= is_static
        link.times.append((nanoseconds(transform.header.stamp), recorded_at))
        link.numbers.extend(numbers_of(transform.transform.translation, transform.transform.rotation))

    def look_up(self, source: str, stamp: int, recorded_at: int, target: str) -> TimedPose | None:
        """Returns the pose of the source frame in the target frame. Raises InputError if a link is invalid."""
        path = path_between(self._parents, source, target)
        if path is None:
            return None
        in_ancestor = []
        for children in path:
            steps = [self._step(self._links[child], stamp, recorded_at) for child in reversed(children)]
            if not all(steps):
                return None
            in_ancestor.append(reduce(TimedPose.__matmul__, filter(None, steps), TimedPose(Pose())))
        return in_ancestor[1].inverse() @ in_ancestor[0]

    @staticmethod
    def _step(link: _Link, stamp: int, recorded_at: int) -> TimedPose | None:
        return link.history.last() if link.is_static else link.history.at(stamp, recorded_at)
