"""A pinhole camera fitted to the rays of a cloud, whatever the cloud's axes, order or resolution."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ..devices import on_host
from .grid import transform

_SAMPLED_POINTS = 8000
_LEAST_POINTS = 500
_LEAST_COSINE = np.cos(np.radians(72))
"""Of the angle between a ray and the optical axis. The widest depth cameras see 60 degrees to each side."""
_LEAST_SHARE_AHEAD = 0.98
_LEAST_SHARE_UNOCCLUDED = 0.75
"""A fused map hides much of itself. A frame hides only what shares a cell of the test's depth buffer with an edge."""
_LEAST_TILT = 0.25
"""The sine of the angle between the optical axis and the vertical, below which gravity does not fix the roll."""
_DEPTH_BUFFER_SIDE = 48
_DENSITY_GRID_SIDE = 10


@dataclass(frozen=True)
class Camera:
    """It looks along the cloud's mean ray, it is upright, and its image just holds the cloud."""

    projection: np.ndarray
    """(3, 4), from a point to (u * depth, v * depth, depth). u runs to the right and v down, both from -1 to 1."""
    extent: np.ndarray
    """The image's width and height on the plane at a depth of 1 m."""
    ray_density: float
    """Points per square metre of that plane. Holes and thinning make it an underestimate."""

    @classmethod
    def fit(cls, xyz: Tensor, viewpoint: np.ndarray, up: np.ndarray) -> "Camera | None":
        """Fit one to (N, 3) points seen from `viewpoint`. None if no single camera there can have seen them."""
        if len(xyz) < _LEAST_POINTS:
            return None
        # Irrational steps cannot fall in with the rows of an image, as a fixed stride can.
        count = min(len(xyz), _SAMPLED_POINTS)
        places = (np.arange(count) + np.arange(count) * 0.6180339887 % 1) * (len(xyz) / count)
        rays = on_host(xyz[places.astype(np.int64)]).astype(np.float64) - viewpoint
        directions = rays / np.linalg.norm(rays, axis=1, keepdims=True).clip(1e-9)
        forward = directions.mean(0)
        forward /= max(np.linalg.norm(forward), 1e-9)
        is_ahead = directions @ forward > _LEAST_COSINE
        if is_ahead.mean() < _LEAST_SHARE_AHEAD:
            return None

        axes = _upright_axes(directions[is_ahead], forward, up)
        local = rays[is_ahead] @ axes.T
        depth = local[:, 2]
        on_plane = local[:, :2] / depth[:, None]
        low, high = np.percentile(on_plane, [0.1, 99.9], axis=0)
        extent = high - low
        if extent.min() < 0.02:  # a line, such as a planar laser's
            return None
        in_image = ((on_plane - low) / extent).clip(0, 1 - 1e-9)
        if _share_unoccluded(in_image, depth) < _LEAST_SHARE_UNOCCLUDED:
            return None

        intrinsics = np.diag([*(2 / extent), 1])
        intrinsics[:2, 2] = -(low + high) / extent
        projection = intrinsics @ np.column_stack([axes, -axes @ viewpoint])
        in_cells = np.bincount(_cell_of(in_image, _DENSITY_GRID_SIDE))
        # In a thinned cloud the nearest surfaces have the fewest rays, and the lower quartile follows them.
        in_one_cell = np.percentile(in_cells[in_cells > 0], 25) * len(xyz) / count
        return cls(projection, extent, float(in_one_cell * _DENSITY_GRID_SIDE**2 / extent.prod()))

    def project(self, xyz: Tensor) -> Tensor:
        """Give (N, 3) points their (N, 3) image coordinates: u, v and the depth in metres."""
        projected = transform(xyz, self.projection)
        projected[:, :2] /= projected[:, 2:].clamp(min=1e-3)
        return projected


def _upright_axes(directions: np.ndarray, forward: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Rows: the image's right, its bottom, and `forward`."""
    top = up - (up @ forward) * forward
    if np.linalg.norm(top) < _LEAST_TILT:
        # Seen from above, any roll will do. The shorter side of the field of view wastes the fewest pixels.
        sideways = directions - np.outer(directions @ forward, forward)
        shorter_side = np.linalg.eigh(sideways.T @ sideways)[1][:, 1]
        top = shorter_side if shorter_side @ top >= 0 else -shorter_side
    top /= np.linalg.norm(top)
    return np.stack([np.cross(forward, top), -top, forward])


def _cell_of(in_image: np.ndarray, side: int) -> np.ndarray:
    return (in_image * side).astype(np.int64) @ (1, side)


def _share_unoccluded(in_image: np.ndarray, depth: np.ndarray) -> float:
    cell = _cell_of(in_image, _DEPTH_BUFFER_SIDE)
    nearest = np.full(_DEPTH_BUFFER_SIDE**2, np.inf)
    np.minimum.at(nearest, cell, depth)
    return float(np.mean(depth < 1.15 * nearest[cell] + 0.1))
