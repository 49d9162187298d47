"""One camera's frames, from clouds to results with lasting ids. The node and `segment` on a bag both use this."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from ..geometry.ground import GroundMemory
from ..geometry.up import OPTICAL, Up
from ..io.cloud import NEAREST_READING, Cloud
from ..result import Result
from ..segmenter import Segmenter
from .memory import Memory
from .observation import Observation
from .orientation import Orientation, sensor_axes
from .placement import MapPlacement
from .poses import CloudHeader, Fix, Locate, is_fixed_frame
from .problems import Cause, Problem
from .tracker import Tracker
from .world import World

MAX_RANGE = 10.0
"""The default, in metres, of the node and for bags."""


@dataclass(frozen=True)
class Options:
    up: Up = "auto"
    within: tuple[float, float] = (NEAREST_READING, MAX_RANGE)
    """The nearest and the farthest range of a sensor's points."""
    checks_axes: bool = True
    classes: Collection[str] = ()
    """Only objects of these are reported; all, if it is empty."""
    min_score: float | None = None
    """None leaves the segmenter's as it is."""

    @property
    def finds_up(self) -> bool:
        return isinstance(self.up, str) and self.up == "auto"


@dataclass(frozen=True)
class TrackedFrame:
    result: Result
    fix: Fix
    up_source: str
    """Where up came from, in words."""
    jump: Problem | None
    """A jump of the pose since the frame before."""
    is_from_sensor: bool


