"""Record the demo's clip: `python -m oneformer3d_training.simulator.demo_clip`. It uses generated shapes only."""

import numpy as np
from PIL import Image

from ros2_oneformer3d.classes import ROBOT_CLASSES
from ros2_oneformer3d.io import clip

from ..dice import Dice
from .camera import Sensor, walk
from .layouts import furnished_room
from .render import Renderer

_SEED, _FRAMES = 1_000_000, 20  # a room far beyond those of the training set


def record(seed: int, frames: int) -> tuple[Image.Image, Image.Image]:
    """Depth in millimetres, and colour."""
    dice = Dice(seed)
    room = furnished_room(dice, {}, "living room")
    renderer = Renderer(dice, room, ROBOT_CLASSES)
    sensor = Sensor(clip.WIDTH, clip.HEIGHT, clip.FIELD_OF_VIEW, max_depth=8, noise=0.0008)
    views = [(pose, renderer.frame(pose, sensor)) for pose in walk(dice, room, frames)]
    metres = np.stack([(frame.xyz - pose.position) @ pose.rotation[:, 2] for pose, frame in views])
    colours = np.stack([frame.rgb for _, frame in views if frame.rgb is not None])
    millimetres = np.nan_to_num(metres * 1000).round().astype(np.uint16)
    return Image.fromarray(millimetres.reshape(-1, clip.WIDTH)), Image.fromarray(colours.reshape(-1, clip.WIDTH, 3))


if __name__ == "__main__":
    depth, colour = record(_SEED, _FRAMES)
    depth.save(clip.DEPTH, optimize=True)
    colour.save(clip.COLOUR, quality=80)
