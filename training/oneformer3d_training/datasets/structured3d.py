"""Structured3D's panoramas, with the instance images of its bounding-box archive unpacked over them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from ros2_oneformer3d.classes import load_classes
from ros2_oneformer3d.io.cloud import pack_colours

from ..scenes import Scene
from .labels import class_ids, labelled_scene
from .scannet_frames import read_image

_NO_INSTANCE, _WALL, _FLOOR = 65535, 1, 2
_SPACING = 0.01


def find_panoramas(source: Path) -> dict[str, Path]:
    """Sorted into the data set's own splits."""
    found = {}
    for path in sorted(source.glob("scene_[0-9]*/2D_rendering/*/panorama")):
        house, room = path.parts[-4], path.parts[-2]
        number = int(house.removeprefix("scene_"))
        found[f"{'train' if number < 3000 else 'val' if number < 3250 else 'test'}/{house}_{room}"] = path
    return found


def read_panorama(folder: Path) -> Iterator[tuple[str, Scene]]:
    camera = np.loadtxt(folder / "camera_xyz.txt") / 1000
    depth, instance = (read_image(folder / "full" / f"{name}.png") for name in ("depth", "instance"))
    row, column = np.nonzero(depth)
    rgb, painted = (
        np.asarray(Image.open(folder / "full" / f"{name}.png").convert("RGB"))[row, column]
        for name in ("rgb_coldlight", "semantic")
    )
    elevation, azimuth = np.pi * (0.5 - row / depth.shape[0]), np.pi * (2 * column / depth.shape[1] - 1)
    rays = np.stack([np.cos(elevation) * np.sin(azimuth), np.cos(elevation) * np.cos(azimuth), np.sin(elevation)], 1)
    palette = pack_colours(np.array([c.colour for c in load_classes("structured3d")]))
    ids = (pack_colours(painted)[:, None] == palette) @ np.array(list(class_ids("structured3d").values()))
    # All the walls are one instance, and so is the floor. An instance with mixed labels takes the least.
    instance = instance[row, column].astype(np.int64)
    instance = np.where(np.isin(ids, (_WALL, _FLOOR)), ids, (instance + 3) * (instance != _NO_INSTANCE)) * (ids > 0)
    least = np.full(instance.max(initial=0) + 1, ids.max(initial=0))
    np.minimum.at(least, instance, ids)
    ids = np.where(instance > 0, least[instance], ids)
    yield (
        "",
        labelled_scene("structured3d", camera + rays * depth[row, column, None] / 1000, rgb, ids, instance).thinned(
            _SPACING
        ),
    )
