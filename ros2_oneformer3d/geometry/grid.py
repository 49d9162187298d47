"""Integer cells as sortable keys, and sums over the members of a cell."""

import torch
from torch import Tensor

_BITS = 20
_BIAS = 1 << (_BITS - 1)
STRIDES = (1 << 2 * _BITS, 1 << _BITS, 1)
"""What a step of one cell along x, y or z adds to a key."""


def pack(cells: Tensor) -> Tensor:
    """(N, 3) cells within ±2**19 to (N,) keys that sort by x, then y, then z."""
    x, y, z = cells.unbind(1)
    return z.add(y, alpha=STRIDES[1]).add_(x, alpha=STRIDES[0]).add_(_BIAS * sum(STRIDES))


def unpack(keys: Tensor) -> Tensor:
    return (torch.stack([keys >> 2 * _BITS, keys >> _BITS, keys], 1) & (1 << _BITS) - 1) - _BIAS


def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted distinct keys, and each key's place among them."""
    # Neighbouring pixels mostly share a cell, so collapsing runs leaves far less to sort.
    runs, run_of_key = torch.unique_consecutive(keys, return_inverse=True)
    unique, place_of_run = torch.unique(runs, return_inverse=True)
    return unique, place_of_run.index_select(0, run_of_key)


def voxelise(xyz: Tensor, edge: float) -> tuple[Tensor, Tensor]:
    """The sorted keys of the occupied cells, and each point's place among them."""
    return distinct(pack((xyz / edge).floor_().long()))


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """The sum of the (N, C) rows in each group: (groups, C)."""
    return values.new_zeros(groups, values.shape[1]).scatter_add_(0, group[:, None].expand_as(values), values)


def mean_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """Zero for an empty group."""
    return sum_by(values, group, groups) / torch.bincount(group, minlength=groups).clamp_(min=1)[:, None]
