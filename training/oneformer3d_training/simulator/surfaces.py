"""A room as one mesh: what rays hit, and how the surface looks there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from ros2_oneformer3d.classes import ObjectClass
from ros2_oneformer3d.jit import compiled

from .mesh import Group, join
from .paint import PILLOW, REPAINT
from .textures import MIP_LEVELS, SIDE, Textures

_CREASE_COSINE = 0.8
"""Faces that meet at a sharper angle are not shaded as one smooth surface."""


@dataclass(frozen=True)
class Hits:
    """Where N rays met the room."""

    face: np.ndarray
    """-1 for a ray that left the room."""
    distance: np.ndarray
    """In lengths of the ray."""
    barycentric: np.ndarray  # (2, N)


class Surfaces:
    def __init__(self, pieces: Group, classes: Sequence[ObjectClass], textures: Textures) -> None:
        mesh = join(piece.mesh for piece in pieces)
        self._vertices = mesh.vertices.astype(np.float32)
        self._faces = mesh.faces.astype(np.int32)
        self._uv = np.full((len(mesh.faces), 3, 2), np.nan, np.float32) if mesh.uv is None else mesh.uv
        self.paint = np.ascontiguousarray(mesh.paint, np.float32)
        self._textures = textures
        self._face_texture = textures.resolve(self.paint)
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, self._vertices, self._faces)
        self.face_normals = np.zeros(self._faces.shape, np.float32)
        self._vertex_normals = np.zeros_like(self._vertices)
        _find_normals(self._vertices, self._faces, self.face_normals, self._vertex_normals)
        self.label, self.instance = _face_labels(pieces, self.paint[:, PILLOW].astype(np.int32), classes)

    def cast(self, origins: np.ndarray, rays: np.ndarray) -> Hits:
        """`origins` is one position, or one for each of the (N, 3) rays."""
        origins = np.ascontiguousarray(np.broadcast_to(origins, rays.shape), np.float32)
        found = self._scene.run(origins, np.ascontiguousarray(rays, np.float32), output=True)
        face = found["primID"]
        return Hits(face, np.where(face < 0, 0, found["tfar"]), np.stack([found["u"], found["v"]]))

    def look_up(self, hits: Hits, footprint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) sRGB colour and smooth normal at each hit. Textures are averaged over `footprint` metres."""
        colours = np.empty((len(hits.face), 3), np.float32)
        normals = np.empty_like(colours)
        _look_up(
            hits.face.clip(0),
            hits.barycentric,
            footprint.astype(np.float32),
            (self._vertices, self._faces, self._uv, self.face_normals, self._vertex_normals),
            (self.paint, self._face_texture, self._textures.texels, self._textures.sizes),
            colours,
            normals,
        )
        return colours, normals


def _face_labels(pieces: Group, pillow: np.ndarray, classes: Sequence[ObjectClass]) -> tuple[np.ndarray, np.ndarray]:
    names = [c.name for c in classes]
    piece = np.repeat(np.arange(len(pieces)), [len(piece.mesh.faces) for piece in pieces])
    label = np.array([names.index(piece.name) for piece in pieces])[piece]
    label[pillow > 0] = names.index("pillow")
    is_thing = np.array([c.is_thing for c in classes])[label]
    return label.astype(np.uint16), ((piece + len(pieces) * pillow) * is_thing).astype(np.uint32)


@compiled()
def _find_normals(vertices: np.ndarray, faces: np.ndarray, of_faces: np.ndarray, of_vertices: np.ndarray) -> None:
    """Unit normals. A vertex's is the mean of its faces', weighted by their areas."""
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            cross -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            of_faces[face, axis] = cross
            for corner in (a, b, c):
                of_vertices[corner, axis] += cross
    for normals in (of_faces, of_vertices):
        for row in range(len(normals)):
            length = np.sqrt(normals[row, 0] ** 2 + normals[row, 1] ** 2 + normals[row, 2] ** 2) + 1e-20
            for axis in range(3):
                normals[row, axis] /= length


@compiled()
def _look_up(
    hit_face: np.ndarray,
    barycentric: np.ndarray,
    footprint: np.ndarray,
    geometry: tuple,
    materials: tuple,
    colours: np.ndarray,
    normals: np.ndarray,
) -> None:
    vertices, faces, uv, face_normals, vertex_normals = geometry
    paint, face_texture, texels, sizes = materials
    for hit in range(len(hit_face)):
        face = hit_face[hit]
        weights = (1 - barycentric[0, hit] - barycentric[1, hit], barycentric[0, hit] + 0.0, barycentric[1, hit] + 0.0)
        x = y = z = u = v = 0.0
        for axis in range(3):
            normals[hit, axis] = 0
            colours[hit, axis] = paint[face, axis]
        for corner in range(3):
            vertex, weight = faces[face, corner], weights[corner]
            cosine = 0.0
            for axis in range(3):
                cosine += vertex_normals[vertex, axis] * face_normals[face, axis]
            for axis in range(3):
                is_smooth = cosine > _CREASE_COSINE
                normals[hit, axis] += weight * (vertex_normals[vertex, axis] if is_smooth else face_normals[face, axis])
            x += weight * vertices[vertex, 0]
            y += weight * vertices[vertex, 1]
            z += weight * vertices[vertex, 2]
            u += weight * uv[face, corner, 0]
            v += weight * uv[face, corner, 1]

        texture = face_texture[face]
        if texture < 0:
            continue
        if np.isnan(u + v):  # Project along the axis that the face is nearest to facing.
            if abs(face_normals[face, 2]) > 0.6:
                u, v = x, y
            else:
                u, v = (y if abs(face_normals[face, 0]) > abs(face_normals[face, 1]) else x), z
            u, v = u / sizes[texture, 0], v / sizes[texture, 1]
            repeats_per_metre = 1 / min(sizes[texture, 0], sizes[texture, 1])
        else:
            a, b = faces[face, 0], faces[face, 1]
            edge = abs(vertices[a, 0] - vertices[b, 0]) + abs(vertices[a, 1] - vertices[b, 1])
            edge += abs(vertices[a, 2] - vertices[b, 2]) + 1e-6
            repeats_per_metre = (abs(uv[face, 0, 0] - uv[face, 1, 0]) + abs(uv[face, 0, 1] - uv[face, 1, 1])) / edge
        level = min(int(np.log2(max(footprint[hit] * repeats_per_metre * SIDE, 1.0)) + 0.3), MIP_LEVELS - 1)
        side = SIDE >> level
        start = (SIDE * SIDE - side * side) * 4 // 3
        column, row = (u % 1) * side + side - 0.5, (-v % 1) * side + side - 0.5
        right, down = column % 1, row % 1
        left_column, right_column = int(column) % side, (int(column) + 1) % side
        upper, lower = start + int(row) % side * side, start + (int(row) + 1) % side * side
        for channel in range(3):
            image = texels[texture, :, channel]
            value = (1 - down) * ((1 - right) * image[upper + left_column] + right * image[upper + right_column])
            value += down * ((1 - right) * image[lower + left_column] + right * image[lower + right_column])
            if paint[face, REPAINT]:
                colours[hit, channel] = min(paint[face, channel] * (value + 20) / (image[-1] + 20.0), 1.0)
            else:
                colours[hit, channel] = value / 255
