"""Flying pixels: points that a depth camera puts in mid-air, between an edge and what lies behind it.

They are few, but they fill a third more voxels, and the network would take each of those for a surface.
"""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from ..devices import on_host
from ..model.config import InputConfig
from .camera import Camera
from .grid import mean_by


def solid_voxels(camera: Camera, centroids: Tensor, point_voxel: Tensor, config: InputConfig) -> Tensor:
    """(V,) whether each voxel stops enough of the rays through it to hold a surface.

    The centroids are in the frame that the camera was fitted in.
    """
    rays_through = camera.ray_density * (config.voxel_size / camera.project(centroids)[:, 2]).square()
    is_solid = torch.bincount(point_voxel) >= config.least_coverage * rays_through
    return is_solid if is_solid.any() else ~is_solid


def without_flying_pixels(
    camera: Camera, xyz: Tensor, keys: Tensor, point_voxel: Tensor, config: InputConfig
) -> tuple[Tensor, Tensor, Tensor]:
    """Drop the voxels of flying pixels, whose points go to the nearest voxel that remains.

    Returns the remaining keys, each point's place among them, and (N,) whether a point is on a surface.
    """
    centroids = mean_by(xyz, point_voxel, len(keys))
    is_solid = solid_voxels(camera, centroids, point_voxel, config)
    positions, is_kept = on_host(centroids), on_host(is_solid)
    place = np.cumsum(is_kept) - 1
    tree = KDTree(positions[is_kept], balanced_tree=False, compact_nodes=False)
    place[~is_kept] = tree.query(positions[~is_kept])[1]
    return keys[is_solid], point_voxel.new_tensor(place).index_select(0, point_voxel), is_solid[point_voxel]
