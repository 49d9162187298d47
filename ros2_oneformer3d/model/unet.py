"""The sparse U-Net, with pre-activation residual blocks."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from ..sparse.layers import Blocks, SparseConv
from ..sparse.links import NOTHING, Finish, Links
from ..sparse.pyramid import Pyramid
from .config import BackboneConfig


class NormReluConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, offsets: int = 27) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(inputs, eps=1e-4)
        self.conv = SparseConv(inputs, outputs, offsets)

    def forward(self, features: Tensor, links: Links, finish: Finish = NOTHING) -> Tensor:
        return self.conv(self.norm(features).relu_(), links, finish)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = NormReluConv(inputs, outputs), NormReluConv(outputs, outputs)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, bias=False)

    def forward(self, features: Tensor, links: Links) -> Tensor:
        hidden = self.first(features, links, Finish(self.second.norm, relu=True))
        return self.second.conv(hidden, links, Finish(residual=self.shortcut(features)))


class UNet(nn.Module):
    def __init__(self, inputs: int, config: BackboneConfig) -> None:
        super().__init__()
        self.widths = widths = config.widths
        blocks = config.blocks
        self.stem = SparseConv(inputs, widths[0])
        self.encoders = nn.ModuleList(Blocks(Residual, width, width, blocks) for width in widths)
        self.downs = nn.ModuleList(NormReluConv(fine, coarse, 8) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(NormReluConv(coarse, fine, 8) for fine, coarse in pairwise(widths))
        self.decoders = nn.ModuleList(Blocks(Residual, 2 * width, width, blocks) for width in widths[:-1])
        self.norm = nn.BatchNorm1d(widths[0], eps=1e-4)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.momentum = config.norm_momentum

    def forward(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        """(V, inputs) to the final features of each level, finest first."""
        features = self.encoders[0](self.stem(features, pyramid.stem), pyramid.within[0])
        skips = []
        for level, down in enumerate(self.downs):
            skips.append(features)
            features = self.encoders[level + 1](down(features, pyramid.down[level]), pyramid.within[level + 1])
        outputs: list[Tensor] = []
        for level in reversed(range(len(skips))):
            outputs.insert(0, features)
            features = self.ups[level](features, pyramid.down[level].transposed)
            features = self.decoders[level](torch.cat([skips.pop(), features], 1), pyramid.within[level])
        return [self.norm(features).relu_(), *outputs]
