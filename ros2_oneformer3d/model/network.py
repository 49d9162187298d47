"""The whole network."""

import torch
from torch import nn

from ..geometry.voxels import CHANNELS
from .batch import Batch
from .config import ModelConfig
from .decoder import Decoder, Hints, Output
from .res16unet import Res16UNet34C
from .unet import UNet


class OneFormer3D(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, channels, level = config, CHANNELS[config.input.features], config.backbone.context_level
        self.backbone = UNet(channels, config.backbone) if config.backbone.kind == "unet" else Res16UNet34C(channels)
        context_width = self.backbone.widths[level] if level else 0
        self.context_norm = nn.LayerNorm(context_width) if level else nn.Identity()
        self.decoder = Decoder(self.backbone.widths[0] + context_width, config)

    def forward(self, batch: Batch, hints: Hints | None = None) -> Output:
        features = self.backbone(batch.features, batch.pyramid)
        dtype = batch.features.dtype  # Means are not taken in half precision.
        tokens = batch.pool(features[0].to(dtype))
        if level := self.config.backbone.context_level:
            tokens = torch.cat([tokens, batch.around_tokens(self.context_norm(features[level].to(dtype)), level)], 2)
        return self.decoder(tokens, batch.pool(batch.centroids), batch.is_token, batch.has_padding, hints)
