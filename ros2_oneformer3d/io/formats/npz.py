"""Named arrays in a NumPy archive."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...errors import InputError
from ...result import Result
from ..cloud import Cloud, Hints, as_bytes
from ..npz import read_arrays
from .tables import point_labels


def read(path: Path, _: Hints) -> Cloud:
    arrays = read_arrays(path, required=["xyz"])
    xyz, viewpoint = arrays["xyz"], arrays.get("viewpoint")
    if xyz.ndim != 2 or xyz.shape[1] != 3 or xyz.dtype.kind not in "fiu":
        raise InputError(f"xyz must be numbers of shape (N, 3), not {xyz.dtype} {xyz.shape}")
    if viewpoint is not None and (viewpoint.shape != (3,) or viewpoint.dtype.kind not in "fiu"):
        raise InputError(f"viewpoint must be three numbers; got {viewpoint.tolist()}")
    rgb = as_bytes(arrays["rgb"]) if "rgb" in arrays else None
    if rgb is not None and rgb.shape != xyz.shape:
        raise InputError(f"rgb has the shape {rgb.shape}, but xyz has {xyz.shape}")
    return Cloud(xyz, rgb, viewpoint=viewpoint, arrays=arrays)


def write(file: BinaryIO, cloud: Cloud, result: Result) -> None:
    arrays = point_labels(result) | {
        "xyz": cloud.xyz,
        "rgb": np.zeros(cloud.xyz.shape, np.uint8) if cloud.rgb is None else cloud.rgb,
        "class_names": np.array(result.class_names),
        "instance_ids": np.array([item.id for item in result.instances], np.uint32),
        "instance_classes": np.array([item.label for item in result.instances], np.uint16),
        "instance_scores": np.array([item.score for item in result.instances], np.float32),
        "up": result.up,
    }
    np.savez(file, **arrays, **({} if cloud.viewpoint is None else {"viewpoint": cloud.viewpoint}))  # type: ignore[arg-type]
