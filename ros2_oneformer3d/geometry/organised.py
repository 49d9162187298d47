"""Clouds that come as (H, W, 3) arrays."""

from typing import TypeGuard

import numpy as np
from scipy.linalg import null_space
from torch import Tensor

from ..devices import on_host

_SAMPLES_A_SIDE = 24
_LEAST_SAMPLES = 12
_GREATEST_ERROR = 0.03
"""Of a pinhole model, as a share of half the image. It leaves room for a lens's distortion."""


def is_organised(values: object) -> TypeGuard[np.ndarray | Tensor]:
    return isinstance(values, np.ndarray | Tensor) and values.ndim == 3 and values.shape[2] == 3


def find_viewpoint(xyz: np.ndarray | Tensor) -> np.ndarray:
    """Where the camera of an (H, W, 3) frame stood: at the origin, unless its pixels show another place."""
    height, width, _ = xyz.shape
    row_step, column_step = 1 + height // _SAMPLES_A_SIDE, 1 + width // _SAMPLES_A_SIDE
    points = on_host(xyz[::row_step, ::column_step]).reshape(-1, 3).astype(np.float64)
    pixels = np.stack(np.meshgrid(np.linspace(-1, 1, width)[::column_step], np.linspace(-1, 1, height)[::row_step]), -1)
    is_valid = (np.abs(points) < 1e9).all(1) & points.any(1)
    points, pixels = points[is_valid], pixels.reshape(-1, 2)[is_valid]
    if len(points) < _LEAST_SAMPLES or _resect(points, pixels)[1] < _GREATEST_ERROR:
        return np.zeros(3)
    middle = points.mean(0)
    projection, error = _resect(np.column_stack([points - middle, np.ones(len(points))]), pixels)
    centre = null_space(projection)[:, 0]
    return middle + centre[:3] / centre[3] if error < _GREATEST_ERROR and abs(centre[3]) > 1e-3 else np.zeros(3)


def _resect(points: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """The direct linear transform: the (3, C) matrix that best projects (N, C) points, and its median error."""
    zeros = np.zeros_like(points)
    equations = np.block([[points, zeros, -pixels[:, :1] * points], [zeros, points, -pixels[:, 1:] * points]])
    projection = np.linalg.svd(equations, full_matrices=False)[2][-1].reshape(3, -1)
    projected = points @ projection.T
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.linalg.norm(projected[:, :2] / projected[:, 2:] - pixels, axis=1)
    return projection, float(np.median(errors))
