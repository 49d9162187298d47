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
    if header.height > 1 and header.width > 1 and header.width * header.height == header.points:
        return Cloud.from_columns(points, header.height, np.array(header.viewpoint[:3]))
    return Cloud.from_columns(points)


def write(file: BinaryIO, cloud: Cloud, result: Result) -> None:
    colours = {} if cloud.rgb is None else {"rgb": pack_colours(cloud.rgb).view(np.float32)}
    table = table_of(cloud.xyz, colours | point_labels(result))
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
