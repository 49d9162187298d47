"""A bounded map of voxels, each with votes for its class and for its object."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from . import map_loops
from .free_space import FreeSpace
from .map_loops import VOXEL

_STEPS = np.array(sorted(product((-1, 0, 1), repeat=3), key=lambda step: np.abs(step).sum())) @ (1 << 42, 1 << 21, 1)
_SHARE_KEPT = 0.8
_LARGEST_OBJECT = 4.0  # metres


@dataclass(frozen=True)
class Carving:
    nearby: np.ndarray
    """Rows: every voxel of the objects that the frame could touch."""
    seen_through: np.ndarray
    """The object of each voxel that was seen through, or 0."""
    cleared: np.ndarray
    """The same, for those that are now gone."""


class VoxelMap:
    """When it is full, the voxels that were seen longest ago make room."""

    def __init__(self, edge: float, capacity: int) -> None:
        self.edge, self.capacity, self._count = edge, capacity, 0
        self.restore(np.zeros(0, VOXEL), np.zeros((0, 3), np.float32))

    def occupied(self) -> np.ndarray:
        """Rows of `voxels` and `positions`."""
        return np.flatnonzero(~np.isnan(self.positions[: self._count, 0]))

    def look_up(self, xyz: np.ndarray, around: int = 7) -> np.ndarray:
        """Each point's row, or -1. `around` is how many cells to try: 7 adds those across a face, and 27 all."""
        rows = np.empty(len(xyz), np.int64)
        map_loops.look_up(xyz, self.edge, _STEPS[:around], self._slots, self.voxels, rows)
        return rows

    def make_room(self, points: int) -> bool:
        """True if voxels were dropped. Earlier rows are void either way."""
        if self._count + points <= len(self.voxels):
            return False
        rows, most = self.occupied(), max(int(_SHARE_KEPT * self.capacity) - points, 0)
        if is_full := len(rows) > most:
            rows = np.sort(rows[np.argsort(-self.voxels["seen_at"][rows], kind="stable")[:most]])
        self.restore(self.voxels[rows], self.positions[rows], points)
        return is_full

    def fuse(self, xyz: np.ndarray, label: np.ndarray, owner: np.ndarray, weight: np.ndarray, now: int) -> np.ndarray:
        """Each point's row."""
        if self._count + len(xyz) > len(self.voxels):
            raise IndexError("make room first")
        rows, votes = np.empty(len(xyz), np.int64), (label.astype(np.int64), owner.astype(np.int64), weight)
        self._count = map_loops.fuse(
            xyz, *votes, self.edge, now, self._slots, self.voxels, self.positions, self._count, rows
        )
        return rows

    def carve(self, xyz: np.ndarray, sensor: np.ndarray) -> Carving:
        """Clears voxels that the sensor has seen through a few times running, on its way to the points."""
        free = FreeSpace.of(xyz - sensor, 2 * self.edge)
        reach = free.farthest + _LARGEST_OBJECT
        nearby, missed = np.empty((2, self._count), np.int64)
        positions = self.positions[: self._count]
        near_count, miss_count = map_loops.carve(sensor, free.clear_to, reach, self.voxels, positions, nearby, missed)
        missed = missed[:miss_count]
        return Carving(nearby[:near_count], np.abs(missed), -missed[missed < 0])

    def count_seen_through(self, xyz: np.ndarray, sensor: np.ndarray) -> int:
        """Counts the voxels that lie between the sensor and its (N, 3) points."""
        return FreeSpace.of(xyz - sensor, 2 * self.edge).count_within(self.positions[self.occupied()] - sensor)

    def reassign(self, rows: np.ndarray, old: int, new: int) -> None:
        map_loops.reassign(rows, old, new, self.voxels)

    def drop(self, rows: np.ndarray) -> None:
        keys = self.voxels["key"][rows]
        self.voxels[rows], self.positions[rows] = np.zeros((), VOXEL), np.nan
        self.voxels["key"][rows] = keys

    def restore(self, voxels: np.ndarray, positions: np.ndarray, spare: int = 0) -> None:
        """The arrays grow by doubling, so a small scene takes little memory."""
        self._count = len(voxels)
        size = max(min(2 * (self._count + spare), self.capacity), self._count + spare, 1)
        self.voxels, self.positions = np.zeros(size, VOXEL), np.zeros((size, 3), np.float32)
        self.voxels[: self._count], self.positions[: self._count] = voxels, positions
        self._slots = np.full(1 << (3 * size // 2).bit_length(), -1, np.int32)
        map_loops.index(self.voxels, self._count, self._slots)
