"""Labelled clouds, as training and evaluation read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.errors import InputError, naming
from ros2_oneformer3d.io.atomic import replacing
from ros2_oneformer3d.io.cloud import as_bytes
from ros2_oneformer3d.io.npz import read_arrays

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Scene:
    xyz: np.ndarray  # (N, 3) metres
    rgb: np.ndarray | None  # (N, 3) uint8
    label: np.ndarray  # (N,) index into class_names, or NO_LABEL
    instance: np.ndarray  # (N,) 0 where the point is in no object
    class_names: Sequence[str]
    viewpoint: np.ndarray | None = None  # where the camera was, for a single frame
    up: np.ndarray | None = None  # estimated when it is not given

    def select(self, points: np.ndarray) -> "Scene":
        """The points at these indices."""
        rgb = None if self.rgb is None else self.rgb.take(points, axis=0)
        return replace(
            self, xyz=self.xyz.take(points, axis=0), rgb=rgb, label=self.label[points], instance=self.instance[points]
        )


def find_segments(label: np.ndarray, instance: np.ndarray, things: Sequence[int]) -> tuple[np.ndarray, ...]:
    """Each segment's class, whether it is an object, and each point's segment. Objects sort by their ids.

    A segment is one object, or all the points of one class that are in no object.
    """
    keys = instance.astype(np.int64) * np.isin(label, things) * (NO_LABEL + 1) + label
    keys, point_segment = np.unique(keys, return_inverse=True)
    return keys % (NO_LABEL + 1), keys > NO_LABEL, point_segment


def save_scene(path: Path, scene: Scene) -> None:
    arrays = {name: np.asarray(value) for name, value in vars(scene).items() if value is not None}
    with replacing(path) as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)  # type: ignore[arg-type]


def find_scenes(folder: Path) -> list[Path]:
    paths = sorted(
        path for path in folder.rglob("*") if path.suffix.lower() == ".npz" and not path.name.startswith(".")
    )
    if not paths:
        raise InputError(f"there is no labelled .npz file in {folder}")
    return paths


def load_scene(path: Path, class_names: Sequence[str]) -> Scene:
    """With its labels renumbered by name to `class_names`."""
    with naming(path):
        arrays = read_arrays(path, required=("xyz", "label", "instance", "class_names"))
        if (version := arrays.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise InputError(f"it has format version {version}, and this release reads {FORMAT_VERSION}")
        xyz, label, instance = arrays["xyz"], arrays["label"], arrays["instance"]
        for name, values in (("label", label), ("instance", instance)):
            if values.shape != xyz.shape[:1] or values.dtype.kind not in "iu" or values.min(initial=0) < 0:
                raise InputError(f"{name} must hold one integer from 0 up for each row of xyz {xyz.shape}")
        label = _renumbered(label, arrays["class_names"].ravel().tolist(), class_names)
        rgb = as_bytes(arrays["rgb"]) if "rgb" in arrays else None
    return Scene(xyz, rgb, label, instance, class_names, arrays.get("viewpoint"), arrays.get("up"))


def _renumbered(label: np.ndarray, names: Sequence[str], new_names: Sequence[str]) -> np.ndarray:
    used = np.flatnonzero(np.bincount(label[label < NO_LABEL].astype(np.intp))).tolist()
    if max(used, default=0) >= len(names) or label.max(initial=0) > NO_LABEL:
        raise InputError(f"a label is beyond its {len(names)} class_names; {NO_LABEL} marks unlabelled points")
    if unknown := [names[index] for index in used if names[index] not in new_names]:
        raise InputError(f"it uses classes that the model lacks: {', '.join(map(str, unknown))}")
    numbers = np.full(NO_LABEL + 1, NO_LABEL, np.uint16)
    numbers[used] = [new_names.index(names[index]) for index in used]
    return numbers[label]
