"""A data set that mmdetection3d has already prepared. Its pickled index is never opened."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ros2_oneformer3d.errors import InputError

from ..scenes import Scene
from .labels import labelled_scene


def find_clouds(source: Path) -> dict[str, Path]:
    """Rooms of S3DIS, named like Area_5_office_1, get a folder for each area."""
    paths = sorted(source.glob("points/[!.]*.bin"))
    return {f"{path.stem[:6]}/{path.stem[7:]}" if path.stem.startswith("Area_") else path.stem: path for path in paths}


def read_cloud(benchmark: str, path: Path) -> Iterator[tuple[str, Scene]]:
    if path.stat().st_size % 24:
        raise InputError(f"{path} is cut off, or its points are not six floats")
    points, masks = np.fromfile(path, "<f4").reshape(-1, 6), {}
    for kind in ("semantic_mask", "instance_mask", "super_points"):
        if (mask_path := path.parents[1] / kind / path.name).exists():
            masks[kind] = np.fromfile(mask_path, "<i8")
            if len(masks[kind]) != len(points):
                raise InputError(f"{mask_path} has {len(masks[kind])} entries for {len(points)} points")
    if ("semantic_mask" in masks) != ("instance_mask" in masks):  # The test scans have neither.
        raise InputError("it has only one of its semantic_mask and its instance_mask")
    ids, instance = (masks.get(kind, np.full(len(points), -1)) for kind in ("semantic_mask", "instance_mask"))
    if ids.max(initial=0) > {"scannet": 40, "s3dis": 12}.get(benchmark, 65535):
        raise InputError(f"the label {ids.max()} is none of {benchmark}'s: is this another data set?")
    yield (
        "",
        labelled_scene(benchmark, points[:, :3], points[:, 3:], ids, instance, superpoints=masks.get("super_points")),
    )
