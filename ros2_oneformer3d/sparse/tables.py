"""Neighbour tables. A table is (kernel offsets, output voxels) and holds an input voxel's index, or -1.

Offsets run with x slowest and z fastest, as in a dense `conv3d` kernel.
"""

import torch
from torch import Tensor

from ..geometry.grid import STRIDES, distinct, pack, unpack

ABSENT = -1


def neighbour_table(keys: Tensor) -> Tensor:
    """(27, V) for a submanifold 3x3x3 convolution on sorted keys."""
    columns = keys.new_tensor([dx * STRIDES[0] + dy * STRIDES[1] for dx in (-1, 0, 1) for dy in (-1, 0, 1)])
    wanted = keys + (columns[:, None] - 1)
    guarded = torch.cat([keys, keys.new_tensor([-1])])
    # The three cells of a column are adjacent in sorted order, so one search serves them all.
    place = torch.searchsorted(keys, wanted)
    table = keys.new_empty(9, 3, len(keys))
    for dz in range(3):
        found = guarded.take(place) == wanted + dz
        table[:, dz] = torch.where(found, place, ABSENT)
        place += found
    return table.flatten(0, 1)


def halve(keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The next coarser level's keys, each voxel's parent, and the (8, parents) table of children."""
    cells = unpack(keys)
    coarse_keys, parent = distinct(pack(cells >> 1))
    corner = ((cells & 1) * keys.new_tensor([4, 2, 1])).sum(1)
    children = keys.new_full((8, len(coarse_keys)), ABSENT)
    children[corner, parent] = torch.arange(len(keys), device=keys.device)
    return coarse_keys, parent, children
