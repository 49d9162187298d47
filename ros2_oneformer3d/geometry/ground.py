"""The ground that the robot stands on: what is known of it before a frame, and what is kept of it afterwards."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .pose import Pose

if TYPE_CHECKING:
    from ..result import Result

MAX_CLEARANCE = 0.6
"""Metres. The `base_link` of a wheeled or four-legged robot is at most this far above its ground, and a table top is
higher. A base that is higher still is flown or carried, and says only that the ground is below it."""

_STEEPEST_RAMP = 0.25  # Rise over run. A base that rises faster has left the ground, or stood up.
_DRIFT_PER_METRE = 0.01  # Visual odometry loses about this much height for each metre that it travels.
_TRACK_CELL = 0.2  # Metres. A robot is wider than this, so it cannot pass through a cell beside an obstacle.
_TRACK_REACH = 5.0  # Metres. Cells further from the robot are dropped, which bounds their number.
_LOW_SURFACE = 0.04  # Metres. A surface this far above the remembered ground is another one.
_STOREY = 2.5  # Metres. A sensor this far above the remembered ground may be on another storey.


@dataclass(frozen=True)
class GroundPlane:
    """The ground as a plane in the cloud's frame."""

    point: np.ndarray
    """(3,) a point of the plane, in metres. In a sensor's frame it is the one under the sensor."""
    normal: np.ndarray
    """(3,) the unit normal, which points up."""
    is_seen: bool = True
    """Whether the plane was fitted to the cloud. If not, it is where the hint put it."""

    def height_of(self, xyz: ArrayLike) -> np.ndarray:
        """The signed distance in metres of (..., 3) points above the plane."""
        return (np.asarray(xyz) - self.point) @ self.normal


@dataclass(frozen=True)
class GroundHint:
    """What is known of the ground before a cloud is segmented. Everything is in the cloud's frame, in metres."""

    base: ArrayLike | None = None
    """(3,) the origin of the robot's base. The ground is never above it."""
    is_base_on_ground: bool = False
    """True for `base_footprint`. False for `base_link`, which may be on the ground or above it."""
    base_up: ArrayLike | None = None
    """(3,) the z axis of the base, which differs from up on a slope. The default is up."""
    remembered: GroundPlane | None = None
    """Where earlier frames showed the ground."""
    drift: float = 0.0
    """How far the height of `remembered` may have drifted since then."""

    def __post_init__(self) -> None:
        directions = {"base_up": self.base_up}
        positions = {"base": self.base}
        if self.remembered is not None:
            directions["remembered.normal"] = self.remembered.normal
            positions["remembered.point"] = self.remembered.point
        for name, value in (positions | directions).items():
            if value is not None and not _is_vector(value):
                raise InputError(f"the ground hint's {name} must be three finite numbers; got {value!r}")
        for name, value in directions.items():
            if value is not None and abs(np.linalg.norm(np.asarray(value)) - 1) > 1e-3:
                raise InputError(f"the ground hint's {name} must be a unit vector; got {value!r}")
        if self.is_base_on_ground and self.base is None:
            raise InputError("the ground hint says that the base is on the ground, but gives no base")
        if not 0 <= self.drift < np.inf:
            raise InputError(f"the ground hint's drift must be zero or more metres; got {self.drift}")