class Stream:
    def __init__(self, segmenter: Segmenter, world: World) -> None:
        self._segmenter = segmenter
        self._world = world
        self.restart()

    def restart(self) -> None:
        """Forgets all about the sensor, and keeps the map."""
        self._last_header = CloudHeader("")
        self._orientation = Orientation()
        self._tracker = Tracker()
        self._ground = GroundMemory()
        self._placement: MapPlacement | None = None
        self._pose_frame: str | None = None
        self._frames_mapped = 0
        self._last_result: Result | None = None

    def process(self, cloud: Cloud, header: CloudHeader, locate: Locate, options: Options) -> TrackedFrame:
        """Segments a cloud, gives its objects lasting ids, and adds it to the map if its pose is known.

        `locate` is asked again after segmenting, by when a late pose has usually come.
        """
        if header.frame != self._last_header.frame:
            self.restart()
            self._last_header = header
        if options.min_score is not None:
            self._segmenter.min_score = options.min_score
        fix = locate(header)
        if _is_map_cloud(cloud, header, fix):
            cloud = replace(cloud, viewpoint=None)
        was_swapped = self._orientation.is_swapped
        self._follow_source(fix)
        result = self._segment_and_check(cloud, header, fix, options)

        if not fix.is_exact:
            had_up = fix.upright is not None
            fix = locate(header)
            self._follow_source(fix)
            if fix.upright and not had_up:
                result = self._segment_and_check(cloud, header, fix, options)
        if self._orientation.is_swapped != was_swapped:
            self._discard_turned_frames(fix)
        if options.checks_axes:
            fix = self._orientation.corrected(fix)

        result, jump = self._track(result, cloud, header, fix, locate, options)
        if options.classes:
            wanted = [item for item in result.instances if item.name in options.classes]
            result = result.with_objects(result.tokens.instance, wanted)
        up_source = self._up_source(cloud, header, fix, options)
        return TrackedFrame(result, fix, up_source, jump, is_from_sensor=cloud.viewpoint is not None)

    def _follow_source(self, fix: Fix) -> None:
        """Forgets the ground and the last pose if the map was reset or replaced, or the poses are in another frame."""
        pose_frame = fix.in_world.frame if fix.in_world else self._pose_frame
        with self._world.changing(fix.world_frame) as memory:
            if self._placement is None or memory is not self._placement.memory or pose_frame != self._pose_frame:
                self._start_placing(memory)
        self._pose_frame = pose_frame

    def _start_placing(self, memory: Memory) -> None:
        self._placement = MapPlacement(memory)
        self._ground = GroundMemory()
        self._frames_mapped = 0

    def _segment_and_check(self, cloud: Cloud, header: CloudHeader, fix: Fix, options: Options) -> Result:
        """Segments a cloud, and lets its data show whether the camera's axes are as they are said to be."""
        segment = partial(self._segment, cloud, options)
        if not fix.upright and options.finds_up and _is_world_cloud(cloud, header):
            return segment(fix, "z")
        # The trials were calibrated on models that are trained on single frames.
        if not options.checks_axes or self._segmenter.config.input.features != "surface" or cloud.viewpoint is None:
            return segment(fix)
        if fix.upright:
            return self._orientation.with_pose(segment, cloud, header.frame, fix)
        return self._orientation.without_pose(partial(segment, fix), cloud) if options.finds_up else segment(fix)

    def _segment(self, cloud: Cloud, options: Options, fix: Fix, up: Up | None = None) -> Result:
        if up is None:
            up = fix.upright.pose.up if fix.upright else options.up
        if cloud.viewpoint is None:  # A map shows its own ground, so nothing is remembered for it.
            hint = GroundMemory().hint(None, fix.mount, fix.is_base_on_ground)
            return self._segmenter.segment(cloud.xyz, cloud.rgb, up, ground=hint)
        hint = self._ground.hint(fix.rough_pose, fix.mount, fix.is_base_on_ground)
        return self._segmenter.segment(
            cloud.xyz,
            cloud.rgb,
            up,
            cloud.viewpoint,
            within=options.within,
            ground=hint,
            previous=self._last_result,
            in_tiles=False,
        )

    def _discard_turned_frames(self, fix: Fix) -> None:
        """Deals with the frames that were mapped before the data showed which axes it has."""
        with self._world.changing(fix.world_frame) as memory:
            if self._frames_mapped and self._frames_mapped == memory.frames:
                memory = self._world.reset(fix.world_frame)
            elif self._frames_mapped:
                text = (
                    f"{self._frames_mapped} clouds in {self._last_header.frame} were mapped before their pose was "
                    "found to be off by a right angle: call reset_map"
                )
                memory.problems[Cause.MAP_MISPLACED] = Problem(Cause.MAP_MISPLACED, text)
            self._start_placing(memory)

    def _track(
        self, result: Result, cloud: Cloud, header: CloudHeader, fix: Fix, locate: Locate, options: Options
    ) -> tuple[Result, Problem | None]:
        """Returns the result with lasting ids, and any jump of the pose."""
        began = time.perf_counter()
        seen = Observation.of(result, is_from_sensor=cloud.viewpoint is not None)
        # The map stays locked from placing a frame to fusing it, so that no reset or load comes between them.
        with self._world.changing(fix.world_frame) as memory:
            self._follow_source(fix)
            assert self._placement
            pose, jump = self._placement.place(seen, header, fix, locate)
            if jump:  # The remembered ground was placed by the pose that jumped.
                self._ground = GroundMemory()
                self._tracker.lose_pose()
                result = self._segment(cloud, options, fix)
                seen = Observation.of(result)
            tracked = self._tracker.track(result, seen, pose, memory, header.seconds_since(self._last_header))
        self._ground.update(fix.rough_pose, fix.mount, result)
        self._frames_mapped += pose is not None and len(seen.xyz) > 0
        self._last_header = header
        self._last_result = result
        tracked.seconds["track"] = time.perf_counter() - began
        return tracked, jump.problem(fix.world_frame) if jump else None

    def _up_source(self, cloud: Cloud, header: CloudHeader, fix: Fix, options: Options) -> str:
        if fix.upright:
            source = fix.upright.source
        elif not options.finds_up:
            return f"the parameter up ({options.up})"
        elif _is_world_cloud(cloud, header):
            return f"the z axis of {header.frame}"
        else:
            source = "the cloud's own planes"
        note = self._orientation.note(has_pose=fix.upright is not None) if options.checks_axes else ""
        return f"{source}, {note}" if note else source


def _is_map_cloud(cloud: Cloud, header: CloudHeader, fix: Fix) -> bool:
    """Tells whether a cloud was put together in a fixed frame, so that its origin is no sensor and it has no range."""
    if is_fixed_frame(header.frame):
        # A camera's frame is sometimes given such a name, for RViz. A map that lies along x can look like a view.
        return sensor_axes(cloud) is not OPTICAL
    is_in_world = bool(header.frame) and header.frame == fix.world_frame
    return (header.is_latched or is_in_world) and sensor_axes(cloud) is None


def _is_world_cloud(cloud: Cloud, header: CloudHeader) -> bool:
    """Tells whether a cloud is a map in a frame whose z is up by REP 105."""
    return cloud.viewpoint is None and is_fixed_frame(header.frame)
