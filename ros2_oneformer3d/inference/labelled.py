"""Labelled tokens, and the result that they make."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..devices import on_host
from ..geometry.box_fitting import upright_boxes
from ..geometry.ground import GroundPlane
from ..geometry.level import Levelling
from ..geometry.points import Points
from ..geometry.voxels import Voxels
from ..model.config import ModelConfig
from ..model.decoder import Prediction
from ..model.outlines import refine_outlines
from ..model.postprocess import assemble, class_probabilities, score_masks
from ..result import FLOOR, Instance, Proposals, Result, TokenLabels

_SPECKLE_CLASS = "other"


@dataclass(frozen=True)
class Labelled:
    tokens: TokenLabels
    proposals: Proposals | None
    """None if the objects are the only ones."""
    point_token: Tensor  # for the valid points
    point_voxel: Tensor  # likewise; V for speckle, which is in no voxel
    token_points: np.ndarray
    centroids: np.ndarray  # (V, 3) levelled
    voxel_token: np.ndarray
    # One entry for each pair of a voxel and a token that it is part of:
    pair_voxel: np.ndarray
    pair_token: np.ndarray

    @classmethod
    def of_prediction(
        cls,
        prediction: Prediction,
        voxels: Voxels,
        point_token: Tensor,
        point_voxel: Tensor,
        min_score: float,
        config: ModelConfig,
        may_move_voxels: bool,
    ) -> "Labelled":
        """Voxels may move between tokens unless those are superpoints, whose points must be labelled together."""
        token_points, pairs = torch.bincount(point_token), voxels.tokens
        scored = score_masks(prediction, token_points, config)
        probabilities = class_probabilities(prediction, scored, config)
        token_areas = torch.bincount(pairs.token) * config.input.voxel_size**2
        panoptic = assemble(probabilities, scored, token_areas, min_score, config)
        if may_move_voxels and prediction.voxel_classes is not None:
            voxel_token = refine_outlines(
                pairs.token, voxels.neighbours, panoptic.label, prediction.voxel_classes, config.output.outline_margin
            )
            pairs = replace(pairs, token=voxel_token)
            point_token = voxel_token.index_select(0, point_voxel)
            token_points = torch.bincount(point_token)
        labels = panoptic.semantic, panoptic.instance, panoptic.label, panoptic.confidence, probabilities
        return cls(
            TokenLabels.of(*map(on_host, labels)),
            Proposals(np.pad(on_host(scored.masks), ((0, 0), (0, 1))), on_host(scored.labels), on_host(scored.scores)),
            point_token,
            point_voxel,
            *map(on_host, (token_points, voxels.centroids, pairs.for_each_voxel(), pairs.voxel, pairs.token)),
        )

    def with_speckle(self, is_speckle: Tensor, config: ModelConfig) -> "Labelled":
        """Put back the points that the network was spared, as one more token with a confidence of zero.

        `is_speckle` covers all valid points. They are `other`, or else the model's first class that is not floor.
        """
        names = config.class_names
        name = _SPECKLE_CLASS if _SPECKLE_CLASS in names else next(name for name in names if name != FLOOR)
        old = self.tokens
        tokens = TokenLabels.of(
            np.append(old.semantic[:-1], names.index(name)),
            old.instance,
            np.append(old.label[:-1], names.index(name)),
            old.confidence,
            old.probabilities,
        )
        proposals = self.proposals and replace(self.proposals, members=np.pad(self.proposals.masks, ((0, 0), (0, 1))))

        def widened(values: Tensor, filler: int) -> Tensor:
            return values.new_full(is_speckle.shape, filler).masked_scatter_(~is_speckle, values)

        return replace(
            self,
            tokens=tokens,
            proposals=proposals,
            point_token=widened(self.point_token, len(self.token_points)),
            point_voxel=widened(self.point_voxel, len(self.centroids)),
            token_points=np.append(self.token_points, int(is_speckle.sum())),
        )

    def result(
        self,
        points: Points,
        levelling: Levelling,
        config: ModelConfig,
        seconds: dict[str, float],
        ground: GroundPlane | None = None,
    ) -> Result:
        """The result, in the input's frame and order. `levelling` and `ground` are in the frame of `points.xyz`."""
        levelling = replace(levelling, origin=levelling.origin + points.origin)
        instances, invalid = self._instances(levelling, config), len(self.token_points)
        point_token = self.point_token.new_full((points.input_count,), invalid).scatter_(
            0, points.index, self.point_token
        )
        return Result(
            config.classes,
            instances,
            self.proposals or Proposals.of_objects(self.tokens, instances),
            self.tokens,
            on_host(point_token),
            self.token_points,
            levelling.pose.apply(self.centroids),
            self.voxel_token,
            levelling.up,
            seconds,
            ground and replace(ground, point=ground.point + points.origin),
            levelling,
        )

    def _instances(self, levelling: Levelling, config: ModelConfig) -> list[Instance]:
        tokens, owner = self.tokens, self.tokens.instance
        boxes = upright_boxes(self.centroids[self.pair_voxel], owner[self.pair_token], config.input.voxel_size / 2)
        counts, example = (
            np.bincount(owner[:-1], self.token_points),
            dict(zip(*np.unique(owner, return_index=True), strict=True)),
        )
        instances = []
        for number, box in boxes.items():
            label, score = int(tokens.label[example[number]]), float(tokens.confidence[example[number]])
            name, placed = config.classes[label].name, levelling.pose.move_box(box)
            instances.append(Instance(number, label, name, score, int(counts[number]), placed))
        return instances
