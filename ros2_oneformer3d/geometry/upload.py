"""Arrays to a device. Views into one message go as its raw bytes, once, and are unpacked there."""

import ctypes
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def upload(arrays: Sequence[np.ndarray | Tensor], device: torch.device) -> list[Tensor]:
    """Each has two axes, and the machine's byte order."""
    views = [array for array in arrays if isinstance(array, np.ndarray) and array.size]
    if len(views) == len(arrays):
        starts, ends = zip(*map(_bounds, views), strict=True)
        # Bounds that overlap lie in one allocation, so every byte between them may be read.
        if max(starts) < min(ends) and max(ends) - min(starts) <= 4 * sum(view.nbytes for view in views):
            memory = (ctypes.c_uint8 * (max(ends) - min(starts))).from_address(min(starts))
            raw = torch.frombuffer(memory, dtype=torch.uint8).to(device)
            return [_unpack(raw, start - min(starts), view) for start, view in zip(starts, views, strict=True)]
    tensors = (array if isinstance(array, Tensor) else torch.from_numpy(array.copy()) for array in arrays)
    return [tensor.to(device) for tensor in tensors]


def _bounds(view: np.ndarray) -> tuple[int, int]:
    reaches = [(size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True)]
    first = view.ctypes.data
    return first + sum(min(reach, 0) for reach in reaches), first + sum(max(r, 0) for r in reaches) + view.itemsize


def _unpack(raw: Tensor, start: int, view: np.ndarray) -> Tensor:
    parts = raw.as_strided((*view.shape, view.itemsize), (*map(abs, view.strides), 1), start)
    values = parts.clone(memory_format=torch.contiguous_format).view(getattr(torch, view.dtype.name))[..., 0]
    backwards = [axis for axis, stride in enumerate(view.strides) if stride < 0]
    return values.flip(backwards) if backwards else values
