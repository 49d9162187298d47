"""Takes one camera's poses from the world into the map, and keeps the map right when they jump."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.pose import Pose
from .jumps import Jump, JumpDetector, PosedView, Remedy, fits_map
from .memory import Memory
from .observation import Observation
from .poses import CloudHeader, Fix, Locate
from .problems import Cause, Problem

_MAP_RADIUS = 50_000.0
"""Metres. A voxel's key has 21 bits along each axis."""
_STRAGGLER_NANOSECONDS = 10**9
"""Another camera's cloud may wait for so long, and then still have a pose from before a jump."""


class MapPlacement:
    """It belongs to one map, and to one unbroken source of poses."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._detector = JumpDetector()

    def place(
        self, seen: Observation, header: CloudHeader, fix: Fix, locate: Locate
    ) -> tuple[Pose | None, Jump | None]:
        """Returns the cloud's pose in the map's own frame, or None if it must not be mapped, and any jump."""
        memory = self.memory
        if fix.pose is None or 0 < memory.moved_at - header.stamp < _STRAGGLER_NANOSECONDS:
            return None, None
        pose = memory.anchor.inverse() @ fix.pose
        if seen.ray_ends is None or not len(seen.xyz):
            return pose, None
        robot = fix.pose @ fix.mount.inverse() if fix.mount else fix.pose
        view = PosedView(seen, header, pose, from_origin=math.hypot(*robot.position[:2]))
        if Cause.MAP_LOST in memory.problems:
            if not fits_map(view, memory):
                return None, None
            del memory.problems[Cause.MAP_LOST]
            self._detector = JumpDetector()

        jump = self._detector.check(view, memory, locate)
        if jump and jump.remedy is Remedy.MOVE_MAP:
            memory.anchor = _level_anchor(fix.pose, pose @ jump.slip.inverse())
            memory.moved_at = header.stamp
            pose = memory.anchor.inverse() @ fix.pose
        if jump and jump.remedy is Remedy.HOLD_MAP:
            memory.problems[Cause.MAP_LOST] = jump.problem(fix.world_frame)
        elif memory.frames and math.dist(pose.position, memory.origin) > _MAP_RADIUS:
            text = f"the map is on hold, as the pose is over {_MAP_RADIUS / 1000:g} km from its start: call reset_map"
            memory.problems[Cause.MAP_LOST] = Problem(Cause.MAP_LOST, text)
        return None if Cause.MAP_LOST in memory.problems else pose, jump


def _level_anchor(in_world: Pose, in_map: Pose) -> Pose:
    """Returns the map's pose in the world, from a camera's pose in both. Both have z up, so it has no tilt."""
    turn = in_world.rotation @ in_map.rotation.T
    yaw = np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
    rotation = Rotation.from_euler("z", yaw).as_matrix()
    return Pose(rotation, in_world.position - rotation @ in_map.position)
