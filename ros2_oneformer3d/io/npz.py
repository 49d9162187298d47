"""NumPy archives, read without ever unpickling."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from ..errors import InputError


def read_arrays(path: Path, required: Sequence[str]) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
    except (BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise InputError(f"it is not a whole npz file of plain arrays: {error}") from error
    if missing := [name for name in required if name not in arrays]:
        raise InputError(f"it has no array named {missing[0]!r}, only: {', '.join(arrays) or 'none'}")
    return arrays
