"""Write a data set of simulated scans and camera frames."""

import json
import os
import signal
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ros2_oneformer3d.classes import ROBOT_CLASSES
from ros2_oneformer3d.errors import InputError
from ros2_oneformer3d.io.atomic import replacing

from ..dice import Dice
from ..scenes import Scene, save_scene
from .camera import Sensor, glances, walk
from .catalogue import Catalogue
from .cells import merge_by_cell
from .layouts import furnished_room
from .render import Renderer

_SPACING = 0.028
_LEAST_POINTS = 500


@dataclass(frozen=True)
class Shots:
    frames: int = 4
    """From unrelated poses, each by a different camera."""
    path_frames: int = 0
    """By one camera on its way through the room."""


def simulate_room(seed: int, catalogue: Catalogue, shots: Shots) -> Iterator[tuple[str, Scene]]:
    """Single frames of one room, then its fused scan, all in the room's coordinates."""
    dice = Dice(seed)
    room = furnished_room(dice, catalogue)
    renderer = Renderer(dice, room, ROBOT_CLASSES)
    for index, pose in enumerate(glances(dice, room, shots.frames, heights=(0.2, 1.8), at_objects=0.8)):
        if len((frame := _thinned(renderer.frame(pose, Sensor.random(dice, 320, 240)))).xyz) >= _LEAST_POINTS:
            yield f"frame{index}", frame
    if shots.path_frames:
        sensor = Sensor.random(dice, 320, 240)
        for index, pose in enumerate(walk(dice, room, shots.path_frames)):
            if len((frame := _thinned(renderer.frame(pose, sensor))).xyz) >= _LEAST_POINTS:
                yield f"path{index:04}", frame
    views = int(room.size.prod() * dice.uniform(0.9, 2.5)) + 20
    poses = glances(dice, room, views, heights=(1.0, 1.8), at_objects=0.65)
    drift, blur = 0.012 * dice.random() ** 2, dice.pick([1, 6, 10, 16])
    yield "scan", renderer.scan(poses, dice.uniform(2.5, 4.5), drift, _SPACING, blur)


def _thinned(frame: Scene) -> Scene:
    """Near surfaces have hundreds of pixels to a voxel, which would only slow training down."""
    valid = np.flatnonzero(np.isfinite(frame.xyz[:, 0]))
    return frame.select(valid[merge_by_cell(frame.xyz[valid], _SPACING)[1]])


def write_rooms(
    folder: Path, seeds: Sequence[int], catalogue: Catalogue, shots: Shots, jobs: int | None
) -> Iterator[bool]:
    """Yields, as each room is done, whether it had to be written."""
    record = json.dumps({"furniture": sum(map(len, catalogue.values())), **asdict(shots)})
    record_path = folder / "simulation.json"
    if record_path.exists() and (earlier := record_path.read_text()) != record:
        raise InputError(f"{folder} was simulated with other options, {earlier}: choose another folder")
    with replacing(record_path) as file:
        file.write(record.encode())
    with get_context("spawn").Pool(
        min(jobs or len(os.sched_getaffinity(0)), len(seeds)), _start_worker, [catalogue]
    ) as pool:
        yield from pool.imap_unordered(partial(_write_room, folder, shots), seeds)


_catalogue: Catalogue = {}  # Sent to each worker once, not with every room.


def _start_worker(catalogue: Catalogue) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threadpool_limits(1)
    _catalogue.update(catalogue)


def _write_room(folder: Path, shots: Shots, seed: int) -> bool:
    """The scan is written last, so a room that has one is complete."""
    if (folder / f"room{seed:06}_scan.npz").exists():
        return False
    for name, scene in simulate_room(seed, _catalogue, shots):
        save_scene(folder / f"room{seed:06}_{name}.npz", scene)
    return True
