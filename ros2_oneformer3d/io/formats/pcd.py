"""The Point Cloud Library's files."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pypcd4

from ...errors import InputError, first_line
from ...result import Result
from ..cloud import Cloud, Hints, pack_colours
from .tables import point_labels, table_of


def read(path: Path, _: Hints) -> Cloud:
    try:
        file = pypcd4.PointCloud.from_path(path)
    except (ValueError, TypeError, LookupError, RuntimeError, struct.error) as error:
        raise InputError(f"it is cut off, or is no PCD file ({first_line(error)})") from error
    points, header = np.atleast_1d(file.pc_data), file.metadata
    if len(points) != header.points:
        raise InputError(f"it holds {len(points)} points, but its header promises {header.points}")
    if (
        header.data == pypcd4.Encoding.ASCII
        and {"x", "y", "z"} <= set(names := points.dtype.names or ())
        and len(points)
    ):
        points = points.astype([(name, "f8" if name in ("x", "y", "z") else points.dtype[name]) for name in names])
        with path.open("rb") as text:  # The digits may hold more than the declared float32, as survey coordinates do.
            next(line for line in text if line.startswith(b"DATA"))
            columns = np.loadtxt(text, usecols=[names.index(axis) for axis in "xyz"], ndmin=2)
        points["x"], points["y"], points["z"] = columns.T
    if header.height > 1 and header.width > 1 and header.width * header.height == header.points:
        return Cloud.from_columns(points, header.height, np.array(header.viewpoint[:3]))
    return Cloud.from_columns(points)


def write(file: BinaryIO, cloud: Cloud, result: Result) -> None:
    """PCL and Open3D read only float32 positions, so finer ones go as text, with all their digits, under that type."""
    table = table_of(cloud.xyz, ({} if cloud.rgb is None else {"rgb": pack_colours(cloud.rgb)}) | point_labels(result))
    names, is_text = table.dtype.names or (), table.dtype["x"] == np.float64
    header = pypcd4.MetaData(
        fields=names,
        size=tuple(min(table.dtype[name].itemsize, 4) for name in names),
        type=tuple("F" if table.dtype[name].kind == "f" or (name == "rgb" and not is_text) else "U" for name in names),
        data=pypcd4.Encoding.ASCII if is_text else pypcd4.Encoding.BINARY,
        count=(1,) * len(names),
        points=len(table),
        width=len(table) // cloud.height,
        height=cloud.height,
        viewpoint=(*(np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint), 1, 0, 0, 0),
    )
    file.write(header.compose_header().encode())
    if is_text:
        import pandas as pd

        pd.DataFrame(table).to_csv(file, sep=" ", na_rep="nan", header=False, index=False, lineterminator="\n")
    else:
        file.write(table.view(np.uint8).data)
