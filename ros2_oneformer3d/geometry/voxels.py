"""A levelled cloud as the network reads it: voxels with features, pooled into tokens."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..sparse.tables import neighbour_table
from .grid import distinct, mean_by, pack, unpack
from .surfaces import normal_tensors

FEATURES = 16


@dataclass(frozen=True)
class Voxels:
    keys: Tensor  # (V,) sorted
    neighbours: Tensor  # (27, V)
    centroids: Tensor  # (V, 3)
    features: Tensor  # (V, FEATURES)
    token: Tensor  # (V,) the token that each voxel is pooled into
    token_count: int


def on_grid(xyz: Tensor, edge: float) -> Tensor:
    """Shift heights so that the floor runs through the middle of a layer of voxels, not between two."""
    return xyz + xyz.new_tensor([0, 0, 1.5 * edge])


def off_grid(xyz: Tensor, edge: float) -> Tensor:
    return on_grid(xyz, -edge)


def describe(
    keys: Tensor, point_voxel: Tensor, xyz: Tensor, rgb: Tensor | None, has_floor: bool, edge: float, pooling: int
) -> Voxels:
    """`xyz` is on the grid, and `rgb` is in 0..255. A token spans `pooling` voxels each way."""
    means = mean_by(xyz if rgb is None else torch.cat([xyz, rgb], 1), point_voxel, len(keys))
    centroids, cells, neighbours = means[:, :3].contiguous(), unpack(keys), neighbour_table(keys)
    normals = normal_tensors(centroids, neighbours)
    features = centroids.new_zeros(len(keys), FEATURES)
    features[:, :3] = 3 * (centroids / edge - cells - 0.5)
    features[:, 3:9] = normals * normals.new_tensor([1.5, 1.5, 1.5, 3, 3, 3])
    # What is unknown stays zero; the network is trained both ways.
    if has_floor:
        height = (centroids[:, 2] - 1.5 * edge).clamp(-0.3, 3)
        features[:, 9:12] = torch.stack([height - 0.8, 2 * torch.exp(-height.abs() / 0.12), torch.cos(4 * height)], 1)
    if rgb is not None:
        features[:, 12:15] = means[:, 3:] / 64 - 2
        features[:, 15] = 0.5
    # A cell's voxels are pooled by the axis that they face, so a table's foot does not merge with the floor.
    tokens, token = distinct(pack(cells // pooling) * 4 + normals[:, :3].argmax(1))
    return Voxels(keys, neighbours, centroids, features, token, len(tokens))


def pool_by_superpoints(voxels: Voxels, point_voxel: Tensor, superpoints: Tensor) -> tuple[Voxels, Tensor]:
    """Make the given groups of points the tokens; also returns each point's token.

    A voxel joins the superpoint that holds most of its points. A superpoint that wins no voxel joins the
    token of one that it touches.
    """
    ids, superpoint = distinct(superpoints)
    shares, counts = torch.unique(point_voxel * len(ids) + superpoint, return_counts=True)
    votes = point_voxel.new_zeros(len(voxels.keys))
    votes.scatter_reduce_(0, shares // len(ids), counts * len(ids) + shares % len(ids), "amax")
    winners, token = distinct(votes % len(ids))
    superpoint_token = token.new_zeros(len(ids)).scatter_reduce_(0, superpoint, token[point_voxel], "amax")
    superpoint_token[winners] = torch.arange(len(winners), device=token.device)
    return replace(voxels, token=token, token_count=len(winners)), superpoint_token[superpoint]
