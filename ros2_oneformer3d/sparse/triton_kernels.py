"""The GPU kernels. They gather rows by a neighbour table and multiply them, with sums in float32."""

# Triton reads annotations as its own types, so only compile-time constants can have one.
# ruff: noqa: ANN001, ANN201, ANN202
# mypy: allow-untyped-defs

import triton
import triton.language as tl


@triton.jit
def _load_rows(matrix, row, column, width: tl.constexpr):
    """Zeros for a negative row, and for a column past the width."""
    is_there = (row >= 0)[:, None] & (column < width)[None, :]
    return tl.load(matrix + row.to(tl.int64)[:, None] * width + column[None, :], is_there, 0)


@triton.jit(do_not_specialize=["rows"])
def convolve(
    features,
    kernel,
    table,
    norm_mean,
    norm_variance,
    norm_weight,
    norm_bias,
    residual,
    out,
    rows,
    epsilon,
    offsets: tl.constexpr,
    depth: tl.constexpr,
    width: tl.constexpr,
    has_norm: tl.constexpr,
    has_residual: tl.constexpr,
    has_relu: tl.constexpr,
    tile_offsets: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_depth: tl.constexpr,
    tile_width: tl.constexpr,
):
    """One tile of the output."""
    row = tl.program_id(0) * tile_rows + tl.arange(0, tile_rows)
    column = tl.program_id(1) * tile_width + tl.arange(0, tile_width)
    is_row, is_column = row < rows, column < width
    sums = tl.zeros((tile_rows, tile_width), tl.float32)
    every = tl.arange(0, tile_offsets)[:, None]
    # A tile of padding has no neighbour at all.
    if tl.max(tl.load(table + every * rows + row[None, :], (every < offsets) & is_row[None, :], -1)) >= 0:
        slices: tl.constexpr = (depth + tile_depth - 1) // tile_depth
        for step in range(offsets * slices):  # One flat loop, so that loads are pipelined across offsets.
            offset = step // slices
            channel = step % slices * tile_depth + tl.arange(0, tile_depth)
            gathered = _load_rows(features, tl.load(table + offset * rows + row, is_row, -1), channel, depth)
            matrix = _load_rows(kernel, tl.where(channel < depth, offset * depth + channel, -1), column, width)
            sums = tl.dot(gathered, matrix, sums, input_precision="ieee")
    if has_norm:
        deviation = tl.sqrt(tl.load(norm_variance + column, is_column, 1) + epsilon)
        scale = tl.load(norm_weight + column, is_column, 0) / deviation
        shift = tl.load(norm_bias + column, is_column, 0) - tl.load(norm_mean + column, is_column, 0) * scale
        sums = sums * scale[None, :] + shift[None, :]
    if has_residual:
        sums += _load_rows(residual, tl.where(is_row, row, -1), column, width).to(tl.float32)
    if has_relu:
        sums = tl.where(sums < 0, 0, sums)  # which keeps a NaN, as torch does
    place = out + row.to(tl.int64)[:, None] * width + column[None, :]
    tl.store(place, sums.to(out.dtype.element_ty), is_row[:, None] & is_column[None, :])


@triton.jit(do_not_specialize=["rows"])
def kernel_gradient(
    features,
    gradient,
    table,
    out,
    rows,
    offsets: tl.constexpr,
    depth: tl.constexpr,
    width: tl.constexpr,
    chunk_rows: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_depth: tl.constexpr,
    tile_width: tl.constexpr,
):
    """One tile of one offset's matrix, over one chunk of the rows. The caller adds the chunks: there are no atomics."""
    chunk, offset, tile = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    across: tl.constexpr = (width + tile_width - 1) // tile_width
    channel = tile // across * tile_depth + tl.arange(0, tile_depth)
    column = tile % across * tile_width + tl.arange(0, tile_width)
    sums = tl.zeros((tile_depth, tile_width), tl.float32)
    for start in range(0, chunk_rows, tile_rows):
        row = chunk * chunk_rows + start + tl.arange(0, tile_rows)
        source = tl.load(table + offset * rows + row, row < rows, -1)
        received = _load_rows(gradient, tl.where(source >= 0, row, -1), column, width)
        sums = tl.dot(tl.trans(_load_rows(features, source, channel, depth)), received, sums, input_precision="ieee")
    place = out + ((chunk * offsets + offset).to(tl.int64) * depth + channel[:, None]) * width + column[None, :]
    tl.store(place, sums, (channel < depth)[:, None] & (column < width)[None, :])
