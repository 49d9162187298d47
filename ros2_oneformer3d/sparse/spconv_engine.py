"""Sparse convolution by spconv, for inference."""

import threading
from functools import cache, cached_property
from importlib import import_module
from typing import Any, ClassVar

import torch
from torch import Tensor

from ..geometry.grid import unpack
from ..threads import torch_threads
from .links import Finish, Links


class SpconvLinks(Links):
    library: ClassVar[str] = "spconv"
    gpu_dtype = torch.float16

    def _convolve(self, features: Tensor, kernel: Tensor, finish: Finish) -> Tensor:
        if torch.is_grad_enabled():
            raise TypeError(f"the {self.library} engine runs only inference")
        weight = kernel.permute(2, 0, 1).contiguous()
        # On a CPU, spconv's threads race and give wrong values.
        with torch_threads(1 if features.is_cpu else torch.get_num_threads()), torch.cuda.device_of(features):
            sums = self._by_pairs(features, weight) if self.keys is None else self._submanifold(features, weight)
        return finish(sums)

    def _submanifold(self, features: Tensor, weight: Tensor) -> Tensor:
        """spconv finds the neighbours again, in the order that its fastest kernel needs, and keeps them in `found`."""
        (width, offsets, depth), (cells, shape, found) = weight.shape, self._grid
        edge, spconv = round(offsets ** (1 / 3)), import_module(f"{self.library}.pytorch")
        layer = _layer(spconv, depth, width, edge, threading.get_ident())
        layer.weight = torch.nn.Parameter(weight.view(width, edge, edge, edge, depth), requires_grad=False)
        out = layer(spconv.SparseConvTensor(features, cells, shape, 1, indice_dict=found))
        found.update(out.indice_dict)
        return out.features

    def _by_pairs(self, features: Tensor, weight: Tensor) -> Tensor:
        """Its own strided layers would number the coarser voxels in another order."""
        if not self.table.numel():
            return features.new_zeros(0, len(weight))
        operations = import_module(f"{self.library}.pytorch.ops")
        cube = weight.unflatten(1, (2, 2, 2))
        return operations.indice_conv(features, cube, *self._pairs, self.table.shape[1])

    @cached_property
    def _grid(self) -> tuple[Tensor, list[int], dict[str, Any]]:
        assert self.keys is not None
        cells = unpack(self.keys)
        cells = cells - cells.amin(0)
        return torch.nn.functional.pad(cells, (1, 0)).int(), (cells.amax(0) + 1).tolist(), {}

    @cached_property
    def _pairs(self) -> tuple[Tensor, Tensor]:
        is_absent = self.table < 0
        outputs = is_absent.to(torch.uint8).argsort(dim=1, stable=True)
        return torch.stack([self.table.gather(1, outputs), outputs.int()]), (~is_absent).sum(1).int()


class SpconvTritonLinks(SpconvLinks):
    """A peer for the benchmark: another implementation of spconv's interface."""

    library = "spconv_triton"


@cache
def _layer(spconv: Any, depth: int, width: int, edge: int, thread: int) -> Any:
    """Its weight is set before each use, so threads do not share one."""
    with torch.random.fork_rng(devices=[]):
        return spconv.SubMConv3d(depth, width, edge, bias=False, indice_key="within").eval()
