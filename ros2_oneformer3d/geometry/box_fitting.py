"""The upright box of least footprint around each object's points."""

import numpy as np

from ..jit import compiled
from .boxes import Box

_YAWS = np.radians(np.arange(-45, 45, 3))
_COS, _SIN = np.cos(_YAWS), np.sin(_YAWS)


def upright_boxes(xyz: np.ndarray, owner: np.ndarray, margin: float) -> dict[int, Box]:
    """One for each owner but 0, `margin` larger on every side. The points' z is up."""
    owned = np.flatnonzero(owner)
    numbers, place = np.unique(owner[owned], return_inverse=True)
    low, high = np.full((len(numbers), 3, len(_YAWS)), np.inf), np.full((len(numbers), 3, len(_YAWS)), -np.inf)
    _extend(xyz[owned].astype(np.float64), place, _COS, _SIN, low, high)
    sizes, middles = high - low + 2 * margin, (low + high) / 2
    boxes = {}
    for index, best in enumerate((sizes[:, 0] * sizes[:, 1]).argmin(1)):
        axes = np.array([[_COS[best], -_SIN[best], 0], [_SIN[best], _COS[best], 0], [0, 0, 1]])
        boxes[int(numbers[index])] = Box(axes @ middles[index, :, best], sizes[index, :, best].copy(), axes)
    return boxes


@compiled()
def _extend(
    xyz: np.ndarray, place: np.ndarray, cos: np.ndarray, sin: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    for point in range(len(xyz)):
        x, y, z, box = xyz[point, 0], xyz[point, 1], xyz[point, 2], place[point]
        for yaw in range(len(cos)):
            for axis, along in enumerate((cos[yaw] * x + sin[yaw] * y, cos[yaw] * y - sin[yaw] * x, z)):
                if along < low[box, axis, yaw]:
                    low[box, axis, yaw] = along
                if along > high[box, axis, yaw]:
                    high[box, axis, yaw] = along
