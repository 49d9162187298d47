"""The losses, at every depth."""

from collections import defaultdict
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.model.decoder import Hints, Output, Prediction
from ros2_oneformer3d.model.queries import Queries
from ros2_oneformer3d.model.selection import take

from .matching import match
from .recipe import Recipe
from .targets import Targets

Terms = dict[str, Tensor]

_LEAST_VOXELS_TO_BALANCE = 50  # so that a sliver of a class does not get a huge weight


class Criterion:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._config, self._model = recipe, recipe.losses, recipe.model

    def __call__(self, output: Output, targets: Targets, hinted: tuple[Hints, Tensor] | None = None) -> Terms:
        """Each term, weighted. `hinted` holds the denoising queries and their matching."""
        config, queries = self._config, output.queries
        hint_count = hinted[1].shape[1] if hinted else 0
        is_judged = queries.is_real
        if queries.tokens is not None and not self._recipe.is_hungarian:
            is_judged = is_judged & targets.is_counted.gather(1, queries.tokens)
        by_depth: dict[str, list[Tensor]] = defaultdict(list)
        for depth in output.depths:
            listed = self._only_listed_classes(depth, targets) if config.separate_class_lists else depth
            own, terms = listed.rows(slice(hint_count, None)) if hint_count else listed, {}
            if queries.is_real.shape[1]:
                terms = self._instance_terms(own, match(own, queries, targets, self._recipe), is_judged, targets)
                terms["mask_dice"] = terms["mask_dice"] * (config.last_dice_factor if depth is output.depths[-1] else 1)
            if own.semantic is not None:
                terms |= self._semantic_terms(own.semantic, queries, targets)
            terms = {name: getattr(config, name) * value for name, value in terms.items()}
            if hinted:
                noisy = self._instance_terms(
                    replace(listed.rows(slice(hint_count)), quality=None), hinted[1], hinted[0].groups >= 0, targets
                )
                terms["denoising"] = torch.stack(
                    [getattr(self._recipe.denoising, name) * value for name, value in noisy.items()]
                ).sum()
            for name, value in terms.items():
                by_depth[name].append(value)
        terms = {
            name: torch.stack(values).sum() / (1 if config.sums_depths else len(values))
            for name, values in by_depth.items()
        }
        if output.votes is not None:
            terms["votes"] = config.votes * _vote_loss(output.votes, output.positions, targets)
        if output.shape_logits is not None:
            terms["shape_classes"] = config.shape_classes * balanced_cross_entropy(
                output.shape_logits, targets.voxel_label
            )
        if output.image_logits is not None:
            terms["image_classes"] = config.image_classes * balanced_cross_entropy(
                output.image_logits, targets.image_label
            )
        if queries.foreground is not None:
            loss = functional.binary_cross_entropy_with_logits(
                queries.foreground, (targets.owner > 0).float(), reduction="none"
            )
            terms["foreground"] = config.foreground * (loss * _shares(targets.is_counted, False)).sum()
        return terms

    def _instance_terms(self, prediction: Prediction, matching: Tensor, is_judged: Tensor, targets: Targets) -> Terms:
        config, is_matched = self._config, matching > 0
        by_scene = config.mean_by_scene != "nothing"
        # A large object may hold many queries, and must not drown out the small ones.
        rivals = (
            torch.zeros_like(targets.classes).scatter_add_(1, matching, torch.ones_like(matching)).gather(1, matching)
        )
        share = is_matched / rivals**0.5
        class_weight = torch.where(is_matched, share / share[is_matched].mean(), config.no_object) * is_judged
        class_loss = functional.cross_entropy(
            prediction.classes.mT, targets.classes.gather(1, matching), reduction="none"
        )

        scene, query = is_matched.nonzero().unbind(1)
        logits = prediction.masks.flatten(0, 1).index_select(0, scene * matching.shape[1] + query)
        target, counted = targets.masks[scene, matching[scene, query]].float(), targets.is_counted.float()[scene]
        soft, weight = logits.sigmoid() * counted, _shares(share, by_scene)[scene, query]
        bce = functional.binary_cross_entropy_with_logits(logits, target, counted, reduction="none")
        terms = {
            "classes": (class_loss * _shares(class_weight, config.mean_by_scene == "everything")).sum(),
            "mask_bce": (bce.sum(1) / counted.sum(1)) @ weight,
            "mask_dice": dice_loss(soft, target, 1) @ weight,
        }
        if prediction.centres is not None:
            distance = (prediction.centres - take(targets.centres, matching)).abs().sum(2)
            terms["centres"] = (distance * _shares(share, False)).sum()
        if prediction.quality is not None:
            hard, quality = (soft >= 0.5).float(), prediction.quality[scene, query]
            iou = (hard * target).sum(1) / torch.maximum(hard, target).sum(1)
            if self._model.decoder.quality == "sigmoid":
                terms["quality"] = functional.binary_cross_entropy_with_logits(quality, iou, reduction="none") @ weight
            else:
                is_good = torch.zeros_like(share).index_put_((scene, query), (iou > 0.5).float())
                terms["quality"] = (
                    (quality - iou).square()
                    @ (is_good / is_good.sum(1, keepdim=True).clamp(min=1))[scene, query]
                    / len(share)
                )
        return terms

    def _semantic_terms(self, logits: Tensor, queries: Queries, targets: Targets) -> Terms:
        label, kind = targets.label, self._model.decoder.semantic
        if kind == "linear" and queries.tokens is not None:
            label = torch.where(queries.is_real, label.gather(1, queries.tokens), NO_LABEL)[:, : logits.shape[2]]
        one_hot = (label[:, None] == torch.arange(logits.shape[1], device=label.device)[:, None]).float()
        is_counted = label != NO_LABEL
        if kind == "sigmoid_queries":
            probability, is_counted = logits.sigmoid(), is_counted | targets.is_counted
            loss = functional.binary_cross_entropy_with_logits(logits, one_hot, reduction="none").mean(1)
        else:
            log_probability = logits.log_softmax(1)
            probability, loss = log_probability.exp(), -(log_probability * one_hot).sum(1)
        terms = {"semantic": (loss * _shares(is_counted, self._config.mean_by_scene == "everything")).sum()}
        if self._config.semantic_dice:
            dice, is_present = dice_loss(probability * is_counted[:, None], one_hot, (0, 2)), one_hot.sum((0, 2)) > 0
            terms["semantic_dice"] = (dice * is_present).sum() / is_present.sum().clamp(min=1)
        return terms

    def _only_listed_classes(self, prediction: Prediction, targets: Targets) -> Prediction:
        is_foreign = ~targets.is_listed
        classes = prediction.classes.masked_fill(
            functional.pad(is_foreign[:, self._model.instance_classes], (0, 1))[:, None], -1e4
        )
        semantic = None if prediction.semantic is None else prediction.semantic.masked_fill(is_foreign[..., None], -1e4)
        return replace(prediction, classes=classes, semantic=semantic)


