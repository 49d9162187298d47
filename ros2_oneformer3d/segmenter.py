"""The one path from points to labels."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .checkpoints import load_checkpoint
from .devices import Stopwatch, choose_device
from .errors import InputError
from .geometry.level import level
from .geometry.points import Points
from .geometry.up import Up, parse_up
from .geometry.voxels import describe, find_voxels, superpoints_for
from .inference import tiles
from .inference.choice import choose_runner
from .inference.labelled import Labelled
from .model.network import OneFormer3D
from .result import Result
from .threads import sharing_cores

_SURER_TO_TURN = 0.15  # Most scans are z up, so a near tie goes to that.


class Segmenter:
    def __init__(
        self, model: OneFormer3D, device: str = "auto", min_score: float | None = None, engine: str = "auto"
    ) -> None:
        self.config, self.device = model.config, choose_device(device)
        self.min_score = self.config.output.min_score if min_score is None else min_score
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score must be between 0 and 1; got {min_score}")
        self.model = model.to(self.device).eval()
        with sharing_cores():
            self.engine = choose_runner(self.model, self.device, engine)

    @classmethod
    def load(
        cls, model: str | Path = "robot", device: str = "auto", min_score: float | None = None, engine: str = "auto"
    ) -> "Segmenter":
        """`model` is robot, scannet, scannet200, s3dis or a path. Objects under `min_score` are left out."""
        with sharing_cores():
            loaded = load_checkpoint(model).model
        return cls(loaded, device, min_score, engine)

    @torch.inference_mode()
    def segment(
        self,
        xyz: ArrayLike | Tensor,
        rgb: ArrayLike | Tensor | None = None,
        up: Up = "auto",
        viewpoint: ArrayLike | None = None,
        superpoints: ArrayLike | Tensor | None = None,
        *,
        within: tuple[float, float] | None = None,
        in_tiles: bool = True,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Result:
        """Label (N, 3) points in metres, with optional (N, 3) uint8 colours.

        `up` is "auto", an axis such as "z" or "-y", or a vector. `viewpoint` is the sensor's position, and points
        whose distance from it is not `within` a range are invalid. `superpoints` gives each point an integer;
        points that share one are labelled together. Without `in_tiles`, a cloud past the model's limit is refused.
        `progress` is told the share of the tiles that is done.
        """
        clock, direction = Stopwatch(self.device), parse_up(up)
        with sharing_cores():
            points = Points.valid_among(xyz, rgb, self.device, superpoints, viewpoint, within)
            clock.lap("points")
            if not len(points.xyz):
                return Result.empty(self.config.classes, points.input_count, direction)
            # The authors' models read positions within the whole scan, and a superpoint could span two tiles.
            may_tile = in_tiles and self.config.input.features == "surface" and superpoints is None
            result, other_ups = self._segment(points, direction, clock, progress if may_tile else None)
            for other_up in other_ups:
                other = self._segment(points, other_up, clock, progress if may_tile else None)[0]
                result = other if other.sureness > result.sureness + _SURER_TO_TURN else result
            return result

    def _segment(
        self, points: Points, up: np.ndarray | None, clock: Stopwatch, tiling: Callable[[float], None] | None = None
    ) -> tuple[Result, tuple[np.ndarray, ...]]:
        """Also the other directions that could be up."""
        config = self.config
        levelling = level(points, up, config.input)
        levelled = levelling.apply(points.xyz)
        levelling = replace(levelling, origin=levelling.origin + points.origin)
        clock.lap("level")

        keys, point_voxel = find_voxels(levelled, config.input, is_limited=not tiling)
        if tiling and len(keys) > min(tiles.TILE_ABOVE, config.input.max_voxels):

            def segment_tile(members: np.ndarray) -> Result:
                return self._segment(points.part(torch.from_numpy(members).to(self.device)), levelling.up, clock)[0]

            labelled = tiles.in_tiles(segment_tile, levelled, keys, point_voxel, config.input.voxel_size, tiling)
        else:
            groups = superpoints_for(levelled, points.rgb, points.superpoints, config.input)
            voxels, token = describe(keys, point_voxel, levelled, points.rgb, config.input, levelling.has_floor, groups)
            batch = self.engine.runner.prepare(voxels)
            clock.lap("voxelise")

            prediction = self.engine.runner.predict(batch)
            clock.lap("network")

            labelled = Labelled.of_prediction(prediction, voxels, token, self.min_score, config)
        result = labelled.result(points, levelling, config, clock.seconds)
        clock.lap("masks")
        return result, levelling.other_ups
