"""The space that a sensor has seen to be empty."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from . import map_loops

_NOISE = 0.01
"""A depth camera's error at 1 m, generously. It grows with the square of the range."""


@dataclass(frozen=True)
class FreeSpace:
    clear_to: np.ndarray
    """The range up to which each direction is empty, on the six faces of a cube around the sensor."""
    farthest: float

    @classmethod
    def of(cls, rays: np.ndarray, margin: float) -> "FreeSpace":
        """Takes the (N, 3) points that the sensor saw, measured from it, and keeps `margin` metres short of them."""
        view = map_loops.blank_view()
        map_loops.draw_ranges(rays, view)
        bins = view.shape[1] - 2
        # Beside an edge, or where nothing came back, space is not known to be empty.
        nearest = reduce(np.minimum, (view[:, r : r + bins, c : c + bins] for r in range(3) for c in range(3)))
        nearest = np.where(np.isfinite(view[:, 1:-1, 1:-1]), nearest, 0)
        clear_to = np.maximum(nearest - margin - _NOISE * nearest**2, 0).astype(np.float32)
        return cls(clear_to, float(np.max(view, where=np.isfinite(view), initial=0)))

    def count_within(self, xyz: np.ndarray) -> int:
        """Counts the (N, 3) points, measured from the sensor, that it would have had to look through."""
        return map_loops.count_seen_through(self.clear_to, xyz)
