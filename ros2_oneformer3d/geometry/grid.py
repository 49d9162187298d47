"""Integer cells as sortable keys, and sums over the members of a cell."""

import numpy as np
import torch
from torch import Tensor

from ..devices import has_loops
from . import loops

_BITS = 20
_BIAS = 1 << (_BITS - 1)
STRIDES = (1 << 2 * _BITS, 1 << _BITS, 1)
"""What a step of one cell along x, y or z adds to a key."""
_ZERO = _BIAS * sum(STRIDES)


def pack(cells: Tensor) -> Tensor:
    """(N, 3) cells within ±2**19 to (N,) keys that sort by x, then y, then z."""
    x, y, z = cells.unbind(1)
    return z.add(y, alpha=STRIDES[1]).add_(x, alpha=STRIDES[0]).add_(_ZERO)


def unpack(keys: Tensor) -> Tensor:
    return (torch.stack([keys >> 2 * _BITS, keys >> _BITS, keys], 1) & (1 << _BITS) - 1) - _BIAS


def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted distinct keys, and each key's place among them."""
    if not has_loops(keys.device):
        return torch.unique(keys, return_inverse=True)
    given = keys.contiguous().numpy()
    runs = int(np.count_nonzero(given[1:] != given[:-1])) + 1  # Neighbouring pixels mostly share a cell.
    slots = np.full(1 << (runs * 3 // 2).bit_length(), -1, np.int32)
    unique, number = np.empty(runs, np.int64), np.empty(len(given), np.int64)
    order = unique[: loops.number_keys(given, slots, unique, number)].argsort()
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return torch.from_numpy(unique[order]), torch.from_numpy(place).index_select(0, torch.from_numpy(number))


def voxelise(xyz: Tensor, edge: float) -> tuple[Tensor, Tensor]:
    """The sorted keys of the occupied cells, and each point's place among them."""
    if not has_loops(xyz.device):
        return distinct(pack((xyz / edge).floor_().long()))
    keys = torch.empty(len(xyz), dtype=torch.int64)
    loops.cell_keys(xyz.contiguous().numpy().ravel(), np.float32(edge), STRIDES, _ZERO, keys.numpy())
    return distinct(keys)


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """The sum of the (N, C) rows in each group: (groups, C)."""
    return values.new_zeros(groups, values.shape[1]).scatter_add_(0, group[:, None].expand_as(values), values)


def mean_by(triples: Tensor, group: Tensor, groups: int) -> Tensor:
    """The float32 mean of the (N, 3) rows in each group; zero for an empty group."""
    if has_loops(triples.device):
        sums = torch.zeros(groups, 4)
        loops.add_triples(triples.contiguous().numpy(), group.long().contiguous().numpy(), sums.numpy())
    else:
        sums = sum_by(torch.nn.functional.pad(triples.float(), (0, 1), value=1), group, groups)
    return sums[:, :3] / sums[:, 3:].clamp(min=1)


def count_sides(group: Tensor, side: Tensor, groups: int) -> np.ndarray:
    """(groups, 2): how many members of each group have a `side` of False, and of True."""
    if not has_loops(group.device):
        return torch.bincount(2 * group + side, minlength=2 * groups).view(groups, 2).cpu().numpy()
    counts = np.zeros((groups, 2), np.int64)
    loops.count_sides(group.contiguous().numpy(), side.contiguous().numpy(), counts)
    return counts


def look_up_sides(table: np.ndarray, group: Tensor, side: Tensor) -> Tensor:
    """(N,) each member's entry in a (groups, 2) table of int64, by its group and its boolean `side`."""
    if not has_loops(group.device):
        return group.new_tensor(table)[group, side.long()]
    entries = torch.empty_like(group)
    loops.look_up_sides(group.contiguous().numpy(), side.contiguous().numpy(), table, entries.numpy())
    return entries


def transform(xyz: Tensor, matrix: np.ndarray) -> Tensor:
    """Apply a (3, 4) affine matrix to (N, 3) float32 points."""
    motion = xyz.new_tensor(matrix.T)
    if not has_loops(xyz.device):
        return (xyz[..., None] * motion[:3]).sum(1) + motion[3]  # A matrix product may round to TF32.
    moved = torch.empty(xyz.shape)
    loops.move(xyz.contiguous().numpy().ravel(), tuple(motion.numpy().ravel()), moved.numpy().ravel())
    return moved
