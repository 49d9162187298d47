"""Res16UNet34C, the backbone of the ScanNet200 model, with post-activation residual blocks."""

import torch
from torch import Tensor, nn

from ..sparse.layers import Blocks, SparseConv
from ..sparse.links import Finish, Links
from ..sparse.pyramid import Pyramid

_ENCODER_WIDTHS, _ENCODER_BLOCKS = (32, 32, 64, 128, 256), (2, 3, 4, 6)
_DECODER_WIDTHS = (96, 96, 128, 256, 256)  # finest first; the last is the encoder's


class ConvNormRelu(nn.Module):
    def __init__(self, inputs: int, outputs: int, offsets: int = 27, momentum: float = 0.02) -> None:
        super().__init__()
        self.conv, self.norm = SparseConv(inputs, outputs, offsets), nn.BatchNorm1d(outputs, momentum=momentum)

    def forward(self, features: Tensor, links: Links, residual: Tensor | None = None) -> Tensor:
        return self.conv(features, links, Finish(self.norm, residual, relu=True))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = (
            ConvNormRelu(inputs, outputs, momentum=0.1),
            ConvNormRelu(outputs, outputs, momentum=0.1),
        )
        self.shortcut = nn.Sequential()
        if inputs != outputs:
            self.shortcut.extend([nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs, momentum=0.02)])

    def forward(self, features: Tensor, links: Links) -> Tensor:
        return self.second(self.first(features, links), links, self.shortcut(features))


class Res16UNet34C(nn.Module):
    widths = _DECODER_WIDTHS

    def __init__(self, inputs: int) -> None:
        super().__init__()
        down, up = _ENCODER_WIDTHS, _DECODER_WIDTHS
        self.stem = ConvNormRelu(inputs, down[0], 125)
        self.downs = nn.ModuleList(ConvNormRelu(down[level], down[level], 8) for level in range(4))
        self.encoders = nn.ModuleList(
            Blocks(Block, down[level], down[level + 1], _ENCODER_BLOCKS[level]) for level in range(4)
        )
        self.ups = nn.ModuleList(ConvNormRelu(up[level + 1], up[level], 8) for level in range(4))
        self.decoders = nn.ModuleList(Blocks(Block, up[level] + down[level], up[level], 2) for level in range(4))

    def forward(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        """(V, inputs) to the finest level's features."""
        features, skips = self.stem(features, pyramid.stem), []
        for level in range(4):
            skips.append(features)
            features = self.encoders[level](self.downs[level](features, pyramid.down[level]), pyramid.within[level + 1])
        for level in reversed(range(4)):
            features = self.ups[level](features, pyramid.down[level].transposed)
            features = self.decoders[level](torch.cat([features, skips[level]], 1), pyramid.within[level])
        return [features]
