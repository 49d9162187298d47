"""The level planes in a sensor's view, any of which may be the ground.

Positions are in metres, in a frame whose origin is the sensor and whose z is within some degrees of up.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from .grid import STRIDES, voxelise

_COLUMN_WIDTHS = (0.05, 0.15)  # A stair tread holds several of the first. The second is for sparse clouds.
_LOWEST_LAYER = 0.15  # A column's points up to this far above its lowest one tell a floor from the foot of a wall.
_ROUGHNESS = 0.008  # The standard deviation of height in a flat column, close to the sensor,
_ROUGHNESS_PER_METRE = 0.005  # and its growth with range, which allows for a stereo camera.
_SLOPE_BASELINE = 2  # Columns. Slopes between direct neighbours are mostly noise.
_STEEPEST_SLOPE = 0.3  # Rise over run. Anything steeper is a step between two levels.
_SEED_THICKNESS = 0.025  # A plane is fitted to columns within this, which is under half of the lowest pallet.
_SEPARATION = 0.035  # Columns this near a plane are its own, and start no other level.
_TILT_PRIOR = 0.3  # Square metres. It holds a level of a few columns parallel to the rest, and a larger one hardly.
_FIT_ROUNDS = 4
_NEAR = 0.3  # Metres. Columns within about this of the robot all weigh alike.
_LEAST_COLUMNS = 10  # Fewer than these line up by chance in clutter.
_MOST_LEVELS = 10  # A floor, furniture, and the treads of a flight that are near enough to resolve.


@dataclass(frozen=True)
class Level:
    """The plane z = slope . (x, y) + offset, and the columns that lie on it."""

    slope: np.ndarray  # (2,)
    offset: float
    cells: np.ndarray  # (C, 3)
    area: float  # square metres

    @cached_property
    def distances(self) -> np.ndarray:
        """(C,) from the sensor to each column, on the floor plan."""
        return np.hypot(self.cells[:, 0], self.cells[:, 1])

    @cached_property
    def normal(self) -> np.ndarray:
        direction = np.append(-self.slope, 1)
        return direction / np.linalg.norm(direction)

    @property
    def depth(self) -> float:
        """The distance from the sensor down to the plane. An error in the tilt of the mount does not change it."""
        return float(-self.offset * self.normal[2])

    def height_of(self, xyz: np.ndarray) -> np.ndarray:
        """The signed distance of (..., 3) points above the plane."""
        return xyz @ self.normal + self.depth


@dataclass(frozen=True)
class FlatColumns:
    """The columns of a grid on the floor plan in which the lowest thing is a flat surface."""

    keys: np.ndarray  # (C,) sorted
    cells: np.ndarray  # (C, 3) the mean of that surface's points
    width: float

    @classmethod
    def of(cls, xyz: np.ndarray, ranges: np.ndarray, width: float) -> "FlatColumns":
        """From (N, 3) float32 points and the (N,) ranges at which they were measured."""
        plan = torch.from_numpy(xyz * np.array([1, 1, 0], np.float32))
        keys, column = (tensor.numpy() for tensor in voxelise(plan, width))
        lowest = np.full(len(keys), np.inf, np.float32)
        np.minimum.at(lowest, column, xyz[:, 2])
        rise = xyz[:, 2] - lowest[column]
        is_low = rise < _LOWEST_LAYER
        counts = np.bincount(column, is_low)
        x, y, mean_rise, mean_square, mean_range = (
            np.bincount(column, values * is_low) / counts for values in (xyz[:, 0], xyz[:, 1], rise, rise**2, ranges)
        )
        is_flat = mean_square - mean_rise**2 < (_ROUGHNESS + _ROUGHNESS_PER_METRE * mean_range) ** 2
        cells = np.column_stack([x, y, lowest + mean_rise])
        return cls(keys[is_flat], cells[is_flat], width)

    def slopes(self, axis: int) -> np.ndarray:
        """(C,) the slope along x or y from each column to a nearby one, or NaN if there is no gentle one."""
        slopes = np.full(len(self.keys), np.nan)
        wanted = self.keys + _SLOPE_BASELINE * STRIDES[axis]
        place = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        start = np.flatnonzero(self.keys[place] == wanted)
        end = place[start]
        step = self.cells[end] - self.cells[start]
        is_gentle = np.abs(step[:, 2]) < _STEEPEST_SLOPE * step[:, axis]
        slopes[end[is_gentle]] = slopes[start[is_gentle]] = step[is_gentle, 2] / step[is_gentle, axis]
        return slopes


def find_levels(xyz: np.ndarray) -> list[Level]:
    """The level planes below the sensor among (N, 3) float32 points."""
    below = xyz[xyz[:, 2] < 0]
    ranges = np.sqrt(np.einsum("ni,ni->n", below, below))
    for width in _COLUMN_WIDTHS:
        columns = FlatColumns.of(below, ranges, width)
        if levels := _levels_of(columns):
            break
    return levels


def _levels_of(columns: FlatColumns) -> list[Level]:
    """Fit a plane to the height at which the most is seen, take out its columns, and repeat."""
    slopes = np.column_stack([columns.slopes(0), columns.slopes(1)])
    is_extended = np.isfinite(slopes).all(1)  # The lower rim of a wall is level too, but it extends only one way.
    cells = columns.cells[is_extended]
    if len(cells) < _LEAST_COLUMNS:
        return []
    # Near columns are the precise ones, and a ramp ahead must not lift the plane off the floor before it.
    importance = (np.hypot(cells[:, 0], cells[:, 1]) + _NEAR) ** -4
    importance /= importance.max()
    # Local slopes give the tilt. One plane through all columns would lean from a floor onto a low platform.
    common_slope = np.array([_weighted_median(along, importance) for along in slopes[is_extended].T])
    levels = []
    for _ in range(_MOST_LEVELS):
        heights = cells[:, 2] - cells[:, :2] @ common_slope
        order = heights.argsort()
        starts = np.arange(len(order))
        ends = np.searchsorted(heights[order], heights[order] + _SEED_THICKNESS)
        totals = np.append(0, importance[order].cumsum())
        support = np.where(ends - starts >= _LEAST_COLUMNS, totals[ends] - totals[starts], 0)
        if not support.any():
            break
        first = support.argmax()
        is_seed = np.zeros(len(cells), bool)
        is_seed[order[first : ends[first]]] = True
        slope, offset = _fit_plane(cells, importance / importance[is_seed].mean(), is_seed, common_slope)
        is_member = np.abs(cells[:, 2] - cells[:, :2] @ slope - offset) < _SEPARATION
        if is_member.sum() >= _LEAST_COLUMNS and offset < 0:
            levels.append(Level(slope, offset, cells[is_member], float(is_member.sum()) * columns.width**2))
        is_left = ~(is_member | is_seed)
        cells = cells[is_left]
        importance = importance[is_left]
    return levels


def _fit_plane(
    cells: np.ndarray, importance: np.ndarray, is_seed: np.ndarray, prior_slope: np.ndarray
) -> tuple[np.ndarray, float]:
    """The slope and offset of a plane, by least squares that is reweighted with Tukey's biweight."""
    plan = cells[:, :2]
    heights = cells[:, 2] - plan @ prior_slope
    weights = importance * is_seed
    for _ in range(_FIT_ROUNDS):
        centre = weights @ plan / weights.sum()
        mean_height = weights @ heights / weights.sum()
        spread = plan - centre
        weighted = spread.T * weights
        tilt = np.linalg.solve(weighted @ spread + _TILT_PRIOR * np.eye(2), weighted @ (heights - mean_height))
        residuals = heights - mean_height - spread @ tilt
        weights = importance * np.maximum(1 - (residuals / _SEED_THICKNESS) ** 2, 0) ** 2
    return prior_slope + tilt, float(mean_height - centre @ tilt)


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])
