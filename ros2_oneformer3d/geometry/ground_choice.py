"""Which of the level planes in view the robot stands on.

A depth is a distance in metres from the sensor down to a plane, so the lower of two planes has the greater depth.
"""

from dataclasses import dataclass

import numpy as np

from .ground import MAX_CLEARANCE
from .ground_levels import Level

_MOUNT_ERROR = 0.04  # The ground may seem this far above its known height. The lowest pallet is 6 cm high.
_MOUNT_ERROR_DOWNWARD = 0.08  # No obstacle is lost by looking further down. The lowest stair is 10 cm high.
_REPEAT_ERROR = 0.03  # Two frames of one sensor share the error of its mount, so they agree better.
_ERROR_PER_METRE = 0.005  # A plane is extended from where it is seen to the robot, with a tilt error of 0.3 degrees.
_HIGHEST_STEP = 0.23  # Building codes allow risers of up to 22 cm.
_DEEPEST_TREAD = 0.45  # A level that is wider than this in every direction is no stair tread.
_TREADS_OF_A_FLIGHT = 3  # Furniture seldom puts so many levels between a table top and the floor.
_LEAST_SHARE = 0.05  # Without a known height, a level this much smaller than the largest may be a reflection.
_RAMP_DEGREES = 3.0  # Level planes agree better than this, and a wheelchair ramp has nearly 5 degrees.
_LEAST_AREA_FOR_TILT = 0.4  # Square metres. The tilt of a smaller level is too uncertain to compare.
_SECTORS = 72  # Of 5 degrees each.
_LEAST_SECTORS = 3
_FAR_PART = 0.85  # The quantile of distance. Of a box close below the sensor, only the far corners are in view.


@dataclass(frozen=True)
class KnownDepths:
    """A `GroundHint`, measured from the sensor."""

    base: float | None = None
    is_base_on_ground: bool = False
    remembered: float | None = None
    drift: float = 0.0


@dataclass(frozen=True)
class Choice:
    depth: float
    level: Level | None = None
    """None if the ground is out of view."""
    is_guess: bool = False
    """Whether nothing vouches for it: it is only the lowest level in view or, out of view, the height of the base."""


def choose_ground(levels: list[Level], known: KnownDepths) -> Choice | None:
    """The ground, or None if it is neither in view nor known."""
    base = known.base
    remembered = known.remembered
    if base is not None:
        levels = [level for level in levels if level.depth > base - _MOUNT_ERROR - _fit_error(level)]
        if remembered is not None and remembered < base - 2 * _MOUNT_ERROR:
            remembered = None
    if base is not None and known.is_base_on_ground:
        return _under_footprint(levels, base, remembered)
    levels = _without_ramps(levels)
    afresh = None if base is None else _under_base(levels, base)
    if afresh is None and levels:
        lowest = _lowest(levels)
        afresh = Choice(lowest.depth, lowest, is_guess=True)
    if remembered is None:
        return Choice(base, is_guess=True) if afresh is None and base is not None else afresh
    match = _match(levels, remembered, _REPEAT_ERROR + known.drift, _MOUNT_ERROR + known.drift)
    kept = Choice(remembered) if match is None else Choice(match.depth, match)
    return afresh if afresh is not None and _overrules(afresh, kept, levels, base) else kept


def _under_footprint(levels: list[Level], base: float, remembered: float | None) -> Choice:
    """The ground of a base that is on it. The memory holds the error of the mount, if a frame has shown it."""
    if remembered is None or remembered > base + _MOUNT_ERROR_DOWNWARD:
        expected = base
        match = _match(levels, base, _MOUNT_ERROR, _MOUNT_ERROR_DOWNWARD)
    else:
        expected = remembered
        match = _match(levels, remembered, _REPEAT_ERROR, _MOUNT_ERROR_DOWNWARD)
        match = match or _match(levels, base, _MOUNT_ERROR / 4, _MOUNT_ERROR / 4)
    return Choice(expected) if match is None else Choice(match.depth, match)


def _under_base(levels: list[Level], base: float) -> Choice | None:
    """The ground of a base whose clearance is unknown, or None if no level in view is near enough to carry it."""
    near = [level for level in levels if level.depth < base + MAX_CLEARANCE]
    adjacent = [level for level in _adjacent(near) if not _is_island(level, near)]
    if not adjacent:
        return None
    # Many robots have their base_link on the ground, so a level at just that height is hardly chance.
    ground = _match(adjacent, base, _MOUNT_ERROR, _MOUNT_ERROR)
    if ground is None:
        ground = max(adjacent, key=lambda level: (_is_broad(level), level.depth))
        if not _is_broad(ground) and _are_stairs(ground.depth, np.inf, levels):
            return Choice(base, is_guess=True)  # The robot is at the top of a flight, and sees only its treads.
        lowest = _lowest(near)
        # A platform ahead looks like a step down. With the lower level as the ground, the robot stops at both.
        if _is_broad(lowest) and not _are_stairs(ground.depth, lowest.depth, levels):
            ground = lowest
    return Choice(ground.depth, ground)


