"""LAS and LAZ. They cannot hold NaN, so a point without a position is marked as withheld."""

import copy
from pathlib import Path
from typing import BinaryIO

import laspy
import numpy as np
from lazrs import LazrsError

from ...errors import InputError, first_line
from ...result import Result
from ..cloud import Cloud, Hints, as_bytes
from .tables import channels, point_labels

_COARSEST_STEP = 1e-3


def read(path: Path, _: Hints) -> Cloud:
    try:
        with laspy.open(path) as reader:
            promised, data = reader.header.point_count, reader.read()
    except (laspy.LaspyException, LazrsError, ValueError, EOFError) as error:
        raise InputError(f"it is cut off, or is no LAS file ({first_line(error)})") from error
    if len(data.points) != promised:
        raise InputError(f"it holds {len(data.points)} points, but its header promises {promised}")
    xyz = np.where(np.asarray(data.withheld, bool)[:, None], np.nan, data.xyz)
    has_colour = "red" in data.point_format.dimension_names
    rgb = as_bytes(np.stack([data.red, data.green, data.blue], 1)) if has_colour else None
    extras = {name: np.asarray(data[name]) for name in data.point_format.extra_dimension_names}
    return Cloud(xyz, rgb, arrays=extras, original=data)


def write(file: BinaryIO, cloud: Cloud, result: Result, is_compressed: bool = False) -> None:
    """From a LAS input, the header, the coordinate system and all other dimensions are kept too."""
    if isinstance(cloud.original, laspy.LasData):
        data = laspy.LasData(copy.deepcopy(cloud.original.header))
        data.points = cloud.original.points.copy()
    else:
        data = _fresh(cloud)
    labels = point_labels(result)
    if earlier := [name for name in labels if name in data.point_format.extra_dimension_names]:
        data.remove_extra_dims(earlier)
    data.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in labels.items()])
    for name, values in labels.items():
        data[name] = values
    with laspy.LasWriter(file, data.header, do_compress=is_compressed, closefd=False) as writer:
        writer.write_points(data.points)
        if data.evlrs:
            writer.write_evlrs(data.evlrs)


def _fresh(cloud: Cloud) -> laspy.LasData:
    header = laspy.LasHeader(version="1.4", point_format=6 if cloud.rgb is None else 7)
    xyz, is_finite = cloud.xyz.astype(np.float64), np.isfinite(cloud.xyz).all(1)
    if is_finite.any():
        low, high = xyz[is_finite].min(0), xyz[is_finite].max(0)
        step = 10 ** np.ceil(np.log10(((high - low).max() / 2 + 1) / 2e9))  # the finest that 32 bits allow
        if step > _COARSEST_STEP:
            raise InputError(f"LAS cannot keep millimetres over the cloud's {(high - low).max():.3g} m: write PLY")
        header.offsets, header.scales = ((low + high) / 2).round(), np.full(3, step)
    data = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header))
    data.xyz, data.withheld = np.where(is_finite[:, None], xyz, header.offsets), ~is_finite
    data.return_number = data.number_of_returns = np.ones(len(xyz), np.uint8)
    for name, values in channels(cloud.rgb).items():
        data[name] = values.astype(np.uint16) * 257
    return data
