"""Which voxels are pooled into which tokens."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .grid import distinct


@dataclass(frozen=True)
class Tokens:
    """One entry for each pair of a voxel and a token that it is part of, sorted by voxel."""

    count: int
    voxel: Tensor
    token: Tensor
    share: Tensor
    """The voxel's weight in the token's mean."""

    @classmethod
    def of_voxels(cls, token: Tensor) -> "Tokens":
        """Each voxel is in one token, and all weigh the same."""
        sizes = torch.bincount(token)
        return cls(len(sizes), torch.arange(len(token), device=token.device), token, 1 / sizes[token])

    @classmethod
    def of_points(cls, point_token: Tensor, point_voxel: Tensor) -> "Tokens":
        """A voxel weighs as much as the token has points in it."""
        sizes = torch.bincount(point_token)
        pairs, point_pair = distinct(point_voxel * len(sizes) + point_token)
        token = pairs % len(sizes)
        return cls(len(sizes), pairs // len(sizes), token, torch.bincount(point_pair) / sizes[token])

    def for_each_voxel(self) -> Tensor:
        """The first token of each."""
        return self.token[self.voxel.diff(prepend=self.voxel.new_tensor([-1])) > 0]
