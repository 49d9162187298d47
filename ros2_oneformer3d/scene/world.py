"""The one map that all cameras share, safe to use from several threads."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..classes import ObjectClass
from ..errors import InputError, naming
from ..io.atomic import superseding
from ..result import Instance, MapPoints
from .map_file import map_arrays, read_map
from .memory import Memory
from .objects import Ids

MAP_VOXELS = 1_000_000
_MAP_EDGE = 0.05


class World:
    def __init__(self, classes: tuple[ObjectClass, ...], frame: str, capacity: int) -> None:
        self.classes, self.frame, self.version = classes, frame, 0
        """`version` rises with every change."""
        self._turn, self._memory = threading.Lock(), Memory(classes, _MAP_EDGE, capacity, Ids())

    @contextmanager
    def changing(self, is_change: bool = True) -> Iterator[Memory]:
        with self._turn:
            yield self._memory
            self.version += is_change

    def reset(self, frame: str) -> None:
        """Ids go on counting, so that none comes to mean another object."""
        with self.changing() as memory:
            self._memory, self.frame = Memory(self.classes, _MAP_EDGE, memory.map.capacity, memory.ids), frame

    def objects(self, classes: Collection[str] = (), min_score: float = 0) -> list[Instance]:
        with self._turn:
            listed = self._memory.listed()
        return [item for item in listed if item.score >= min_score and (not classes or item.name in classes)]

    def points(self, objects: list[Instance]) -> MapPoints:
        with self._turn:
            memory, rows = self._memory, self._memory.map.occupied()
            xyz = memory.map.positions[rows] + memory.origin
            return MapPoints(xyz, *memory.labels_of(rows, objects))

    def save(self, path: Path) -> None:
        with self._turn:
            arrays = map_arrays(self._memory, self.frame)
        with superseding(path) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    def load(self, path: Path, is_forced: bool = False) -> None:
        """A refused file leaves the present map as it is."""
        with naming(path):
            loaded, frame = read_map(path, self.classes, self._memory.map.capacity)
            if not is_forced and frame != self.frame:
                raise InputError(f"it was made in the frame {frame}, but world_frame is {self.frame}")
            if not is_forced and "odom" in frame.rpartition("/")[2]:
                raise InputError(
                    f"it was made in {frame}, which starts anew wherever the robot restarts, so its objects would be "
                    "misplaced. Make maps with world_frame:=map, or force the load if odometry has run on since"
                )
        with self.changing() as memory:
            memory.ids.last = max(memory.ids.last, loaded.ids.last)
            self._memory, loaded.ids = loaded, memory.ids