def _overrules(afresh: Choice, kept: Choice, levels: list[Level], base: float | None) -> bool:
    """Whether this frame shows that the remembered ground was the top of something."""
    lower = afresh.level
    if lower is None or lower is kept.level or afresh.depth < kept.depth or not _is_broad(lower):
        return False
    if kept.level is not None and not afresh.is_guess and _is_island(kept.level, [lower]):
        return True
    if base is not None and kept.depth < base + MAX_CLEARANCE:
        is_at_base = abs(kept.depth - base) < _MOUNT_ERROR / 2
        if afresh.is_guess or is_at_base:
            return False
    if _are_stairs(kept.depth, afresh.depth, levels):
        return False
    is_step_down = afresh.depth - kept.depth < _HIGHEST_STEP
    return not (is_step_down and kept.level is not None and not _is_island(kept.level, [lower]))


def _match(levels: list[Level], depth: float, above: float, below: float) -> Level | None:
    """The level that is at `depth`, within the given distances above and below it."""
    matches = [
        level for level in levels if -above - _fit_error(level) < level.depth - depth < below + _fit_error(level)
    ]
    matches = [level for level in matches if not _is_island(level, matches)]
    largest = max((level.area for level in matches), default=0)
    matches = [level for level in matches if level.area >= _LEAST_SHARE * largest]
    # Of two that are equally near, the lower one wins, because that hides no obstacle.
    return min(_adjacent(matches) or matches, key=lambda level: abs(level.depth - depth - above / 2), default=None)


def _lowest(levels: list[Level]) -> Level:
    """The lowest level of some size. If a bent floor came out as several levels, it is the largest of those."""
    largest = max(levels, key=lambda level: level.area)
    sizeable = [level for level in levels if level.area >= _LEAST_SHARE * largest.area]
    heights = np.array([largest.height_of(level.cells.mean(0)) for level in sizeable])
    pieces = [level for level, height in zip(sizeable, heights, strict=True) if height < heights.min() + _MOUNT_ERROR]
    return max(pieces, key=lambda level: level.area)


def _without_ramps(levels: list[Level]) -> list[Level]:
    """The levels that are square to up, or parallel to the large one that is nearest to the robot."""
    large = [level for level in levels if level.area >= _LEAST_AREA_FOR_TILT]
    if not large:
        return levels
    nearest = min(large, key=_distance)
    parallel = np.cos(np.radians(_RAMP_DEGREES))
    square = np.cos(np.radians(_RAMP_DEGREES / 2))
    return [
        level
        for level in levels
        if level.area < _LEAST_AREA_FOR_TILT or level.normal @ nearest.normal > parallel or level.normal[2] > square
    ]


def _adjacent(levels: list[Level]) -> list[Level]:
    """The levels that the robot would come to first in some direction, and so may be standing on."""
    if len(levels) < 2:
        return levels
    distances = np.full((len(levels), _SECTORS), np.inf)
    for row, level in zip(distances, levels, strict=True):
        np.minimum.at(row, _sector(level.cells), level.distances)
    is_first = np.isfinite(distances) & (distances == distances.min(0))
    return [level for level, count in zip(levels, is_first.sum(1), strict=True) if count >= _LEAST_SECTORS]


def _is_island(level: Level, others: list[Level]) -> bool:
    """Whether a lower level reaches more than half way round a far part of this one, as a floor does round a box."""
    far = level.cells[level.distances >= np.quantile(level.distances, _FAR_PART)]
    centre = far[np.square(far - far.mean(0)).sum(1).argmin()]  # The mean itself may lie in a stairwell.
    for other in others:
        if other.height_of(centre) > _MOUNT_ERROR:
            # Where its lines of sight cross this level's height, no shadow lies between the two.
            sectors = np.unique(_sector(other.cells * (level.depth / other.depth) - centre))
            if np.diff(sectors, append=sectors[0] + _SECTORS).max() < _SECTORS // 2:
                return True
    return False


def _are_stairs(top: float, bottom: float, levels: list[Level]) -> bool:
    """Whether treads lead down from one depth towards the other."""
    drops = [level.depth - top for level in levels if top + _MOUNT_ERROR < level.depth < bottom - _MOUNT_ERROR]
    return len(drops) >= _TREADS_OF_A_FLIGHT or any(drop < _HIGHEST_STEP for drop in drops)


def _is_broad(level: Level) -> bool:
    narrowest_variance = np.linalg.eigvalsh(np.cov(level.cells[:, :2].T))[0]
    return bool(12 * narrowest_variance > _DEEPEST_TREAD**2)  # A strip of width w has a variance of w**2 / 12.


def _fit_error(level: Level) -> float:
    return _ERROR_PER_METRE * _distance(level)


def _distance(level: Level) -> float:
    """From the robot to the level's nearest point, on the floor plan."""
    return float(level.distances.min())


def _sector(offsets: np.ndarray) -> np.ndarray:
    """The sector of the floor plan in which each of (N, 3) offsets points."""
    turns = np.arctan2(offsets[:, 1], offsets[:, 0]) / (2 * np.pi)
    return np.floor(turns * _SECTORS).astype(np.int64) % _SECTORS
