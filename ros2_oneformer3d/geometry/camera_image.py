"""The image that a camera saw, rebuilt from its cloud.

Organised and flat clouds take this one path, so a frame's labels do not depend on how its driver lays it out.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .grid import mean_by

PATCH_SIZE = 14
"""The side of the image encoder's patches, in pixels."""

_ASPECT_RATIOS = np.array([9 / 16, 3 / 4, 1, 4 / 3, 16 / 9])
"""Few shapes keep the image steady from frame to frame, and spare a GPU from planning for each."""
_LEAST_PIXELS_SEEN = 6000
"""With fewer, as in a voxel-filtered cloud, the image is too coarse to recognise anything in."""
_DENSE_PIXELS = 30_000
_LEAST_SHARE_ALONE = 0.97
"""Below `_DENSE_PIXELS`, this share of the points must have a pixel to themselves, as those of a camera's grid do.

A part of a sparse scan has scattered points instead, and their image misleads the encoder.
"""
_LEAST_CONTRAST = 2.0
"""Grey levels between patches. A covered lens or an unlit room has less."""
_LEAST_SHARE_OF_STRUCTURE = 0.15
"""Of the image's variance, the share that lies between patches. Noise alone has almost none."""
_WHITE = 250
_MOST_SHARE_BLOWN_OUT = 0.45
_LEAST_HIGHLIGHTS = 150
"""A dimmer image is brightened until its 98th percentile reaches this."""
_GREATEST_GAIN = 8


def image_shape(extent: np.ndarray, patches: int) -> tuple[int, int]:
    """The height and width in pixels of an image of at most `patches` patches, for a field of view's extent."""
    aspect_ratio = _ASPECT_RATIOS[np.abs(np.log(_ASPECT_RATIOS * extent[1] / extent[0])).argmin()]
    rows = max(round((patches / aspect_ratio) ** 0.5), 1)
    return rows * PATCH_SIZE, max(patches // rows, 1) * PATCH_SIZE


def rebuild_image(pixels: Tensor, rgb: Tensor, height: int, width: int) -> Tensor | None:
    """Splat (N, 3) colours at their image coordinates, and fill the holes. Gives (height, width, 3) uint8.

    None if the points are too few to make an image.
    """
    column = pixels[:, 0].add(1).mul_(width / 2).clamp_(0, width - 1).int()
    row = pixels[:, 1].add(1).mul_(height / 2).clamp_(0, height - 1).int()
    pixel = column.add_(row, alpha=width).long()
    is_seen = torch.zeros(height * width, device=rgb.device).index_fill_(0, pixel, 1)
    if is_seen.sum() < np.clip(_LEAST_SHARE_ALONE * len(pixel), _LEAST_PIXELS_SEEN, _DENSE_PIXELS):
        return None
    colours = torch.cat([mean_by(rgb, pixel, height * width), is_seen[:, None]], 1)
    filled = _push_pull(colours.view(1, height, width, 4).permute(0, 3, 1, 2))
    return filled[0, :3].permute(1, 2, 0).round().to(torch.uint8).contiguous()


def is_legible(image: Tensor) -> bool:
    """Whether an image shows enough to help. A black, blown-out or noise-filled one would only mislead."""
    grey = image.float().mean(2)
    between_patches = functional.avg_pool2d(grey[None], PATCH_SIZE).var()
    has_structure = between_patches > (_LEAST_SHARE_OF_STRUCTURE * grey.var()).clamp(min=_LEAST_CONTRAST**2)
    return bool(has_structure & ((grey >= _WHITE).float().mean() < _MOST_SHARE_BLOWN_OUT))


def brightened(image: Tensor) -> Tensor:
    """Make up for under-exposure, as a camera's gain would."""
    highlights = image[::4, ::4].amax(2).float().quantile(0.98)
    gain = (_LEAST_HIGHLIGHTS / highlights).clamp(1, _GREATEST_GAIN)
    return (image * gain).clamp_(max=255).to(torch.uint8)


def _push_pull(image: Tensor) -> Tensor:
    """Fill holes from ever coarser copies (Gortler et al., 1996). The image is (1, 4, H, W) premultiplied RGBA."""
    opacity = image[:, 3:]
    normalised = image / opacity.clamp(min=1e-12)
    if max(image.shape[2:]) == 1:
        return normalised
    coarse = _push_pull(functional.avg_pool2d(image, 2, ceil_mode=True))
    return torch.where(opacity > 0, normalised, functional.interpolate(coarse, image.shape[2:], mode="bilinear"))
