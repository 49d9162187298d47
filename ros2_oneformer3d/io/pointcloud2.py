"""The bytes of a PointCloud2, to and from arrays. Any object with that message's attributes will do."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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
_LABELS = [("rgb", "<f4"), ("label", "<u4"), ("instance", "<u4"), ("confidence", "<f4")]
_LABELLED = np.dtype([*_POSITION, *_LABELS])
_LABELLED_FAR = np.dtype([("x", "<f8"), ("y", "<f8"), ("z", "<f8"), *_LABELS])
_FLOAT32_REACH = 16_384.0
"""Metres from the origin up to which float32 has steps of under a millimetre."""
_REACH_SAMPLES = 1000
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


class PointLabels(NamedTuple):
    """One entry for each point."""

    label: np.ndarray
    instance: np.ndarray
    confidence: np.ndarray

    def take(self, rows: np.ndarray) -> "PointLabels":
        return PointLabels(*(column.take(rows) for column in self))


def needs_float64(xyz: np.ndarray) -> bool:
    """Tells whether (N, 3) positions are so far from the origin, as in UTM, that float32 would blur them."""
    if xyz.dtype != np.float64:
        return False
    reach = np.abs(xyz[:: len(xyz) // _REACH_SAMPLES | 1]).max(1)
    reach = reach[np.isfinite(reach)]
    return len(reach) > 0 and bool(np.median(reach) > _FLOAT32_REACH)  # A few strays do not count.


def labelled_layout(xyz: np.ndarray) -> np.dtype:
    """Returns the type of a labelled point for these (N, 3) positions."""
    return _LABELLED_FAR if needs_float64(xyz) else _LABELLED


def fill_labelled(out: np.ndarray, xyz: np.ndarray, labels: PointLabels, classes: Sequence[ObjectClass]) -> None:
    """Fills an array of `labelled_layout(xyz)` with the positions and their labels."""
    words = out.view(np.uint32).reshape(len(out), out.itemsize // 4)
    if out.dtype == _LABELLED_FAR:
        positions = np.ascontiguousarray(xyz).view(np.uint32)
        words[:, :3] = positions[:, :3]
        # The loop writes three words of a position and then the labels, so it is given the last three of the six.
        positions = positions[:, 3:]
    else:
        with np.errstate(over="ignore"):
            positions = xyz.astype(np.float32, copy=False).view(np.uint32)
    _interleave(
        positions,
        np.ascontiguousarray(labels.label, np.uint16),
        np.ascontiguousarray(labels.instance, np.uint32),
        np.ascontiguousarray(labels.confidence, np.float32).view(np.uint32),
        pack_colours(palette(classes)),
        words,
    )


_WORDS = types.uint32[::1]


@compiled((any_rows(types.uint32), types.uint16[::1], _WORDS, _WORDS, _WORDS, types.uint32[:, ::1]))
def _interleave(
    positions: np.ndarray,
    label: np.ndarray,
    instance: np.ndarray,
    confidence: np.ndarray,
    colours: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills the last seven words of each row of `out`. The last of the `colours` is for no label."""
    first = out.shape[1] - 7
    for point in range(len(out)):
        # All is read before anything is written, or each store would force the next load to wait.
        place = positions[point, 0], positions[point, 1], positions[point, 2]
        colour = colours[min(label[point], len(colours) - 1)]
        for word, value in enumerate((*place, colour, np.uint32(label[point]), instance[point], confidence[point])):
            out[point, np.uint64(first + word)] = value


def camera_points(cloud: Cloud) -> np.ndarray:
    """The points that a camera's driver would publish."""
    points = np.empty(len(cloud.xyz), _POSITION if cloud.rgb is None else _COLOURED)
    if cloud.rgb is not None:
        points["rgb"] = pack_colours(cloud.rgb).view(np.float32)
    with np.errstate(over="ignore"):
        for index, axis in enumerate("xyz"):
            points[axis] = cloud.xyz[:, index]
    return points
