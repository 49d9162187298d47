"""A cloud as it was read, and its points as named columns."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ..errors import InputError

NEAREST_READING = 0.05
"""Metres. Nearer to a depth camera than this, a point is a filler for a pixel that saw nothing."""


UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}


@dataclass(frozen=True)
class Hints:
    """What the user says of a file that does not say it itself."""

    unit: float | None = None
    columns: tuple[str, ...] = ()
    intrinsics: str = ""
    colour: Path | None = None


@dataclass(frozen=True)
class Cloud:
    xyz: np.ndarray  # (N, 3), which may hold NaN and Inf
    rgb: np.ndarray | None = None  # (N, 3) uint8
    height: int = 1
    """Rows of pixels, for an organised cloud."""
    viewpoint: np.ndarray | None = None
    """Where the camera was, if this is known to be one camera's frame."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Every field or array that came with it, by name."""
    unit: float | None = None
    """Metres to a unit of `xyz`, if its format settles that."""
    original: object = None
    """The file's content in its library's form, from which a file of the same format keeps everything."""

    @classmethod
    def from_columns(cls, points: np.ndarray, height: int = 1, viewpoint: np.ndarray | None = None) -> "Cloud":
        """From a structured array of any layout, with x, y, z and perhaps a colour."""
        names = points.dtype.names or ()
        if missing := [axis for axis in "xyz" if axis not in names]:
            raise InputError(f"there is no field {missing[0]!r}, only: {', '.join(names) or 'none'}")
        xyz = structured_to_unstructured(points[["x", "y", "z"]])  # a view, if they are evenly spaced
        xyz = xyz.astype(np.result_type(np.float32, xyz.dtype), copy=False)
        return cls(xyz, _colours(points), height, viewpoint, {name: points[name] for name in names})


def readings(viewpoint: np.ndarray | None) -> tuple[float, float] | None:
    """The ranges at which a point is real. A scan has no viewpoint, and no fillers."""
    return None if viewpoint is None else (NEAREST_READING, np.inf)


def parse_unit(text: str | None) -> float | None:
    """In metres."""
    if text is None or text.lower() in UNITS:
        return UNITS.get(str(text).lower())
    with suppress(ValueError):
        if 0 < float(text) < np.inf:
            return float(text)
    raise InputError(f"the unit must be one of {', '.join(UNITS)}, or a length in metres; got {text!r}")


def pack_colours(rgb: np.ndarray) -> np.ndarray:
    """(N, 3) uint8 to the 0x00RRGGBB words of PCL and RViz."""
    red, green, blue = rgb.astype(np.uint32).T
    return red << 16 | green << 8 | blue


def _colours(points: np.ndarray) -> np.ndarray | None:
    names = points.dtype.names or ()
    if packed := next((name for name in ("rgb", "rgba") if name in names), None):
        column = points[packed]
        if column.itemsize != 4:
            raise InputError(f"the field {packed!r} must be one 4-byte word, 0xAARRGGBB; it is {column.dtype.name}")
        # The bits are the colour, whatever type they are declared as.
        channels = column.view(np.dtype((np.uint8, 4)))
        return channels[:, 1:] if column.dtype.str[0] == ">" else channels[:, 2::-1]
    for triple in (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue")):
        if set(triple) <= set(names):
            return as_bytes(np.stack([points[channel] for channel in triple], 1))
    return None


def as_bytes(rgb: np.ndarray) -> np.ndarray:
    """Colours saved as 0 to 1, 0 to 255 or 16 bits, in 0 to 255."""
    if rgb.dtype == np.uint8:
        return rgb
    if rgb.dtype.kind not in "fiu":
        raise InputError(f"colours must be numbers, not {rgb.dtype}")
    values = np.nan_to_num(rgb)  # Invalid points may have no colour.
    least, most = values.min(initial=0), values.max(initial=0)
    if least < 0 or most > 65535:
        raise InputError(f"colours run from {least:g} to {most:g}; expected 0 to 1, 0 to 255 or 0 to 65535")
    scale = 255 if most <= 1 and rgb.dtype.kind == "f" else 1 if most <= 255 else 0
    # Writers widen a byte by 256 or by 257, and its high byte undoes both.
    return (np.round(values * np.float64(scale)) if scale else values // 256).astype(np.uint8)
