"""Stand a cloud upright, with its floor at zero and its walls along the grid."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from torch import Tensor

from ..model.config import InputConfig
from .grid import transform
from .ground import GroundPlane
from .patches import Patches
from .points import Points
from .pose import Pose
from .up import camera_up, scan_ups

_LEAST_AREA_TO_REFINE = 1.0
_TILT_NOISE, _HEADING_NOISE = np.radians([0.8, 2.0])
_HEIGHT_NOISE = 0.025
"""By up to these radians and metres, sensor noise moves the estimates for a camera that stands still."""
_GRID_PERIOD = 16
"""Voxels. A shift by a cell of the U-Net's coarsest level leaves every level's grid as it was."""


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

    def is_close_to(self, other: "Levelling") -> bool:
        """Whether two estimates for one camera differ by no more than noise, apart from the choice of walls."""
        turn = self.rotation @ other.rotation.T
        heading = np.arctan2(turn[1, 0], turn[0, 0])
        off_heading = abs((heading + np.pi / 4) % (np.pi / 2) - np.pi / 4)
        off_height = abs(self.up @ (self.origin - other.origin)) if self.has_floor else 0
        is_aligned = turn[2, 2] > np.cos(_TILT_NOISE) and off_heading < _HEADING_NOISE
        return bool(is_aligned and self.has_floor == other.has_floor and off_height < _HEIGHT_NOISE)

    def apply(self, xyz: Tensor) -> Tensor:
        return transform(xyz, np.column_stack([self.rotation, -self.rotation @ self.origin]))


def level(
    points: Points,
    up: np.ndarray | None,
    config: InputConfig,
    known_patches: Patches | None = None,
    sensor: np.ndarray | None = None,
) -> Levelling:
    """Without `up` it is estimated. The authors' models are only turned upright: a z-up cloud stays as it is.

    `sensor` is where a frame that has no viewpoint was found to be seen from.
    """
    patches = cache(lambda: known_patches or Patches.of(points.xyz))
    viewpoint = points.viewpoint
    if up is None:  # If this is a camera's frame, the camera is at the input's origin.
        up = camera_up(patches(), -points.origin if viewpoint is None else viewpoint)
    if config.features != "surface":
        return Levelling(upright(np.eye(3)[2] if up is None else up), np.zeros(3), has_floor=False)
    ups = scan_ups(patches().occupied) if up is None else [up]
    levelling = _squared_up(patches(), ups[0], viewpoint)
    levelling = _with_steady_grid(levelling, patches(), sensor if viewpoint is None else viewpoint, config)
    return replace(levelling, other_ups=tuple(ups[1:]))


def _squared_up(patches: Patches, up: np.ndarray, viewpoint: np.ndarray | None) -> Levelling:
    # Scans drift and mounts sag, and a few degrees of tilt cost much accuracy: trust a floor in plain view.
    refined = patches.settle(up[None], 14)[0]
    floor = patches.floor(refined, viewpoint)
    if floor is not None and floor.area >= _LEAST_AREA_TO_REFINE:
        up = refined
    else:
        floor = patches.floor(up, viewpoint)
    rotation = upright(up)
    rotation = _turned(rotation, patches.wall_heading(rotation))
    middle = patches.occupied.mean(0, dtype=np.float64)
    return Levelling(
        rotation, middle if floor is None else middle + (floor.height - middle @ up) * up, floor is not None
    )


def _with_steady_grid(
    levelling: Levelling, patches: Patches, sensor: np.ndarray | None, config: InputConfig
) -> Levelling:
    """Tie the grid to the cloud and its sensor, so that neither the input's axes nor noise moves it.

    The walls leave four headings open, and the network's answer depends a little on which it is shown.
    """
    if sensor is None:
        offsets = (patches.occupied - levelling.origin) @ levelling.rotation[:2].T
        ahead = np.square(offsets).sum(1) @ offsets  # the side to which the scan is skewed
        origin = levelling.origin
    else:
        from_sensor = levelling.rotation @ (levelling.origin - sensor)
        ahead = levelling.rotation[:2] @ (patches.occupied.mean(0) - sensor)
        period = config.voxel_size * _GRID_PERIOD
        snapped = np.round(from_sensor / period) * period
        snapped[2] = from_sensor[2] if levelling.has_floor else snapped[2]
        origin = sensor + snapped @ levelling.rotation
    quarter_turns = round(np.arctan2(ahead[1], ahead[0]) / (np.pi / 2))
    return replace(levelling, rotation=_turned(levelling.rotation, quarter_turns * np.pi / 2), origin=origin)


def _turned(rotation: np.ndarray, heading: float) -> np.ndarray:
    cos, sin = np.cos(heading), np.sin(heading)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ rotation


def upright(up: np.ndarray) -> np.ndarray:
    """A rotation whose rows are x, y and z axes, with `up` as the last."""
    side = np.cross(up, np.eye(3)[np.abs(up).argmin()])
    side /= np.linalg.norm(side)
    return np.stack([np.cross(side, up), side, up])
