"""The ground as a slightly bent sheet with a thickness, and which points lie in it."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter, maximum_filter
from torch import Tensor

from ..devices import has_loops
from . import loops
from .pose import Pose

_CELL = 0.125  # Metres. Within a cell, a slope of five degrees is an error of 5 mm.
_MOST_CELLS = 600  # Along each side. The cells of a larger floor grow.
_SMOOTHING = 0.25  # Metres. A scan or a sensor bends over longer distances than this, and a step over shorter ones.
_CAPTURE = 0.025  # Flat places this near the sheet draw it to themselves. The lowest pallet is over twice as high.
_PLANAR_BEND = 0.012  # Where the sheet has bent further than this, the floor is no plane,
_CAPTURE_PER_BEND = 1.5  # so the sheet reaches further to keep up with it,
_MOST_CAPTURE = 0.085  # though never as far as a stair is high.
_RIVAL_WEIGHT = 0.3  # Enough to keep the sheet off a noisy platform, and little enough to let it follow a slope.
_LEAST_SUPPORT = 0.02  # Flat places in a cell, after smoothing. With fewer, no ground was seen within about 0.5 m.
_KNOWN_ROUNDS = 3
_GUESS_ROUNDS = 12
_SCAN_ROUNDS = 30  # Each round extends the sheet by about half a metre from where it meets the plane.
_BEND_PER_METRE = 0.007  # A depth camera bends a floor by up to 2 cm at 3 m. More than that is a ramp.
_DOUBT_PER_BEND = 4.0  # A floor that bends more is followed only roughly. This keeps those of real scans whole,
_DOUBT_CELLS = 25  # within a square of this side.
_LEAST_TOLERANCE = 0.025  # This takes in mats, thresholds and cables, which a robot drives over.
_TOLERANCE_PER_METRE = 0.011  # However noisy the sensor is, a pallet 6 cm high stands out within 3 m,
_MOST_TOLERANCE = 0.1  # and a kerb at any range.
_DEVIATIONS = 3.0
_DEVIATION_PER_MEDIAN = 1.4826  # Of the absolute value of normal noise.
_SURE_SHARE = 0.6  # In the rest of the tolerance, the foot of an object is as likely as noise.
_SCAN_SURE = 0.02
_SCAN_TOLERANCE = 0.04  # A scan's passes lie some centimetres apart, and no robot steers by its labels.


@dataclass(frozen=True)
class GroundSurface:
    """A grid over a plane. Each cell has the ground's height above the plane, and two distances from that height.

    A point within the first distance is ground. A point beyond the second is not. Between them, the network decides.
    """

    to_grid: np.ndarray
    """(4, 3) takes a row (x, y, z, 1) of the cloud to its place in cells and its height above the plane in metres."""
    cells: np.ndarray
    """(X, Y, 3) float32. A point outside the grid uses the nearest cell."""

    @classmethod
    def of_frame(
        cls, plane: Pose, flat: np.ndarray, xyz: np.ndarray, sensor_height: float, is_guess: bool
    ) -> "GroundSurface":
        """The ground that a sensor sees, with a tolerance that follows the noise measured on it.

        `plane` is the pose in the cloud's frame of a frame that lies on the ground under the sensor. In that frame,
        `flat` is (C, 3) places on flat surfaces and `xyz` is an (N, 3) sample of the points. A ground of known
        height bends only as far as a sensor distorts it. A guessed one follows any gentle slope.
        """
        near = xyz[np.abs(xyz[:, 2]) < _MOST_TOLERANCE]
        grid = _Grid.around(np.vstack([flat, near]))
        ranges = np.hypot(grid.distances(), sensor_height)
        distortion = _BEND_PER_METRE * ranges
        bend, _ = grid.follow(flat, _GUESS_ROUNDS, np.inf) if is_guess else grid.follow(flat, _KNOWN_ROUNDS, distortion)

        widest = np.clip(_TOLERANCE_PER_METRE * ranges, _LEAST_TOLERANCE, _MOST_TOLERANCE)
        cell = grid.cell_of(near)
        errors = np.abs(near[:, 2] - bend.flat[cell])
        # Depth noise grows with the square of the range, and rays flatten with it, so noise in height is linear.
        relative_errors = (errors / ranges.flat[cell])[errors < widest.flat[cell]]
        noise_per_metre = _DEVIATION_PER_MEDIAN * np.median(relative_errors) if len(relative_errors) else 0.0
        tolerance = np.clip(_DEVIATIONS * noise_per_metre * ranges, _LEAST_TOLERANCE, widest)
        doubt = _doubt(bend, np.maximum(distortion, _CAPTURE))
        return grid.surface(plane, bend, _SURE_SHARE * tolerance, tolerance + doubt)

    @classmethod
    def of_scan(cls, plane: Pose, flat: np.ndarray) -> "GroundSurface":
        """A scan's floor, however it drifts. Far from it, as on another level of a house, the network decides."""
        grid = _Grid.around(flat)
        bend, is_supported = grid.follow(flat, _SCAN_ROUNDS, np.inf)
        tolerance = np.where(is_supported, _SCAN_TOLERANCE + _doubt(bend, _PLANAR_BEND), np.inf)
        return grid.surface(plane, bend, _SCAN_SURE * is_supported, tolerance)

    @classmethod
    def unseen(cls, plane: Pose, is_guess: bool) -> "GroundSurface":
        """A ground that is out of view. The plane may cut an obstacle, so the network has to agree.

        A guessed one holds no point at all.
        """
        zero = np.zeros((1, 1))
        return _Grid(np.zeros(2), _CELL, (1, 1)).surface(
            plane, zero, zero, zero if is_guess else zero + _LEAST_TOLERANCE
        )

    def without_network(self) -> "GroundSurface":
        """The surface for a model that cannot name a floor: all that is within a measured tolerance is ground."""
        height, sure, tolerance = np.moveaxis(self.cells, 2, 0)
        tolerance = np.where(sure > 0, tolerance, 0)
        return GroundSurface(self.to_grid, np.stack([height, tolerance, tolerance], 2))

    def contains(self, xyz: Tensor, point_token: Tensor, is_floor: np.ndarray) -> Tensor:
        """(N,) whether each of (N, 3) points is ground. `is_floor` says which tokens the network calls floor."""
        to_grid = self.to_grid.astype(np.float32)
        if has_loops(xyz.device):
            is_ground = torch.empty(len(xyz), dtype=torch.bool)
            loops.find_ground(
                xyz.contiguous().numpy().ravel(),
                tuple(to_grid.ravel()),
                self.cells,
                point_token.contiguous().numpy(),
                is_floor,
                is_ground.numpy(),
            )
            return is_ground
        motion = xyz.new_tensor(to_grid)
        x, y, z = ((xyz[..., None] * motion[:3]).sum(1) + motion[3]).unbind(1)  # A matrix product may round to TF32.
        row = x.clamp(0, self.cells.shape[0] - 1).long()
        column = y.clamp(0, self.cells.shape[1] - 1).long()
        height, sure, tolerance = xyz.new_tensor(self.cells)[row, column].unbind(1)
        is_called_floor = torch.from_numpy(is_floor).to(xyz.device)[point_token]
        return (z - height).abs() < torch.where(is_called_floor, tolerance, sure)


