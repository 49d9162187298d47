"""NumPy archives, read without ever unpickling."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from ..errors import InputError, first_line


def read_arrays(path: Path, required: Sequence[str]) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        try:
            with NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
        except Exception as error:  # One flipped bit can make zipfile, zlib or NumPy's parser raise almost anything.
            raise InputError(f"it is not a whole npz file of plain arrays: {first_line(error)}") from error
    if missing := [name for name in required if name not in arrays]:
        raise InputError(f"it has no array named {missing[0]!r}, only: {', '.join(arrays) or 'none'}")
    return arrays
