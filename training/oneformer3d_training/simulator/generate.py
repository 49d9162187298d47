"""Write a data set of simulated scans and camera frames."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ros2_oneformer3d.classes import ROBOT_CLASSES

from ..dice import Dice
from ..scenes import Scene, save_scene
from .camera import Sensor, glances
from .catalogue import Catalogue
from .cells import merge_by_cell
from .layouts import furnished_room
from .render import Renderer

_SPACING = 0.028


def simulate_room(seed: int, catalogue: Catalogue, frames: int) -> Iterator[tuple[str, Scene]]:
    """Some single frames of one room, then its fused scan."""
    dice = Dice(seed)
    room = furnished_room(dice, catalogue)
    renderer = Renderer(dice, room, ROBOT_CLASSES)
    for index, pose in enumerate(glances(dice, room, frames, heights=(0.2, 1.8), at_objects=0.8)):
        frame = renderer.frame(pose, Sensor.random(dice, 256, 192))
        valid = np.flatnonzero(np.isfinite(frame.xyz[:, 0]))
        # Near surfaces have hundreds of pixels to a voxel, which would only slow training down.
        kept = valid[merge_by_cell(frame.xyz[valid], _SPACING)[1]]
        if len(kept) >= 500:
            yield f"frame{index}", frame.select(kept)
    views = int(room.size.prod() * dice.uniform(0.9, 2.5)) + 20
    poses = glances(dice, room, views, heights=(1.0, 1.8), at_objects=0.65)
    yield "scan", renderer.scan(poses, dice.uniform(2.5, 4.5), drift=0.012 * dice.random() ** 2, spacing=_SPACING)


def write_room(folder: Path, seed: int, catalogue: Catalogue, frames: int) -> None:
    """The scan is written last, so a room that has one is complete and is left alone."""
    if not (folder / f"room{seed:06}_scan.npz").exists():
        for name, scene in simulate_room(seed, catalogue, frames):
            save_scene(folder / f"room{seed:06}_{name}.npz", scene)
