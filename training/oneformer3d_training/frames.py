"""Camera frames as training takes them."""

from dataclasses import replace

import numpy as np
import torch

from ros2_oneformer3d.geometry.camera_view import CameraView
from ros2_oneformer3d.geometry.flying_pixels import solid_voxels
from ros2_oneformer3d.geometry.grid import mean_by, voxelise
from ros2_oneformer3d.geometry.level import level
from ros2_oneformer3d.geometry.points import Points
from ros2_oneformer3d.geometry.speckle import CleanCloud
from ros2_oneformer3d.geometry.up import parse_up
from ros2_oneformer3d.io.cloud import readings
from ros2_oneformer3d.model.config import ROBOT, ModelConfig

from .scenes import Scene


def with_camera_view(scene: Scene, config: ModelConfig = ROBOT) -> Scene:
    """Give a frame at full resolution its `pixels` and `image`, and leave out the points that the network never sees.

    Those are the invalid points and the flying pixels. A scan, or a frame that has its view, comes back unchanged.
    """
    if scene.pixels is not None or (scene.viewpoint is None and scene.up is not None):
        return scene
    within = readings(scene.viewpoint)
    points = Points.valid_among(scene.xyz, scene.rgb, torch.device("cpu"), None, scene.viewpoint, within)
    if not len(points.xyz):
        return scene
    # A PLY file keeps no viewpoint, so a frame that was corrected in one is known by its shape.
    sensor = CleanCloud.of(points, needs_patches=True).sensor if points.viewpoint is None else points.viewpoint
    if sensor is None:
        return scene
    up = parse_up("auto" if scene.up is None else scene.up)
    view = CameraView.of(
        points.xyz, points.rgb, sensor, level(points, None, config.input).up if up is None else up, config
    )
    if view is None or view.camera is None:
        return scene

    keys, point_voxel = voxelise(points.xyz, config.input.voxel_size)
    centroids = mean_by(points.xyz, point_voxel, len(keys))
    is_solid = solid_voxels(view.camera, centroids, point_voxel, config.input)[point_voxel]
    return replace(
        scene.select(points.index[is_solid].numpy()),
        pixels=view.pixels[is_solid].numpy().astype(np.float16),
        image=None if view.image is None else view.image.numpy(),
    )
