"""One scene as the network and the losses take it, and what both kinds of batch share."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.errors import InputError, naming
from ros2_oneformer3d.geometry.grid import mean_by
from ros2_oneformer3d.geometry.level import Levelling, level
from ros2_oneformer3d.geometry.points import Points
from ros2_oneformer3d.geometry.up import parse_up
from ros2_oneformer3d.geometry.voxels import Voxels, describe, superpoints_for
from ros2_oneformer3d.io.cloud import readings

from ..frames import with_camera_view
from ..recipe import Recipe
from ..scenes import Scene, find_segments, load_scene, without_vague_labels


@dataclass(frozen=True)
class Sample:
    voxels: Voxels
    label: Tensor  # (M,) a class, or NO_LABEL
    owner: Tensor  # (M,) 0, or one more than an index into the two arrays below
    object_labels: Tensor  # (G,)
    object_centres: Tensor  # (G, 3)
    is_listed: Tensor  # (K,) the classes that this scene's data set knows
    voxel_label: Tensor  # (V,)
    image: Tensor | None = None  # (H, W, 3) uint8


class Samples(Dataset[list[Sample] | InputError]):
    """Item `i` is a batch that depends on nothing but `i` and the seed, which makes resuming exact."""

    def __init__(self, paths: list[Path], recipe: Recipe, seed: int) -> None:
        self.paths, self.model, self.config, self.seed = paths, recipe.model, recipe.batches, seed
        self._levellings: dict[Path, Levelling] = {}

    def __getitem__(self, index: int) -> list[Sample] | InputError:
        try:
            return self.batch(index)
        except InputError as error:
            return error  # Raised in a worker, its one line would come back wrapped in a traceback.

    def batch(self, index: int) -> list[Sample]:
        raise NotImplementedError

    def levelled(self, path: Path) -> tuple[Scene, bool]:
        """The valid points as the model would see them, and whether z is their height above a floor."""
        scene, config = (
            load_scene(path, self.model.class_names, self.model.things, self.config.label_names),
            self.model.input,
        )
        with naming(path):
            scene = with_camera_view(without_vague_labels(scene), self.model)
            points = Points.valid_among(
                scene.xyz, scene.rgb, torch.device("cpu"), None, scene.viewpoint, readings(scene.viewpoint)
            )
            if len(points.xyz) < len(scene.xyz):
                scene = scene.select(points.index.numpy())
            if (scene.label == NO_LABEL).all():
                raise InputError("it has no valid, labelled point")
            if path not in self._levellings:
                up = None if scene.up is None else parse_up(scene.up)
                self._levellings[path] = level(points, up, config)
        levelling = self._levellings[path]
        xyz = levelling.apply(points.xyz)
        given = (
            torch.from_numpy(scene.superpoints)
            if scene.superpoints is not None and config.pooling == "superpoints"
            else None
        )
        groups = superpoints_for(xyz, points.rgb, given, config)
        rgb, superpoints = None if points.rgb is None else scene.rgb, None if groups is None else groups.numpy()
        return replace(scene, xyz=xyz.numpy(), rgb=rgb, superpoints=superpoints), levelling.has_floor

    def sample(self, scene: Scene, keys: Tensor, point_voxel: Tensor, has_floor: bool) -> Sample:
        xyz = torch.from_numpy(scene.xyz)
        rgb = None if scene.rgb is None else torch.from_numpy(scene.rgb)
        groups = None if scene.superpoints is None else torch.from_numpy(scene.superpoints)
        pixels = None if scene.pixels is None else torch.from_numpy(scene.pixels).float()
        voxels, point_token = describe(keys, point_voxel, xyz, rgb, self.model.input, has_floor, groups, pixels)
        labels, is_object, point_segment = find_segments(scene.label, scene.instance, self.model.instance_classes)
        segment, is_pure = _most_common(point_segment, point_token.numpy(), self.config.purity)
        label = labels[segment]
        if self.config.purity:
            classes, segment_class = np.unique(labels, return_inverse=True)
            winner, has_majority = _most_common(segment_class[point_segment], point_token.numpy(), 0.5)
            label = np.where(has_majority, classes[winner], NO_LABEL)
        is_owned = is_object[segment] & is_pure
        objects = np.unique(segment[is_owned])
        centres = mean_by(xyz, torch.from_numpy(point_segment), len(labels))[objects]
        owner = (np.searchsorted(objects, segment) + 1) * is_owned
        label, owner, object_labels, is_listed = map(torch.from_numpy, (label, owner, labels[objects], scene.is_listed))
        voxel_label = torch.empty(len(keys), dtype=torch.int64)
        voxel_label.numpy()[point_voxel.numpy()] = scene.label  # Any one of a voxel's points is a fair draw.
        has_image = self.model.image is not None and scene.image is not None and rgb is not None
        image = torch.from_numpy(scene.image) if has_image else None
        return Sample(voxels, label, owner, object_labels, centres, is_listed, voxel_label, image)


def _most_common(values: np.ndarray, point_token: np.ndarray, purity: float) -> tuple[np.ndarray, np.ndarray]:
    """Each token's commonest value, and whether more than the share `purity` of its points, or all, have it."""
    kinds = values.max() + 1
    votes = np.bincount(point_token * kinds + values, minlength=(point_token.max() + 1) * kinds).reshape(-1, kinds)
    most, points = votes.max(1), votes.sum(1)
    return votes.argmax(1), (most > purity * points) | (most == points)
