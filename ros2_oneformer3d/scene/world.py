"""The map that all cameras share, safe to use from several threads."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..classes import ObjectClass
from ..errors import InputError, naming
from ..io.atomic import superseding
from ..result import Instance, MapPoints
from .map_file import map_arrays, read_map
from .memory import Memory
from .objects import Ids
from .problems import Problem

MAP_VOXELS = 1_000_000
_MAP_EDGE = 0.05


class World:
    """It keeps one map for each world frame that has had poses, so that a change of frame loses and mixes nothing.

    Whatever is read or saved is the map of `frame`.
    """

    def __init__(self, classes: tuple[ObjectClass, ...], frame: str, capacity: int) -> None:
        self.classes = classes
        self.frame = frame
        self.version = 0
        """It rises with every change."""
        self._wanted_frame = frame
        self._capacity = capacity
        self._ids = Ids()
        self._lock = threading.RLock()
        self._maps = {frame: self._new_map()}

    @contextmanager
    def changing(self, frame: str) -> Iterator[Memory]:
        """Lends the map of the frame that a cloud's pose is in."""
        with self._lock:
            if frame not in self._maps:
                self._maps[frame] = self._new_map()
            memory = self._maps[frame]
            frames_before = memory.frames
            yield memory
            self.version += memory.frames != frames_before
            self._choose_map()

    def want_frame(self, frame: str) -> None:
        """Turns to another world frame as soon as something has been mapped in it, which a mistyped one never is."""
        with self._lock:
            self._wanted_frame = frame
            self._choose_map()

    def reset(self, frame: str | None = None) -> Memory:
        """Empties the map, or that of another frame, and returns it. Ids go on counting, so that none is used twice."""
        with self._lock:
            empty = self._new_map()
            self._maps[self.frame if frame is None else frame] = empty
            self.version += 1
            self._choose_map()
        return empty

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Keeps the map as it is, so that several readings agree."""
        with self._lock:
            yield

    def objects(self, classes: Collection[str] = (), min_score: float = 0) -> list[Instance]:
        with self._lock:
            memory = self._maps[self.frame]
            listed = [replace(item, box=memory.anchor.move_box(item.box)) for item in memory.listed()]
        return [item for item in listed if item.score >= min_score and (not classes or item.name in classes)]

    def points(self, objects: list[Instance]) -> MapPoints:
        with self._lock:
            memory = self._maps[self.frame]
            rows = memory.map.occupied()
            xyz = memory.anchor.apply(memory.map.positions[rows] + memory.origin)
            return MapPoints(xyz, *memory.labels_of(rows, objects))

    def problems(self) -> list[Problem]:
        with self._lock:
            return list(self._maps[self.frame].problems.values())

    def save(self, path: Path) -> None:
        with self._lock:
            arrays = map_arrays(self._maps[self.frame], self.frame)
        with superseding(path) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    def load(self, path: Path, is_forced: bool = False) -> None:
        """Replaces the map of the wanted frame. A refused file leaves it as it is."""
        with naming(path):
            loaded, frame = read_map(path, self.classes, self._capacity)
            is_odometry = "odom" in frame.rpartition("/")[2]
            if not is_forced and frame != self._wanted_frame:
                raise InputError(f"it was made in the frame {frame}, but world_frame is {self._wanted_frame}")
            if not is_forced and is_odometry:
                raise InputError(
                    f"it was made in {frame}, which starts anew wherever the robot restarts, so its objects would be "
                    "misplaced. Make maps with world_frame:=map, or force the load if odometry has run on since"
                )
        loaded.is_loaded = True
        loaded.is_surveyed = not is_odometry
        with self._lock:
            self._ids.last = max(self._ids.last, loaded.ids.last)
            loaded.ids = self._ids
            self.frame = self._wanted_frame or frame
            self._maps[self.frame] = loaded
            self.version += 1

    def _new_map(self) -> Memory:
        return Memory(self.classes, _MAP_EDGE, self._capacity, self._ids)

    def _choose_map(self) -> None:
        wanted = self._maps.get(self._wanted_frame) or self._new_map()
        if self.frame != self._wanted_frame and (wanted.frames or not self._maps[self.frame].frames):
            self.frame = self._wanted_frame
            self._maps[self.frame] = wanted
            self.version += 1
