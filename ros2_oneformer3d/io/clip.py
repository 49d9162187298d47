"""The demo's recording of a simulated camera: depth and colour images, each a stack of frames."""

from pathlib import Path

import numpy as np
from PIL import Image

from .cloud import Cloud

DEPTH, COLOUR = (Path(__file__).parents[1] / "demo" / name for name in ("depth.png", "colour.jpg"))
WIDTH, HEIGHT, FIELD_OF_VIEW = 320, 240, float(np.radians(80))


def pinhole_rays(width: int, height: int, field_of_view: float) -> np.ndarray:
    """(height, width, 3) in optical axes, with z = 1. The field of view is horizontal."""
    row, column = np.indices((height, width), np.float32)
    step = np.float32(2 * np.tan(field_of_view / 2) / width)
    x, y = (column - (width - 1) / 2) * step, (row - (height - 1) / 2) * step
    return np.stack([x, y, np.ones_like(x)], -1)


def demo_clip() -> list[Cloud]:
    """With x forward and z up, so that RViz shows it upright with no TF."""
    with Image.open(DEPTH) as depth, Image.open(COLOUR) as colour:
        millimetres = np.asarray(depth, np.float32).reshape(-1, HEIGHT * WIDTH, 1)
        colours = np.asarray(colour).reshape(-1, HEIGHT * WIDTH, 3)
    rays = pinhole_rays(WIDTH, HEIGHT, FIELD_OF_VIEW).reshape(-1, 3)[:, [2, 0, 1]] * np.array([1, -1, -1], np.float32)
    positions = np.where(millimetres > 0, millimetres / 1000, np.nan) * rays
    return [Cloud(xyz, rgb, HEIGHT, np.zeros(3)) for xyz, rgb in zip(positions, colours, strict=True)]
