"""Where one frame is in another."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..errors import InputError
from .boxes import Box


@dataclass(frozen=True)
class Pose:
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    """Columns: the inner frame's axes in the outer one."""
    position: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_message(cls, position: Any, turn: Any) -> "Pose":
        """From a point or vector, and a quaternion."""
        return cls.from_numbers(np.array(numbers_of(position, turn)))

    @classmethod
    def from_numbers(cls, numbers: np.ndarray) -> "Pose":
        if not (np.abs(numbers) < 1e9).all() or np.linalg.norm(numbers[3:]) < 1e-3:
            raise InputError(f"a pose needs a finite position and a non-zero quaternion; got {numbers.tolist()}")
        return cls(Rotation.from_quat(numbers[3:]).as_matrix(), numbers[:3])

    @property
    def up(self) -> np.ndarray:
        """The outer frame's z, in the inner one."""
        return self.rotation[2]

    def __matmul__(self, inner: "Pose") -> "Pose":
        return Pose(self.rotation @ inner.rotation, self.rotation @ inner.position + self.position)

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.position @ self.rotation)

    def apply(self, xyz: np.ndarray) -> np.ndarray:
        return xyz @ self.rotation.T + self.position

    def move_box(self, box: Box) -> Box:
        return Box(self.apply(box.center), box.size, self.rotation @ box.rotation)


def numbers_of(position: Any, turn: Any) -> list[float]:
    return [position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w]


class PoseHistory:
    """A moving frame's poses, by time in nanoseconds."""

    _JUMP, _WIDEST_GAP = 10**9, 10**9

    def __init__(self, most: int | None = None) -> None:
        self._most, self._entries = most, list[tuple[int, Pose]]()

    def add(self, stamp: int, pose: Pose) -> None:
        """With a bound, this is a live source, on which a step back in time is a looping bag or a restart."""
        if self._most and self._entries and stamp < self._entries[-1][0] - self._JUMP:
            self._entries.clear()
        self._entries.insert(self._place(stamp), (stamp, pose))
        if self._most:
            del self._entries[: -self._most]

    def at(self, stamp: int) -> tuple[Pose, float] | None:
        """The pose, and how many seconds it is off: none, between two that are known. A stamp of 0 is the latest."""
        if not self._entries:
            return None
        if not stamp:
            return self._entries[-1][1], 0
        place = self._place(stamp)
        around = self._entries[max(place - 1, 0) : place + 1]
        if len(around) == 1 or around[1][0] - around[0][0] > self._WIDEST_GAP:
            known_at, pose = min(around, key=lambda entry: abs(entry[0] - stamp))
            return pose, abs(known_at - stamp) / 1e9
        (start, first), (end, second) = around
        share, step = (stamp - start) / (end - start), first.inverse() @ second
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(step.rotation).as_rotvec())
        return first @ Pose(turn.as_matrix(), share * step.position), 0

    def _place(self, stamp: int) -> int:
        return bisect_left(self._entries, stamp, key=lambda entry: entry[0])
