"""From the last prediction to scored masks and a panoptic map, all on the tokens of one scene."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..classes import NO_LABEL
from .config import ModelConfig
from .decoder import Prediction

_LEAST_SHARE_KEPT = 0.6


@dataclass(frozen=True)
class ScoredMasks:
    """Overlapping candidates for objects, best first."""

    masks: Tensor  # (P, M) bool
    labels: Tensor  # (P,) index into all classes
    scores: Tensor  # (P,)


@dataclass(frozen=True)
class Panoptic:
    semantic: Tensor  # (M,)
    instance: Tensor  # (M,) 0, or an object's number, best first
    label: Tensor  # (M,)
    confidence: Tensor  # (M,)


def score_masks(prediction: Prediction, token_points: Tensor, model: ModelConfig) -> ScoredMasks:
    """The best (query, class) pairs, rated by class, expected IoU, the image and sharpness, then by matrix NMS."""
    config = model.output
    scores = prediction.classes[0].softmax(1)[:, :-1]
    if prediction.image_classes is not None:
        agreement = _image_agreement(prediction.masks[0], prediction.image_classes[0])
        scores = scores * agreement[:, model.instance_classes]
    if prediction.quality is not None:
        scores = scores * (prediction.quality.sigmoid() if model.decoder.quality == "sigmoid" else prediction.quality).T
    scores, pairs = scores.flatten().topk(min(config.candidates, scores.numel()))
    classes = pairs.new_tensor(model.instance_classes)
    labels = classes[pairs % len(classes)]
    queries, mask = (pairs // len(classes)).unique(return_inverse=True)  # A query often comes up under several classes.
    # Far below zero a sigmoid gives denormals, which make a CPU's matrix product crawl.
    soft = prediction.masks[0].index_select(0, queries).clamp_(min=-20).sigmoid_()
    sharp = soft.clone().gt_(config.sharpness_threshold)  # Booleans would be converted at each use.
    scores, order = (scores * ((soft * sharp).sum(1) / (sharp.sum(1) + 1e-6))[mask]).sort(descending=True, stable=True)
    mask, labels = mask[order], labels[order]
    if config.nms != "none" and len(scores):
        overlap = soft @ soft.T
        area = overlap.diagonal() if config.nms == "squared" else soft.sum(1)
        iou = overlap / (area[:, None] + area - overlap).clamp_(min=1e-6)
        scores, order = matrix_nms(iou.index_select(1, mask).index_select(0, mask), labels, scores).sort(
            descending=True, stable=True
        )
        mask, labels = mask[order], labels[order]
    inside = soft.gt_(config.mask_threshold)
    kept = (scores > 0) & (inside @ token_points.float() > config.min_points)[mask]
    return ScoredMasks(inside.bool().index_select(0, mask[kept]), labels[kept], scores[kept])


def _image_agreement(masks: Tensor, image_classes: Tensor) -> Tensor:
    """(Q, K): under each of the (Q, M) masks, the image's probability for each class over that for its favourite."""
    votes = (masks > 0).float() @ image_classes.softmax(0).T
    return votes / votes.amax(1, keepdim=True).clamp(min=1e-6)


def matrix_nms(iou: Tensor, labels: Tensor, scores: Tensor) -> Tensor:
    """Lower each of the falling `scores` by its overlap with a better mask of its class (linear kernel)."""
    apart = (iou * (labels.float()[:, None] - labels.float()).eq_(0)).triu_(1).neg_().add_(1)
    already_suppressed = apart.amin(0)
    decay = apart.div_(already_suppressed.clamp(min=1e-6)[:, None]).amin(0)
    return scores * decay.clamp(0, 1)


def class_probabilities(prediction: Prediction, proposals: ScoredMasks, model: ModelConfig) -> Tensor:
    """(M, K); all zero from a model that predicts only instances."""
    if prediction.semantic is None:
        return prediction.masks.new_zeros(prediction.masks.shape[2], len(model.classes))
    logits = prediction.semantic[0].T
    probabilities = logits.sigmoid() if model.decoder.semantic == "sigmoid_queries" else logits.softmax(1)
    if not model.output.proposal_votes:
        return probabilities
    weighted, label = proposals.masks.float().mul_(proposals.scores[:, None]), proposals.labels[:, None]
    votes = weighted.new_zeros(logits.T.shape).scatter_reduce_(0, label.expand_as(weighted), weighted, "amax")
    probabilities = probabilities + model.output.proposal_votes * votes.T
    return probabilities / probabilities.sum(1, keepdim=True)


def assemble(
    probabilities: Tensor, proposals: ScoredMasks, token_areas: Tensor, min_score: float, model: ModelConfig
) -> Panoptic:
    """Give each token to the best mask of a thing that covers it. Tokens in no object keep their semantic class."""
    confidence, semantic = probabilities.max(1)
    offered = (proposals.scores >= min_score) & torch.isin(proposals.labels, semantic.new_tensor(model.things))
    masks, labels, scores = proposals.masks[offered], proposals.labels[offered], proposals.scores[offered]
    # Rank 0 is for tokens that no mask covers. On a CPU, `amax` is many times faster than `argmax`.
    worth = torch.arange(len(masks) + 1, 0, -1, device=masks.device, dtype=torch.int32)[:, None]
    rank = (len(worth) - torch.cat([masks, masks.new_ones(1, len(semantic))]).mul(worth).amax(0) + 1).long() % len(
        worth
    )
    area = token_areas.new_zeros(len(masks) + 1).index_add_(0, rank, token_areas)[1:]
    # What a better mask leaves of a duplicate is a rim, not a second object.
    kept = (area >= area.new_tensor(_least_areas(model))[labels]) & (
        area >= _LEAST_SHARE_KEPT * (masks.float() @ token_areas)
    )
    instance, labels, scores = _at(kept.cumsum(0) * kept, rank, 0), labels[kept], scores[kept]
    if model.decoder.semantic == "none":
        semantic = _at(labels, instance, NO_LABEL)
    return Panoptic(semantic, instance, _at(labels, instance, semantic), _at(scores, instance, confidence))


def _least_areas(model: ModelConfig) -> list[float]:
    config = model.output
    return [
        config.min_small_object_area if name in config.small_classes else config.min_object_area
        for name in model.class_names
    ]


def _at(values: Tensor, numbers: Tensor, otherwise: Tensor | int) -> Tensor:
    """Numbers count from 1; 0 gives `otherwise`."""
    return torch.where(numbers > 0, torch.cat([values.new_zeros(1), values])[numbers], otherwise)
