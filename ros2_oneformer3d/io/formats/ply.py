"""PLY clouds and meshes."""

import codecs
from pathlib import Path
from typing import BinaryIO

import numpy as np
import plyfile

from ...errors import InputError, naming
from ...result import Result
from ..cloud import Cloud, Hints
from .tables import channels, point_labels, table_of

# With the length of a face known, a binary mesh is mapped instead of being parsed face by face.
_TRIANGLES = {"face": {"vertex_indices": 3, "vertex_index": 3}}


def read(path: Path, _: Hints) -> Cloud:
    return Cloud.from_columns(_open(path)["vertex"].data)


def read_triangle_mesh(path: Path) -> tuple[Cloud, np.ndarray]:
    """The vertices, and the (F, 3) faces."""
    with naming(path):
        file = _open(path)
        return Cloud.from_columns(file["vertex"].data), np.array(file["face"]["vertex_indices"].tolist())


def write(file: BinaryIO, cloud: Cloud, result: Result) -> None:
    write_table(file, table_of(cloud.xyz, channels(cloud.rgb) | point_labels(result)))


def write_table(file: BinaryIO, table: np.ndarray) -> None:
    plyfile.PlyData([plyfile.PlyElement.describe(table, "vertex")]).write(file)


def _open(path: Path) -> plyfile.PlyData:
    try:
        try:
            file = _parse(path, _TRIANGLES)
        except plyfile.PlyElementParseError:  # Some faces are not triangles.
            file = _parse(path, {})
    except (plyfile.PlyParseError, ValueError) as error:
        raise InputError(f"it is cut off, or is no PLY file ({error})") from error
    if "vertex" not in file:
        raise InputError("it has no vertex element")
    return file


def _parse(path: Path, list_lengths: dict[str, dict[str, int]]) -> plyfile.PlyData:
    with path.open("rb") as file:
        file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
        return plyfile.PlyData.read(file, known_list_len=list_lengths)
