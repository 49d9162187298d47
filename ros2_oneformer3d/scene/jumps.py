"""Jumps in a camera's poses, as when odometry restarts, told from real motion by what the camera sees."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from scipy.spatial import KDTree

from ..geometry.pose import Pose
from ..geometry.pose_history import time_went_back
from .free_space import FreeSpace
from .memory import Memory
from .observation import Observation
from .odometry import fine_motion, rough_motion
from .poses import CloudHeader, Locate
from .problems import Cause, Problem

_LEAST_JUMP_METRES = 0.25
_LEAST_JUMP_RADIANS = 0.2
"""An object is still recognised after a smaller slip, which counts as drift."""
_TOP_SPEED = 3.0
_TOP_TURN_RATE = 5.0
"""In metres and radians a second. An indoor robot or a hand-held camera does not suddenly go faster."""
_FINEST_SECONDS = 0.04
"""The poses between two frames are searched down to about the period of odometry."""
_NEAR_ORIGIN = 0.2
"""Metres from the world's origin within which a robot whose odometry has just restarted finds itself."""
_STEADY_SECONDS = 2.0
"""For so long a robot keeps roughly to its motion. Later it may as well stand before a like group of furniture."""
_MATCH_METRES = 0.08
"""Two views of one surface have voxels this near to each other."""
_GOOD_FIT = 0.6
"""Between two frames up to a third of a view may be new."""
_FAIR_FIT = 0.3
"""It is enough to confirm that a camera kept its course while its pose did the impossible."""
_GREATEST_MEASURED_TURN = 0.5
"""Radians. After a wider turn two views share so little that ICP may match one corner of a room to another."""
_LEAST_VOXELS = 60
"""A fit means nothing with fewer landmarks than these, which cover a chair's seat."""
_SEEN_THROUGH_SHARE = 0.25
"""Of a frame's landmarks. Something that was moved leaves fewer voxels in free space."""


class Remedy(Enum):
    MOVE_MAP = auto()
    """The camera's true motion is known, so the map follows the poses."""
    KEEP_MAP = auto()
    """The new poses fit the map, or nothing speaks against them."""
    HOLD_MAP = auto()
    """Nobody knows where the camera is in the map."""


@dataclass(frozen=True)
class PosedView:
    seen: Observation
    header: CloudHeader
    pose: Pose
    """Of the cloud, in the map's own frame."""
    from_origin: float
    """Metres over the ground from the world's origin to the robot."""


@dataclass(frozen=True)
class Jump:
    remedy: Remedy
    slip: Pose
    """The camera's reported pose, seen from where it was found or expected to be."""

    def problem(self, world_frame: str) -> Problem:
        size = f"{self.slip.distance:.1f} m and {math.degrees(self.slip.angle):.0f} degrees"
        event = f"the pose in {world_frame} jumped by {size}, as when odometry resets or the robot is relocalised"
        if self.remedy is Remedy.HOLD_MAP:
            remedy = "the map is on hold until a view fits it again; call reset_map to start anew"
            return Problem(Cause.MAP_LOST, f"{event}: {remedy}")
        outcome = "was moved along with it" if self.remedy is Remedy.MOVE_MAP else "goes on from the new pose"
        return Problem(Cause.POSE_JUMP, f"{event}: the map {outcome}")


class JumpDetector:
    """Compares each posed view of one camera with the one before."""

    def __init__(self) -> None:
        self._last: PosedView | None = None
        self._step = Pose()
        self._step_seconds = 0.0

    def check(self, view: PosedView, memory: Memory, locate: Locate) -> Jump | None:
        """Returns the jump since the last view, if there was one. It changes nothing in the map."""
        last = self._last
        self._last = view
        if last is None:
            return None
        seconds = view.header.seconds_since(last.header)
        is_steady = self._step_seconds > 0 and seconds <= _STEADY_SECONDS
        expected = self._step.scaled(seconds / self._step_seconds) if is_steady else Pose()
        jump = _judge(last, view, expected, memory, locate)
        if jump and jump.remedy is Remedy.MOVE_MAP:
            self._last = replace(view, pose=view.pose @ jump.slip.inverse())
        self._step = last.pose.inverse() @ view.pose @ (jump.slip.inverse() if jump else Pose())
        self._step_seconds = seconds
        return jump


def fits_map(view: PosedView, memory: Memory) -> bool:
    """Tells whether most of what the camera sees is in the map, at the place where its pose puts it."""
    return _fit(view.seen, memory.holds(view.pose.apply(view.seen.xyz))) >= _GOOD_FIT


