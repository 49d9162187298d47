"""Neighbour tables. A table is (kernel offsets, output voxels) and holds an input voxel's index, or -1.

Offsets run with x slowest and z fastest, as in a dense `conv3d` kernel.
"""

import torch
from torch import Tensor

from ..geometry.grid import STRIDES, distinct, pack, unpack

ABSENT = -1


def neighbour_table(keys: Tensor, edge: int = 3) -> Tensor:
    """(edge cubed, V) for a submanifold convolution on sorted keys."""
    steps = range(-(edge // 2), edge // 2 + 1)
    columns = keys.new_tensor([dx * STRIDES[0] + dy * STRIDES[1] for dx in steps for dy in steps])
    wanted = keys + (columns[:, None] + steps[0])
    guarded = torch.cat([keys, keys.new_tensor([-1])])
    # The cells of a column are adjacent in sorted order, so one search serves them all.
    place = torch.searchsorted(keys, wanted)
    table = keys.new_empty(len(columns), edge, len(keys))
    for dz in range(edge):
        found = guarded.take(place) == wanted + dz
        table[:, dz] = torch.where(found, place, ABSENT)
        place += found
    return table.flatten(0, 1)


def halve(keys: Tensor, is_kept: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """The next coarser level's keys, each voxel's parent, and the (8, parents) table of children.

    A voxel that is not kept is nobody's child, and its parent reads 0.
    """
    kept = torch.arange(len(keys), device=keys.device) if is_kept is None else is_kept.nonzero()[:, 0]
    cells = unpack(keys.index_select(0, kept))
    coarse_keys, parent = distinct(pack(cells >> 1))
    corner = ((cells & 1) * keys.new_tensor([4, 2, 1])).sum(1)
    children = keys.new_full((8, len(coarse_keys)), ABSENT)
    children[corner, parent] = kept
    return coarse_keys, torch.zeros_like(keys).scatter_(0, kept, parent), children
