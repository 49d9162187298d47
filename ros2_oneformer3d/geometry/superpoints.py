"""Superpoints: smooth pieces of surface, by the graph segmentation of Felzenszwalb and Huttenlocher."""

import numpy as np
import torch
from torch import Tensor

from ..jit import compiled
from ..sparse.tables import neighbour_table
from .grid import mean_by, voxelise
from .surfaces import flat_normals, normal_tensors

_EDGE, _LEAST_VOXELS = 0.05, 8
_FORWARD_NEIGHBOURS = [14, 15, 16, 17, 19, 21, 22, 23, 25]  # across a face or an edge, each pair once


def mesh_superpoints(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """One for each vertex, with the settings that ScanNet and OneFormer3D use."""
    vertices = vertices.astype(np.float32)
    a, b, c = vertices[faces.T]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    has_area = lengths[:, 0] > 0
    faces, normals = faces[has_area].astype(np.int64), normals[has_area] / lengths[has_area]
    at_corners = torch.from_numpy(np.repeat(normals, 3, axis=0))
    normals = mean_by(at_corners, torch.from_numpy(faces.ravel()), len(vertices)).numpy()
    first, second = faces[:, [0, 0, 2]].ravel(), faces[:, [1, 2, 1]].ravel()
    weights = 1 - np.einsum("ni,ni->n", normals[first], normals[second])
    is_convex = np.einsum("ni,ni->n", normals[second], vertices[second] - vertices[first]) > 0
    return _segment(len(vertices), first, second, np.where(is_convex, weights**2, weights), 0.01, 20)


def cloud_superpoints(xyz: Tensor, rgb: Tensor | None) -> Tensor:
    """One for each valid point of a cloud with no mesh. The graph joins voxels, so density does not matter."""
    keys, point_voxel = voxelise(xyz, _EDGE)
    means = mean_by(xyz, point_voxel, len(keys))
    if rgb is not None:
        means = torch.cat([means, mean_by(rgb, point_voxel, len(keys)) / 255], 1)
    neighbours = neighbour_table(keys)
    normals = flat_normals(normal_tensors(means[:, :3], neighbours))[0]
    forward = neighbours[_FORWARD_NEIGHBOURS]
    first, second = (forward >= 0).nonzero()[:, 1], forward[forward >= 0].long()
    step, normal = means.index_select(0, second) - means.index_select(0, first), normals.index_select(0, first)
    # A bare cloud's normals have no sign, so a step off the plane stands in for the mesh's test of concavity.
    bend = 1 - torch.einsum("ni,ni->n", normal, normals.index_select(0, second)).abs()
    weights = bend + torch.einsum("ni,ni->n", normal, step[:, :3] / _EDGE) ** 2 + step[:, 3:].square().sum(1)
    pieces = _segment(len(keys), first.cpu().numpy(), second.cpu().numpy(), weights.cpu().numpy(), 0.02, _LEAST_VOXELS)
    # Noise leaves specks that touch nothing, and each would cost a query: those in one cell share a superpoint.
    piece = torch.from_numpy(pieces).to(xyz.device)
    cell = voxelise(means[:, :3], 6 * _EDGE)[1]
    return torch.where(torch.bincount(piece)[piece] < _LEAST_VOXELS, len(keys) + cell, piece).index_select(
        0, point_voxel
    )


def _segment(
    count: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray, scale: float, least: int
) -> np.ndarray:
    order = torch.from_numpy(weights).argsort(stable=True).numpy()
    return np.unique(_merge(count, first[order], second[order], weights[order], scale, least), return_inverse=True)[1]


@compiled()
def _merge(
    count: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray, scale: float, least: int
) -> np.ndarray:
    """Each node's root, for edges sorted by weight."""
    parent, size, threshold = np.arange(count), np.ones(count, np.int64), np.full(count, scale, np.float32)
    for absorbs_small in (False, True):
        for edge in range(len(weights)):
            a, b = _root(parent, first[edge]), _root(parent, second[edge])
            joins = min(size[a], size[b]) < least if absorbs_small else weights[edge] <= min(threshold[a], threshold[b])
            if joins and a != b:
                a, b = (a, b) if size[a] >= size[b] else (b, a)
                parent[b] = a
                size[a] += size[b]
                threshold[a] = weights[edge] + scale / size[a]
    return np.array([_root(parent, node) for node in range(count)])


@compiled()
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
