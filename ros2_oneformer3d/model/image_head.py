"""The trained part of the image path: from the frozen encoder's patches to class logits and token features."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..geometry.voxels import Voxels
from .attention import mlp
from .config import ImageConfig
from .image_encoder import FEATURE_WIDTH

_DROPOUT = 0.3
"""Of the encoder's features, so that the head does not lean on the few that tell renderings apart."""


@dataclass(frozen=True)
class ImageBatch:
    """The patches of a batch's images, and how each voxel samples them bilinearly."""

    patches: Tensor  # (P, 384)
    index: Tensor  # (V, 4) the four patches around each voxel
    weight: Tensor  # (V, 4) all zero in a scene that has no image

    @classmethod
    def of(cls, scenes: Sequence[Voxels]) -> "ImageBatch | None":
        """None if no scene has an image."""
        patches: list[Tensor] = []
        indices, weights = [], []
        for scene in scenes:
            if scene.patches is None or scene.pixels is None:
                indices.append(scene.keys.new_zeros(len(scene.keys), 4))
                weights.append(scene.centroids.new_zeros(len(scene.keys), 4))
                continue
            index, weight = _bilinear_taps(scene.pixels, *scene.patches.shape[:2])
            indices.append(index + sum(map(len, patches)))
            weights.append(weight)
            patches.append(scene.patches.flatten(0, 1))
        return cls(torch.cat(patches), torch.cat(indices), torch.cat(weights)) if patches else None

    def sample(self, values: Tensor) -> Tensor:
        """Turn (P, C) values of the patches into (V, C) values of the voxels."""
        return functional.embedding_bag(self.index, values, per_sample_weights=self.weight, mode="sum")


class ImageHead(nn.Module):
    def __init__(self, config: ImageConfig, classes: int) -> None:
        super().__init__()
        self.classifier = mlp(FEATURE_WIDTH, config.hidden_width, classes, nn.GELU)
        self.appearance = nn.Sequential(nn.Linear(FEATURE_WIDTH, config.width), nn.LayerNorm(config.width))
        self.class_features = nn.Parameter(torch.randn(classes, config.width))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Give (P, 384) patches their (P, K) class logits and the (P, width) features that tokens pool."""
        logits = self.classify(patches)
        appearance = self.appearance(functional.dropout(patches, _DROPOUT, self.training))
        # The classifier learns from its own loss alone. In simulation shape is nearly enough, and it would idle.
        features = 0.5 * appearance + logits.detach().softmax(1) @ self.class_features
        return logits, features.float()

    def classify(self, patches: Tensor) -> Tensor:
        """Give (P, 384) patches their (P, K) class logits."""
        return self.classifier(functional.dropout(patches, _DROPOUT, self.training)).float()


def _bilinear_taps(pixels: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    column = ((pixels[:, 0] + 1) * (columns / 2) - 0.5).clamp(0, columns - 1)
    row = ((pixels[:, 1] + 1) * (rows / 2) - 0.5).clamp(0, rows - 1)
    both_columns = torch.stack([column.floor(), column.ceil()], 1).long()
    both_rows = torch.stack([row.floor(), row.ceil()], 1).long()
    across = torch.stack([1 - column.frac(), column.frac()], 1)
    down = torch.stack([1 - row.frac(), row.frac()], 1)
    index = both_rows[:, :, None] * columns + both_columns[:, None]
    return index.flatten(1), (down[:, :, None] * across[:, None]).flatten(1)
