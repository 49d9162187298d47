"""Sparse convolution on a GPU as one Triton kernel a layer, for inference and for training."""

from typing import Any

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from . import triton_kernels as kernels
from .links import NOTHING, Finish, Links

_TILE_ROWS, _CHUNK_ROWS = 64, 2048


class TritonLinks(Links):
    has_static_shapes = True
    gpu_dtype = torch.float16

    def _convolve(self, features: Tensor, kernel: Tensor, finish: Finish) -> Tensor:
        if finish.can_fuse:
            return _forward(features, kernel, self.table, finish)
        return finish(_Convolution.apply(features, kernel, self))


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, kernel: Tensor, links: Links) -> Tensor:
        ctx.save_for_backward(features, kernel)
        ctx.links = links
        return _forward(features, kernel, links.table, NOTHING)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (features, kernel), links, gradient = ctx.saved_tensors, ctx.links, gradient.contiguous()
        of_features = None
        if ctx.needs_input_grad[0]:
            of_features = _forward(gradient, kernel.mT.contiguous(), links.transposed.table, NOTHING)
        return of_features, _kernel_gradient(features, gradient, links.table).to(kernel.dtype), None


def _tile(channels: int) -> int:
    """The widest that leaves no channel spare. Matrix units take no fewer than 16."""
    return next((size for size in (64, 32) if channels % size == 0), 16)


def _forward(features: Tensor, kernel: Tensor, table: Tensor, finish: Finish) -> Tensor:
    (offsets, depth, width), rows = kernel.shape, table.shape[1]
    out, tile_width = features.new_empty(rows, width), min(max(next_power_of_2(width), 16), 64)
    with torch.cuda.device_of(features):
        kernels.convolve[cdiv(rows, _TILE_ROWS), cdiv(width, tile_width)](
            features,
            kernel,
            table.contiguous(),
            *(finish.statistics or [out] * 4),
            out if finish.residual is None else finish.residual.contiguous(),
            out,
            rows,
            0.0 if finish.norm is None else finish.norm.eps,
            offsets=offsets,
            depth=depth,
            width=width,
            has_norm=finish.norm is not None,
            has_residual=finish.residual is not None,
            has_relu=finish.relu,
            tile_offsets=next_power_of_2(offsets),
            tile_rows=_TILE_ROWS,
            tile_depth=_tile(depth),
            tile_width=tile_width,
        )
    return out


def _kernel_gradient(features: Tensor, gradient: Tensor, table: Tensor) -> Tensor:
    (offsets, rows), depth, width = table.shape, features.shape[1], gradient.shape[1]
    chunk_rows = min(next_power_of_2(max(rows, _TILE_ROWS)), _CHUNK_ROWS)
    chunks = features.new_empty(cdiv(rows, chunk_rows), offsets, depth, width, dtype=torch.float32)
    with torch.cuda.device_of(features):
        kernels.kernel_gradient[len(chunks), offsets, cdiv(depth, _tile(depth)) * cdiv(width, _tile(width))](
            features,
            gradient,
            table.contiguous(),
            chunks,
            rows,
            offsets=offsets,
            depth=depth,
            width=width,
            chunk_rows=chunk_rows,
            tile_rows=_TILE_ROWS,
            tile_depth=_tile(depth),
            tile_width=_tile(width),
        )
    return chunks.sum(0)