class GroundMemory:
    """Carries the ground from each frame of one sensor to the next.

    In both methods, `pose` is the pose of the cloud's frame in a world whose z is up, and `base` is the pose of the
    cloud's frame in the robot's base. Either is None when it is unknown. Without a pose, the ground is kept relative
    to the base. Make a new memory when the world frame changes or jumps.
    """

    def __init__(self) -> None:
        self._height: float | None = None  # The ground's z in the world.
        self._clearance: float | None = None  # The base's height above the ground.
        self._position: np.ndarray | None = None  # Where the robot was in the world when `_height` held.
        self._drift = 0.0
        self._raised_cells: set[tuple[int, int]] = set()  # Where low surfaces were seen while the ground was not.

    def hint(self, pose: Pose | None, base: Pose | None = None, is_base_on_ground: bool = False) -> GroundHint:
        """The hint for a frame. The memory does not change, so a frame may try several poses."""
        remembered = None
        drift = 0.0
        if pose is not None and self._height is not None:
            height, drift = self._carried_to(pose, base)
            if 0 < pose.position[2] - height < _STOREY:
                remembered = _plane_at(height, pose)
        elif base is not None and self._clearance is not None and self._clearance <= MAX_CLEARANCE:
            remembered = _plane_at(-self._clearance, base)
        if base is None:
            return GroundHint(remembered=remembered, drift=drift)
        return GroundHint(base.inverse().position, is_base_on_ground, base.up, remembered, drift)

    def update(self, pose: Pose | None, base: Pose | None, result: "Result") -> None:
        """Take in a segmented frame. Call this for every frame, whether or not it shows the ground."""
        ground = result.ground
        if ground is not None and ground.is_seen:
            self._height = None if pose is None else float(pose.apply(ground.point)[2])
            self._clearance = None if base is None else -float(base.apply(ground.point)[2])
            self._drift = 0.0
            self._raised_cells.clear()
        elif pose is not None and self._height is not None:
            self._height, self._drift = self._carried_to(pose, base)
            if base is not None and self._has_driven_onto_surface(pose, base, result.voxel_xyz, self._height):
                self._height = None
                self._clearance = None
        if pose is not None:
            self._position = _robot_position(pose, base)

    def _has_driven_onto_surface(self, pose: Pose, base: Pose, xyz: np.ndarray, height: float) -> bool:
        """Note the (V, 3) places between the remembered `height` and the base, and say if the robot is on one.

        Then that surface is no obstacle, and the remembered ground was too low.
        """
        robot = _robot_position(pose, base)
        world = pose.apply(xyz)
        is_low = (world[:, 2] > height + _LOW_SURFACE) & (world[:, 2] < robot[2] + _LOW_SURFACE)
        seen = np.floor(world[is_low, :2] / _TRACK_CELL).astype(np.int64)
        row, column = np.floor(robot[:2] / _TRACK_CELL).astype(np.int64).tolist()
        is_on_one = (row, column) in self._raised_cells
        cells = self._raised_cells.union(map(tuple, seen.tolist()))
        self._raised_cells = {cell for cell in cells if math.dist(cell, (row, column)) < _TRACK_REACH / _TRACK_CELL}
        return is_on_one

    def _carried_to(self, pose: Pose, base: Pose | None) -> tuple[float, float]:
        """The ground's z in the world once the robot has moved to `pose`, and how far that may have drifted."""
        assert self._height is not None
        assert self._position is not None
        step = _robot_position(pose, base) - self._position
        run = float(np.hypot(step[0], step[1]))
        if base is None or self._clearance is None or self._clearance > MAX_CLEARANCE:
            return self._height, self._drift + _DRIFT_PER_METRE * run
        # A robot that drives takes its ground along, up a ramp and through any drift of its odometry.
        rise = float(np.clip(step[2], -_STEEPEST_RAMP * run, _STEEPEST_RAMP * run))
        return self._height + rise, self._drift


def _robot_position(pose: Pose, base: Pose | None) -> np.ndarray:
    """The origin of the base in the world, or that of the cloud's frame if there is no base."""
    return pose.position if base is None else (pose @ base.inverse()).position


def _plane_at(height: float, pose: Pose) -> GroundPlane:
    """The plane z = `height` of the frame in which the cloud has `pose`, expressed in the cloud's frame."""
    return GroundPlane((height - pose.position[2]) * pose.up, pose.up, is_seen=False)


def _is_vector(value: ArrayLike) -> bool:
    try:
        vector = np.asarray(value, np.float64)
    except (ValueError, TypeError):
        return False
    return vector.shape == (3,) and bool(np.isfinite(vector).all())