@dataclass(frozen=True)
class _Grid:
    corner: np.ndarray  # (2,)
    cell_size: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, xyz: np.ndarray) -> "_Grid":
        corner = xyz[:, :2].min(0)
        extent = xyz[:, :2].max(0) - corner
        cell_size = max(_CELL, float(extent.max()) / _MOST_CELLS)
        rows, columns = (extent // cell_size).astype(int) + 1
        return cls(corner, cell_size, (rows, columns))

    def cell_of(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) the flat index of the nearest cell to each point."""
        row, column = ((xyz[:, :2] - self.corner) / self.cell_size).astype(np.int64).T
        return np.ravel_multi_index((row, column), self.shape, mode="clip")

    def distances(self) -> np.ndarray:
        """(X, Y) from the origin to the middle of each cell."""
        x, y = (np.indices(self.shape) + 0.5) * self.cell_size + self.corner[:, None, None]
        return np.hypot(x, y)

    def follow(self, flat: np.ndarray, rounds: int, most_bend: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Bend the plane z = 0 to the (C, 3) places near it, by normalised convolution.

        Returns (X, Y) heights, and (X, Y) whether any such place is near each cell.
        """
        cell = self.cell_of(flat)
        bend = np.zeros(self.shape)
        captured_count = -1
        for _ in range(rounds):
            offsets = np.abs(flat[:, 2] - bend.flat[cell])
            reach = _CAPTURE + _CAPTURE_PER_BEND * (np.abs(bend.flat[cell]) - _PLANAR_BEND)
            is_captured = offsets < reach.clip(_CAPTURE, _MOST_CAPTURE)
            if is_captured.sum() <= captured_count:
                break
            captured_count = is_captured.sum()
            support = self._smoothed_sum(cell, is_captured)
            # The noise of a low platform reaches down into the sheet. Its other places hold the sheet where it is.
            rivals = self._smoothed_sum(cell, ~is_captured & (offsets < _MOST_TOLERANCE))
            inertia = _RIVAL_WEIGHT * rivals + _LEAST_SUPPORT / 10
            pull = self._smoothed_sum(cell, flat[:, 2] * is_captured)
            bend = np.clip((pull + inertia * bend) / (support + inertia), -most_bend, most_bend)
        return bend, support > _LEAST_SUPPORT

    def surface(self, plane: Pose, height: np.ndarray, sure: np.ndarray, tolerance: np.ndarray) -> GroundSurface:
        to_plane = plane.inverse()
        motion = np.vstack([to_plane.rotation.T, to_plane.position - np.append(self.corner, 0)])
        cells = np.stack([height, sure, tolerance], 2).astype(np.float32)
        return GroundSurface(motion / [self.cell_size, self.cell_size, 1], cells)

    def _smoothed_sum(self, cell: np.ndarray, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(cell, values, self.shape[0] * self.shape[1]).reshape(self.shape)
        return gaussian_filter(sums, _SMOOTHING / self.cell_size, mode="constant")


def _doubt(bend: np.ndarray, usual_bend: np.ndarray | float) -> np.ndarray:
    """(X, Y) metres that are added to the tolerance near where the sheet has bent more than is usual."""
    return _DOUBT_PER_BEND * maximum_filter(np.maximum(np.abs(bend) - usual_bend, 0), _DOUBT_CELLS)
