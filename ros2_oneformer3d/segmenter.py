"""The one path from points to labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .checkpoints import load_checkpoint
from .devices import Stopwatch, choose_device
from .errors import InputError
from .geometry.boxes import upright_box
from .geometry.level import Levelling, level
from .geometry.points import Points
from .geometry.up import Up, parse_up
from .geometry.voxels import Voxels, describe, find_voxels, superpoints_for
from .model.batch import Batch
from .model.network import OneFormer3D
from .model.postprocess import Panoptic, assemble, class_probabilities, score_masks
from .result import Instance, Proposals, Result, TokenLabels


class Segmenter:
    def __init__(self, model: OneFormer3D, device: str = "auto", min_score: float | None = None) -> None:
        self.config, self.device = model.config, choose_device(device)
        self.model = model.to(self.device).eval()
        self.min_score = self.config.output.min_score if min_score is None else min_score
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score must be between 0 and 1; got {min_score}")

    @classmethod
    def load(cls, model: str | Path = "robot", device: str = "auto", min_score: float | None = None) -> "Segmenter":
        """`model` is robot, scannet, scannet200, s3dis or a path. Objects under `min_score` are left out."""
        return cls(load_checkpoint(model).model, device, min_score)

    @torch.inference_mode()
    def segment(
        self,
        xyz: ArrayLike | Tensor,
        rgb: ArrayLike | Tensor | None = None,
        up: Up = "auto",
        viewpoint: ArrayLike | None = None,
        superpoints: ArrayLike | Tensor | None = None,
    ) -> Result:
        """Label (N, 3) points in metres, with optional (N, 3) uint8 colours.

        `up` is "auto", an axis such as "z" or "-y", or a vector. `viewpoint` is the sensor's position.
        `superpoints` gives each point an integer; points that share one are labelled together.
        """
        config, clock, direction = self.config, Stopwatch(self.device), parse_up(up)
        points = Points.valid_among(xyz, rgb, self.device, superpoints)
        if not len(points.xyz):
            return self._nothing(points.input_count, direction)

        levelling = level(points, direction, points.local(viewpoint), config.input)
        levelled = levelling.apply(points.xyz)
        clock.lap("level")

        keys, point_voxel = find_voxels(levelled, config.input)
        groups = superpoints_for(levelled, points.rgb, points.superpoints, config.input)
        voxels, token = describe(keys, point_voxel, levelled, points.rgb, config.input, levelling.has_floor, groups)
        batch = Batch.of([voxels], config.backbone)
        clock.lap("voxelise")

        prediction = self.model(batch).depths[-1]
        clock.lap("network")

        token_points = torch.bincount(token)
        scored = score_masks(prediction, token_points, config)
        probabilities = class_probabilities(prediction, scored, config)
        token_areas = torch.bincount(voxels.tokens.token) * config.input.voxel_size**2
        panoptic = assemble(probabilities, scored, token_areas, self.min_score, config)

        levelling = replace(levelling, origin=levelling.origin + points.origin)
        labels = panoptic.semantic, panoptic.instance, panoptic.label, panoptic.confidence, probabilities
        result = Result(
            config.classes,
            self._instances(panoptic, voxels, _host(token_points), levelling),
            Proposals(np.pad(_host(scored.masks), ((0, 0), (0, 1))), _host(scored.labels), _host(scored.scores)),
            TokenLabels.of(*map(_host, labels)),
            _host(token.new_full((points.input_count,), voxels.tokens.count).scatter_(0, points.index, token)),
            levelling.undo(_host(voxels.centroids)),
            _host(voxels.tokens.for_each_voxel()),
            levelling.up,
            clock.seconds,
        )
        clock.lap("masks")
        return result

    def _instances(
        self, panoptic: Panoptic, voxels: Voxels, token_points: np.ndarray, levelling: Levelling
    ) -> list[Instance]:
        centroids, owner = _host(voxels.centroids[voxels.tokens.voxel]), _host(panoptic.instance[voxels.tokens.token])
        point_counts = np.bincount(_host(panoptic.instance), token_points)
        found = zip(panoptic.object_labels.tolist(), panoptic.object_scores.tolist(), strict=True)
        return [
            Instance(
                number,
                label,
                self.config.classes[label].name,
                score,
                int(point_counts[number]),
                upright_box(centroids[owner == number], self.config.input.voxel_size / 2, levelling),
            )
            for number, (label, score) in enumerate(found, start=1)
        ]

    def _nothing(self, count: int, up: np.ndarray | None) -> Result:
        none = np.zeros(0, np.int64)
        return Result(
            self.config.classes,
            [],
            Proposals(np.zeros((0, 1), bool), none, none.astype(np.float32)),
            TokenLabels.of(none, none, none, none, np.zeros((0, len(self.config.classes)))),
            np.zeros(count, np.int64),
            np.zeros((0, 3)),
            none,
            np.eye(3)[2] if up is None else up,
            {},
        )


def _host(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy()
