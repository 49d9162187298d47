"""Res16UNet34C, the backbone of the ScanNet200 model, with post-activation residual blocks."""

import torch
from torch import Tensor, nn

from ..sparse.layers import Blocks, Pyramid, SparseConv
from ..sparse.tables import neighbour_table
from ..sparse.torch_engine import Pairs

_ENCODER_WIDTHS, _ENCODER_BLOCKS = (32, 32, 64, 128, 256), (2, 3, 4, 6)
_DECODER_WIDTHS = (96, 96, 128, 256, 256)  # finest first; the last is the encoder's


class ConvNorm(nn.Module):
    def __init__(self, inputs: int, outputs: int, offsets: int = 27, momentum: float = 0.02) -> None:
        super().__init__()
        self.conv, self.norm = SparseConv(inputs, outputs, offsets), nn.BatchNorm1d(outputs, momentum=momentum)

    def forward(self, features: Tensor, pairs: Pairs) -> Tensor:
        return self.norm(self.conv(features, pairs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = ConvNorm(inputs, outputs, momentum=0.1), ConvNorm(outputs, outputs, momentum=0.1)
        self.shortcut = nn.Sequential()
        if inputs != outputs:
            self.shortcut.extend([nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs, momentum=0.02)])

    def forward(self, features: Tensor, pairs: Pairs) -> Tensor:
        return (self.second(self.first(features, pairs).relu_(), pairs) + self.shortcut(features)).relu_()


class Res16UNet34C(nn.Module):
    widths = _DECODER_WIDTHS

    def __init__(self, inputs: int) -> None:
        super().__init__()
        down, up = _ENCODER_WIDTHS, _DECODER_WIDTHS
        self.stem = ConvNorm(inputs, down[0], 125)
        self.downs = nn.ModuleList(ConvNorm(down[level], down[level], 8) for level in range(4))
        self.encoders = nn.ModuleList(
            Blocks(Block, down[level], down[level + 1], _ENCODER_BLOCKS[level]) for level in range(4)
        )
        self.ups = nn.ModuleList(ConvNorm(up[level + 1], up[level], 8) for level in range(4))
        self.decoders = nn.ModuleList(Blocks(Block, up[level] + down[level], up[level], 2) for level in range(4))

    def forward(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        """(V, inputs) to the finest level's features."""
        wide = Pairs.from_table(neighbour_table(pyramid.finest_keys, 5), len(features))
        features, skips = self.stem(features, wide).relu_(), []
        for level in range(4):
            skips.append(features)
            features = self.encoders[level](
                self.downs[level](features, pyramid.down[level]).relu_(), pyramid.within[level + 1]
            )
        for level in reversed(range(4)):
            features = self.ups[level](features, pyramid.down[level].transposed()).relu_()
            features = self.decoders[level](torch.cat([features, skips[level]], 1), pyramid.within[level])
        return [features]