def dice_loss(probability: Tensor, target: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    return 1 - (2 * (probability * target).sum(dim) + 1) / (probability.sum(dim) + target.sum(dim) + 1)


def _shares(weights: Tensor, by_scene: bool) -> Tensor:
    """(B, N) weights scaled to sum to 1; `by_scene` gives each scene that has any an equal part."""
    if by_scene:
        weights = weights / weights.sum(1, keepdim=True).clamp(min=1e-6)
    return weights / weights.sum().clamp(min=1e-6)


def balanced_cross_entropy(logits: Tensor, label: Tensor) -> Tensor:
    """The cross-entropy of (V, K) logits, with each class weighted by the inverse root of its share."""
    classes = logits.shape[1]
    counts = torch.bincount(label.clamp(max=classes), minlength=classes + 1)[:classes]
    weight = (counts + _LEAST_VOXELS_TO_BALANCE).float().rsqrt()
    total = functional.cross_entropy(logits, label, weight, ignore_index=NO_LABEL, reduction="sum")
    return total / (counts * weight).sum().clamp(min=1e-6)


def _vote_loss(votes: Tensor, positions: Tensor, targets: Targets) -> Tensor:
    sizes = targets.masks.sum(2, keepdim=True).clamp(min=1)
    centres = take(targets.masks.float() @ positions / sizes, targets.owner)
    weight = (targets.owner > 0) / take(sizes, targets.owner)[..., 0] ** 0.5
    return ((votes - centres).abs().sum(2) * _shares(weight, False)).sum()
