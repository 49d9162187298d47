"""S3DIS, in its aligned version 1.2."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ros2_oneformer3d.errors import InputError

from ..scenes import Scene
from .labels import class_ids, labelled_scene

_SIX_NUMBERS = re.compile(rb"[ \t]*(?:[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?(?:[ \t]+|$)){6}")


def find_rooms(source: Path) -> dict[str, Path]:
    """Each area gets a folder, so that any of them can be held out."""
    rooms = [path.parent for path in sorted(source.glob("Area_*/*/Annotations"))]
    return {f"{room.parent.name}/{room.name}": room for room in rooms}


def read_room(room: Path) -> Iterator[tuple[str, Scene]]:
    paths, table = sorted(room.glob("Annotations/[!.]*.txt")), class_ids("s3dis")
    if not paths:
        raise InputError("its Annotations folder is empty")
    objects = [_read_object(path) for path in paths]
    points, sizes = np.concatenate(objects), list(map(len, objects))
    ids = np.repeat([table.get(path.stem.rpartition("_")[0], table["clutter"]) for path in paths], sizes)
    instance = np.repeat(np.arange(len(paths)) + 1, sizes)
    yield "", labelled_scene("s3dis", points[:, :3] - points[:, :3].min(0), points[:, 3:].clip(0, 255), ids, instance)


def _read_object(path: Path) -> np.ndarray:
    """A few lines of the release are damaged."""
    lines = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        if _SIX_NUMBERS.fullmatch(line):
            lines.append(line)
        elif line.strip():
            print(f"{path}: skipped line {number}, which is not six numbers", file=sys.stderr)
    return np.loadtxt(lines, ndmin=2) if lines else np.empty((0, 6))
