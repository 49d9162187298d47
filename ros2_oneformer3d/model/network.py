"""The whole network."""

from dataclasses import replace

import torch
from torch import nn

from ..geometry.voxels import CHANNELS
from .batch import Batch
from .config import ModelConfig
from .decoder import Decoder, Hints, Output
from .image_head import ImageHead
from .res16unet import Res16UNet34C
from .unet import UNet


class OneFormer3D(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        channels = CHANNELS[config.input.features]
        level = config.backbone.context_level
        self.backbone = UNet(channels, config.backbone) if config.backbone.kind == "unet" else Res16UNet34C(channels)
        context_width = self.backbone.widths[level] if level else 0
        self.context_norm = nn.LayerNorm(context_width) if level else nn.Identity()
        image_width = config.image.width if config.image else 0
        self.decoder = Decoder(self.backbone.widths[0] + context_width + image_width, config)
        if config.backbone.voxel_classifier:
            self.voxel_classifier = nn.Linear(self.backbone.widths[0], len(config.classes))
            self.context_classifier = nn.Linear(context_width, len(config.classes), bias=False)
        if config.image:
            self.image_head = ImageHead(config.image, len(config.classes))

    def forward(self, batch: Batch, hints: Hints | None = None) -> Output:
        """Run the backbone, pool its features and the image's into tokens, and decode those."""
        config = self.config
        levels = self.backbone(batch.features, batch.pyramid)
        dtype = batch.features.dtype  # Means are not taken in half precision.
        finest = levels[0].to(dtype)
        token_parts = [batch.pool(finest)]

        shape_logits = None
        if level := config.backbone.context_level:
            context = self.context_norm(levels[level].to(dtype))
            token_parts.append(batch.around_tokens(context, level))
            if config.backbone.voxel_classifier:
                from_context = batch.around_voxels(self.context_classifier(context), level)
                shape_logits = (self.voxel_classifier(finest) + from_context).float()

        image_logits = image_classes = None
        if config.image and batch.image:
            patch_logits, patch_features = self.image_head(batch.image.patches)
            image_logits = batch.image.sample(patch_logits)
            image_classes = None if self.training else batch.pool(image_logits).mT
            token_parts.append(batch.pool(batch.image.sample(patch_features)))
        elif config.image:
            token_parts.append(finest.new_zeros(*batch.is_token.shape, config.image.width))

        # Outside training the image's own verdict is added, as in a product of experts. Real frames need the image
        # more than renderings do, so the decoder learns to give it too little weight.
        weight = config.image.weight if config.image else 0
        class_prior = None if image_classes is None else weight * image_classes
        tokens = torch.cat(token_parts, 2)
        positions = batch.pool(batch.centroids)
        output = self.decoder(tokens, positions, batch.is_token, batch.has_padding, hints, class_prior)
        if not self.training:
            voxel_classes = shape_logits
            if shape_logits is not None and image_logits is not None:
                voxel_classes = shape_logits + weight * image_logits
            output.depths[-1] = replace(output.depths[-1], voxel_classes=voxel_classes, image_classes=image_classes)
        return replace(output, shape_logits=shape_logits, image_logits=image_logits)
