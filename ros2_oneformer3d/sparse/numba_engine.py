"""Sparse convolution for a CPU, in float32, with no gathered copy of the inputs and no buffer of products.

Outputs are taken a block at a time, so that their sums stay in the cache through all offsets and the finish.
Under each offset a few pairs at a time are multiplied in vector registers, straight from the rows that they name.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic
from torch import Tensor
from torch.nn import functional

from ..jit import compiled
from ..threads import independent_threads
from .links import Finish, Links

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
# Floats in a register, rows at a time, and registers for each row. Four registers must stay free.
_LANES, _ROWS, _VECTORS = (16, 8, 3) if "+avx512f" in _FEATURES else (8, 6, 2) if "+avx" in _FEATURES else (4, 8, 3)
_WIDTH_STEP = 16
_BLOCK = 384
_LEAST_WORK_TO_SHARE = 1 << 23
_helpers = ThreadPoolExecutor(thread_name_prefix="convolve")


@intrinsic(prefer_literal=True)
def _add_products(
    _: Any, vectors: Any, sources: Any, targets: Any, first: Any, matrix: Any, depth: Any, width: Any, column: Any
) -> Any:
    """For `_ROWS` pairs from `first`, and `vectors` registers from `column`: target += source @ matrix.

    Sources, targets and the (depth, width) matrix are addresses. LLVM cannot be led to this tiling from plain loops.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, sources, targets, first, matrix, depth, width, column = arguments
        scalar, vector = ir.FloatType(), ir.VectorType(ir.FloatType(), _LANES)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_LANES}f32"
        )

        def rows(addresses: Any) -> list[Any]:
            data = context.make_array(signature.args[1])(context, builder, addresses).data
            places = [builder.gep(data, [builder.add(first, first.type(row))]) for row in range(_ROWS)]
            return [builder.inttoptr(builder.load(place), scalar.as_pointer()) for place in places]

        def registers(row: Any, start: Any) -> list[Any]:
            base = builder.bitcast(builder.gep(row, [start]), vector.as_pointer())
            return [builder.gep(base, [start.type(index)]) for index in range(vectors.literal_value)]

        inputs, outputs = rows(sources), [registers(row, column) for row in rows(targets)]
        sums = [[cgutils.alloca_once_value(builder, builder.load(part, align=4)) for part in row] for row in outputs]
        weights, lane = builder.inttoptr(matrix, scalar.as_pointer()), ir.IntType(32)
        with cgutils.for_range(builder, depth) as loop:
            start = builder.add(builder.mul(loop.index, width), column)
            factors = [builder.load(part, align=4) for part in registers(weights, start)]
            for source, totals in zip(inputs, sums, strict=True):
                value = builder.insert_element(vector(None), builder.load(builder.gep(source, [loop.index])), lane(0))
                value = builder.shuffle_vector(value, vector(None), ir.VectorType(lane, _LANES)(None))
                for factor, total in zip(factors, totals, strict=True):
                    builder.store(builder.call(multiply_add, [value, factor, builder.load(total)]), total)
        for parts, totals in zip(outputs, sums, strict=True):
            for part, total in zip(parts, totals, strict=True):
                builder.store(builder.load(total), part, align=4)
        return context.get_dummy_value()

    if isinstance(vectors, types.IntegerLiteral):
        return types.void(vectors, sources, targets, *[types.int64] * 5), generate
    return None


@compiled()
def _convolve_block(
    start: int,
    stop: int,
    features: np.ndarray,
    kernel: np.ndarray,
    table: np.ndarray,
    affine: np.ndarray,
    residual: np.ndarray,
    least: np.float32,
    out: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Rows `start` to `stop` of max(convolution * affine[0] + affine[1] + residual, least)."""
    depth, width = kernel.shape[1:]
    sources, targets = scratch[0], scratch[1]
    discard = np.int64(scratch[2].ctypes.data)
    for row in range(start, stop):
        for column in range(width):
            out[row, column] = 0
    for offset in range(len(table)):
        count = 0
        for row in range(start, stop):
            source = table[offset, row]
            sources[count] = np.int64(features.ctypes.data) + 4 * depth * source
            targets[count] = np.int64(out.ctypes.data) + 4 * width * row
            count += source >= 0
        while count % _ROWS:
            sources[count], targets[count] = sources[0], discard
            count += 1
        matrix, column = np.int64(kernel.ctypes.data) + 4 * depth * width * offset, 0
        while column < width:
            left = (width - column) // _LANES
            vectors = 1 if left == 1 else 2 if left in (2, 4) else _VECTORS
            for first in range(0, count, _ROWS):
                if vectors == 3:
                    _add_products(3, sources, targets, first, matrix, depth, width, column)  # type: ignore[call-arg]
                elif vectors == 2:
                    _add_products(2, sources, targets, first, matrix, depth, width, column)  # type: ignore[call-arg]
                else:
                    _add_products(1, sources, targets, first, matrix, depth, width, column)  # type: ignore[call-arg]
            column += vectors * _LANES
    for row in range(start, stop):
        for column in range(width):
            value = out[row, column] * affine[0, column] + affine[1, column]
            if len(residual):
                value += residual[row, column]
            out[row, column] = least if value < least else value


class NumbaLinks(Links):
    def _convolve(self, features: Tensor, kernel: Tensor, finish: Finish) -> Tensor:
        if features.dtype != torch.float32 or torch.is_grad_enabled():
            raise TypeError("the numba engine runs only inference, in float32")
        if len(features) != self.input_count or kernel.shape[:2] != (len(self.table), features.shape[1]):
            raise ValueError(f"a kernel of {kernel.shape} does not fit features of {features.shape}")
        if spare := -kernel.shape[2] % _WIDTH_STEP:
            return finish(self._convolve(features, functional.pad(kernel, (0, spare)), Finish())[:, :-spare])
        if not finish.can_fuse:
            return finish(self._convolve(features, kernel, Finish()))
        rows, width = self.table.shape[1], kernel.shape[2]
        affine, out = np.zeros((2, width), np.float32), torch.empty(rows, width)
        affine[0] = 1
        if finish.norm is not None:
            mean, variance, weight, bias = (values.detach().numpy() for values in finish.statistics)
            affine[0] = weight / np.sqrt(variance + finish.norm.eps)
            affine[1] = bias - mean * affine[0]
        residual = out[:0] if finish.residual is None else finish.residual.contiguous()
        arguments = (
            *(tensor.detach().numpy() for tensor in (features, kernel, self.table.contiguous())),
            affine,
            residual.numpy(),
            np.float32(0 if finish.relu else -np.inf),
            out.numpy(),
        )
        threads = independent_threads() if rows * kernel.numel() >= _LEAST_WORK_TO_SHARE else 1
        block = rows // (threads * (rows // (threads * _BLOCK) + 1)) + 1  # Equal shares end together.
        starts, turn = iter(range(0, rows, block)), threading.Lock()

        # Blocks go to whichever thread is free, and none spins, so a busy core holds up only the block that it has.
        def work() -> None:
            scratch = np.zeros((3, max(_BLOCK + _ROWS, width)), np.int64)
            while True:
                with turn:
                    start = next(starts, rows)
                if start == rows:
                    return
                _convolve_block(start, min(start + block, rows), *arguments, scratch)

        helpers = [_helpers.submit(work) for _ in range(threads - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return out
