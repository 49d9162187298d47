"""The caller's arrays, checked, and cut down to the points that can be used."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..devices import has_loops, on_host
from ..errors import InputError, UnitError
from . import loops
from .upload import upload

MAX_REACH = 2500.0
"""Metres from the cloud's middle. A point beyond is a stray, and invalid."""
_MAX_TYPICAL_REACH = 150.0
_SAMPLE = 1000

Array = np.ndarray | Tensor


@dataclass(frozen=True)
class Points:
    xyz: Tensor  # (valid, 3) float32, measured from `origin`
    rgb: Tensor | None  # (valid, 3) uint8
    superpoints: Tensor | None  # (valid,)
    index: Tensor  # (valid,) each one's place in the input
    input_count: int
    origin: np.ndarray
    """Zero, or else within a distant cloud, so that float32 keeps the millimetres of survey coordinates."""
    viewpoint: np.ndarray | None
    """Measured from `origin`."""

    @classmethod
    def valid_among(
        cls,
        xyz: ArrayLike | Tensor,
        rgb: ArrayLike | Tensor | None,
        device: torch.device,
        superpoints: ArrayLike | Tensor | None = None,
        viewpoint: ArrayLike | None = None,
        within: tuple[float, float] | None = None,
    ) -> "Points":
        positions, seen_from = _positions(xyz), _viewpoint(viewpoint)
        colours = None if rgb is None else _colours(rgb, len(positions))
        sensor, span = np.zeros(3) if seen_from is None else seen_from, _span(within)
        origin = _origin(positions, sensor, span)
        keep = _keep_by_loop if has_loops(device) else _keep_by_torch
        local, kept_colours, index = keep(positions, colours, device, origin, sensor - origin, span)
        groups = None if superpoints is None else _superpoints(superpoints, len(positions)).to(device)[index]
        seen_from = None if seen_from is None else seen_from - origin
        return cls(local, _informative(kept_colours), groups, index, len(positions), origin, seen_from)

    def part(self, places: Tensor) -> "Points":
        """Some of the points, as a cloud of their own."""
        return replace(
            self,
            xyz=self.xyz.index_select(0, places),
            rgb=None if self.rgb is None else self.rgb.index_select(0, places),
            superpoints=None if self.superpoints is None else self.superpoints[places],
            index=torch.arange(len(places), device=places.device),
            input_count=len(places),
        )


def _origin(positions: Array, sensor: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    for step in (1 + len(positions) // _SAMPLE, 1):  # A sample may miss the few points that are valid.
        sample = on_host(positions[::step]).astype(np.float64)
        sample = sample[(np.abs(sample) < 1e30).all(1)]
        ranges = np.linalg.norm(sample - sensor, axis=1)
        if (ranges >= span[0]).any():
            break
    else:
        return np.zeros(3)
    is_in_range = (ranges >= span[0]) & (ranges <= span[1])
    sample = sample[is_in_range if is_in_range.any() else ranges >= span[0]]
    middle = np.sort(sample, axis=0)[(len(sample) - 1) // 2]
    if (reach := np.median(np.linalg.norm(sample - middle, axis=1))) > _MAX_TYPICAL_REACH:
        raise UnitError(f"half of the points are over {reach:.0f} m from the middle: is xyz in millimetres?")
    return middle if np.abs(middle).max() > _MAX_TYPICAL_REACH else np.zeros(3)


def _keep_by_loop(
    positions: Array, colours: Array | None, _: torch.device, origin: np.ndarray, sensor: np.ndarray, span: tuple
) -> tuple[Tensor, Tensor | None, Tensor]:
    xyz, rgb = on_host(positions), np.empty((0, 3), np.uint8) if colours is None else on_host(colours)
    kept = np.empty(xyz.shape, np.float32), np.empty(rgb.shape, np.uint8), np.empty(len(xyz), np.int64)
    count = loops.keep_valid(xyz, rgb, (*origin.tolist(), *sensor.tolist(), *span, MAX_REACH), *kept)
    local, kept_colours, index = (torch.from_numpy(array[:count]) for array in kept)
    return local, None if colours is None else kept_colours, index


def _keep_by_torch(
    positions: Array, colours: Array | None, device: torch.device, origin: np.ndarray, sensor: np.ndarray, span: tuple
) -> tuple[Tensor, Tensor | None, Tensor]:
    xyz, *rgb = upload([positions] if colours is None else [positions, colours], device)
    local = (xyz.double() - torch.from_numpy(origin).to(device) if origin.any() else xyz).float()
    ranges = (local - local.new_tensor(sensor)).norm(dim=1)
    index = ((ranges >= span[0]) & (ranges <= span[1]) & (local.abs() <= MAX_REACH).all(1)).nonzero()[:, 0]
    return local[index], rgb[0][index] if rgb else None, index


def _informative(colours: Tensor | None) -> Tensor | None:
    """One colour all over is a field that nobody filled in, not a view of the scene."""
    # The sample mostly settles it.
    is_plain = colours is None or all(bool((rows == colours[:1]).all()) for rows in (colours[::97], colours))
    return None if is_plain else colours


def _numbers(values: ArrayLike | Tensor, name: str) -> Array:
    if isinstance(values, Tensor):
        return values.detach()
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    return array


def _triples(values: ArrayLike | Tensor, name: str) -> Array:
    array = _numbers(values, name)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"{name} must have shape (N, 3), not {tuple(array.shape)}")
    return array


def _positions(xyz: ArrayLike | Tensor) -> Array:
    """In float32 or float64, and not copied if they are so already."""
    array = _triples(xyz, "xyz")
    if isinstance(array, Tensor):
        return array if array.dtype == torch.float64 else array.float()
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64, copy=False)


def _colours(rgb: ArrayLike | Tensor, count: int) -> Array:
    colours = _triples(rgb, "rgb")
    if len(colours) != count:
        raise InputError(f"rgb has {len(colours)} rows, but xyz has {count}")
    if (kind := str(colours.dtype).removeprefix("torch.")) != "uint8":
        raise InputError(f"rgb must be uint8 in 0..255, not {kind}")
    return colours


def _superpoints(superpoints: ArrayLike | Tensor, count: int) -> Tensor:
    ids = on_host(_numbers(superpoints, "superpoints"))
    if ids.shape != (count,) or ids.dtype.kind == "f":
        raise InputError(f"superpoints must be {count} integers, one for each point; got {ids.dtype} {ids.shape}")
    return torch.from_numpy(ids.astype(np.int64))


def _viewpoint(viewpoint: ArrayLike | None) -> np.ndarray | None:
    if viewpoint is None:
        return None
    position = on_host(_numbers(viewpoint, "viewpoint")).astype(np.float64)
    if position.shape != (3,) or not np.isfinite(position).all():
        raise InputError(f"viewpoint must be three finite numbers; got {position.tolist()}")
    return position


def _span(within: tuple[float, float] | None) -> tuple[float, float]:
    span = on_host(_numbers((0, np.inf) if within is None else within, "within"))
    if span.shape != (2,) or not 0 <= span[0] < span[1]:
        raise InputError(f"within must be the nearest and the farthest range, in that order; got {within}")
    return float(span[0]), float(span[1])
