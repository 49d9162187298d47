"""Upright boxes around objects."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class Box:
    """In the input's frame."""

    EDGES: ClassVar = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]

    center: np.ndarray
    size: np.ndarray
    """Along the box's own axes; the third is its height."""
    rotation: np.ndarray
    """(3, 3), whose columns are the box's axes; the third is up."""

    @property
    def corners(self) -> np.ndarray:
        """(8, 3); corners whose indices differ in one bit share an edge."""
        return self.center + ((np.indices((2, 2, 2)).reshape(3, 8).T - 0.5) * self.size) @ self.rotation.T

    @property
    def edges(self) -> np.ndarray:
        """(12, 2, 3)."""
        return self.corners[self.EDGES]

    def is_near(self, other: "Box") -> bool:
        """Whether the spheres around the two meet."""
        return 2 * math.dist(self.center, other.center) < math.hypot(*self.size) + math.hypot(*other.size)

    def holds(self, xyz: np.ndarray, margin: float = 0) -> np.ndarray:
        return (np.abs((xyz - self.center) @ self.rotation) < self.size / 2 + margin).all(1)
