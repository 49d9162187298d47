"""Upright boxes around objects."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .level import Levelling

_YAWS = np.radians(np.arange(-45, 45, 3))
_HEADINGS = np.stack([[np.cos(_YAWS), np.sin(_YAWS)], [-np.sin(_YAWS), np.cos(_YAWS)]]).transpose(1, 0, 2)


@dataclass(frozen=True)
class Box:
    """In the input's frame."""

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
        return self.corners[[(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]]


def upright_boxes(levelled: np.ndarray, owner: np.ndarray, margin: float, levelling: "Levelling") -> dict[int, Box]:
    """One for each owner but 0."""
    order = np.flatnonzero(owner)
    order = order[owner[order].argsort(kind="stable")]
    numbers, starts = np.unique(owner[order], return_index=True)
    parts = zip(numbers.tolist(), np.split(levelled[order], starts)[1:], strict=True)
    return {number: _upright_box(points, margin, levelling) for number, points in parts}


def _upright_box(levelled: np.ndarray, margin: float, levelling: "Levelling") -> Box:
    """The box of least footprint around levelled (N, 3) points, `margin` larger on every side."""
    x, y = np.ascontiguousarray(levelled[:, :2].T, np.float64)
    along = _HEADINGS[0, ..., None] * x + _HEADINGS[1, ..., None] * y
    low, high = along.min(2) - margin, along.max(2) + margin
    best = (high - low).prod(0).argmin()
    axes = np.eye(3)
    axes[:2, :2] = _HEADINGS[:, :, best]
    low, high = (
        np.append(low[:, best], levelled[:, 2].min() - margin),
        np.append(high[:, best], levelled[:, 2].max() + margin),
    )
    rotation = levelling.rotation.T @ axes
    return Box(levelling.origin + rotation @ (low + high) / 2, high - low, rotation)
