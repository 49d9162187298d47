"""Find the ground in a cloud: by its level planes in a sensor's frame, and by following the floor in a scan."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ..devices import on_host
from .ground import GroundHint, GroundPlane
from .ground_choice import KnownDepths, choose_ground
from .ground_levels import FlatColumns, find_levels
from .ground_surface import GroundSurface
from .level import Levelling, upright
from .points import Points
from .pose import Pose

_FRAME_SAMPLE = 30_000  # Points. In a camera's frame, this leaves one in each column of the floor out to about 4 m.
_SCAN_SAMPLE = 500_000
_SCAN_COLUMN = 0.1  # Metres. A scan is sparser than a frame.
_SCAN_RANGE = 2.0  # Metres. A scan is about as rough as a frame at this range.
_LEAST_SENSOR_HEIGHT = 0.05  # Metres. A lower viewpoint may be only the origin of a cloud in the base's own frame.
_NOMINAL_SENSOR_HEIGHT = 1.0  # Metres. Such a cloud, or one with no viewpoint, is looked at from here.
_MOST_BASE_TILT = np.radians(25)  # A base that leans further is not standing on its xy plane.
_UNDERSIDE = 0.2  # Metres. No noise puts a point this far under the ground,
_MOST_SHARE_UNDER = 0.03  # and a plane with more of the cloud down there is the top of something.


@dataclass(frozen=True)
class Ground:
    """In the frame of `Points.xyz`."""

    plane: GroundPlane
    surface: GroundSurface
    is_guess: bool
    """Whether it is only the lowest level in view, which may be a table top or a bed."""


def ground_of_frame(
    points: Points, sensor: np.ndarray | None, up: np.ndarray, levelling: Levelling, hint: GroundHint
) -> Ground | None:
    """The ground under a sensor or a robot, or None if it is neither in view nor known.

    `up` is the direction with which the hint was made, before levelling refined it. Without a `sensor`, the hint has
    to give a place.
    """
    base = _base_plane(hint, up, points.origin)
    remembered = hint.remembered
    if remembered is not None:
        remembered = GroundPlane(np.asarray(remembered.point) - points.origin, np.asarray(remembered.normal))
    if known_plane := base or remembered:
        sensor = known_plane.point if sensor is None else sensor
        height = known_plane.height_of(sensor)
        if height < _LEAST_SENSOR_HEIGHT:
            sensor = sensor + (_NOMINAL_SENSOR_HEIGHT - height) * known_plane.normal
    assert sensor is not None
    known = KnownDepths(
        None if base is None else float(base.height_of(sensor)),
        hint.is_base_on_ground,
        None if remembered is None else float(remembered.height_of(sensor)),
        hint.drift,
    )

    view = Pose(levelling.rotation.T, sensor)
    sample = _sample(points.xyz, _FRAME_SAMPLE, view)
    levels = find_levels(sample)
    choice = choose_ground(levels, known)
    if choice is None:
        return None
    # A ground that is out of view is parallel to what is in view, and that corrects the tilt of the mount.
    guide = choice.level or max(levels, key=lambda level: level.area, default=None)
    normal = np.eye(3)[2] if guide is None else guide.normal
    foot = Pose(upright(normal).T, -choice.depth * normal)
    pose = view @ foot
    plane = GroundPlane(pose.position, pose.rotation[:, 2], is_seen=choice.level is not None)
    to_foot = foot.inverse()
    sample = to_foot.apply(sample)
    if choice.is_guess and _is_raised(sample, choice.depth):
        return None
    if not plane.is_seen:
        return Ground(plane, GroundSurface.unseen(pose, choice.is_guess), is_guess=False)
    surface = GroundSurface.of_frame(
        pose, to_foot.apply(np.concatenate([level.cells for level in levels])), sample, choice.depth, choice.is_guess
    )
    return Ground(plane, surface, choice.is_guess)


def ground_of_scan(points: Points, levelling: Levelling) -> Ground | None:
    """The floor that levelling found, followed through the scan's bends."""
    if not levelling.has_floor:
        return None
    sample = _sample(points.xyz, _SCAN_SAMPLE, levelling.pose)
    flat = FlatColumns.of(sample, np.full(len(sample), _SCAN_RANGE), _SCAN_COLUMN).cells
    if not len(flat):
        return None
    plane = GroundPlane(levelling.origin, levelling.up)
    return Ground(plane, GroundSurface.of_scan(levelling.pose, flat), is_guess=False)


def _base_plane(hint: GroundHint, up: np.ndarray, origin: np.ndarray) -> GroundPlane | None:
    if hint.base is None:
        return None
    base_up = up if hint.base_up is None else np.asarray(hint.base_up)
    return GroundPlane(np.asarray(hint.base) - origin, base_up if base_up @ up > np.cos(_MOST_BASE_TILT) else up)


def _sample(xyz: Tensor, count: int, frame: Pose) -> np.ndarray:
    """At most `count` of the points, as float32 in `frame`."""
    step = (len(xyz) // count + 1) | 1  # An odd step does not keep to a few columns of an image.
    return frame.inverse().apply(on_host(xyz[::step])).astype(np.float32)


def _is_raised(xyz: np.ndarray, sensor_height: float) -> bool:
    """Whether much is seen under the plane z = 0. Points count by the area that they cover."""
    areas = xyz[:, 0] ** 2 + xyz[:, 1] ** 2 + (xyz[:, 2] - sensor_height) ** 2
    return bool(areas @ (xyz[:, 2] < -_UNDERSIDE) > _MOST_SHARE_UNDER * areas.sum())
