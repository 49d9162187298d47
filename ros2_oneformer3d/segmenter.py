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
from .geometry.boxes import upright_boxes
from .geometry.grid import mean_by, unpack
from .geometry.level import Levelling, level
from .geometry.points import Points
from .geometry.up import Up, parse_up
from .geometry.voxels import describe, find_voxels, superpoints_for
from .inference import tiles
from .inference.choice import choose_runner
from .model.network import OneFormer3D
from .model.postprocess import assemble, class_probabilities, score_masks
from .result import Instance, Proposals, Result, TokenLabels
from .threads import sharing_cores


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
    ) -> Result:
        """Label (N, 3) points in metres, with optional (N, 3) uint8 colours.

        `up` is "auto", an axis such as "z" or "-y", or a vector. `viewpoint` is the sensor's position, and points
        whose distance from it is not `within` a range are invalid. `superpoints` gives each point an integer;
        points that share one are labelled together. Without `in_tiles`, a cloud past the model's limit is refused.
        """
        clock, direction = Stopwatch(self.device), parse_up(up)
        with sharing_cores():
            points = Points.valid_among(xyz, rgb, self.device, superpoints, viewpoint, within)
            clock.lap("points")
            if not len(points.xyz):
                return Result.empty(self.config.classes, points.input_count, direction)
            # The authors' models read positions within the whole scan, and a superpoint could span two tiles.
            may_tile = in_tiles and self.config.input.features == "surface" and superpoints is None
            return self._segment(points, direction, may_tile, clock)

    def _segment(self, points: Points, up: np.ndarray | None, may_tile: bool, clock: Stopwatch) -> Result:
        config = self.config
        levelling = level(points, up, config.input)
        levelled = levelling.apply(points.xyz)
        levelling = replace(levelling, origin=levelling.origin + points.origin)
        clock.lap("level")

        keys, point_voxel = find_voxels(levelled, config.input, is_limited=not may_tile)
        if may_tile and len(keys) > min(tiles.TILE_ABOVE, config.input.max_voxels):
            return self._segment_tiles(
                points, levelling, keys, point_voxel, mean_by(levelled, point_voxel, len(keys)), clock
            )
        groups = superpoints_for(levelled, points.rgb, points.superpoints, config.input)
        voxels, token = describe(keys, point_voxel, levelled, points.rgb, config.input, levelling.has_floor, groups)
        batch = self.engine.runner.prepare(voxels)
        clock.lap("voxelise")

        prediction = self.engine.runner.predict(batch)
        clock.lap("network")

        token_points = torch.bincount(token)
        scored = score_masks(prediction, token_points, config)
        probabilities = class_probabilities(prediction, scored, config)
        token_areas = torch.bincount(voxels.tokens.token) * config.input.voxel_size**2
        panoptic = assemble(probabilities, scored, token_areas, self.min_score, config)

        labels = panoptic.semantic, panoptic.instance, panoptic.label, panoptic.confidence, probabilities
        tokens, centroids = TokenLabels.of(*map(_host, labels)), _host(voxels.centroids)
        members = centroids[_host(voxels.tokens.voxel)], _host(voxels.tokens.token)
        result = Result(
            config.classes,
            self._instances(tokens, _host(token_points), *members, levelling),
            Proposals(np.pad(_host(scored.masks), ((0, 0), (0, 1))), _host(scored.labels), _host(scored.scores)),
            tokens,
            _of_input(token, points, voxels.tokens.count),
            levelling.undo(centroids),
            _host(voxels.tokens.for_each_voxel()),
            levelling.up,
            clock.seconds,
        )
        clock.lap("masks")
        return result

    def _segment_tiles(
        self,
        points: Points,
        levelling: Levelling,
        keys: Tensor,
        point_voxel: Tensor,
        centroids: Tensor,
        clock: Stopwatch,
    ) -> Result:
        voxel, device = _host(point_voxel), self.device
        parts = (
            (tile, self._segment(points.part(torch.from_numpy(tile.points).to(device)), levelling.up, False, clock))
            for tile in tiles.split(_host(unpack(keys)), voxel, self.config.input.voxel_size)
        )
        tokens, token = tiles.join(parts, len(voxel))
        voxel_token = np.empty(len(keys), np.int64)
        voxel_token[voxel] = token
        # Tiles have grids of their own, so a sliver of an object may own no whole voxel: each token adds one.
        token_voxel, token_points = np.empty(len(tokens.label) - 1, np.int64), np.bincount(token)
        token_voxel[token], used = voxel, np.flatnonzero(token_points)
        members = _host(centroids)[np.append(np.arange(len(keys)), token_voxel[used])], np.append(voxel_token, used)
        instances = self._instances(tokens, token_points, *members, levelling)
        result = Result(
            self.config.classes,
            instances,
            Proposals.of_objects(tokens, instances),
            tokens,
            _of_input(torch.from_numpy(token).to(device), points, len(tokens.label) - 1),
            levelling.undo(_host(centroids)),
            voxel_token,
            levelling.up,
            clock.seconds,
        )
        clock.lap("masks")
        return result

    def _instances(
        self, tokens: TokenLabels, token_points: np.ndarray, xyz: np.ndarray, token: np.ndarray, levelling: Levelling
    ) -> list[Instance]:
        """`xyz` are the levelled voxels of each `token`."""
        counts = np.bincount(tokens.instance[: len(token_points)], token_points)
        numbers, examples = np.unique(tokens.instance, return_index=True)
        boxes = upright_boxes(xyz, tokens.instance[token], self.config.input.voxel_size / 2, levelling)
        found = zip(
            numbers.tolist(), tokens.label[examples].tolist(), tokens.confidence[examples].tolist(), strict=True
        )
        return [
            Instance(number, label, self.config.classes[label].name, score, int(counts[number]), boxes[number])
            for number, label, score in found
            if number in boxes
        ]


def _of_input(token: Tensor, points: Points, invalid: int) -> np.ndarray:
    return _host(token.new_full((points.input_count,), invalid).scatter_(0, points.index, token))


def _host(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy()
