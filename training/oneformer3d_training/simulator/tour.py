"""A robot's way through a room, on which it looks away from things and comes back to them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ros2_oneformer3d.classes import ROBOT_CLASSES

from ..dice import Dice
from ..scenes import Scene
from .assets import Assets
from .camera import Pose, Sensor, walk
from .layouts import furnished_room
from .render import Renderer


def tour(seed: int, frames: int, assets: Assets | None = None, width: int = 320) -> Iterator[tuple[Pose, Scene]]:
    """Steps of 8 cm, with one full turn in the middle half. Each frame is in the camera's optical axes."""
    dice = Dice(seed)
    assets = assets or Assets()
    room = furnished_room(dice, assets.catalogue)
    renderer, sensor = Renderer(dice, room, ROBOT_CLASSES, assets.textures), Sensor.random(dice, width, width * 3 // 4)
    turns = np.interp(np.arange(frames), [frames / 4, 3 * frames / 4], [0, 2 * np.pi])
    for step, turn in zip(walk(dice, room, 2 * frames)[::2], turns, strict=True):
        pose = replace(step, rotation=Rotation.from_euler("z", turn).as_matrix() @ step.rotation)
        seen = renderer.frame(pose, sensor)
        xyz = ((seen.xyz - pose.position) @ pose.rotation).astype(np.float32)
        yield pose, replace(seen, xyz=xyz, viewpoint=np.zeros(3), up=pose.rotation[2])
