"""Depth noise that would cost the network dearly: scattered points, and frames that hold nothing else."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..sparse.tables import neighbour_table
from .grid import distinct, mean_by, voxelise
from .patches import Patches
from .points import Points
from .up import camera_axes

_CELL = 0.05
_SPARSER = 0.05  # Speckle fills less than this share of the pixels that a surface in its place would.
_LEAST_SPECKLE = 1000  # Points. Fewer cost little, so the network labels them.
_LEAST_ISOLATED_PATCHES = 50  # With fewer, a frame is clean, and is spared the search.
_LEAST_PATCHES_OF_NOISE = 8000  # A frame that fills fewer is quick to segment, whatever it holds.
_SIGHT_LINE = 0.02  # Radians. About a hundred pixels of a VGA camera share one.
_LAYER = 0.2  # Metres along a line of sight.
_MOST_LAYERS = 12  # A surface fills one or two, and a stereo camera smears a wall 10 m away over about eight.
_RANGE_STEPS = 1 << 16  # More layers than the farthest valid point needs.


@dataclass(frozen=True)
class CleanCloud:
    """The valid points, and those of them that are worth showing to the network."""

    points: Points
    is_speckle: Tensor | None
    """(valid,), or None if all points are kept."""
    kept: Points
    patches: Patches | None
    """Of the kept points."""
    sensor: np.ndarray | None
    """Where the cloud was seen from, in the frame of `points.xyz`. None for a scan."""

    @property
    def kept_index(self) -> Tensor:
        """Each kept point's place in the input."""
        return self.points.index if self.is_speckle is None else self.points.index[~self.is_speckle]

    @classmethod
    def of(cls, points: Points, needs_patches: bool) -> "CleanCloud":
        """Only a cloud with a viewpoint is cleaned. With `needs_patches`, a camera's frame is known without one."""
        sensor = points.viewpoint
        if sensor is None and not needs_patches:
            return cls(points, None, points, None, None)
        patches = Patches.of(points.xyz)
        if sensor is None:
            is_camera = camera_axes(patches.occupied + points.origin) is not None
            return cls(points, None, points, patches, -points.origin if is_camera else None)
        kept = points
        is_speckle = _find_speckle(points.xyz, sensor, patches) if points.superpoints is None else None
        if is_speckle is not None:
            kept = points.part((~is_speckle).nonzero()[:, 0])
            patches = Patches.of(kept.xyz)
        _refuse_noise(kept.xyz, sensor, patches)
        return cls(points, is_speckle, kept, patches, sensor)


def _find_speckle(xyz: Tensor, sensor: np.ndarray, patches: Patches) -> Tensor | None:
    """(N,) whether each of a frame's (N, 3) points is speckle, or None if there is too little to matter."""
    if patches.isolated_count < _LEAST_ISOLATED_PATCHES:
        return None
    keys, cell = voxelise(xyz, _CELL)
    counts = torch.bincount(cell)
    nearby = torch.nn.functional.pad(counts, (0, 1))[neighbour_table(keys).long()].sum(0)  # An absent one reads the 0.
    # A surface has fewer points in a cell the farther away it is. This undoes that.
    density = nearby * (mean_by(xyz, cell, len(keys)) - xyz.new_tensor(sensor)).square().sum(1)
    point_density = density[cell]
    is_speckle = point_density < _SPARSER * point_density[:: 1 + len(xyz) // 1000].median()
    return is_speckle if is_speckle.sum() >= _LEAST_SPECKLE else None


def _refuse_noise(xyz: Tensor, sensor: np.ndarray, patches: Patches) -> None:
    """Raise `InputError` if a frame's (N, 3) points fill the space before the sensor instead of lying on surfaces."""
    if len(patches.occupied) < _LEAST_PATCHES_OF_NOISE:
        return
    rays = xyz - xyz.new_tensor(sensor)
    ranges = rays.norm(dim=1).clamp(min=_CELL)
    sight_lines, sight_line = voxelise(rays / ranges[:, None], _SIGHT_LINE)
    filled, _ = distinct(sight_line * _RANGE_STEPS + (ranges / _LAYER).long())
    layers = len(filled) / len(sight_lines)
    if layers > _MOST_LAYERS:
        raise InputError(
            f"the frame is noise: its points fill {layers * _LAYER:.1f} m of the average line of sight, and the limit "
            f"is {_MOST_LAYERS * _LAYER:.1f} m. Check the camera's depth image"
        )
