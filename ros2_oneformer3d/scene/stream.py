"""One camera's frames, from clouds to results with lasting ids. The node and `segment` on a bag both use this."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..errors import InputError
from ..geometry.pose import Pose
from ..geometry.up import Up
from ..io.cloud import NEAREST_READING, Cloud
from ..result import Result
from ..segmenter import Segmenter
from .orientation import Orientation
from .tracker import Tracker
from .world import World

ROBOT_FRAME = "base_link"
"""By REP 103 its z is up too, and a robot with no odometry still has one."""
MAX_RANGE, POSE_TOLERANCE = 10.0, 0.1
"""The defaults, in metres and seconds, of the node and for bags."""
STALE_SECONDS = 1.0
"""A pose that is further from a cloud's stamp does not even tell which way is up."""


@dataclass(frozen=True)
class Fix:
    """What is known of a camera's pose when it took a cloud."""

    pose: Pose | None = None
    source: str = ""
    problem: str = ""
    """Why it cannot place the cloud in the world. Its pose may still tell which way is up."""


@dataclass(frozen=True)
class Options:
    up: Up = "auto"
    within: tuple[float, float] = (NEAREST_READING, MAX_RANGE)
    checks_axes: bool = True
    classes: Collection[str] = ()
    """Only objects of these are reported; all, if it is empty."""


class Stream:
    def __init__(self, segmenter: Segmenter, world: World) -> None:
        self._segmenter, self._world = segmenter, world
        self._orientation, self._tracker = Orientation(""), Tracker()
        self.up_source, self.fix = "", Fix()

    def process(self, cloud: Cloud, frame_id: str, locate: Callable[[], Fix], options: Options) -> Result:
        """`locate` never waits. It is asked again after segmenting, by when a late pose has usually come."""
        if frame_id != self._orientation.frame_id:
            self._orientation, self._tracker = Orientation(frame_id), Tracker()
        self.fix = locate()
        result, began = self._segment(cloud, options), time.perf_counter()
        if self.fix.pose and self.fix.problem:
            self.fix = locate()
        pose = self.fix.pose @ self._orientation.correction if self.fix.pose and not self.fix.problem else None
        with self._world.changing(pose is not None) as memory:
            result = self._tracker.track(result, pose, memory)
        if options.classes:
            wanted = [item for item in result.instances if item.name in options.classes]
            result = result.with_objects(result.tokens.instance, wanted)
        result.seconds["track"] = time.perf_counter() - began
        return result

    def _segment(self, cloud: Cloud, options: Options) -> Result:
        def segment(up: Up) -> Result:
            return self._segmenter.segment(
                cloud.xyz, cloud.rgb, up, cloud.viewpoint, within=options.within, in_tiles=False
            )

        pose, orientation, is_auto = (
            self.fix.pose,
            self._orientation,
            isinstance(options.up, str) and options.up == "auto",
        )
        source = (
            self.fix.source if pose else "the cloud's own planes" if is_auto else f"the parameter up ({options.up})"
        )
        # The trials were calibrated on models that are trained on single frames.
        if options.checks_axes and self._segmenter.config.input.features == "surface" and (pose or is_auto):
            result = orientation.with_pose(segment, cloud, pose) if pose else orientation.without_pose(segment, cloud)
            self.up_source = f"{source}, {orientation.note}" if orientation.note else source
        else:
            result, self.up_source, orientation.correction = segment(pose.up if pose else options.up), source, Pose()
        return result


def fix_from(
    look_up: Callable[[str], tuple[Pose, float] | None], frame_id: str, world_frame: str, tolerance: float
) -> Fix:
    """By TF. `look_up` gives the cloud's pose in a frame, and how many seconds it is off."""
    problem = f"TF has no transform from {frame_id or 'an empty frame_id'} to {world_frame}"
    for frame in (world_frame, ROBOT_FRAME):
        try:
            found = look_up(frame)
        except InputError as error:
            found, problem = None, f"TF is broken: {error}"
        if found and frame == world_frame:
            problem = lateness(f"TF from {frame_id} to {frame}", found[1], tolerance)
        if found and found[1] <= STALE_SECONDS:
            return Fix(found[0], f"TF ({frame_id} in {frame})", problem)
    return Fix(problem=problem)


def lateness(source: str, seconds: float, tolerance: float) -> str:
    advice = (
        "do both use one clock (use_sim_time)?" if seconds > STALE_SECONDS else "raise pose_tolerance to accept that"
    )
    return f"{source} is {seconds:.2f} s from the cloud's stamp: {advice}" if seconds > tolerance else ""
