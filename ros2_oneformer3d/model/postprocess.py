"""From the last prediction to scored masks and a panoptic map, all on tokens."""

from dataclasses import dataclass

import torch
from torch import Tensor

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
    instance: Tensor  # (M,) 0, or one more than an index into the two arrays below
    label: Tensor  # (M,)
    confidence: Tensor  # (M,)
    object_labels: Tensor
    object_scores: Tensor


def score_masks(prediction: Prediction, tokens: int, config: ModelConfig) -> ScoredMasks:
    """The first scene's best (query, class) pairs, rated by class, expected IoU and sharpness, then by NMS."""
    # Far below zero a sigmoid gives denormals, which make a CPU's matrix product crawl.
    soft = prediction.masks[0, :, :tokens].clamp(min=-20).sigmoid_()
    inside = soft > config.mask_threshold
    sharpness = (soft * inside).sum(1) / (inside.sum(1) + 1e-6)
    scores = prediction.classes[0].softmax(1)[:, :-1] * (prediction.quality[0].sigmoid() * sharpness)[:, None]
    scores, pairs = scores.flatten().topk(min(config.candidates, scores.numel()))
    things = pairs.new_tensor(config.things)
    query, labels = pairs // len(things), things[pairs % len(things)]
    overlap, area = soft @ soft.T, soft.square().sum(1)
    iou = overlap / (area[:, None] + area - overlap + 1e-6)
    scores, order = matrix_nms(iou[query][:, query], labels, scores).sort(descending=True, stable=True)
    order, scores = order[scores > 0], scores[scores > 0]
    return ScoredMasks(inside[query[order]], labels[order], scores)


def matrix_nms(iou: Tensor, labels: Tensor, scores: Tensor) -> Tensor:
    """Lower each of the falling `scores` by its overlap with a better mask of its class (linear kernel)."""
    iou = (iou * (labels[:, None] == labels)).triu(1)
    already_suppressed = iou.amax(0)
    decay = ((1 - iou) / (1 - already_suppressed).clamp(min=1e-6)[:, None]).amin(0)
    return scores * decay.clamp(0, 1)


def assemble(
    prediction: Prediction, proposals: ScoredMasks, token_areas: Tensor, min_score: float, config: ModelConfig
) -> Panoptic:
    """Give each token to the best mask that covers it. Tokens in no object keep their semantic class."""
    logits = prediction.semantic[0, :, : len(token_areas)]
    confidence, semantic = (logits.softmax(0) if config.semantic_activation == "softmax" else logits.sigmoid()).max(0)
    masks = proposals.masks[proposals.scores >= min_score]
    owned = masks & (masks.cumsum(0) == 1)
    area = owned.float() @ token_areas
    # What a better mask leaves of a duplicate is a rim, not a second object.
    kept = ((area >= config.min_object_area) & (area >= _LEAST_SHARE_KEPT * (masks.float() @ token_areas))).nonzero()[
        :, 0
    ]
    instance = (owned[kept] * torch.arange(1, len(kept) + 1, device=kept.device)[:, None]).sum(0)
    labels, scores = proposals.labels[kept], proposals.scores[kept]
    label = torch.where(instance > 0, torch.cat([labels.new_zeros(1), labels])[instance], semantic)
    confidence = torch.where(instance > 0, torch.cat([scores.new_zeros(1), scores])[instance], confidence)
    return Panoptic(semantic, instance, label, confidence, labels, scores)
