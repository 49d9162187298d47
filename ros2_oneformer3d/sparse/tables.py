"""Neighbour tables. A table is int32 (kernel offsets, output voxels) and holds an input voxel's index, or -1.

Offsets run with x slowest and z fastest, as in a dense `conv3d` kernel.
"""

from functools import cache
from itertools import product

import torch
from torch import Tensor

from ..devices import has_loops
from ..geometry import loops
from ..geometry.grid import STRIDES, distinct, pack, unpack

ABSENT = -1


def neighbour_table(keys: Tensor, edge: int = 3) -> Tensor:
    """(edge cubed, V) for a submanifold convolution on sorted keys."""
    steps = _steps(edge, keys.device)
    if has_loops(keys.device):
        table = torch.empty(edge**2, edge, len(keys), dtype=torch.int32)
        loops.find_neighbours(keys.contiguous().numpy(), steps[::edge].contiguous().numpy(), table.numpy())
        return table.flatten(0, 1)
    wanted = keys + steps[:, None]
    place = torch.searchsorted(keys, wanted, out_int32=True).clamp_(max=len(keys) - 1)
    return place.masked_fill_(keys[place] != wanted, ABSENT)


@cache
def _steps(edge: int, device: torch.device) -> Tensor:
    offsets = torch.tensor(list(product(range(-(edge // 2), edge // 2 + 1), repeat=3)))
    return (offsets * torch.tensor(STRIDES)).sum(1).to(device)


def halve(keys: Tensor, is_kept: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """The next coarser level's keys, each voxel's parent, and the (8, parents) table of children.

    A voxel that is not kept is nobody's child, and its parent reads 0.
    """
    kept = torch.arange(len(keys), device=keys.device) if is_kept is None else is_kept.nonzero()[:, 0]
    cells = unpack(keys.index_select(0, kept))
    coarse_keys, parent = distinct(pack(cells >> 1))
    x, y, z = (cells & 1).unbind(1)
    children = keys.new_full((8, len(coarse_keys)), ABSENT, dtype=torch.int32)
    children[z.add(y, alpha=2).add_(x, alpha=4), parent] = kept.int()
    return coarse_keys, torch.zeros_like(keys).scatter_(0, kept, parent), children


def transpose(table: Tensor, input_count: int) -> Tensor:
    """The table that leads from the outputs back to the inputs. No shape depends on the data."""
    outputs = torch.arange(table.shape[1], dtype=table.dtype, device=table.device).expand_as(table)
    # Absent entries all land in a spare first column.
    return table.new_full((len(table), input_count + 1), ABSENT).scatter_(1, table.long() + 1, outputs)[:, 1:].clone()
