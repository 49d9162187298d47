"""The whole network."""

import torch
from torch import nn

from ..geometry.voxels import FEATURES
from .backbone import UNet
from .batch import Batch
from .config import ModelConfig
from .decoder import Decoder, Output


class OneFormer3D(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = UNet(FEATURES, config.widths, config.blocks)
        context_width = config.widths[config.context_level] if config.context_level else 0
        self.context_norm = nn.LayerNorm(context_width) if context_width else nn.Identity()
        self.decoder = Decoder(config.widths[0] + context_width, config)

    def forward(self, batch: Batch) -> Output:
        features = self.backbone(batch.features, batch.pyramid)
        tokens = batch.pool(features[0].float())
        if level := self.config.context_level:
            tokens = torch.cat([tokens, batch.around_tokens(self.context_norm(features[level].float()), level)], 2)
        return self.decoder(tokens, batch.positions, batch.is_token)
