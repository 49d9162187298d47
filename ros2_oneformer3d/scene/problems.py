"""What can be wrong with a camera's frames or with the map. The node reports these, and so does a run on a bag."""

from dataclasses import dataclass
from enum import Enum, auto


class Cause(Enum):
    NO_WORLD_FRAME = auto()
    NO_POSE = auto()
    NO_MOUNT = auto()
    INVALID_POSE = auto()
    POSES_STOPPED = auto()
    OTHER_CLOCK = auto()
    LATE_POSE = auto()
    OTHER_FRAME = auto()
    POSE_JUMP = auto()
    MAP_LOST = auto()
    MAP_FULL = auto()
    MAP_MISPLACED = auto()
    MAP_CONTRADICTED = auto()


@dataclass(frozen=True)
class Problem:
    cause: Cause
    text: str
    """One line for the user, with the remedy if there is one."""
