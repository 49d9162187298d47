"""Batches of crops around objects, with the flaws of real sensors."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.geometry.grid import unpack
from ros2_oneformer3d.geometry.voxels import find_voxels
from ros2_oneformer3d.model.config import InputConfig

from ..dice import Dice
from ..scenes import Scene
from .imperfections import augment
from .samples import Sample, Samples

_MOST_CROPS = 12


class Crops(Samples):
    @cached_property
    def _sizes(self) -> np.ndarray:
        """A larger scene is drawn more often."""
        return np.array([path.stat().st_size for path in self.paths])

    def batch(self, index: int) -> list[Sample]:
        crops: list[Sample] = []
        dice, room = Dice(self.seed, index), self.config.voxels
        size = dice.count(*sorted(self.config.voxels_per_crop))  # One size, so that little padding is needed.
        while len(crops) < _MOST_CROPS and (not crops or room > size / 2):
            crops.append(self._crop(dice, *self.levelled(dice.pick(self.paths, self._sizes)), size))
            room -= len(crops[-1].voxels.keys)
        return crops

    def _crop(self, dice: Dice, scene: Scene, has_floor: bool, size: int) -> Sample:
        config, counts = self.model.input, np.bincount(scene.label[scene.label != NO_LABEL])
        # Rare classes are centred on nearly as often as common ones; walls and floors come along anyway.
        weights = counts**0.15 * np.where(np.isin(np.arange(len(counts)), self.model.things), 1, 0.15)
        centre = scene.xyz[dice.choice(np.flatnonzero(scene.label == dice.pick(range(len(counts)), weights)))]
        xyz = scene.xyz - centre * np.array([1, 1, 0], np.float32)
        is_near = np.maximum(np.abs(xyz[:, 0]), np.abs(xyz[:, 1])) < 0.6 * config.voxel_size * size**0.5 + 0.5
        scene = augment(dice, replace(scene, xyz=xyz).select(np.flatnonzero(is_near)))
        if not has_floor or dice.chance(0.08):
            has_floor = False
            scene.xyz[:, 2] += dice.uniform(-1, 1)
        keys, point_voxel = find_voxels(torch.from_numpy(scene.xyz), config)
        cost = _voxel_costs(scene, point_voxel, len(keys), config)
        if cost.sum() > size:
            cells = unpack(keys)[:, :2]
            # The grid of the authors' U-Nets starts at the cloud's corner, not at the origin.
            middle = cells.median(0).values if config.features == "colour_position" else 0
            is_kept = torch.zeros(len(keys), dtype=torch.bool)
            nearest_first = (cells - middle).float().norm(p=4, dim=1).argsort(stable=True)
            is_kept[nearest_first] = cost[nearest_first].cumsum(0) - cost[nearest_first] < size
            inside = is_kept[point_voxel].nonzero()[:, 0]
            keys, point_voxel = keys[is_kept], (is_kept.cumsum(0) - 1)[point_voxel[inside]]
            scene = scene.select(inside.numpy())
        return self.sample(scene, keys, point_voxel, has_floor)


def _voxel_costs(scene: Scene, point_voxel: Tensor, voxels: int, config: InputConfig) -> Tensor:
    """Voxels near a camera make more tokens, and every crop of a batch is padded to the one that has the most."""
    cost = torch.ones(voxels)
    if scene.pixels is not None and config.pooling == "cells":
        for depth, factor in zip(config.finer_within, (1.6, 3.5), strict=False):
            cost[point_voxel[torch.from_numpy(scene.pixels[:, 2] < depth)]] = factor
    return cost
