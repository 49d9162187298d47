"""Where a sensor was when it took a cloud: in the world, and on the robot. The node and bags share these rules."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from ..errors import InputError
from ..geometry.pose import Pose
from ..geometry.pose_history import TimedPose
from .problems import Cause, Problem

POSE_TOLERANCE = 0.1
"""The default for the seconds by which a pose may miss a cloud's stamp."""
_STALE_SECONDS = 1.0
"""A pose that is further from a cloud's stamp does not even tell which way is up."""
_FASTEST_PLAYBACK = 30.0
"""Stamps run at most so much faster than real time, so a silent source explains a gap of no more than that."""
_FOOTPRINT = "base_footprint"
_BASE_FRAMES = (_FOOTPRINT, "base_link")
"""By REP 105 and REP 120 their z is up. The first is on the ground, and a robot without odometry still has them."""
_FIXED_FRAMES = ("map", "odom", "world", "earth", "utm")

LookUp = Callable[[str], TimedPose | None]
"""Gives the pose of a cloud's frame in the named frame. It raises InputError if a link between them is invalid."""


def is_fixed_frame(frame: str) -> bool:
    """Tells whether a frame has one of the usual names for the world, with or without a robot's prefix."""
    return frame.rpartition("/")[2] in _FIXED_FRAMES


@dataclass(frozen=True)
class CloudHeader:
    """What is known of a cloud beside its points. Times are in nanoseconds."""

    frame: str
    stamp: int = 0
    received_at: int = 0
    """On a steady clock, or the time of recording."""
    is_latched: bool = False

    def seconds_since(self, earlier: "CloudHeader") -> float:
        """Goes by the stamps, or by the times of arrival if the stamps stood still or went back."""
        if self.stamp > earlier.stamp > 0:
            return (self.stamp - earlier.stamp) / 1e9
        return max(self.received_at - earlier.received_at, 0) / 1e9


@dataclass(frozen=True)
class Placement:
    """The pose of a cloud's frame in a frame whose z is up."""

    pose: Pose
    frame: str
    """That frame's name, if it has one."""
    source: str
    """Where it comes from, in words."""


@dataclass(frozen=True)
class Fix:
    """All that is known of a sensor's place when it took a cloud."""

    world_frame: str = ""
    in_world: Placement | None = None
    on_base: Placement | None = None
    problem: Problem | None = None
    """Why the cloud cannot be mapped. A stale `in_world` may still tell which way is up."""
    is_exact: bool = False
    """Whether asking again could give nothing better."""

    @property
    def pose(self) -> Pose | None:
        """The pose in the world, if it is good enough to map by."""
        return self.in_world.pose if self.in_world and not self.problem else None

    @property
    def rough_pose(self) -> Pose | None:
        """The pose in the world, even if it is a little stale."""
        return self.in_world.pose if self.in_world else None

    @property
    def mount(self) -> Pose | None:
        """The pose on the robot's base."""
        return self.on_base.pose if self.on_base else None

    @property
    def is_base_on_ground(self) -> bool:
        return self.on_base is not None and self.on_base.frame.endswith(_FOOTPRINT)

    @property
    def upright(self) -> Placement | None:
        """The placement that tells best which way is up."""
        return self.in_world or self.on_base

    def turned(self, correction: Pose) -> "Fix":
        """Returns the fix for data whose axes have this pose in the frame that the cloud names."""

        def turn(placement: Placement | None) -> Placement | None:
            return placement and replace(placement, pose=placement.pose @ correction)

        return replace(self, in_world=turn(self.in_world), on_base=turn(self.on_base))


Locate = Callable[[CloudHeader], Fix]
"""Gives the fix for a cloud, and never waits."""


def base_by_tf(look_up: LookUp, frame: str, world_frame: str) -> Placement | None:
    """Finds a cloud's frame on the robot's base, which may have the prefix of that frame or of the world's."""
    prefixes = ["".join(name.rpartition("/")[:2]) for name in (frame, world_frame, "")]
    for base in dict.fromkeys(prefix + name for prefix in prefixes for name in _BASE_FRAMES):
        with suppress(InputError):
            found = look_up(base)
            if found and abs(found.age) <= _STALE_SECONDS:
                return Placement(found.pose, base, f"TF ({frame} in {base})")
    return None


def fix_by_tf(look_up: LookUp, frame: str, world_frame: str, tolerance: float) -> Fix:
    """Finds a cloud's frame in the world. `tolerance` is in seconds."""
    if frame == world_frame:
        return fix_of(TimedPose(Pose()), f"the z axis of {frame}", world_frame, tolerance)
    try:
        found = look_up(world_frame)
    except InputError as error:
        return Fix(world_frame, problem=Problem(Cause.INVALID_POSE, str(error)))
    if found is None:
        text = f"TF has no transform from {frame or 'an empty frame_id'} to {world_frame}"
        return Fix(world_frame, problem=Problem(Cause.NO_POSE, text))
    return fix_of(found, f"TF ({frame} in {world_frame})", world_frame, tolerance)


def fix_of(found: TimedPose, source: str, world_frame: str, tolerance: float) -> Fix:
    """Judges a pose by its age."""
    in_world = Placement(found.pose, world_frame, source) if abs(found.age) <= _STALE_SECONDS else None
    problem = _lateness(found, source) if abs(found.age) > tolerance else None
    return Fix(world_frame, in_world, problem=problem, is_exact=found.age == 0)


def _lateness(found: TimedPose, source: str) -> Problem:
    if found.silence > _STALE_SECONDS and 0 < found.age < _FASTEST_PLAYBACK * found.silence:
        return Problem(Cause.POSES_STOPPED, f"{source} has stopped: the last one is {found.age:.1f} s old")
    gap = f"{source} is {abs(found.age):.2f} s from the cloud's stamp"
    if abs(found.age) > _STALE_SECONDS:
        return Problem(Cause.OTHER_CLOCK, f"{gap}: do both use one clock (use_sim_time)?")
    return Problem(Cause.LATE_POSE, f"{gap}: raise pose_tolerance to accept that")
