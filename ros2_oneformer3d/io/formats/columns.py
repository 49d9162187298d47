"""What the columns of a plain table of numbers mean."""

import re
from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ..cloud import Cloud

_ALIASES = {"r": "red", "g": "green", "b": "blue", "rf": "red", "gf": "green", "bf": "blue"}
_ALIASES |= {"easting": "x", "northing": "y", "elevation": "z"}
_COLOUR = ("red", "green", "blue")
_SAMPLE_ROWS = 5000


def plain_name(title: str) -> str:
    """Such as x for `//X` or `x [m]`."""
    name = re.sub(r"[(\[].*", "", title).strip("/#%\"' \t").lower()
    return _ALIASES.get(name, name)


def cloud_of(table: np.ndarray, titles: Sequence[str] | None, height: int = 1) -> Cloud:
    """From (N, C) numbers. With no titles, the first three are the position, and a colour is looked for."""
    if table.shape[1] < 3:
        raise InputError(f"it has {table.shape[1]} columns, and x, y and z need three")
    names = [plain_name(title) for title in titles] if titles else _guessed_names(table)
    if len(names) != table.shape[1]:
        raise InputError(f"it has {table.shape[1]} columns, but --columns names {len(names)}")
    if twice := [name for name in ("x", "y", "z", *_COLOUR) if names.count(name) > 1]:
        raise InputError(f"two columns are named {twice[0]}: name them with --columns")
    columns = {name: table[:, place] for place, name in enumerate(names) if name.strip("_")}
    for name in {"rgb", "rgba"} & set(columns):  # PCL prints a packed colour as a whole number, or as a tiny float.
        words = np.nan_to_num(columns[name])
        columns[name] = (
            words.astype(np.int64).astype(np.uint32) if words.max(initial=0) > 1 else words.astype(np.float32)
        )
    points = np.rec.fromarrays(list(columns.values()), dtype=[(name, part.dtype) for name, part in columns.items()])
    return Cloud.from_columns(np.asarray(points), height, np.zeros(3) if height > 1 else None)


def _guessed_names(table: np.ndarray) -> list[str]:
    sample = table[:: 1 + len(table) // _SAMPLE_ROWS]
    sample = sample[np.isfinite(sample).all(1)].astype(np.float64)
    starts = range(3, table.shape[1] - 2 if len(sample) else 0)
    normals = [at for at in starts if np.mean(np.abs(np.linalg.norm(sample[:, at : at + 3], axis=1) - 1) < 0.02) > 0.9]
    colours = [
        at for at in starts if _is_colour(sample[:, at : at + 3]) and all(abs(at - other) > 2 for other in normals)
    ]
    if len(colours) > 1:  # Red, green and blue rise and fall together; an intensity or a label beside them does not.
        gaps = [np.abs(sample[:, at : at + 3] - sample[:, at : at + 3].mean(1, keepdims=True)).mean() for at in colours]
        colours = [at for at, gap in zip(colours, gaps, strict=True) if gap <= 2 * min(gaps)]
    if len(colours) > 1:
        places = " or ".join(f"{at + 1} to {at + 3}" for at in colours)
        raise InputError(f"its colour could be in columns {places}: name them, as in --columns x,y,z,_,r,g,b")
    names = ["x", "y", "z", *["_"] * (table.shape[1] - 3)]
    for at in colours:
        names[at : at + 3] = _COLOUR
    return names


def _is_colour(values: np.ndarray) -> bool:
    most = values.max(initial=0)
    is_whole = values == values.round()
    return (
        len(values) > 0
        and values.min() >= 0
        and (most <= 1 or (most <= 65535 and is_whole.all()) or (most <= 255 and not is_whole.all(0).any()))
    )
