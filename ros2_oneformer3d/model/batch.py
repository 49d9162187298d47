"""One or more scenes, laid out for the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..geometry.grid import STRIDES, sum_by
from ..geometry.voxels import Voxels
from ..sparse.links import Engine
from ..sparse.pyramid import SCENE_SPACING, Pyramid
from ..sparse.tables import ABSENT
from ..sparse.torch_engine import TorchLinks, padded_size
from .config import BackboneConfig
from .image_head import ImageBatch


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
    has_padding: bool
    image: ImageBatch | None = None

    @classmethod
    def of(cls, scenes: Sequence[Voxels], config: BackboneConfig, engine: Engine = TorchLinks) -> "Batch":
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
        shape = (len(config.widths), config.drops_odd_edge, 3) if config.kind == "unet" else (5, False, 5)
        return cls(
            torch.cat([scene.features for scene in scenes]),
            torch.cat([scene.centroids for scene in scenes]),
            Pyramid.build(engine, torch.cat(keys), torch.cat(tables, 1), *shape),
            torch.arange(width, device=slot.device) < slot.new_tensor(counts)[:, None],
            torch.cat(voxels),
            slot,
            torch.cat([scene.tokens.share for scene in scenes]),
            len(scenes) > 1,
            ImageBatch.of(scenes),
        )

    def padded(self, levels: Sequence[int], tokens: int, pairs: int, patches: int = 0) -> "Batch":
        """A copy of one scene. There must be as many pairs as voxels exactly if there are now."""

        def pad(tensor: Tensor, rows: int) -> Tensor:
            return functional.pad(tensor, (0, 0) * (tensor.ndim - 1) + (0, rows - len(tensor)))

        # Spare pairs weigh nothing, and are spread out so that their additions do not queue for one token.
        spare_slots = torch.arange(pairs - len(self.slot), device=self.slot.device) % tokens
        image = self.image and ImageBatch(
            pad(self.image.patches, patches), pad(self.image.index, levels[0]), pad(self.image.weight, levels[0])
        )
        return Batch(
            pad(self.features, levels[0]),
            pad(self.centroids, levels[0]),
            self.pyramid.padded(levels),
            pad(self.is_token[0], tokens)[None],
            pad(self.voxel, pairs),
            torch.cat([self.slot, spare_slots]),
            pad(self.share, pairs),
            has_padding=True,
            image=image,
        )

    def tensors(self) -> list[Tensor]:
        return [
            self.features,
            self.centroids,
            self.is_token,
            self.voxel,
            self.slot,
            self.share,
            *self.pyramid.tensors(),
            *([self.image.patches, self.image.index, self.image.weight] if self.image else []),
        ]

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

    def around_voxels(self, features: Tensor, level: int) -> Tensor:
        """(voxels of a coarser level, C) to (V, C): for each voxel of the finest level, the one that holds it."""
        for parents in reversed(self.pyramid.parents[:level]):
            features = features.index_select(0, parents)
        return features
