"""What a batch's predictions should be. G is the most objects in a scene; they count from 1, and 0 is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ros2_oneformer3d.classes import NO_LABEL

from .recipe import Recipe
from .sampling.samples import Sample


@dataclass(frozen=True)
class Targets:
    label: Tensor  # (B, M) NO_LABEL on padding
    owner: Tensor  # (B, M)
    is_counted: Tensor  # (B, M) whether the token enters the instance losses
    classes: Tensor  # (B, 1 + G) index of each object's class logit; for none, that of "no object"
    centres: Tensor  # (B, 1 + G, 3)
    counts: list[int]
    is_listed: Tensor  # (B, K)
    voxel_label: Tensor  # (V,) of all the scenes' voxels
    image_label: Tensor  # (V,) the same, but NO_LABEL in a scene that has no image

    @classmethod
    def of(cls, samples: Sequence[Sample], is_token: Tensor, recipe: Recipe) -> "Targets":
        label = torch.full_like(is_token, NO_LABEL, dtype=torch.long).masked_scatter_(
            is_token, torch.cat([s.label for s in samples])
        )
        owner = torch.zeros_like(label).masked_scatter_(is_token, torch.cat([s.owner for s in samples]))
        logit_classes = label.new_tensor(recipe.model.instance_classes)
        # Where a thing is labelled but no object is, as at the rim of a mask, nothing is known about objects.
        is_known = (label != NO_LABEL) & ((owner > 0) | ~torch.isin(label, label.new_tensor(recipe.model.things)))
        classes = pad_sequence([torch.searchsorted(logit_classes, s.object_labels) for s in samples], batch_first=True)
        return cls(
            label,
            owner,
            is_known if recipe.losses.ignores_unlabelled else is_token,
            functional.pad(classes, (1, 0), value=len(logit_classes)),
            functional.pad(pad_sequence([s.object_centres for s in samples], batch_first=True), (0, 0, 1, 0)),
            [len(s.object_labels) for s in samples],
            torch.stack([s.is_listed for s in samples]),
            torch.cat([s.voxel_label for s in samples]),
            torch.cat([s.voxel_label.masked_fill(label.new_tensor(s.image is None).bool(), NO_LABEL) for s in samples]),
        )

    @cached_property
    def masks(self) -> Tensor:
        """(B, 1 + G, M) bool."""
        return self.owner[:, None] == torch.arange(self.classes.shape[1], device=self.owner.device)[:, None]
