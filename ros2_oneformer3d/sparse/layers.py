"""The sparse layer, and the pyramid of neighbourhoods that a U-Net runs on."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..geometry.grid import unpack
from .tables import halve, neighbour_table
from .torch_engine import Pairs

SCENE_SPACING = 1 << 14
"""Cells along x from one scene of a batch to the next, so that they stay apart at every level."""
_LEAST_EXTENT = 128


@dataclass(frozen=True)
class Pyramid:
    within: list[Pairs]
    """For each level, finest first: the 3x3x3 neighbourhoods."""
    down: list[Pairs]
    """From each level to the next; transposed, they lead back up."""
    parents: list[Tensor]
    finest_keys: Tensor

    @classmethod
    def build(cls, keys: Tensor, finest_table: Tensor, levels: int, drops_odd_edge: bool = False) -> "Pyramid":
        """Dropping the odd edge needs each scene's cells to count from 0."""
        pyramid = cls([Pairs.from_table(finest_table, len(keys))], [], [], keys)
        extent = ((unpack(keys) % SCENE_SPACING).amax(0) + 1).clamp(min=_LEAST_EXTENT) if drops_odd_edge else None
        for level in range(1, levels):
            is_kept = (
                None if extent is None else ((unpack(keys) >> 1) % (SCENE_SPACING >> level) < extent >> level).all(1)
            )
            coarse_keys, parent, children = halve(keys, is_kept)
            pyramid.parents.append(parent)
            pyramid.down.append(Pairs.from_table(children, len(keys)))
            keys = coarse_keys
            pyramid.within.append(Pairs.from_table(neighbour_table(keys), len(keys)))
        return pyramid


class SparseConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, offsets: int = 27) -> None:
        super().__init__()
        self.offsets = offsets
        # Kept as one matrix, which is the form that matrix optimisers such as Muon need.
        self.weight = nn.Parameter(torch.randn(offsets * inputs, outputs) / (offsets * inputs) ** 0.5)

    def forward(self, features: Tensor, pairs: Pairs) -> Tensor:
        return pairs.convolve(features, self.weight.unflatten(0, (self.offsets, -1)))


class Blocks(nn.ModuleList):
    """A run of residual blocks on one level. Only the first changes the width."""

    def __init__(self, block: Callable[[int, int], nn.Module], inputs: int, outputs: int, count: int) -> None:
        super().__init__(block(outputs if index else inputs, outputs) for index in range(count))

    def forward(self, features: Tensor, pairs: Pairs) -> Tensor:
        for block in self:
            features = block(features, pairs)
        return features
