"""Disentangled matching, and the losses at every depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.geometry.grid import mean_by
from ros2_oneformer3d.model.batch import Batch
from ros2_oneformer3d.model.config import ModelConfig
from ros2_oneformer3d.model.decoder import Output, Prediction

from .crops import Crop
from .recipe import Recipe


@dataclass(frozen=True)
class Targets:
    label: Tensor  # (B, M) NO_LABEL on padding
    instance: Tensor  # (B, M) 0, or an object's number, distinct across the batch

    @classmethod
    def of(cls, crops: Sequence[Crop], batch: Batch) -> "Targets":
        label, instance = (
            batch.slot.new_full(batch.is_token.shape, NO_LABEL),
            batch.slot.new_zeros(batch.is_token.shape),
        )
        for index, crop in enumerate(crops):
            label[index, : len(crop.label)] = crop.label
            instance[index, : len(crop.label)] = (crop.instance + index * label.shape[1]) * (crop.instance > 0)
        return cls(label, instance)


def match(cost: Tensor, owner: Tensor, per_object: int | None) -> Tensor:
    """Which of the (B, Q) queries are among the `per_object` cheapest of the object that owns their token.

    A query can only match its own object, so each has one cost and no assignment problem arises.
    """
    if per_object is None:
        return owner > 0
    rank = cost.argsort(dim=1, stable=True).argsort(dim=1)
    cheaper_rivals = ((owner[:, :, None] == owner[:, None]) & (rank[:, None] < rank[:, :, None])).sum(2)
    return (owner > 0) & (cheaper_rivals < per_object)


def dice_loss(probability: Tensor, target: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    return 1 - (2 * (probability * target).sum(dim) + 1) / (probability.sum(dim) + target.sum(dim) + 1)


class Criterion:
    def __init__(self, config: ModelConfig, recipe: Recipe) -> None:
        self._config, self._recipe = config, recipe

    def __call__(self, output: Output, batch: Batch, targets: Targets) -> dict[str, Tensor]:
        """Each term, weighted, and averaged over the depths."""
        things, device = self._config.things, batch.slot.device
        owner = targets.instance.gather(1, output.query_tokens)
        masks = (owner[:, :, None] == targets.instance[:, None]).float() * batch.is_token[:, None]
        thing_of_class = torch.full((NO_LABEL + 1,), len(things), device=device)
        thing_of_class[things] = torch.arange(len(things), device=device)
        classes = thing_of_class[targets.label.gather(1, output.query_tokens)]
        one_hot = (targets.label[:, None] == torch.arange(len(self._config.classes), device=device)[:, None]).float()
        depths = [
            self._instance_terms(depth, owner, classes, masks, batch.is_token) | self._semantic_terms(depth, one_hot)
            for depth in output.depths
        ]
        terms = {name: torch.stack([depth[name] for depth in depths]).mean() for name in depths[0]}
        if output.votes is not None:
            terms["votes"] = _vote_loss(output.votes, batch.positions, targets.instance)
        return {name: getattr(self._recipe.losses, name) * value for name, value in terms.items()}

    def _instance_terms(
        self, prediction: Prediction, owner: Tensor, classes: Tensor, masks: Tensor, is_token: Tensor
    ) -> dict[str, Tensor]:
        # Only a query on an object can be matched, so only those masks are looked at.
        scene, query = (owner > 0).nonzero().unbind(1)
        rows = scene * owner.shape[1] + query
        logits, target = (values.flatten(0, 1).index_select(0, rows) for values in (prediction.masks, masks))
        counted = is_token.float()[scene]
        soft = logits.sigmoid() * counted
        bce = functional.binary_cross_entropy_with_logits(logits, target, counted, reduction="none").sum(
            1
        ) / counted.sum(1)
        dice = dice_loss(soft, target, 1)
        with torch.no_grad():
            cost = torch.zeros_like(prediction.quality)
            cost[scene, query] = bce + dice - 0.5 * prediction.classes.softmax(2)[scene, query, classes[scene, query]]
            is_matched = match(cost, owner, self._recipe.matches_per_object)
            hard = (soft > 0.5).float()
            iou = (hard * target).sum(1) / torch.maximum(hard, target).sum(1)
            # A large object holds many queries, and must not drown out the small ones.
            share = (
                is_matched
                / torch.bincount(owner[is_matched], minlength=is_token.numel() + 1)[owner].clamp(min=1) ** 0.5
            )
            weight = share[scene, query] / share.sum().clamp(min=1)
            class_weight = torch.where(is_matched, share / share[is_matched].mean(), self._recipe.losses.no_object)
        wanted = torch.where(is_matched, classes, len(self._config.things))
        class_loss = functional.cross_entropy(prediction.classes.flatten(0, 1), wanted.flatten(), reduction="none")
        quality = functional.binary_cross_entropy_with_logits(prediction.quality[scene, query], iou, reduction="none")
        return {
            "classes": class_loss @ class_weight.flatten() / class_weight.sum(),
            "mask_bce": bce @ weight,
            "mask_dice": dice @ weight,
            "quality": quality @ weight,
        }

    def _semantic_terms(self, prediction: Prediction, one_hot: Tensor) -> dict[str, Tensor]:
        logits, is_labelled = prediction.semantic, one_hot.sum(1, keepdim=True)
        if self._config.semantic_activation == "softmax":
            log_probability = logits.log_softmax(1)
            probability, loss = log_probability.exp(), -log_probability * one_hot
        else:
            probability = logits.sigmoid()
            loss = (
                functional.binary_cross_entropy_with_logits(logits, one_hot, is_labelled, reduction="none")
                / logits.shape[1]
            )
        is_present = one_hot.sum((0, 2)) > 0
        dice = dice_loss(probability * is_labelled, one_hot, (0, 2))
        return {
            "semantic": loss.sum() / is_labelled.sum().clamp(min=1),
            "semantic_dice": (dice * is_present).sum() / is_present.sum().clamp(min=1),
        }


def _vote_loss(votes: Tensor, positions: Tensor, instance: Tensor) -> Tensor:
    owner = instance.flatten()
    centres = mean_by(positions.flatten(0, 1), owner, len(owner) + 1)[owner]
    weight = (owner > 0) / torch.bincount(owner)[owner] ** 0.5
    return (votes.flatten(0, 1) - centres).abs().sum(1) @ weight / weight.sum().clamp(min=1)
