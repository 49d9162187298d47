"""Painted triangle meshes and the solids that furniture is built from.

The standard pose of a piece of furniture: centred on x, its back at y = 0, facing +y, standing on z = 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .paint import COLUMNS, PILLOW, Paint, changed

Span = tuple[float, float]


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # (V, 3) metres
    faces: np.ndarray  # (F, 3)
    paint: np.ndarray  # (F, paint columns)
    uv: np.ndarray | None = None
    """(F, 3, 2) texture coordinates of each face's corners. Where they are absent or NaN, a texture is projected."""

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.stack([self.vertices.min(0), self.vertices.max(0)])

    @property
    def size(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    def face_normals(self) -> np.ndarray:
        """Each is twice as long as its face's area. Winding is arbitrary, so the sign means nothing."""
        a, b, c = self.vertices[self.faces.T]
        return np.cross(b - a, c - a)

    def moved(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> "Mesh":
        """Turn about the z axis, then shift."""
        cos, sin = np.cos(yaw), np.sin(yaw)
        return replace(self, vertices=self.vertices @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + (x, y, z))

    def scaled(self, factor: ArrayLike) -> "Mesh":
        return replace(self, vertices=self.vertices * np.asarray(factor))

    def leaned(self, slope: float) -> "Mesh":
        """Shear the top backwards, as a backrest leans."""
        rise = self.vertices[:, 2:] - self.bounds[0, 2]
        return replace(self, vertices=self.vertices - rise * (0, slope, 0))

    def as_pillow(self, number: int) -> "Mesh":
        """Mark it as a loose pillow, which stays an object of its own when it is joined to a bed or a sofa."""
        return replace(self, paint=changed(self.paint, PILLOW, number))

    def standardised(self) -> "Mesh":
        low, high = self.bounds
        return self.moved(-(low[0] + high[0]) / 2, -low[1], -low[2])

    def centred(self) -> "Mesh":
        return self.standardised().moved(y=-self.size[1] / 2)


@dataclass(frozen=True)
class Piece:
    """One object: it becomes one instance if its class is a thing."""

    name: str
    mesh: Mesh


Group = list[Piece]


def move(group: Group, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> Group:
    return [Piece(piece.name, piece.mesh.moved(x, y, z, yaw)) for piece in group]


def bounds(group: Group) -> np.ndarray:
    corners = np.concatenate([piece.mesh.bounds for piece in group])
    return np.stack([corners.min(0), corners.max(0)])


def join(meshes: Iterable[Mesh]) -> Mesh:
    parts = list(meshes)
    starts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    uv = None
    if any(part.uv is not None for part in parts):
        unmapped = np.full((1, 3, 2), np.nan, np.float32)
        uv = np.concatenate([unmapped.repeat(len(part.faces), 0) if part.uv is None else part.uv for part in parts])
    return Mesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.paint for part in parts]),
        uv,
    )


def _painted(vertices: np.ndarray, faces: np.ndarray, paint: Paint) -> Mesh:
    return Mesh(vertices, faces, np.broadcast_to(paint, (len(faces), COLUMNS)))


def around(width: float, centre: float = 0) -> Span:
    return centre - width / 2, centre + width / 2


_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
_QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
_BOX_FACES = np.concatenate([_QUADS[:, :3], _QUADS[:, [0, 2, 3]]])


def box(x: Span, y: Span, z: Span, paint: Paint) -> Mesh:
    return _painted(np.where(_CORNERS, (x[1], y[1], z[1]), (x[0], y[0], z[0])), _BOX_FACES, paint)


def sheet(x: ArrayLike, y: ArrayLike, z: ArrayLike, paint: Paint) -> Mesh:
    """The surface through a grid of points, whose coordinates broadcast to (rows, columns)."""
    grid = np.stack(np.broadcast_arrays(x, y, z), -1)
    index = np.arange(grid.size // 3).reshape(grid.shape[:2])
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], -1).reshape(-1, 4)
    return _painted(grid.reshape(-1, 3), np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]]), paint)


def decal(x: Span, y: float, z: Span, paint: Paint) -> Mesh:
    """An upright rectangle that shows its texture once."""
    mesh = sheet(np.array(x), y, np.array(z)[:, None], paint)
    return replace(mesh, uv=np.array([[1, 0], [0, 0], [1, 1], [0, 1]], np.float32)[mesh.faces])


def _signed_power(value: np.ndarray, exponent: float) -> np.ndarray:
    return np.sign(value) * np.abs(value) ** exponent


def lathe(x: Span, y: Span, radii: ArrayLike, heights: ArrayLike, paint: Paint, roundness: float = 1) -> Mesh:
    """Rings at `heights`, with `radii` as shares of the footprint. Roundness 1 is an ellipse, near 0 a rectangle."""
    angle = np.linspace(0, 2 * np.pi, 17)
    ring = np.asarray(radii, float)[:, None]
    return sheet(
        sum(x) / 2 + ring * _signed_power(np.cos(angle), roundness) * (x[1] - x[0]) / 2,
        sum(y) / 2 + ring * _signed_power(np.sin(angle), roundness) * (y[1] - y[0]) / 2,
        np.asarray(heights, float)[:, None],
        paint,
    )


def cylinder(x: Span, y: Span, z: Span, paint: Paint, roundness: float = 1) -> Mesh:
    return lathe(x, y, [0, 1, 1, 0], [z[0], z[0], z[1], z[1]], paint, roundness)


def cushion(x: Span, y: Span, z: Span, paint: Paint, roundness: float = 0.3) -> Mesh:
    """A box with soft edges; at roundness 1, an ellipsoid."""
    latitude = np.linspace(-np.pi / 2, np.pi / 2, 9)
    heights = sum(z) / 2 + _signed_power(np.sin(latitude), roundness) * (z[1] - z[0]) / 2
    return lathe(x, y, _signed_power(np.cos(latitude), roundness), heights, paint, roundness)


def legs(x: Span, y: Span, height: float, thickness: float, paint: Paint) -> Mesh:
    """One in each corner of the footprint."""
    return join(
        box((left, left + thickness), (back, back + thickness), (0, height), paint)
        for left in (x[0], x[1] - thickness)
        for back in (y[0], y[1] - thickness)
    )


def rim(x: Span, y: Span, z: Span, width: float, paint: Paint) -> Mesh:
    """An upright rectangular frame, as around a pane or picture."""
    return join(
        [box(side, y, z, paint) for side in ((x[0], x[0] + width), (x[1] - width, x[1]))]
        + [box(x, y, side, paint) for side in ((z[0], z[0] + width), (z[1] - width, z[1]))]
    )
