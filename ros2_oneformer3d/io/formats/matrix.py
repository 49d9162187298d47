"""One array of points: npy, or mmdetection3d's bin, which is bare float32."""

from pathlib import Path

import numpy as np

from ...errors import InputError, first_line
from ..cloud import Cloud, Hints
from .columns import cloud_of

_MOST_COLUMNS = 32


def read(path: Path, hints: Hints) -> Cloud:
    return _read_bin(path, hints) if path.suffix.lower() == ".bin" else _read_npy(path, hints)


def _read_npy(path: Path, hints: Hints) -> Cloud:
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"it is not a whole npy file of plain numbers: {first_line(error)}") from error
    if array.dtype.names:
        return Cloud.from_columns(array.ravel())
    if array.ndim not in (2, 3) or array.shape[-1] > _MOST_COLUMNS or array.dtype.kind not in "fiu":
        raise InputError(f"it must hold numbers with a row for each point, as (N, 6); got {array.dtype} {array.shape}")
    return cloud_of(array.reshape(-1, array.shape[-1]), hints.columns, len(array) if array.ndim == 3 else 1)


def _read_bin(path: Path, hints: Hints) -> Cloud:
    names, size = hints.columns or ("x", "y", "z", "r", "g", "b"), path.stat().st_size
    advice = "name its columns, as in --columns x,y,z,intensity"
    if size % (4 * len(names)):
        raise InputError(f"its {size} bytes are not rows of {len(names)} float32: it is cut off, or {advice}")
    table = np.fromfile(path, "<f4").reshape(-1, len(names))
    if not hints.columns and ((table[:, 3:] < 0).any() or (table[:, 3:] > 255).any()):
        raise InputError(f"it does not read as x y z r g b: {advice}")
    return cloud_of(table, names)
