"""One or more scenes, laid out for the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..geometry.grid import STRIDES, mean_by
from ..geometry.voxels import Voxels
from ..sparse.layers import Pyramid
from ..sparse.tables import ABSENT
from ..sparse.torch_engine import padded_size

_SCENE_SPACING = 1 << 13  # cells along x: training scenes stay apart at every level


@dataclass(frozen=True)
class Batch:
    features: Tensor  # (V, channels), all scenes' voxels
    pyramid: Pyramid
    slot: Tensor  # (V,) each voxel's token, as an index into the flattened (B, M)
    is_token: Tensor  # (B, M) false for padding
    positions: Tensor  # (B, M, 3)

    @classmethod
    def of(cls, scenes: Sequence[Voxels], levels: int) -> "Batch":
        counts = [scene.token_count for scene in scenes]
        width = padded_size(max(counts))
        keys, tables, start = [], [], 0
        for index, scene in enumerate(scenes):
            keys.append(scene.keys + index * _SCENE_SPACING * STRIDES[0])
            tables.append(
                torch.where(scene.neighbours >= 0, scene.neighbours + start, ABSENT) if start else scene.neighbours
            )
            start += len(scene.keys)
        slot = torch.cat([scene.token + index * width for index, scene in enumerate(scenes)])
        positions = mean_by(torch.cat([scene.centroids for scene in scenes]), slot, len(scenes) * width)
        return cls(
            torch.cat([scene.features for scene in scenes]),
            Pyramid.build(torch.cat(keys), torch.cat(tables, 1), levels),
            slot,
            torch.arange(width, device=slot.device) < slot.new_tensor(counts)[:, None],
            positions.view(len(scenes), width, 3),
        )

    def pool(self, features: Tensor) -> Tensor:
        """(V, C) to (B, M, C)."""
        return mean_by(features, self.slot, self.is_token.numel()).unflatten(0, self.is_token.shape)

    def around_tokens(self, features: Tensor, level: int) -> Tensor:
        """(voxels of a coarser level, C) to (B, M, C): for each token, the one that holds its last voxel."""
        voxel = self.slot.new_zeros(self.is_token.numel())
        voxel.scatter_reduce_(0, self.slot, torch.arange(len(self.slot), device=voxel.device), "amax")
        for parents in self.pyramid.parents[:level]:
            voxel = parents.index_select(0, voxel)
        return features.index_select(0, voxel).unflatten(0, self.is_token.shape)
