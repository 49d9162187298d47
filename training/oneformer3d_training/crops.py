"""Training batches: augmented crops around objects, with a target for each token."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ros2_oneformer3d.errors import InputError, naming
from ros2_oneformer3d.geometry.grid import unpack, voxelise
from ros2_oneformer3d.geometry.level import Levelling, level
from ros2_oneformer3d.geometry.points import Points
from ros2_oneformer3d.geometry.up import parse_up
from ros2_oneformer3d.geometry.voxels import Voxels, describe, on_grid
from ros2_oneformer3d.model.config import ModelConfig

from .augment import augment
from .dice import Dice
from .recipe import Stage
from .scenes import Scene, find_segments, load_scene

_MOST_CROPS = 12


@dataclass(frozen=True)
class Crop:
    voxels: Voxels
    label: Tensor  # (M,) a class, or NO_LABEL
    instance: Tensor  # (M,) 0, or a number up to M shared by one object's tokens


class Crops(Dataset[list[Crop] | InputError]):
    """Item `i` is the batch of step `i`. It depends on nothing else, which makes resuming exact."""

    def __init__(self, paths: list[Path], config: ModelConfig, stage: Stage) -> None:
        self._paths, self._config, self._stage = paths, config, stage
        self._sizes = np.array([path.stat().st_size for path in paths])  # A larger scene is drawn more often.
        self._levellings: dict[Path, Levelling] = {}

    def __getitem__(self, step: int) -> list[Crop] | InputError:
        crops: list[Crop] = []
        dice, room = Dice(self._stage.seed, step), self._stage.voxels_per_step
        size = dice.count(*sorted(self._stage.voxels_per_crop))  # One size, so that little padding is needed.
        while len(crops) < _MOST_CROPS and (not crops or room > size / 2):
            try:
                scene, has_floor = self._levelled(dice.pick(self._paths, self._sizes))
            except InputError as error:
                return error  # Raised in a worker, its one line would come back wrapped in a traceback.
            crops.append(self._crop(dice, scene, has_floor, size))
            room -= len(crops[-1].voxels.keys)
        return crops

    def _levelled(self, path: Path) -> tuple[Scene, bool]:
        scene = load_scene(path, self._config.class_names)
        with naming(path):
            points = Points.valid_among(scene.xyz, scene.rgb, torch.device("cpu"))
            if not len(points.xyz):
                raise InputError("it has no valid point")
            if path not in self._levellings:
                up = None if scene.up is None else parse_up(scene.up)
                self._levellings[path] = level(points.xyz, up, points.local(scene.viewpoint), -points.origin)
        if len(points.xyz) < len(scene.xyz):
            scene = scene.select(points.index.numpy())
        levelling = self._levellings[path]
        rgb = None if points.rgb is None else scene.rgb
        return replace(scene, xyz=levelling.apply(points.xyz).numpy(), rgb=rgb), levelling.has_floor

    def _crop(self, dice: Dice, scene: Scene, has_floor: bool, size: int) -> Crop:
        config, edge = self._config, self._config.voxel_size
        counts = np.bincount(scene.label)
        # Rare classes are centred on nearly as often as common ones; walls and floors come along anyway.
        weights = counts**0.15 * np.where(np.isin(np.arange(len(counts)), config.things), 1, 0.15)
        centre = scene.xyz[dice.choice(np.flatnonzero(scene.label == dice.pick(range(len(counts)), weights)))]
        xyz = scene.xyz - centre * np.array([1, 1, 0], np.float32)
        reach = 0.6 * edge * size**0.5 + 0.5
        scene = replace(scene, xyz=xyz).select(np.flatnonzero(np.maximum(np.abs(xyz[:, 0]), np.abs(xyz[:, 1])) < reach))
        scene = augment(dice, scene)
        if not has_floor or dice.chance(0.08):
            has_floor = False
            scene.xyz[:, 2] += dice.uniform(-1, 1)
        positions = on_grid(torch.from_numpy(scene.xyz), edge)
        keys, point_voxel = voxelise(positions, edge)
        if len(keys) > size:
            is_kept = torch.zeros(len(keys), dtype=torch.bool)
            is_kept[unpack(keys)[:, :2].float().norm(p=4, dim=1).topk(size, largest=False).indices] = True
            inside = is_kept[point_voxel].nonzero()[:, 0]
            keys, point_voxel = keys[is_kept], (is_kept.cumsum(0) - 1)[point_voxel[inside]]
            scene, positions = scene.select(inside.numpy()), positions[inside]
        rgb = None if scene.rgb is None else torch.from_numpy(scene.rgb).float()
        voxels = describe(keys, point_voxel, positions, rgb, has_floor, edge, config.pooling)
        return Crop(voxels, *token_targets(scene, voxels.token[point_voxel].numpy(), config))


def token_targets(scene: Scene, point_token: np.ndarray, config: ModelConfig) -> tuple[Tensor, Tensor]:
    """Each token takes the class and object of the segment that holds most of its points."""
    labels, is_object, point_segment = find_segments(scene.label, scene.instance, config.things)
    votes = np.bincount(point_token * len(labels) + point_segment, minlength=(point_token.max() + 1) * len(labels))
    segment = votes.reshape(-1, len(labels)).argmax(1)
    number = np.unique(segment, return_inverse=True)[1] + 1
    return torch.from_numpy(labels[segment]), torch.from_numpy(number * is_object[segment])
