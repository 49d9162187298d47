"""A picture of a cloud beside its labels, drawn with no display."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..classes import ObjectClass
from ..errors import InputError
from ..result import Result
from .atomic import replacing
from .cloud import Cloud

PICTURE_SUFFIXES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}

_WIDTH, _HEIGHT, _LEGEND_WIDTH, _MARGIN = 640, 480, 160, 12
_BACKGROUND = (24, 26, 30)
_MOST_POINTS = 1_000_000


@dataclass(frozen=True)
class Outline:
    ends: np.ndarray  # (24, 3) of a box's edges, pair by pair
    colour: tuple[int, int, int]
    caption: str


@dataclass(frozen=True)
class View:
    eye: np.ndarray
    axes: np.ndarray  # rows: right, down, ahead
    centre: np.ndarray
    focal_length: float

    @classmethod
    def of(cls, xyz: np.ndarray, up: np.ndarray, viewpoint: np.ndarray | None) -> "View":
        """From the camera that took the cloud, or else from above one corner."""
        middle = np.median(xyz, axis=0)
        if viewpoint is None or np.allclose(viewpoint, middle):
            side = np.cross(up, (0.9, 0.4, 0.1))
            radius = np.percentile(np.linalg.norm(xyz - middle, axis=1), 95) + 0.1
            viewpoint = middle + radius * (2.6 * up + 1.8 * side)
        rays = xyz - viewpoint
        ahead = _unit((rays / np.linalg.norm(rays, axis=1, keepdims=True).clip(1e-6)).mean(0) + 1e-6)
        right = _unit(np.cross(ahead, up + 1e-6))
        axes = np.stack([right, np.cross(ahead, right), ahead])
        low, high = np.percentile(cls(viewpoint, axes, np.zeros(2), 1).project(xyz)[0], [0.2, 99.8], axis=0)
        low, high = low - (_WIDTH / 2, _HEIGHT / 2), high - (_WIDTH / 2, _HEIGHT / 2)
        room = np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN
        return cls(viewpoint, axes, (low + high) / 2, float((room / (high - low).clip(1e-3)).min()))

    def project(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, 2) pixels and (N,) depths."""
        local = (xyz - self.eye) @ self.axes.T
        pixels = (local[:, :2] / local[:, 2:].clip(0.05) - self.centre) * self.focal_length
        return pixels + np.array([_WIDTH, _HEIGHT]) / 2, local[:, 2]


def picture_format(path: Path) -> str:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(PICTURE_SUFFIXES)}")
    return PICTURE_SUFFIXES[path.suffix.lower()]


def save_picture(path: Path, picture: Image.Image) -> None:
    with replacing(path) as file:
        picture.save(file, picture_format(path))


def draw_result(cloud: Cloud, result: Result) -> Image.Image:
    outlines = [
        Outline(item.box.edges.reshape(-1, 3), result.classes[item.label].colour, f"{item.name} {item.score:.0%}")
        for item in result.instances
    ]
    return draw(cloud, result.label, result.classes, outlines, result.up)


def draw(
    cloud: Cloud, label: np.ndarray, classes: Sequence[ObjectClass], outlines: list[Outline], up: np.ndarray
) -> Image.Image:
    picture = Image.new("RGB", (2 * _WIDTH + _LEGEND_WIDTH, _HEIGHT), _BACKGROUND)
    # Seen from above, a scan's ceiling would hide its room.
    shown = [index for index, c in enumerate(classes) if c.name != "ceiling" or cloud.viewpoint is not None]
    points = np.flatnonzero(np.isin(label, shown))
    points = points[:: 1 + len(points) // _MOST_POINTS]
    if not len(points):
        return picture
    view = View.of(cloud.xyz[points], up, cloud.viewpoint)
    nearest, shade = _nearest_points(*view.project(cloud.xyz[points]))
    point = points[nearest]
    palette = np.array([c.colour for c in classes])
    natural = 200 * shade if cloud.rgb is None else cloud.rgb[point]
    panels = [
        Image.fromarray(np.where(nearest[..., None] >= 0, colours, _BACKGROUND).astype(np.uint8))
        for colours in (natural, palette[label[point]] * shade)
    ]
    font = ImageFont.load_default(14)
    pen = ImageDraw.Draw(panels[1])
    for outline in outlines:
        for edge in view.project(outline.ends)[0].reshape(12, 4).clip(-1e4, 1e4):
            pen.line(edge.tolist(), tuple((255 + channel) // 2 for channel in outline.colour), 2)
    _write_captions(pen, font, view, outlines)
    for index, panel in enumerate(panels):
        picture.paste(panel, (index * _WIDTH, 0))
    pen = ImageDraw.Draw(picture)
    present, counts = np.unique(label[points], return_counts=True)
    for row, index in enumerate(present[np.argsort(-counts)].tolist()):
        left, top = 2 * _WIDTH + _MARGIN, _MARGIN + 20 * row
        pen.rectangle((left, top, left + 14, top + 14), classes[index].colour)
        pen.text((left + 22, top + 7), classes[index].name, "white", font, "lm")
    return picture


def _write_captions(pen: ImageDraw.ImageDraw, font: Any, view: View, outlines: list[Outline]) -> None:
    """Each at its box's centre, or else just below the better ones that are there already."""
    taken: list[tuple[float, float, float]] = []
    for outline in outlines:
        half = pen.textlength(outline.caption, font) / 2 + 4
        x, y = view.project(outline.ends.mean(0, keepdims=True))[0][0].clip((half, 10), (_WIDTH - half, _HEIGHT - 10))
        while any(abs(x - other_x) < half + reach and abs(y - other_y) < 16 for other_x, other_y, reach in taken):
            y += 4
        taken.append((x, y, half))
        pen.text((x, y), outline.caption, "white", font, "mm", stroke_width=2, stroke_fill="black")


def _nearest_points(pixels: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel the point that it shows, or -1, and a shade that brings out edges."""
    order = np.argsort(-depth)
    order = order[(depth[order] > 0) & ((pixels[order] >= 0) & (pixels[order] < (_WIDTH, _HEIGHT))).all(1)]
    column, row = pixels[order].astype(int).T
    dot = int(np.clip(np.ceil(1.3 * np.sqrt(_WIDTH * _HEIGHT / max(len(order), 1))), 2, 5))
    rank = np.full((_HEIGHT + dot, _WIDTH + dot), -1)
    np.maximum.at(rank, (row + dot // 2, column + dot // 2), np.arange(len(order)))
    rank = np.max([rank[y : y + _HEIGHT, x : x + _WIDTH] for y in range(dot) for x in range(dot)], axis=0)
    log_depth = np.log(np.append(depth[order], 1e6))[rank]
    behind = sum((log_depth - np.roll(log_depth, shift, axis)).clip(0, 0.1) for shift in (-2, 2) for axis in (0, 1))
    return np.append(order, -1)[rank], np.exp(-5 * behind)[..., None]


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
