"""The sparse layer, and the pyramid of neighbourhoods that a U-Net runs on."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .tables import halve, neighbour_table
from .torch_engine import Pairs


@dataclass(frozen=True)
class Pyramid:
    within: list[Pairs]
    """For each level, finest first: the 3x3x3 neighbourhoods."""
    down: list[Pairs]
    """From each level to the next; transposed, they lead back up."""
    parents: list[Tensor]

    @classmethod
    def build(cls, keys: Tensor, finest_table: Tensor, levels: int) -> "Pyramid":
        within, down, parents = [Pairs.from_table(finest_table, len(keys))], [], []
        for _ in range(levels - 1):
            coarse_keys, parent, children = halve(keys)
            parents.append(parent)
            down.append(Pairs.from_table(children, len(keys)))
            keys = coarse_keys
            within.append(Pairs.from_table(neighbour_table(keys), len(keys)))
        return cls(within, down, parents)


class SparseConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, offsets: int = 27) -> None:
        super().__init__()
        self.offsets = offsets
        # Kept as one matrix, which is the form that matrix optimisers such as Muon need.
        self.weight = nn.Parameter(torch.randn(offsets * inputs, outputs) / (offsets * inputs) ** 0.5)

    def forward(self, features: Tensor, pairs: Pairs) -> Tensor:
        return pairs.convolve(features, self.weight.unflatten(0, (self.offsets, -1)))
