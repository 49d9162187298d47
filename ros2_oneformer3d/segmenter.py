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
from .geometry.grid import voxelise
from .geometry.level import Levelling, level
from .geometry.points import Points
from .geometry.up import Up, parse_up
from .geometry.voxels import describe, off_grid, on_grid, pool_by_superpoints
from .model.batch import Batch
from .model.network import OneFormer3D
from .model.postprocess import Panoptic, assemble, score_masks
from .result import Instance, Proposals, Result, TokenLabels


class Segmenter:
    def __init__(self, model: OneFormer3D, device: str = "auto", min_score: float | None = None) -> None:
        self.config, self.device = model.config, choose_device(device)
        self.model = model.to(self.device).eval()
        self.min_score = self.config.min_score if min_score is None else min_score
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score must be between 0 and 1; got {min_score}")

    @classmethod
    def load(cls, model: str | Path = "robot", device: str = "auto", min_score: float | None = None) -> "Segmenter":
        """`model` is "robot" or a checkpoint's path. Objects under `min_score` are left out of `instances`."""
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

        levelling = level(points.xyz, direction, points.local(viewpoint), sensor_guess=-points.origin)
        levelled = on_grid(levelling.apply(points.xyz), config.voxel_size)
        clock.lap("level")

        keys, point_voxel = voxelise(levelled, config.voxel_size)
        if len(keys) > config.max_voxels:
            raise InputError(
                f"the cloud fills {len(keys):,} voxels of {config.voxel_size} m, and this model takes "
                f"{config.max_voxels:,}: check that it is in metres, or cut it into rooms"
            )
        voxels = describe(
            keys, point_voxel, levelled, points.rgb, levelling.has_floor, config.voxel_size, config.pooling
        )
        if points.superpoints is None:
            token = voxels.token.index_select(0, point_voxel)
        else:
            voxels, token = pool_by_superpoints(voxels, point_voxel, points.superpoints)
        batch = Batch.of([voxels], len(config.widths))
        clock.lap("voxelise")

        prediction = self.model(batch).depths[-1]
        clock.lap("network")

        scored = score_masks(prediction, voxels.token_count, config)
        token_areas = torch.bincount(voxels.token) * config.voxel_size**2
        panoptic = assemble(prediction, scored, token_areas, self.min_score, config)

        levelling = replace(levelling, origin=levelling.origin + points.origin)
        centroids, voxel_token = _host(off_grid(voxels.centroids, config.voxel_size)), _host(voxels.token)
        token_points = _host(torch.bincount(token, minlength=voxels.token_count))
        result = Result(
            config.classes,
            self._instances(panoptic, centroids, voxel_token, token_points, levelling),
            Proposals(np.pad(_host(scored.masks), ((0, 0), (0, 1))), _host(scored.labels), _host(scored.scores)),
            TokenLabels.of(*map(_host, (panoptic.semantic, panoptic.instance, panoptic.label, panoptic.confidence))),
            _host(token.new_full((points.input_count,), voxels.token_count).scatter_(0, points.index, token)),
            levelling.undo(centroids),
            voxel_token,
            levelling.up,
            clock.seconds,
        )
        clock.lap("masks")
        return result

    def _instances(
        self,
        panoptic: Panoptic,
        centroids: np.ndarray,
        voxel_token: np.ndarray,
        token_points: np.ndarray,
        levelling: Levelling,
    ) -> list[Instance]:
        token_instance = _host(panoptic.instance)
        voxel_instance, point_counts = token_instance[voxel_token], np.bincount(token_instance, token_points)
        found = zip(panoptic.object_labels.tolist(), panoptic.object_scores.tolist(), strict=True)
        return [
            Instance(
                number,
                label,
                self.config.classes[label].name,
                score,
                int(point_counts[number]),
                upright_box(centroids[voxel_instance == number], self.config.voxel_size / 2, levelling),
            )
            for number, (label, score) in enumerate(found, start=1)
        ]

    def _nothing(self, count: int, up: np.ndarray | None) -> Result:
        none = np.zeros(0, np.int64)
        return Result(
            self.config.classes,
            [],
            Proposals(np.zeros((0, 1), bool), none, none.astype(np.float32)),
            TokenLabels.of(none, none, none, none),
            np.zeros(count, np.int64),
            np.zeros((0, 3)),
            none,
            np.eye(3)[2] if up is None else up,
            {},
        )


def _host(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy()
