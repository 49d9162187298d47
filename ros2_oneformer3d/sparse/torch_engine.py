"""Sparse convolution in plain torch, on any device, with no arithmetic on absent neighbours.

For each kernel offset, the inputs that exist are gathered and multiplied into one buffer of products.
A single `embedding_bag` then sums each output's products: no scatter, so no atomics and no races.
"""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .links import Finish, Links


def padded_size(rows: int) -> int:
    """One of few sizes, at most an eighth larger: oneDNN compiles a kernel for each matrix shape that it meets."""
    return rows + -rows % max(32, 1 << max(rows.bit_length() - 4, 0))


@dataclass(frozen=True)
class Side:
    """The inputs or the outputs of a convolution's pairs."""

    count: int
    voxel: Tensor  # (pairs,)
    offset: Tensor  # (pairs,)
    row: Tensor  # (pairs,) each pair's row in the buffer of products
    rows_per_offset: list[int]

    @cached_property
    def gathers(self) -> tuple[Tensor, ...]:
        """For each offset, the voxel behind each of its rows. Spare rows read voxel 0."""
        voxels = self.voxel.new_zeros(sum(self.rows_per_offset)).scatter_(0, self.row, self.voxel)
        return voxels.split(self.rows_per_offset)

    @cached_property
    def bags(self) -> tuple[Tensor, Tensor]:
        """The rows that belong to each voxel, as `embedding_bag` takes them."""
        offsets = len(self.rows_per_offset)
        rows = self.row.new_full((self.count * offsets,), -1).scatter_(0, self.voxel * offsets + self.offset, self.row)
        sizes = torch.bincount(self.voxel, minlength=self.count)
        return rows[rows >= 0], sizes.cumsum(0) - sizes


@dataclass(frozen=True)
class Pairs:
    """The entries of a neighbour table that are present."""

    inputs: Side
    outputs: Side
    pairs_per_offset: list[int]

    @classmethod
    def from_table(cls, table: Tensor, input_count: int) -> "Pairs":
        offset, output = (table >= 0).nonzero().T.contiguous()
        counts = torch.bincount(offset, minlength=len(table))
        pairs = counts.tolist()
        rows = [padded_size(count) for count in pairs]
        spare = counts.new_tensor(rows) - counts
        row = torch.arange(len(offset), device=table.device) + (spare.cumsum(0) - spare).index_select(0, offset)
        layout = offset, row, rows
        source = table.take(offset * table.shape[1] + output).long()
        return cls(Side(input_count, source, *layout), Side(table.shape[1], output, *layout), pairs)


class TorchLinks(Links):
    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.from_table(self.table, self.input_count)

    def _convolve(self, features: Tensor, kernel: Tensor, finish: Finish) -> Tensor:
        return finish(_Convolution.apply(features, kernel, self.pairs))


class _Workspace(threading.local):
    """One buffer for all layers: on a CPU, faulting fresh pages in costs more than the products that fill them."""

    def __init__(self) -> None:
        self._bytes = torch.empty(0, dtype=torch.uint8)

    def matrix(self, rows: int, columns: int, like: Tensor) -> Tensor:
        if not like.is_cpu:
            return like.new_empty(rows, columns)
        size = rows * columns * like.element_size()
        if len(self._bytes) < size:
            with torch.inference_mode(False):  # Training must be able to write to it as well.
                self._bytes = torch.empty(size + size // 4, dtype=torch.uint8)
        return self._bytes[:size].view(like.dtype).view(rows, columns)


_workspace = _Workspace()


def _sum_products(products: Tensor, side: Side) -> Tensor:
    rows, starts = side.bags
    return functional.embedding_bag(rows, products, starts, mode="sum")


class _Convolution(torch.autograd.Function):
    """Gathers again in the backward pass, so training keeps no more than each layer's input."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, kernel: Tensor, pairs: Pairs) -> Tensor:
        ctx.save_for_backward(features, kernel)
        ctx.pairs = pairs
        sizes = pairs.inputs.rows_per_offset
        products = _workspace.matrix(sum(sizes), kernel.shape[2], features)
        for gather, matrix, block in zip(pairs.inputs.gathers, kernel, products.split(sizes), strict=True):
            torch.mm(features.index_select(0, gather), matrix, out=block)
        return _sum_products(products, pairs.outputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (features, kernel), pairs = ctx.saved_tensors, ctx.pairs
        gradient, sizes = gradient.contiguous(), pairs.inputs.rows_per_offset
        products, kernel_gradient = _workspace.matrix(sum(sizes), kernel.shape[1], features), torch.empty_like(kernel)
        for offset, block in enumerate(products.split(sizes)):
            received = gradient.index_select(0, pairs.outputs.gathers[offset])
            received[pairs.pairs_per_offset[offset] :] = 0
            torch.mm(features.index_select(0, pairs.inputs.gathers[offset]).T, received, out=kernel_gradient[offset])
            if ctx.needs_input_grad[0]:
                torch.mm(received, kernel[offset].T, out=block)
        return _sum_products(products, pairs.inputs) if ctx.needs_input_grad[0] else None, kernel_gradient, None
