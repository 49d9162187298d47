"""Batches of whole scenes, epoch by epoch, with the papers' augmentations."""

from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import map_coordinates, uniform_filter
from scipy.spatial.transform import Rotation

from ros2_oneformer3d.errors import naming
from ros2_oneformer3d.geometry.voxels import find_voxels

from ..dice import Dice
from ..recipe import Augmentation
from ..scenes import Scene
from .samples import Sample, Samples


class WholeScenes(Samples):
    def batch(self, index: int) -> list[Sample]:
        return [self._scene(draw) for draw in range(index * self.config.scenes, (index + 1) * self.config.scenes)]

    def _scene(self, draw: int) -> Sample:
        epoch, place = divmod(draw, len(self.paths))
        path = self.paths[Dice(self.seed, 0, epoch).permutation(len(self.paths))[place]]
        scene, has_floor = self.levelled(path)
        config, edge = (
            self.config.augmentation_by_source.get(scene.source, self.config.augmentation),
            self.model.input.voxel_size,
        )
        dice = Dice(self.seed, 1, draw)
        scene = augment(dice, scene, config)
        # The distortion decides only which voxel a point falls in.
        cells = elastic(dice, scene.xyz / edge) if dice.chance(config.elastic) else scene.xyz / edge
        inside = window(dice, cells, config.max_points or len(cells))
        with naming(path):
            keys, point_voxel = find_voxels(torch.from_numpy(cells[inside] * edge), self.model.input)
        return self.sample(scene.select(inside), keys, point_voxel, has_floor)


def augment(dice: Dice, scene: Scene, config: Augmentation) -> Scene:
    if config.draws:
        scene = scene.select(dice.integers(len(scene.xyz), size=min(len(scene.xyz), config.draws)))
    signs = [dice.pick([-1, 1]) if axis in config.flips else 1 for axis in "xyz"]
    turn = Rotation.from_euler("z", dice.uniform(-config.rotation, config.rotation)).as_matrix()
    matrix = (
        (np.diag(signs) + dice.normal(0, config.jitter, (3, 3)))
        @ turn
        * dice.uniform(1 - config.scale, 1 + config.scale)
    )
    xyz = (scene.xyz @ matrix + dice.normal(0, config.shift, 3)).astype(np.float32)
    offset = dice.normal(0, 127.5 * config.colour_offset, 3).astype(np.float32)
    return replace(scene, xyz=xyz, rgb=None if scene.rgb is None else scene.rgb + offset)


def elastic(dice: Dice, cells: np.ndarray) -> np.ndarray:
    """Displace positions, which are in voxels, by a fine and then a coarse smooth random field."""
    cells = cells - (middle := cells.mean(0))  # The field spans the distance from the origin.
    for granularity, magnitude in ((6, 40), (20, 160)):
        nodes = np.abs(cells).max(0).astype(int) // granularity + 3
        places = (cells / (2 * granularity) + (nodes - 1) / 2).T
        fields = [
            uniform_filter(uniform_filter(noise, 3, mode="constant"), 3, mode="constant")
            for noise in dice.standard_normal((3, *nodes), np.float32)
        ]
        cells = cells + magnitude * np.stack([map_coordinates(field, places, order=1) for field in fields], 1)
    return cells + middle


def window(dice: Dice, cells: np.ndarray, max_points: int) -> np.ndarray:
    """The indices of all the points or, if they are too many, of those in a random window that holds few enough."""
    inside: np.ndarray = np.arange(len(cells))
    size = np.full(3, 512.0)
    while not 0 < len(inside) <= max_points:
        corner = cells.min(0) + (np.ptp(cells, axis=0) - size).clip(0) * dice.random(3)
        inside = np.flatnonzero(((cells >= corner) & (cells <= corner + size)).all(1))
        if size[0] <= 32 and len(inside):
            return dice.permutation(inside)[:max_points]
        size[:2] = max(size[0] - 32, 32)
    return inside
