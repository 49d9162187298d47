"""Make the labels agree with the ground: tokens are split at it, and only the parts that lie in it are floor."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..classes import NO_LABEL
from ..geometry.grid import count_sides, look_up_sides
from ..geometry.ground_finding import Ground
from ..geometry.level import Levelling
from ..model.config import ModelConfig
from ..result import FLOOR, Proposals, TokenLabels
from .labelled import Labelled

_NEAR_PLANE = 0.03  # Metres. The voxels this near a guessed ground are asked whether it is one.
_LEAST_AGREEMENT = 0.3  # The network calls nearly all of a real floor floor, and little of a bed or a desk.
_LEAST_CONFIDENCE = 0.5  # Of a point that is floor by its place, whatever the network thought.
_LEAST_RUNNER_UP = 0.05  # A class that is less probable is no opinion at all, and the part is `other`.
_LEAST_SHARE_LEFT = 0.2  # Of an object's points. Less than this is the rim of a patch of ground.


def is_plausible(ground: Ground, labelled: Labelled, levelling: Levelling, config: ModelConfig) -> bool:
    """Whether the ground is known, or else is a guess that the network does not take for furniture."""
    if not ground.is_guess or not _predicts_floor(config):
        return True
    heights = ground.plane.height_of(levelling.pose.apply(labelled.centroids))
    is_floor = labelled.tokens.semantic[labelled.voxel_token] == _floor_class(config)
    # If the network takes a step above the plane for the floor, the plane is no furniture either.
    votes = np.count_nonzero(is_floor & (heights > -_NEAR_PLANE))
    return bool(votes >= _LEAST_AGREEMENT * np.count_nonzero(np.abs(heights) < _NEAR_PLANE))


def ground_points(ground: Ground | None, xyz: Tensor, labelled: Labelled, config: ModelConfig) -> Tensor:
    """(N,) whether each of the (N, 3) valid points is ground."""
    if ground is None:
        return torch.zeros(len(xyz), dtype=torch.bool, device=xyz.device)
    surface = ground.surface if _predicts_floor(config) else ground.surface.without_network()
    return surface.contains(xyz, labelled.point_token, labelled.tokens.label == _floor_class(config))


def split_at_ground(labelled: Labelled, is_ground: Tensor, config: ModelConfig, keeps_tokens: bool) -> Labelled:
    """Divide each token into its points off the ground and on it, and label both parts.

    With `keeps_tokens`, a token stays whole and goes where most of its points are.
    """
    token_sides = count_sides(labelled.point_token, is_ground, len(labelled.token_points))
    has_part = token_sides > 0
    # A token of a tile's margin has no points, and keeps its place as a part off the ground.
    is_one_part = keeps_tokens | ~has_part.all(1)
    has_part[is_one_part] = np.eye(2, dtype=bool)[token_sides[is_one_part].argmax(1)]
    parent, side = np.nonzero(has_part)
    first_part = np.searchsorted(parent, np.arange(len(has_part)))
    part = np.column_stack([first_part, first_part + ~is_one_part])  # (tokens, 2) the new token for each side
    part_points = np.bincount(part.ravel(), token_sides.ravel()).astype(np.int64)

    voxel_sides = count_sides(labelled.point_voxel, is_ground, len(labelled.centroids) + 1)[:-1]
    is_all_ground = voxel_sides[:, 0] == 0  # An object's box takes in every voxel in which it has a point.
    tokens = _part_labels(labelled.tokens, parent, side == 1, part_points, config)
    return replace(
        labelled,
        tokens=tokens,
        proposals=labelled.proposals and _part_proposals(labelled.proposals, parent, tokens, config),
        point_token=look_up_sides(part, labelled.point_token, is_ground),
        token_points=part_points,
        voxel_token=part[labelled.voxel_token, voxel_sides.argmax(1)],
        pair_token=part[labelled.pair_token, is_all_ground[labelled.pair_voxel].astype(np.int64)],
    )


def _part_labels(
    tokens: TokenLabels, parent: np.ndarray, is_ground: np.ndarray, points: np.ndarray, config: ModelConfig
) -> TokenLabels:
    """The labels of the parts, given each one's token, side and number of points."""
    floor = _floor_class(config)
    semantic = tokens.semantic[parent]
    instance = tokens.instance[parent].astype(np.int64)
    label = tokens.label[parent]
    confidence = tokens.confidence[parent]
    probabilities = tokens.probabilities[parent]
    if floor >= 0:
        others = probabilities.copy()
        others[:, floor] = -1
        semantic = np.where(is_ground, floor, np.where(semantic == floor, _second_best(others, config), semantic))
        instance = _objects_left(instance, is_ground | (label == floor), points)
        label = np.where(instance > 0, label, semantic)
        of_class = np.where(semantic == NO_LABEL, 0, others.max(1))
        of_class = np.where(is_ground, np.maximum(probabilities[:, floor], _LEAST_CONFIDENCE), of_class)
        confidence = np.where(instance > 0, confidence, of_class)
    labels = TokenLabels.of(semantic, instance, label, confidence, probabilities)
    return replace(labels, is_ground=np.append(is_ground, False))


def _second_best(others: np.ndarray, config: ModelConfig) -> np.ndarray:
    """The class of a part that looks like floor but is off the ground, from its probabilities without the floor's."""
    best = others.argmax(1)
    if "other" not in config.class_names:
        return best
    return np.where(others.max(1) >= _LEAST_RUNNER_UP, best, config.class_names.index("other"))


def _objects_left(instance: np.ndarray, is_lost: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each part's object once the lost parts are taken out. The objects that remain count from 1 again."""
    is_left = np.bincount(instance, points * ~is_lost) > _LEAST_SHARE_LEFT * np.bincount(instance, points)
    is_left[0] = False
    return (np.cumsum(is_left) * is_left)[instance] * ~is_lost


def _part_proposals(proposals: Proposals, parent: np.ndarray, tokens: TokenLabels, config: ModelConfig) -> Proposals:
    """The proposals over the parts. Those of the floor keep only the ground, and the others lose it."""
    floor = _floor_class(config)
    masks = proposals.masks.take(np.append(parent, -1), axis=1)
    if floor >= 0:
        masks &= (proposals.labels == floor)[:, None] == tokens.is_ground
    is_left = masks.any(1)
    return Proposals(masks[is_left], proposals.labels[is_left], proposals.scores[is_left])


def _floor_class(config: ModelConfig) -> int:
    """The index of the class named floor, or -1."""
    return config.class_names.index(FLOOR) if FLOOR in config.class_names else -1


def _predicts_floor(config: ModelConfig) -> bool:
    return FLOOR in config.class_names and config.decoder.semantic != "none"
