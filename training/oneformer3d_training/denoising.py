"""Contrastive mask denoising: queries that are made from noisy true objects, and need no matching."""

import torch
from torch import Tensor

from ros2_oneformer3d.model.decoder import Hints
from ros2_oneformer3d.model.selection import take

from .recipe import Denoising
from .targets import Targets


def make_hints(targets: Targets, positions: Tensor, config: Denoising) -> tuple[Hints, Tensor]:
    """The hints, and their matching: a positive learns its object, and a negative, which is noisier, "no object"."""
    device, class_count = positions.device, int(targets.classes[0, 0])
    objects = torch.tensor(targets.counts, device=device)[:, None]
    groups, objects = (config.pairs // objects.clamp(min=1)).clamp(min=1) * (objects > 0), objects.clamp(min=1)
    place = torch.arange(int((2 * objects * groups).max()), device=device)
    group, is_negative = place // (2 * objects), place // objects % 2 == 1
    source = (place % objects + 1) * (group < groups)

    def random(*trailing: int) -> Tensor:
        return torch.rand(*source.shape, *trailing, device=device)

    true_classes = targets.classes.gather(1, source).clamp(max=class_count - 1)
    classes = torch.where(random() < config.label_noise, torch.randint_like(source, class_count), true_classes)

    low, high = (
        targets.centres.scatter_reduce(1, targets.owner[..., None].expand_as(positions), positions, extreme)
        for extreme in ("amin", "amax")
    )
    reach = (random(3) + is_negative[..., None]) * config.centre_noise * take(high - low, source) / 2
    centres = take(targets.centres, source) + reach * torch.where(random(3) < 0.5, -1, 1)

    masks, noise = take(targets.masks, source), config.mask_noise * (1 + is_negative[..., None])
    masks = masks ^ (random(masks.shape[2]) < torch.where(masks, noise, noise / 2))
    return Hints(classes, centres, masks, torch.where(source > 0, group, -1)), source * ~is_negative
