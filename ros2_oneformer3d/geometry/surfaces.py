"""Local surface direction from a voxel's neighbours."""

import torch
from torch import Tensor
from torch.nn import functional


def normal_tensors(centroids: Tensor, neighbours: Tensor) -> Tensor:
    """(V, 6): xx, yy, zz, xy, xz, yz of a matrix with trace 1.

    On a plane it is the outer product of the unit normal with itself, so the normal's sign, which a bare
    cloud does not tell, never arises. At edges and in clutter it spreads over several directions.
    """
    # Float32 would lose a centimetre's variance in the square of a distant position.
    x, y, z = centroids.double().unbind(1)
    moments = torch.stack([x, y, z, x * x, y * y, z * z, x * y, x * z, y * z], 1)
    present = (neighbours >= 0).T
    sizes = present.sum(1)
    means = functional.embedding_bag(neighbours.T[present], moments, sizes.cumsum(0) - sizes, mode="mean").T
    covariance = (means[3:] - means[[0, 1, 2, 0, 0, 1]] * means[[0, 1, 2, 1, 2, 2]]).float()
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


def flat_normals(tensors: Tensor) -> tuple[Tensor, Tensor]:
    """Unit normals of arbitrary sign, and whether the surface is flat enough for each to mean something."""
    matrix = tensors[:, [0, 3, 4, 3, 1, 5, 4, 5, 2]].reshape(-1, 3, 3)
    column = matrix[torch.arange(len(matrix)), tensors[:, :3].argmax(1)]
    normals = functional.normalize((matrix * column[:, None]).sum(2), dim=1)
    return normals, matrix.square().sum((1, 2)) > 0.8
