"""Where one frame is in another."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..errors import InputError
from .boxes import Box

_LARGEST_NUMBER = 1e9  # No frame on Earth has such coordinates.
_SHORTEST_QUATERNION = 1e-3


@dataclass(frozen=True)
class Pose:
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    """Columns: the inner frame's axes in the outer one."""
    position: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_numbers(cls, numbers: np.ndarray) -> "Pose":
        """Makes a pose from a position and a quaternion, x first."""
        check_numbers(numbers.tolist())
        return cls(Rotation.from_quat(numbers[3:]).as_matrix(), numbers[:3])

    @property
    def up(self) -> np.ndarray:
        """The outer frame's z, in the inner one."""
        return self.rotation[2]

    @property
    def distance(self) -> float:
        """The length of the translation, in metres."""
        return float(np.linalg.norm(self.position))

    @property
    def angle(self) -> float:
        """The size of the rotation, in radians."""
        return float(np.arccos(np.clip((np.trace(self.rotation) - 1) / 2, -1, 1)))

    def scaled(self, share: float) -> "Pose":
        """Returns this share of the motion, about the same axis and along the same line."""
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(self.rotation).as_rotvec())
        return Pose(turn.as_matrix(), share * self.position)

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


def check_numbers(numbers: list[float]) -> None:
    """Raises InputError unless these are a position and a quaternion."""
    if not all(abs(number) < _LARGEST_NUMBER for number in numbers) or math.hypot(*numbers[3:]) < _SHORTEST_QUATERNION:
        listed = ", ".join(f"{number:g}" for number in numbers).replace("nan", "NaN")
        raise InputError(f"a pose needs a finite position and a non-zero quaternion; got {listed}")
