"""The bytes of a PointCloud2, to and from arrays. Any object with that message's attributes will do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from ..classes import ObjectClass, palette
from ..errors import InputError
from ..jit import any_rows, compiled
from .cloud import Cloud, pack_colours

DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
"""PointField's codes."""

_POSITION = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]
# By PCL's custom, the colour's bits are declared as a float.
_COLOURED = np.dtype([*_POSITION, ("rgb", "<f4")])
LABELLED = np.dtype([*_COLOURED.descr, ("label", "<u4"), ("instance", "<u4"), ("confidence", "<f4")])
_USED_FIELDS = ("x", "y", "z", "rgb", "rgba", "r", "g", "b")


def decode(message: Any) -> Cloud:
    """The sensor is taken to be at the frame's origin."""
    return Cloud.from_columns(columns(message, _USED_FIELDS), message.height, viewpoint=np.zeros(3))


def columns(message: Any, names: tuple[str, ...] | None = None) -> np.ndarray:
    """The points, row by row, as a structured array of the named fields, or of all."""
    width, height, step, size = message.width, message.height, message.point_step, len(message.data)
    dtype = _layout(message, [field for field in message.fields if names is None or field.name in names])
    # Drivers often get row_step wrong, so it counts only where the length calls for padded rows.
    if size == width * height * step:
        return np.ndarray(width * height, dtype, message.data)
    if size == height * message.row_step and message.row_step > width * step:
        return np.ndarray((height, width), dtype, message.data, strides=(message.row_step, step)).reshape(-1)
    raise InputError(
        f"the data has {size} bytes, but {width} x {height} points of {step} bytes need {width * height * step} "
        f"(row_step is {message.row_step})"
    )


def _layout(message: Any, fields: list[Any]) -> np.dtype:
    if not fields:
        raise InputError(f"there are no x, y and z fields, only: {', '.join(f.name for f in message.fields) or 'none'}")
    if message.point_step >= 2**31:  # NumPy's limit
        raise InputError(f"no point is as large as the point_step of {message.point_step}")
    formats: dict[str, tuple[np.dtype, int]] = {}
    for field in fields:
        if field.datatype not in DATATYPES:
            raise InputError(f"the field {field.name!r} has the unknown datatype {field.datatype}")
        dtype = np.dtype((">" if message.is_bigendian else "<") + DATATYPES[field.datatype])
        if field.offset + dtype.itemsize > message.point_step:
            raise InputError(
                f"the field {field.name!r} at byte {field.offset} overruns the point_step of {message.point_step}"
            )
        if formats.setdefault(field.name, (dtype, field.offset)) != (dtype, field.offset):
            raise InputError(f"there are two fields named {field.name!r}")
    types, offsets = zip(*formats.values(), strict=True)
    return np.dtype(
        {"names": list(formats), "formats": list(types), "offsets": list(offsets), "itemsize": message.point_step}
    )


def token_words(
    classes: Sequence[ObjectClass], label: np.ndarray, instance: np.ndarray, confidence: np.ndarray
) -> np.ndarray:
    """(tokens, 4) uint32: what follows the position in a labelled point."""
    colour = pack_colours(palette(classes)).take(label, mode="clip")
    return np.stack([colour, label, instance, confidence.astype(np.float32).view(np.uint32)], 1).astype(np.uint32)


def labelled_points(xyz: np.ndarray, token: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    """Fills `out` from (N, 3) positions and their tokens."""
    with np.errstate(over="ignore"):
        positions = xyz.astype(np.float32, copy=False).view(np.uint32)
    _interleave(positions, token, words, out.view(np.uint32).reshape(-1, 7))


@compiled((any_rows(types.uint32), types.int64[::1], types.uint32[:, ::1], types.uint32[:, ::1]))
def _interleave(positions: np.ndarray, token: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    for point in range(len(out)):
        # All is read before anything is written, or each store would force the next load to wait.
        row = np.uint64(token[point])
        place = positions[point, 0], positions[point, 1], positions[point, 2]
        for word, value in enumerate((*place, labels[row, 0], labels[row, 1], labels[row, 2], labels[row, 3])):
            out[point, word] = value


def camera_points(cloud: Cloud) -> np.ndarray:
    """The points that a camera's driver would publish."""
    points = np.empty(len(cloud.xyz), _POSITION if cloud.rgb is None else _COLOURED)
    if cloud.rgb is not None:
        points["rgb"] = pack_colours(cloud.rgb).view(np.float32)
    with np.errstate(over="ignore"):
        for index, axis in enumerate("xyz"):
            points[axis] = cloud.xyz[:, index]
    return points
