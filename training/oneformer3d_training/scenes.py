"""Labelled clouds, as training and evaluation read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.errors import InputError
from ros2_oneformer3d.io.atomic import replacing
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
        return replace(self, xyz=self.xyz.take(points, axis=0), rgb=rgb, label=self.label[points], instance=self.instance[points])


def save_scene(path: Path, scene: Scene) -> None:
    arrays = {name: np.asarray(value) for name, value in vars(scene).items() if value is not None}
    with replacing(path) as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)  # type: ignore[arg-type]


def find_scenes(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".npz" and not path.name.startswith("."))
    if not paths:
        raise InputError(f"there is no labelled .npz file in {folder}")
    return paths


def load_scene(path: Path, class_names: Sequence[str]) -> Scene:
    """With its labels renumbered by name to `class_names`."""
    arrays = read_arrays(path, required=("xyz", "label", "instance", "class_names"))
    if (version := arrays.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, and this release reads {FORMAT_VERSION}")
    xyz, label, instance, names = arrays["xyz"], arrays["label"], arrays["instance"], arrays["class_names"].tolist()
    for name, values in (("label", label), ("instance", instance)):
        if values.shape != xyz.shape[:1] or values.dtype.kind not in "iu" or values.min(initial=0) < 0:
            raise InputError(f"{path}: {name} must hold one integer from 0 up for each of the {len(xyz)} points")
    used = np.flatnonzero(np.bincount(label[label < NO_LABEL].astype(np.intp)))
    if used.max(initial=0) >= len(names) or label.max(initial=0) > NO_LABEL:
        raise InputError(f"{path}: a label is beyond its {len(names)} class_names; {NO_LABEL} marks unlabelled points")
    if unknown := [names[index] for index in used if names[index] not in class_names]:
        raise InputError(f"{path} uses classes that the model lacks: {', '.join(map(str, unknown))}")
    renumbered = np.full(NO_LABEL + 1, NO_LABEL, np.uint16)
    renumbered[used] = [class_names.index(names[index]) for index in used]
    return Scene(xyz, arrays.get("rgb"), renumbered[label], instance, class_names, arrays.get("viewpoint"), arrays.get("up"))
