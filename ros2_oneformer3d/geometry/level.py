"""Stand a cloud upright, with its floor at zero and its walls along the grid."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from ..devices import has_loops
from ..model.config import InputConfig
from . import loops
from .ground import GroundPlane
from .patches import Patches
from .points import Points
from .pose import Pose
from .up import camera_up, scan_ups

_LEAST_AREA_TO_REFINE = 1.0


@dataclass(frozen=True)
class Levelling:
    rotation: np.ndarray
    """Rows: the levelled x, y and z axes in the input's frame."""
    origin: np.ndarray
    has_floor: bool
    """Whether a levelled z is a height above the floor."""
    other_ups: tuple[np.ndarray, ...] = ()
    """Directions that the cloud's shape does not rule out."""

    @property
    def up(self) -> np.ndarray:
        return self.rotation[2]

    @property
    def pose(self) -> Pose:
        """Of the levelled frame, in the input's."""
        return Pose(self.rotation.T, self.origin)

    def standing_on(self, ground: GroundPlane) -> "Levelling":
        """The same levelling, with heights measured from where the ground passes under its origin."""
        height = ground.height_of(self.origin) / (self.up @ ground.normal)
        return replace(self, origin=self.origin - height * self.up, has_floor=True)

    def apply(self, xyz: Tensor) -> Tensor:
        motion = xyz.new_tensor(np.vstack([self.rotation.T, -self.rotation @ self.origin]))
        if not has_loops(xyz.device):
            return (xyz[..., None] * motion[:3]).sum(1) + motion[3]  # A matrix product may round to TF32.
        moved = torch.empty(xyz.shape)
        loops.move(xyz.contiguous().numpy().ravel(), tuple(motion.numpy().ravel()), moved.numpy().ravel())
        return moved


def level(
    points: Points, up: np.ndarray | None, config: InputConfig, known_patches: Patches | None = None
) -> Levelling:
    """Without `up` it is estimated. The authors' models are only turned upright: a z-up cloud stays as it is."""
    patches = cache(lambda: known_patches or Patches.of(points.xyz))
    viewpoint = points.viewpoint
    if up is None:  # If this is a camera's frame, the camera is at the input's origin.
        up = camera_up(patches(), -points.origin if viewpoint is None else viewpoint)
    if config.features != "surface":
        return Levelling(upright(np.eye(3)[2] if up is None else up), np.zeros(3), has_floor=False)
    ups = scan_ups(patches().occupied) if up is None else [up]
    return replace(_squared_up(patches(), ups[0], viewpoint), other_ups=tuple(ups[1:]))


def _squared_up(patches: Patches, up: np.ndarray, viewpoint: np.ndarray | None) -> Levelling:
    # Scans drift and mounts sag, and a few degrees of tilt cost much accuracy: trust a floor in plain view.
    refined = patches.settle(up[None], 14)[0]
    floor = patches.floor(refined, viewpoint)
    if floor is not None and floor.area >= _LEAST_AREA_TO_REFINE:
        up = refined
    else:
        floor = patches.floor(up, viewpoint)
    rotation = upright(up)
    heading = patches.wall_heading(rotation)
    cos, sin = np.cos(heading), np.sin(heading)
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ rotation
    middle = patches.occupied.mean(0, dtype=np.float64)
    return Levelling(
        rotation, middle if floor is None else middle + (floor.height - middle @ up) * up, floor is not None
    )


def upright(up: np.ndarray) -> np.ndarray:
    """A rotation whose rows are x, y and z axes, with `up` as the last."""
    side = np.cross(up, np.eye(3)[np.abs(up).argmin()])
    side /= np.linalg.norm(side)
    return np.stack([np.cross(side, up), side, up])
