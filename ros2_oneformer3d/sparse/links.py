"""The interface of an engine: a class that convolves along one neighbour table."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor, nn

from .tables import transpose


@dataclass(frozen=True)
class Finish:
    """What follows a convolution, in this order. An engine may do it while the sums are still in registers."""

    norm: nn.BatchNorm1d | None = None
    residual: Tensor | None = None
    relu: bool = False

    def __call__(self, features: Tensor) -> Tensor:
        if self.norm is not None:
            features = self.norm(features)
        if self.residual is not None:
            features = features + self.residual
        return features.relu() if self.relu else features

    @property
    def can_fuse(self) -> bool:
        return not torch.is_grad_enabled() and not (self.norm is not None and self.norm.training)

    @property
    def statistics(self) -> tuple[Tensor, ...]:
        """The norm's mean, variance, weight and bias."""
        norm = self.norm
        return () if norm is None else (norm.running_mean, norm.running_var, norm.weight, norm.bias)  # type: ignore[return-value]


NOTHING = Finish()


class Links(ABC):
    """A table, with whatever its engine derives from it once for all the layers that use it."""

    has_static_shapes: ClassVar[bool] = False
    """Whether it takes padding, and never waits for the device: a CUDA graph needs both."""
    gpu_dtype: ClassVar[torch.dtype] = torch.float32
    """Of inference on a GPU."""

    def __init__(self, table: Tensor, input_count: int, keys: Tensor | None = None) -> None:
        """`keys` are the cells of a submanifold convolution, whose inputs are also its outputs."""
        self.table, self.input_count, self.keys = table, input_count, keys

    @cached_property
    def transposed(self) -> "Links":
        return type(self)(transpose(self.table, self.input_count), self.table.shape[1])

    def convolve(self, features: Tensor, kernel: Tensor, finish: Finish = NOTHING) -> Tensor:
        """(inputs, Cin) features and an (offsets, Cin, Cout) kernel to (outputs, Cout)."""
        device = features.device.type
        is_mixed = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
        dtype = torch.get_autocast_dtype(device) if is_mixed else features.dtype
        return self._convolve(features.to(dtype).contiguous(), kernel.to(dtype).contiguous(), finish)

    @abstractmethod
    def _convolve(self, features: Tensor, kernel: Tensor, finish: Finish) -> Tensor: ...


Engine = type[Links]
