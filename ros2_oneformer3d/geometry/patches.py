"""A cloud's flat patches, and what they say about gravity, the floor and the walls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from ..devices import on_host
from ..sparse.tables import neighbour_table
from .grid import mean_by, transform, voxelise
from .surfaces import flat_normals, normal_tensors

_EDGE = 0.09
_MOST_POINTS = 60_000
_POINTS_FOR_AXES = 2000
_LEAST_FLOOR_AREA = 0.25


@dataclass(frozen=True)
class Floor:
    height: float
    area: float


@dataclass(frozen=True)
class Patches:
    occupied: np.ndarray  # (V, 3) one position for each occupied cell, flat or not
    positions: np.ndarray  # (P, 3)
    normals: np.ndarray  # (P, 3)
    isolated_count: int
    """How many occupied cells touch no other."""

    @classmethod
    def of(cls, xyz: Tensor) -> "Patches":
        xyz = xyz[:: 1 + len(xyz) // _MOST_POINTS]
        frame = _principal_frame(xyz)
        local = transform(xyz, frame)
        keys, voxel = voxelise(local, _EDGE)
        neighbours = neighbour_table(keys)
        normals, is_flat = flat_normals(normal_tensors(mean_by(local, voxel, len(keys)), neighbours))
        centroids = mean_by(xyz, voxel, len(keys))
        is_isolated = (neighbours >= 0).sum(0) == 1
        in_input_axes = on_host(normals[is_flat]) @ frame[:, :3].astype(np.float32)
        return cls(on_host(centroids), on_host(centroids[is_flat]), in_input_axes, int(is_isolated.sum()))

    def agreement(self, ups: np.ndarray, degrees: float) -> tuple[np.ndarray, np.ndarray]:
        """For (U, 3) directions: how nearly level, and how nearly upright, each patch is, as (U, P) from 0 to 1."""
        cosines = np.einsum("ui,ip->up", ups.astype(np.float32), self._components)
        sharpness = np.float32(np.radians(degrees) ** -2)
        exponent = np.square(cosines, out=cosines) * sharpness
        # Much lower, and the results would be denormals, on which a CPU crawls.
        return np.exp(np.maximum(exponent - sharpness, -30)), np.exp(np.maximum(-exponent, -30))

    def settle(self, ups: np.ndarray, degrees: float) -> np.ndarray:
        """For each of (U, 3) guesses, the direction within about `degrees` that best squares with floors and walls."""
        if not len(self.normals):  # On empty operands, einsum can read stale memory.
            return ups
        products = (self._components[:, None] * self._components).reshape(9, -1)
        for tolerance in np.geomspace(degrees, 4, 6):
            level, upright = self.agreement(ups, tolerance)
            # The last term holds whatever the patches leave free, such as the roll in front of one wall.
            cost = np.einsum("up,kp->uk", 0.4 * upright - level, products).reshape(-1, 3, 3)
            best = np.linalg.eigh(cost - 3 * ups[:, None] * ups[..., None])[1][..., 0]
            ups = np.where((best * ups).sum(1, keepdims=True) >= 0, best, -best)
        return ups

    @cached_property
    def _components(self) -> np.ndarray:
        return np.ascontiguousarray(self.normals.T)

    def floor(self, up: np.ndarray, viewpoint: np.ndarray | None) -> Floor | None:
        """The lowest sizeable level surface, unless much of the cloud, or the sensor, is under it."""
        heights = np.sort(self.positions[np.abs(self.normals @ up) > 0.96] @ up)
        if not len(heights):
            return None
        areas = (np.searchsorted(heights, heights + 0.06) - np.arange(len(heights))) * _EDGE**2
        sizeable = areas >= max(_LEAST_FLOOR_AREA, 0.08 * areas.max())
        lowest = heights[sizeable.argmax()]
        members = heights[(heights >= lowest) & (heights < lowest + 0.15)]
        height = float(np.median(members))
        is_raised = np.mean(self.occupied @ up < height - 0.2) > 0.03
        if not sizeable.any() or is_raised or (viewpoint is not None and viewpoint @ up < height):
            return None
        return Floor(height, len(members) * _EDGE**2)

    def wall_heading(self, rotation: np.ndarray) -> float:
        """The angle about z, within ±45 degrees, that most walls face once the cloud is rotated."""
        x, y, z = rotation @ self.normals.T
        votes = ((x + 1j * y) ** 4)[np.abs(z) < 0.25]
        heading = np.angle(votes.sum())
        for _ in range(3):
            heading = np.angle(votes @ np.exp(4 * np.cos(np.angle(votes) - heading)))
        return float(heading) / 4


def _principal_frame(xyz: Tensor) -> np.ndarray:
    """(3, 4), to the cloud's principal axes about its mean. A grid there does not depend on the input's axes."""
    sample = on_host(xyz[:: 1 + len(xyz) // _POINTS_FOR_AXES]).astype(np.float64)
    middle = sample.mean(0)
    offsets = sample - middle
    axes = np.linalg.eigh(offsets.T @ offsets)[1].T
    along = offsets @ axes.T
    skew = (along * along * along).sum(0)
    axes *= np.where(skew < 0, -1, 1)[:, None]
    # Half a cell's shift keeps a cloud that is one plane in one layer of cells.
    return np.column_stack([axes, _EDGE / 2 - axes @ middle])
