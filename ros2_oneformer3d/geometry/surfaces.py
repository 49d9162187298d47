"""Local surface direction from a voxel's neighbours."""

import torch
from torch import Tensor
from torch.nn import functional

from ..devices import has_loops
from . import loops


def normal_tensors(centroids: Tensor, neighbours: Tensor) -> Tensor:
    """(V, 6): xx, yy, zz, xy, xz, yz of a matrix with trace 1.

    On a plane it is the outer product of the unit normal with itself, so the normal's sign, which a bare
    cloud does not tell, never arises. At edges and in clutter it spreads over several directions.
    """
    means = _neighbour_moments(centroids, neighbours)
    x, y, z = means[:3]
    covariance = means[3:] - torch.stack([x * x, y * y, z * z, x * y, x * z, y * z])
    covariance[:3] += 1e-6
    xx, yy, zz, xy, xz, yz = covariance
    # The adjugate weighs each principal direction by the spread along the other two.
    adjugate = [
        yy * zz - yz * yz,
        xx * zz - xz * xz,
        xx * yy - xy * xy,
        xz * yz - xy * zz,
        xy * yz - xz * yy,
        xy * xz - xx * yz,
    ]
    return (torch.stack(adjugate) / (adjugate[0] + adjugate[1] + adjugate[2])).T


def _neighbour_moments(centroids: Tensor, neighbours: Tensor) -> Tensor:
    """Measured from each voxel: float32 would lose a centimetre's variance in the square of a distant position."""
    if has_loops(centroids.device):
        moments = centroids.new_empty(9, len(centroids))
        loops.neighbour_moments(centroids.contiguous().numpy(), neighbours.contiguous().numpy(), moments.numpy())
        return moments
    is_present = neighbours >= 0
    x, y, z = (centroids.T[:, neighbours] - centroids.T[:, None]) * is_present
    return torch.stack([x, y, z, x * x, y * y, z * z, x * y, x * z, y * z]).sum(1) / is_present.sum(0)


def flat_normals(tensors: Tensor) -> tuple[Tensor, Tensor]:
    """Unit normals of arbitrary sign, and whether the surface is flat enough for each to mean something."""
    matrix = tensors[:, [0, 3, 4, 3, 1, 5, 4, 5, 2]].reshape(-1, 3, 3)
    column = matrix[torch.arange(len(matrix)), tensors[:, :3].argmax(1)]
    normals = functional.normalize((matrix * column[:, None]).sum(2), dim=1)
    return normals, matrix.square().sum((1, 2)) > 0.8
