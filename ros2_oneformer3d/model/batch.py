"""One or more scenes, laid out for the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..geometry.grid import STRIDES, sum_by
from ..geometry.voxels import Voxels
from ..sparse.layers import SCENE_SPACING, Pyramid
from ..sparse.tables import ABSENT
from ..sparse.torch_engine import padded_size
from .config import BackboneConfig


@dataclass(frozen=True)
class Batch:
    features: Tensor  # (V, channels), all scenes' voxels
    centroids: Tensor  # (V, 3)
    pyramid: Pyramid
    is_token: Tensor  # (B, M) false for padding
    # One entry for each pair of a voxel and its token:
    voxel: Tensor
    slot: Tensor  # the token, as an index into the flattened (B, M)
    share: Tensor

    @classmethod
    def of(cls, scenes: Sequence[Voxels], config: BackboneConfig) -> "Batch":
        counts = [scene.tokens.count for scene in scenes]
        width = padded_size(max(counts)) if len(scenes) > 1 else counts[0]
        keys, tables, voxels, start = [], [], [], 0
        for index, scene in enumerate(scenes):
            keys.append(scene.keys + index * SCENE_SPACING * STRIDES[0])
            tables.append(
                torch.where(scene.neighbours >= 0, scene.neighbours + start, ABSENT) if start else scene.neighbours
            )
            voxels.append(scene.tokens.voxel + start)
            start += len(scene.keys)
        slot = torch.cat([scene.tokens.token + index * width for index, scene in enumerate(scenes)])
        levels = len(config.widths) if config.kind == "unet" else 5
        return cls(
            torch.cat([scene.features for scene in scenes]),
            torch.cat([scene.centroids for scene in scenes]),
            Pyramid.build(
                torch.cat(keys), torch.cat(tables, 1), levels, config.drops_odd_edge and config.kind == "unet"
            ),
            torch.arange(width, device=slot.device) < slot.new_tensor(counts)[:, None],
            torch.cat(voxels),
            slot,
            torch.cat([scene.tokens.share for scene in scenes]),
        )

    def pool(self, features: Tensor) -> Tensor:
        """(V, C) to (B, M, C)."""
        members = features if len(self.voxel) == len(features) else features.index_select(0, self.voxel)
        return sum_by(members * self.share[:, None], self.slot, self.is_token.numel()).unflatten(0, self.is_token.shape)

    def around_tokens(self, features: Tensor, level: int) -> Tensor:
        """(voxels of a coarser level, C) to (B, M, C): for each token, the one that holds its last voxel."""
        voxel = self.slot.new_zeros(self.is_token.numel()).scatter_reduce_(0, self.slot, self.voxel, "amax")
        for parents in self.pyramid.parents[:level]:
            voxel = parents.index_select(0, voxel)
        return features.index_select(0, voxel).unflatten(0, self.is_token.shape)
