"""Meshes that were read from files, made light enough to furnish many rooms with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import trimesh
from PIL import Image
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ..cells import merge_by_cell
from . import paint
from .textures import Textures

_LEAST_OPACITY = 0.6


@dataclass(frozen=True)
class Model:
    """In the standard pose."""

    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3)
    parts: np.ndarray  # (F,) each face's material, so that a copy can be repainted
    paints: np.ndarray | None = None  # (materials, paint columns) as its maker coloured it
    uv: np.ndarray | None = None  # (F, 3, 2) texture coordinates of each face's corners
    pillows: np.ndarray | None = None  # (F,) the number of the loose pillow that a face is part of, or 0


def decimate(corners: np.ndarray, parts: np.ndarray, cell: float = 0.015, uv: np.ndarray | None = None) -> Model:
    """Simplify (3F, 3) triangle corners by vertex clustering: a camera does not resolve finer detail."""
    vertices, _, merged = merge_by_cell(corners, cell)
    faces = merged.reshape(-1, 3)
    in_order = np.sort(faces)
    _, distinct = np.unique(in_order @ (1 << 42, 1 << 21, 1), return_index=True)
    kept = distinct[(np.diff(in_order[distinct]) > 0).all(1)]
    return Model(
        vertices.astype(np.float32),
        faces[kept].astype(np.int32),
        parts[kept].astype(np.int16),
        uv=None if uv is None else uv[kept].astype(np.float32),
    )


def textured_model(
    meshes: Sequence[trimesh.Trimesh], corners: np.ndarray, textures: Textures, without_glass: bool = False
) -> Model:
    """Join meshes of one material each, whose (3F, 3) corners are given in the standard pose.

    Their images are added to `textures`.
    """
    materials = [getattr(mesh.visual, "material", None) for mesh in meshes]
    parts = np.repeat(np.arange(len(meshes)), [len(mesh.faces) for mesh in meshes])
    uv = np.concatenate([_corner_uv(mesh) for mesh in meshes])
    is_kept = np.array([not (without_glass and _is_transparent(material)) for material in materials])[parts]
    cell = float(np.clip(np.ptp(corners, axis=0).max() / 110, 0.004, 0.012))
    model = decimate(corners[is_kept.repeat(3)], parts[is_kept], cell, uv[is_kept])
    return replace(model, paints=np.stack([_paint_of(material, textures) for material in materials]))


def with_pillows(bed: Model) -> Model:
    """Mark the pieces of a bed that have a pillow's size and lie high near its head."""
    first, second = bed.faces[:, :2].ravel(), bed.faces[:, 1:].ravel()
    # Pillows touch the bedding, so only faces of one material are connected.
    material = bed.parts.astype(np.int64) * len(bed.vertices)
    nodes = (int(bed.parts.max()) + 1) * len(bed.vertices)
    edges = coo_matrix(
        (np.ones(len(first), bool), (first + material.repeat(2), second + material.repeat(2))), (nodes,) * 2
    )
    piece = connected_components(edges, directed=False)[1][bed.faces[:, 0] + material]
    pillows = np.zeros(len(piece), np.int16)
    for number in np.flatnonzero(np.bincount(piece) > 60):
        corners = bed.vertices[bed.faces[piece == number]].reshape(-1, 3)
        width, depth, height = np.ptp(corners, axis=0)
        if 0.28 < width < 1 and 0.12 < depth < 0.7 and 0.06 < height < 0.65 and corners[:, 2].min() > 0.25:
            pillows[piece == number] = pillows.max() + 1
    return replace(bed, pillows=pillows)


def _corner_uv(mesh: trimesh.Trimesh) -> np.ndarray:
    uv = getattr(mesh.visual, "uv", None)
    has_uv = uv is not None and len(uv) == len(mesh.vertices)
    return np.asarray(uv)[mesh.faces, :2] if has_uv else np.full((len(mesh.faces), 3, 2), np.nan)


def _is_transparent(material: trimesh.visual.material.SimpleMaterial | None) -> bool:
    return material is not None and float(np.ravel(material.kwargs.get("d", 1))[0]) < _LEAST_OPACITY


def _paint_of(material: trimesh.visual.material.SimpleMaterial | None, textures: Textures) -> paint.Paint:
    if material is None:
        return paint.plain((0.7, 0.7, 0.7))
    finish = paint.plain(material.diffuse[:3] / 255)
    finish[paint.GLOSS] = 0.25 if _is_transparent(material) else 0.06 * material.specular[:3].mean() / 255
    # trimesh gives a material that has no image a stand-in of two pixels a side.
    if material.image is not None and min(material.image.size) > 2:
        finish[paint.TEXTURE_KIND] = paint.TextureKind.OWN
        finish[:3] = np.asarray(material.image.convert("RGB").resize((1, 1), Image.Resampling.BOX))[0, 0] / 255
        finish[paint.TEXTURE_CHOICE] = textures.add(paint.TextureKind.OWN, material.image)
    return finish
