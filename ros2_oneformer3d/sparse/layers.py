"""The sparse layer, and runs of residual blocks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .links import NOTHING, Finish, Links


class SparseConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, offsets: int = 27) -> None:
        super().__init__()
        self.offsets = offsets
        # Kept as one matrix, which is the form that matrix optimisers such as Muon need.
        self.weight = nn.Parameter(torch.randn(offsets * inputs, outputs) / (offsets * inputs) ** 0.5)

    def forward(self, features: Tensor, links: Links, finish: Finish = NOTHING) -> Tensor:
        return links.convolve(features, self.weight.unflatten(0, (self.offsets, -1)), finish)


class Blocks(nn.ModuleList):
    """A run of residual blocks on one level. Only the first changes the width."""

    def __init__(self, block: Callable[[int, int], nn.Module], inputs: int, outputs: int, count: int) -> None:
        super().__init__(block(outputs if index else inputs, outputs) for index in range(count))

    def forward(self, features: Tensor, links: Links) -> Tensor:
        for block in self:
            features = block(features, links)
        return features
