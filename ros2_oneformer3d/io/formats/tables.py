"""Labelled points as one structured array, which several formats write."""

from collections.abc import Sequence

import numpy as np

from ...classes import ObjectClass, palette
from ...result import MapPoints, Result


def point_labels(result: Result) -> dict[str, np.ndarray]:
    return {name: getattr(result, name) for name in ("label", "instance", "semantic", "confidence")}


def channels(rgb: np.ndarray | None) -> dict[str, np.ndarray]:
    return {} if rgb is None else dict(zip(("red", "green", "blue"), rgb.T, strict=True))


def table_of(xyz: np.ndarray, columns: dict[str, np.ndarray]) -> np.ndarray:
    with np.errstate(over="ignore"):
        single = xyz.astype(np.float32, copy=False)
    # More programs read float32, so it is taken whenever it loses nothing.
    xyz = single if single is xyz or np.array_equal(single, xyz, equal_nan=True) else xyz.astype(np.float64)
    # PCL reads a label only if it is 32 bits wide.
    named = dict(zip("xyz", xyz.T, strict=True)) | columns | {"label": columns["label"].astype(np.uint32)}
    return np.rec.fromarrays(list(named.values()), dtype=[(name, column.dtype) for name, column in named.items()])


def map_table(points: MapPoints, classes: Sequence[ObjectClass]) -> np.ndarray:
    """A map keeps no colours of its own, so its points have their label's."""
    colours = channels(palette(classes).take(points.label, axis=0, mode="clip"))
    labels = {"instance": points.instance.astype(np.uint32), "confidence": points.confidence.astype(np.float32)}
    return table_of(points.xyz, colours | {"label": points.label} | labels)
