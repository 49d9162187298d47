"""The caller's arrays, checked, and cut down to the points that can be used."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..errors import InputError

MAX_REACH = 2500.0
"""Metres from the cloud's middle. A point beyond is a stray, and invalid."""
_MAX_TYPICAL_REACH = 150.0


@dataclass(frozen=True)
class Points:
    xyz: Tensor  # (valid, 3) float32, measured from `origin`
    rgb: Tensor | None  # (valid, 3) float32 in 0..255
    superpoints: Tensor | None  # (valid,)
    index: Tensor  # (valid,) each one's place in the input
    input_count: int
    origin: np.ndarray
    """Zero, or else within a distant cloud, so that float32 keeps the millimetres of survey coordinates."""

    @classmethod
    def valid_among(
        cls,
        xyz: ArrayLike | Tensor,
        rgb: ArrayLike | Tensor | None,
        device: torch.device,
        superpoints: ArrayLike | Tensor | None = None,
    ) -> "Points":
        positions = _triples(xyz, "xyz", device)
        if positions.dtype != torch.float64:
            positions = positions.float()
        x, y, z = positions.unbind(1)
        index = (x + y + z).isfinite().nonzero()[:, 0]
        origin = positions.new_zeros(3)
        if len(index):
            sample = positions[index[:: 1 + len(index) // 1000]]
            middle = sample.median(0).values
            if middle.abs().max() > _MAX_TYPICAL_REACH:
                origin = middle
            if (reach := (sample - middle).norm(dim=1).median()) > _MAX_TYPICAL_REACH:
                raise InputError(f"half of the points are over {reach:.0f} m from the middle: is xyz in millimetres?")
        local = (positions.index_select(0, index) - origin).float()
        if len(index) and local.abs().max() > MAX_REACH:
            is_near = local.abs().amax(1) <= MAX_REACH
            local, index = local[is_near], index[is_near]
        colours = None if rgb is None else _informative(_colours(rgb, len(positions), device).index_select(0, index))
        groups = None if superpoints is None else _superpoints(superpoints, len(positions), device)[index]
        return cls(local, colours, groups, index, len(positions), origin.double().cpu().numpy())

    def local(self, viewpoint: ArrayLike | None) -> np.ndarray | None:
        if viewpoint is None:
            return None
        position = _tensor(viewpoint, "viewpoint", torch.device("cpu")).double().numpy()
        if position.shape != (3,) or not np.isfinite(position).all():
            raise InputError(f"viewpoint must be three finite numbers; got {position.tolist()}")
        return position - self.origin


def _tensor(values: ArrayLike | Tensor, name: str, device: torch.device) -> Tensor:
    if not isinstance(values, Tensor):
        try:
            array = np.asarray(values)
        except ValueError as error:
            raise InputError(f"{name} has rows of different lengths") from error
        if array.dtype.kind not in "fiu":
            raise InputError(f"{name} must hold numbers, not {array.dtype}")
        # torch takes neither foreign byte order, nor negative strides, nor read-only memory.
        values = torch.from_numpy(np.require(array, array.dtype.newbyteorder("="), ["C", "W"]))
    return values.detach().to(device)


def _triples(values: ArrayLike | Tensor, name: str, device: torch.device) -> Tensor:
    tensor = _tensor(values, name, device)
    if tensor.ndim != 2 or tensor.shape[1] != 3:
        raise InputError(f"{name} must have shape (N, 3), not {tuple(tensor.shape)}")
    return tensor


def _superpoints(superpoints: ArrayLike | Tensor, count: int, device: torch.device) -> Tensor:
    ids = _tensor(superpoints, "superpoints", device)
    if ids.shape != (count,) or ids.is_floating_point():
        raise InputError(
            f"superpoints must be {count} integers, one for each point; got {ids.dtype} {tuple(ids.shape)}"
        )
    return ids.long()


def _colours(rgb: ArrayLike | Tensor, count: int, device: torch.device) -> Tensor:
    colours = _triples(rgb, "rgb", device)
    if len(colours) != count:
        raise InputError(f"rgb has {len(colours)} rows, but xyz has {count}")
    if colours.dtype != torch.uint8:
        raise InputError(f"rgb must be uint8 in 0..255, not {str(colours.dtype).removeprefix('torch.')}")
    return colours


def _informative(colours: Tensor) -> Tensor | None:
    """One colour all over is a field that nobody filled in, not a view of the scene."""
    is_plain = all(
        bool((rows == colours[:1]).all()) for rows in (colours[::97], colours)
    )  # The sample mostly settles it.
    return None if is_plain else colours.float()
