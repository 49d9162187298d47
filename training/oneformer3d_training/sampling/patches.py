"""Batches of labelled image patches, on which the image's classifier trains in seconds, without the backbone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.errors import naming

from ..dice import Dice
from ..frames import with_camera_view
from ..image_features import ImageFeatures
from ..recipe import Recipe
from ..scenes import load_scene, without_vague_labels

_BATCH_SIZE = 2048
_MOST_PATCHES = 2_000_000
"""They are held in memory, at 768 bytes each. Larger data sets give a random share of each frame."""


@dataclass(frozen=True)
class LabelledPatches:
    features: Tensor  # (P, 384)
    label: Tensor  # (P,)


class PatchBatches(Dataset[list[LabelledPatches]]):
    """Item `i` is a batch from all the frames, which depends on nothing but `i` and the seed."""

    def __init__(self, paths: list[Path], recipe: Recipe, seed: int, encode: ImageFeatures) -> None:
        self._seed = seed
        features, labels = [], []
        for number, path in enumerate(paths):
            scene = load_scene(path, recipe.model.class_names, numbered_as=recipe.batches.label_names)
            with naming(path):
                scene = with_camera_view(without_vague_labels(scene), recipe.model)
            if scene.image is None or scene.pixels is None:
                continue
            patches = encode(torch.from_numpy(scene.image)).cpu()
            label = _label_at_centres(scene.pixels, scene.label, *patches.shape[:2])
            kept = Dice(seed, 0, number).permutation(np.flatnonzero(label != NO_LABEL))[: _MOST_PATCHES // len(paths)]
            features.append(patches.flatten(0, 1)[kept].half())
            labels.append(torch.from_numpy(label[kept]))
        self._patches = LabelledPatches(torch.cat(features), torch.cat(labels)) if features else None

    @property
    def is_empty(self) -> bool:
        return self._patches is None or not len(self._patches.label)

    def __getitem__(self, index: int) -> list[LabelledPatches]:
        assert self._patches is not None
        drawn = torch.from_numpy(Dice(self._seed, 1, index).integers(len(self._patches.label), size=_BATCH_SIZE))
        return [LabelledPatches(self._patches.features[drawn].float(), self._patches.label[drawn])]


def _label_at_centres(pixels: np.ndarray, point_label: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """For each patch, the label of its point that is nearest to its centre."""
    places = ((pixels[:, :2].astype(np.float32) + 1) / 2).clip(0, 0.9999) * (columns, rows)
    patch = places.astype(np.int64) @ (1, columns)
    off_centre = np.abs(places % 1 - 0.5).sum(1)
    nearest = np.full(rows * columns, np.inf)
    np.minimum.at(nearest, patch, off_centre)
    is_nearest = off_centre == nearest[patch]
    label = np.full(rows * columns, NO_LABEL, np.int64)
    label[patch[is_nearest]] = point_label[is_nearest]
    return label
