"""The one path from points to labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .checkpoints import load_checkpoint
from .devices import Stopwatch, choose_device
from .errors import InputError
from .geometry.camera_view import CameraView
from .geometry.flying_pixels import without_flying_pixels
from .geometry.ground import GroundHint, GroundPlane
from .geometry.ground_finding import ground_of_frame, ground_of_scan
from .geometry.level import Levelling, level
from .geometry.organised import find_viewpoint, is_organised
from .geometry.points import Points
from .geometry.speckle import CleanCloud
from .geometry.up import Up, parse_up
from .geometry.voxels import describe, find_voxels, superpoints_for
from .inference import tiles
from .inference.choice import choose_runner
from .inference.encoder_loader import EncoderLoader
from .inference.ground_labels import ground_points, is_plausible, split_at_ground
from .inference.labelled import Labelled
from .io.cloud import NEAREST_READING
from .model.network import OneFormer3D
from .result import Result
from .threads import sharing_cores

_SURER_TO_TURN = 0.15  # Most scans are z up, so a near tie goes to that.

Progress = Callable[[float], None]


class Segmenter:
    def __init__(
        self,
        model: OneFormer3D,
        device: str = "auto",
        min_score: float | None = None,
        engine: str = "auto",
        image_encoder: str | Path | None = None,
    ) -> None:
        self.config, self.device = model.config, choose_device(device)
        self.min_score = self.config.output.min_score if min_score is None else min_score
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score must be between 0 and 1; got {min_score}")
        self.image_encoder = EncoderLoader(image_encoder, self.device) if self.config.image else None
        self.model = model.to(self.device).eval()
        with sharing_cores():
            self.engine = choose_runner(self.model, self.device, engine)

    @classmethod
    def load(
        cls,
        model: str | Path = "robot",
        device: str = "auto",
        min_score: float | None = None,
        engine: str = "auto",
        image_encoder: str | Path | None = None,
    ) -> "Segmenter":
        """`model` is robot, scannet, scannet200, s3dis or a path. Objects under `min_score` are left out.

        `image_encoder` is a folder that holds the image encoder, which is otherwise downloaded when it is first needed.
        """
        with sharing_cores():
            loaded = load_checkpoint(model).model
        return cls(loaded, device, min_score, engine, image_encoder)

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
        ground: GroundHint | None = None,
        previous: Result | None = None,
        view: CameraView | None = None,
        in_tiles: bool = True,
        progress: Progress = lambda _: None,
    ) -> Result:
        """Label (N, 3) points in metres, with optional (N, 3) uint8 colours. A camera's frame may also be (H, W, 3).

        `up` is "auto", an axis such as "z" or "-y", or a vector. `viewpoint` is the sensor's position, and points
        whose distance from it is not `within` a range are invalid. `superpoints` gives each point an integer;
        points that share one are labelled together. Without `in_tiles`, a cloud past the model's limit is refused.
        `progress` is told the share of the tiles that is done. `ground` says where the robot's base is, or where the
        ground was last seen; without it, the ground is the lowest level plane in view. `previous` is the result for
        the same camera's last frame, whose voxel grid is kept while the camera stands still. `view` is the stored image
        of a prepared frame, whose thinned points could not rebuild it.
        """
        if ground is not None and not isinstance(ground, GroundHint):
            raise InputError(f"ground must be a GroundHint or None, not {type(ground).__name__}")
        if previous is not None and not isinstance(previous, Result):
            raise InputError(f"previous must be a Result or None, not {type(previous).__name__}")
        if is_organised(xyz):
            viewpoint = find_viewpoint(xyz) if viewpoint is None else viewpoint
            within = (NEAREST_READING, np.inf) if within is None else within
            if is_organised(rgb) and rgb.shape != xyz.shape:
                raise InputError(f"rgb has the shape {tuple(rgb.shape)}, but xyz has {tuple(xyz.shape)}")
            xyz = xyz.reshape(-1, 3)
            rgb = rgb.reshape(-1, 3) if is_organised(rgb) else rgb
        clock, direction = Stopwatch(self.device), parse_up(up)
        with sharing_cores():
            points = Points.valid_among(xyz, rgb, self.device, superpoints, viewpoint, within)
            clock.lap("points")
            if not len(points.xyz):
                return Result.empty(self.config.classes, points.input_count, direction)
            # The authors' models read positions within the whole scan, and a superpoint could span two tiles.
            may_tile = in_tiles and self.config.input.features == "surface" and superpoints is None
            tiling = progress if may_tile else None
            cloud = CleanCloud.of(points, needs_patches=self.config.input.features == "surface")
            hint = ground or GroundHint()
            last_levelling = previous.levelling if previous else None
            view = view and replace(view, pixels=view.pixels.to(self.device)[cloud.kept_index])
            result, other_ups = self._segment(cloud, direction, hint, last_levelling, view, clock, tiling)
            for other_up in other_ups:
                other = self._segment(cloud, other_up, hint, None, view, clock, tiling)[0]
                result = other if other.sureness > result.sureness + _SURER_TO_TURN else result
            return result

    def _segment(
        self,
        cloud: CleanCloud,
        up: np.ndarray | None,
        hint: GroundHint,
        last_levelling: Levelling | None,
        view: CameraView | None,
        clock: Stopwatch,
        tiling: Progress | None,
    ) -> tuple[Result, tuple[np.ndarray, ...]]:
        """Segment with one direction as up. Returns the result, and the other directions that could be up."""
        config = self.config
        levelling = level(cloud.kept, up, config.input, cloud.patches, cloud.sensor)
        ground = None
        has_robot = cloud.points.viewpoint is not None or hint.base is not None or hint.remembered is not None
        if has_robot or cloud.sensor is not None:
            ground = ground_of_frame(cloud.kept, cloud.sensor, levelling.up if up is None else up, levelling, hint)
        is_frame = has_robot or ground is not None  # A part of a scan can look like a camera's frame.
        if not is_frame:
            ground = ground_of_scan(cloud.kept, levelling)
        known_plane = None
        # Told that a guess is the floor, the network would agree. So a guess only corrects levelling's own.
        if ground and is_frame and config.input.features == "surface" and (levelling.has_floor or not ground.is_guess):
            known_plane = ground.plane
            levelling = levelling.standing_on(known_plane)
        if last_levelling:
            kept = replace(last_levelling, origin=last_levelling.origin - cloud.points.origin)
            levelling = replace(kept, other_ups=levelling.other_ups) if levelling.is_close_to(kept) else levelling

        labelled = self._label(cloud.kept, levelling, known_plane, clock, tiling, cloud.sensor, view)
        if cloud.is_speckle is not None:
            labelled = labelled.with_speckle(cloud.is_speckle, config)

        if ground and not is_plausible(ground, labelled, levelling, config):
            ground = None
        if ground or is_frame:  # A scan in which no floor was found keeps the network's labels.
            is_ground = ground_points(ground, cloud.points.xyz, labelled, config)
            labelled = split_at_ground(labelled, is_ground, config, keeps_tokens=cloud.points.superpoints is not None)
        result = labelled.result(cloud.points, levelling, config, clock.seconds, ground.plane if ground else None)
        clock.lap("masks")
        return result, levelling.other_ups

    def _label(
        self,
        points: Points,
        levelling: Levelling,
        known_ground: GroundPlane | None,
        clock: Stopwatch,
        tiling: Progress | None,
        sensor: np.ndarray | None = None,
        view: CameraView | None = None,
    ) -> Labelled:
        """Run the network on the levelled points: in one pass, or in tiles if they are many and `tiling` is given."""
        config = self.config
        levelled = levelling.apply(points.xyz)
        clock.lap("level")

        keys, point_voxel = find_voxels(levelled, config.input, is_limited=not tiling)
        if view is None and sensor is not None:
            view = CameraView.of(levelled, points.rgb, levelling.pose.inverse().apply(sensor), np.eye(3)[2], config)
        # A tile is no camera's frame, so a frame is cut up only if it must be.
        most_voxels = config.input.max_voxels if view else min(tiles.TILE_ABOVE, config.input.max_voxels)
        if tiling and len(keys) > most_voxels:
            segment_tile = partial(self._segment_tile, points, levelling.up, known_ground, clock)
            return tiles.in_tiles(segment_tile, levelled, keys, point_voxel, config.input.voxel_size, tiling)

        rgb = None if view and view.has_useless_colours else points.rgb
        groups = superpoints_for(levelled, rgb, points.superpoints, config.input)
        is_on_surface = None
        if view and view.camera and config.input.least_coverage and groups is None:
            keys, point_voxel, is_on_surface = without_flying_pixels(
                view.camera, levelled, keys, point_voxel, config.input
            )
        pixels = view.pixels if view else None
        voxels, token = describe(
            keys, point_voxel, levelled, rgb, config.input, levelling.has_floor, groups, pixels, is_on_surface
        )
        clock.lap("voxelise")

        if view and view.image is not None and self.image_encoder and (encoder := self.image_encoder.get()):
            voxels = replace(voxels, patches=encoder(view.image.to(self.device)))
            clock.lap("image")

        prediction = self.engine.runner.predict(self.engine.runner.prepare(voxels))
        clock.lap("network")
        return Labelled.of_prediction(prediction, voxels, token, point_voxel, self.min_score, config, groups is None)

    def _segment_tile(
        self, points: Points, up: np.ndarray, known_ground: GroundPlane | None, clock: Stopwatch, members: np.ndarray
    ) -> Result:
        """The network's own labels for the points at the indices `members`, which are levelled on their own."""
        tile = points.part(torch.from_numpy(members).to(self.device))
        levelling = level(tile, up, self.config.input)
        levelling = levelling.standing_on(known_ground) if known_ground else levelling
        result = self._label(tile, levelling, None, clock, None).result(tile, levelling, self.config, clock.seconds)
        clock.lap("masks")
        return result