def _judge(last: PosedView, view: PosedView, expected: Pose, memory: Memory, locate: Locate) -> Jump | None:
    """Weighs the evidence for a jump. `expected` is the step from the last view, had the camera kept to its motion."""
    reported = last.pose.inverse() @ view.pose
    surprise = expected.inverse() @ reported
    if not _exceeds(surprise):
        return None
    tree = KDTree(last.seen.xyz)
    reported_fit = _fit_to(tree, view.seen, reported)
    if reported_fit >= _GOOD_FIT:
        return None

    seconds = view.header.seconds_since(last.header)
    is_broken = _is_restart(last, view, expected) or _has_break(last.header, view.header, locate)
    is_impossible = is_broken or _exceeds(reported, seconds)
    # Bare walls look alike from many places, so only objects can show that a camera has not swerved as it says.
    has_objects = np.count_nonzero(view.seen.instance) >= _LEAST_VOXELS and seconds <= _STEADY_SECONDS
    is_refuted = is_impossible or _views_conflict(last.seen, view.seen, reported)
    if not (is_refuted or has_objects):
        return None

    measured = _measure_step(tree, last.seen, view.seen, expected)
    if not is_refuted and measured.angle > _GREATEST_MEASURED_TURN:
        return None
    slip = measured.inverse() @ reported
    kept_course = is_impossible and not _exceeds(expected.inverse() @ measured)
    least_fit = max(_FAIR_FIT if kept_course else _GOOD_FIT, 2 * reported_fit)
    if _exceeds(slip) and _fit_to(tree, view.seen, measured, counts_objects=not kept_course) >= least_fit:
        # When a bag loops or a simulation restarts, the robot really is somewhere else, however alike it looks.
        has_looped = time_went_back(view.header.stamp, last.header.stamp)
        stays = has_looped or memory.is_surveyed or fits_map(view, memory)
        return Jump(Remedy.KEEP_MAP if stays else Remedy.MOVE_MAP, slip)
    if not is_impossible or fits_map(view, memory):
        return None
    is_lost = (is_broken and not memory.is_surveyed) or _contradicts_map(view, memory)
    return Jump(Remedy.HOLD_MAP if is_lost else Remedy.KEEP_MAP, surprise)


def _is_restart(last: PosedView, view: PosedView, expected: Pose) -> bool:
    """Tells whether the robot is suddenly at the world's origin, having come much farther than it was going."""
    has_leapt = last.from_origin - view.from_origin > _LEAST_JUMP_METRES + 2 * expected.distance
    return has_leapt and view.from_origin < _NEAR_ORIGIN + expected.distance


def _exceeds(motion: Pose, seconds: float = 0) -> bool:
    """Tells whether a motion is more than drift, plus the most that a camera can move in this time."""
    is_too_far = motion.distance > _LEAST_JUMP_METRES + _TOP_SPEED * seconds
    return is_too_far or motion.angle > _LEAST_JUMP_RADIANS + _TOP_TURN_RATE * seconds


def _has_break(start: CloudHeader, end: CloudHeader, locate: Locate) -> bool:
    """Searches the poses between two clouds, by bisection, for one impossible step among possible ones."""
    while start.stamp and (seconds := (end.stamp - start.stamp) / 1e9) > _FINEST_SECONDS:
        middle = replace(end, stamp=(start.stamp + end.stamp) // 2)
        before, between, after = (locate(header).pose for header in (start, middle, end))
        if not before or not between or not after:
            return False
        halves = before.inverse() @ between, between.inverse() @ after
        if _exceeds(halves[0], seconds / 2) != _exceeds(halves[1], seconds / 2):
            return True
        if halves[0].distance + halves[0].angle > halves[1].distance + halves[1].angle:
            end = middle
        else:
            start = middle
    return False


def _views_conflict(before: Observation, after: Observation, step: Pose) -> bool:
    """Tells whether, after this step, much of either view would lie where the other saw nothing in the way."""
    return _sees_through(before, after, step) or _sees_through(after, before, step.inverse())


def _sees_through(viewer: Observation, other: Observation, pose_of_other: Pose) -> bool:
    landmarks = pose_of_other.apply(other.xyz[other.is_landmark])
    seen_through = FreeSpace.of(viewer.xyz, 2 * _MATCH_METRES).count_within(landmarks)
    return seen_through > max(_SEEN_THROUGH_SHARE * len(landmarks), _LEAST_VOXELS)


def _measure_step(tree: KDTree, before: Observation, after: Observation, expected: Pose) -> Pose:
    """Returns the camera's motion as the two views show it. `tree` holds the voxels of the first."""
    if min(len(before.xyz), len(after.xyz)) < _LEAST_VOXELS:
        return expected
    starts = expected, rough_motion(before, after, expected)
    steps = [fine_motion(tree, after.xyz, start) for start in starts]
    return max(steps, key=lambda step: round(_fit_to(tree, after, step, counts_objects=False), 1))


def _contradicts_map(view: PosedView, memory: Memory) -> bool:
    seen_through = memory.count_seen_through(view.seen, view.pose)
    return seen_through > max(_SEEN_THROUGH_SHARE * np.count_nonzero(view.seen.is_landmark), _LEAST_VOXELS)


def _fit_to(tree: KDTree, seen: Observation, step: Pose, counts_objects: bool = True) -> float:
    gaps = tree.query(step.apply(seen.xyz), distance_upper_bound=_MATCH_METRES)[0]
    return _fit(seen, np.isfinite(gaps), counts_objects)


def _fit(seen: Observation, is_matched: np.ndarray, counts_objects: bool = True) -> float:
    """Returns the share of a view's landmarks that are matched, or that of its objects if that is lower.

    Objects count apart because a view can slide along a wall and still match most of it.
    """
    groups = [is_matched[seen.is_landmark]]
    if counts_objects:
        groups.append(is_matched[seen.instance > 0])
    return min((float(group.mean()) for group in groups if len(group) >= _LEAST_VOXELS), default=0)
