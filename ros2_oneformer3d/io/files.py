"""Cloud files: PCD, PLY and npz, chosen by their extension."""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import plyfile
import pypcd4

from ..errors import InputError, naming
from ..result import Result
from .atomic import replacing
from .cloud import Cloud, as_bytes, pack_colours
from .npz import read_arrays

SUFFIXES = (".pcd", ".ply", ".npz")


def read_cloud(path: Path) -> Cloud:
    read, _ = file_format(path)
    with naming(path):
        return read(path)


def write_labelled(path: Path, cloud: Cloud, result: Result) -> None:
    """The cloud's own positions, colours and order, with the result's labels."""
    _, write = file_format(path)
    with replacing(path) as file:
        write(file, cloud, result)


def file_format(path: Path) -> tuple[Callable[[Path], Cloud], Callable[[BinaryIO, Cloud, Result], None]]:
    formats = dict(
        zip(SUFFIXES, [(_read_pcd, _write_pcd), (_read_ply, _write_ply), (_read_npz, _write_npz)], strict=True)
    )
    if path.suffix.lower() not in formats:
        raise InputError(f"{path}: a cloud file's name must end in one of {', '.join(formats)}")
    return formats[path.suffix.lower()]


def _read_pcd(path: Path) -> Cloud:
    try:
        file = pypcd4.PointCloud.from_path(path)
    except (ValueError, TypeError, LookupError, RuntimeError, struct.error) as error:
        raise InputError(f"it is cut off, or is no PCD file ({str(error).splitlines()[0]})") from error
    points, header = np.atleast_1d(file.pc_data), file.metadata
    if len(points) != header.points:
        raise InputError(f"it holds {len(points)} points, but its header promises {header.points}")
    if header.height > 1 and header.width > 1 and header.width * header.height == header.points:
        return Cloud.from_columns(points, header.height, np.array(header.viewpoint[:3]))
    return Cloud.from_columns(points)


def read_triangle_mesh(path: Path) -> tuple[Cloud, np.ndarray]:
    """A PLY file's vertices, and its (F, 3) faces."""
    with naming(path):
        file = _open_ply(path, {"face": {"vertex_indices": 3}})
        return Cloud.from_columns(file["vertex"].data), np.array(file["face"]["vertex_indices"].tolist())


def _read_ply(path: Path) -> Cloud:
    return Cloud.from_columns(_open_ply(path, {})["vertex"].data)


def _open_ply(path: Path, list_lengths: dict[str, dict[str, int]]) -> plyfile.PlyData:
    try:
        file = plyfile.PlyData.read(str(path), known_list_len=list_lengths)
    except (plyfile.PlyParseError, ValueError) as error:
        raise InputError(f"it is cut off, or is no PLY file ({error})") from error
    if "vertex" not in file:
        raise InputError("it has no vertex element")
    return file


def _read_npz(path: Path) -> Cloud:
    arrays = read_arrays(path, required=["xyz"])
    xyz, viewpoint = arrays["xyz"], arrays.get("viewpoint")
    if xyz.ndim != 2 or xyz.shape[1] != 3 or xyz.dtype.kind not in "fiu":
        raise InputError(f"xyz must be numbers of shape (N, 3), not {xyz.dtype} {xyz.shape}")
    if viewpoint is not None and (viewpoint.shape != (3,) or viewpoint.dtype.kind not in "fiu"):
        raise InputError(f"viewpoint must be three numbers; got {viewpoint.tolist()}")
    rgb = as_bytes(arrays["rgb"]) if "rgb" in arrays else None
    if rgb is not None and rgb.shape != xyz.shape:
        raise InputError(f"rgb has the shape {rgb.shape}, but xyz has {xyz.shape}")
    return Cloud(xyz, rgb, viewpoint=viewpoint, arrays=arrays)


def _labels(result: Result) -> dict[str, np.ndarray]:
    return {name: getattr(result, name) for name in ("label", "instance", "semantic", "confidence")}


def _table(cloud: Cloud, colours: dict[str, np.ndarray], result: Result) -> np.ndarray:
    xyz = cloud.xyz.astype(np.result_type(np.float32, cloud.xyz.dtype), copy=False)
    # PCL reads a label only if it is 32 bits wide.
    named = dict(zip("xyz", xyz.T, strict=True)) | colours | _labels(result) | {"label": result.label.astype(np.uint32)}
    return np.rec.fromarrays(list(named.values()), dtype=[(name, column.dtype) for name, column in named.items()])


def _write_pcd(file: BinaryIO, cloud: Cloud, result: Result) -> None:
    table = _table(cloud, {} if cloud.rgb is None else {"rgb": pack_colours(cloud.rgb).view(np.float32)}, result)
    names = table.dtype.names or ()
    header = pypcd4.MetaData(
        fields=names,
        size=tuple(table.dtype[name].itemsize for name in names),
        type=tuple("F" if table.dtype[name].kind == "f" else "U" for name in names),
        count=(1,) * len(names),
        points=len(table),
        width=len(table) // cloud.height,
        height=cloud.height,
        viewpoint=(*(np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint), 1, 0, 0, 0),
    )
    pypcd4.PointCloud(header, table).save(file, pypcd4.Encoding.BINARY)


def _write_ply(file: BinaryIO, cloud: Cloud, result: Result) -> None:
    colours = {} if cloud.rgb is None else dict(zip(("red", "green", "blue"), cloud.rgb.T, strict=True))
    plyfile.PlyData([plyfile.PlyElement.describe(_table(cloud, colours, result), "vertex")]).write(file)


def _write_npz(file: BinaryIO, cloud: Cloud, result: Result) -> None:
    arrays = _labels(result) | {
        "xyz": cloud.xyz,
        "rgb": np.zeros(cloud.xyz.shape, np.uint8) if cloud.rgb is None else cloud.rgb,
        "class_names": np.array(result.class_names),
        "instance_ids": np.array([item.id for item in result.instances], np.uint32),
        "instance_classes": np.array([item.label for item in result.instances], np.uint16),
        "instance_scores": np.array([item.score for item in result.instances], np.float32),
        "up": result.up,
    }
    np.savez(file, **arrays, **({} if cloud.viewpoint is None else {"viewpoint": cloud.viewpoint}))  # type: ignore[arg-type]
