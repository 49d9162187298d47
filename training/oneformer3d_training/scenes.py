"""Labelled clouds, as training and evaluation read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ros2_oneformer3d.classes import NO_LABEL, ROBOT_CLASSES, SPLIT_FROM_OTHER, load_classes
from ros2_oneformer3d.errors import InputError, naming
from ros2_oneformer3d.io.atomic import replacing
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.files import WRITABLE, read_cloud

from .cells import merge_by_cell

FORMAT_VERSION = 1

_BACKGROUND = ("ceiling", "other")  # To a model that lacks these classes, their points are unlabelled.
_TOUCHING = 0.05


@dataclass(frozen=True)
class Scene:
    xyz: np.ndarray  # (N, 3) metres
    rgb: np.ndarray | None  # (N, 3) uint8
    label: np.ndarray  # (N,) index into class_names, or NO_LABEL
    instance: np.ndarray  # (N,) 0 where the point is in no object
    class_names: Sequence[str]
    viewpoint: np.ndarray | None = None  # where the camera was, for a single frame
    up: np.ndarray | None = None  # estimated when it is not given
    superpoints: np.ndarray | None = None  # (N,)
    alignment: np.ndarray | None = None  # (4, 4) to the axes in which boxes are scored
    source: str = ""  # the data set
    is_listed: np.ndarray | None = None  # for each class, whether the scene's own list had it
    pixels: np.ndarray | None = None  # (N, 3) of a camera frame: u and v from -1 to 1 across its image, and depth
    image: np.ndarray | None = None  # (H, W, 3) uint8, which outlasts the thinning of the points

    def select(self, points: np.ndarray) -> "Scene":
        """The points at these indices."""
        per_point = {name: getattr(self, name) for name in ("xyz", "rgb", "label", "instance", "superpoints", "pixels")}
        return replace(
            self, **{name: part.take(points, axis=0) for name, part in per_point.items() if part is not None}
        )

    def thinned(self, spacing: float) -> "Scene":
        """One valid point in each cell. Near a camera there are hundreds to a voxel, which only slow training."""
        valid = np.flatnonzero(np.isfinite(self.xyz[:, 0]))
        return self.select(valid[merge_by_cell(self.xyz[valid], spacing)[1]])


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


def find_scenes(*folders: Path) -> list[Path]:
    paths = []
    for folder in folders:
        found = sorted(path for path in folder.rglob("*") if path.suffix.lower() in WRITABLE and path.name[0] != ".")
        if not found:
            raise InputError(f"{folder} is no folder with labelled {', '.join(WRITABLE)} files in it")
        paths += found
    return paths


def label_names(labelled_with: str | Path, class_names: Sequence[str], added: Sequence[str] = ()) -> tuple[str, ...]:
    """What the numbers mean in files that were labelled with a list of classes.

    That list comes first. Then come the classes being `added`, or else those that were added to the model before.
    """
    listed = [c.name for c in load_classes(labelled_with)]
    bundled = [c.name for c in ROBOT_CLASSES]
    own = added or [name for name in class_names if name not in bundled]
    return (*listed, *(name for name in own if name not in listed))


def load_scene(
    path: Path, class_names: Sequence[str], things: Sequence[int] = (), numbered_as: Sequence[str] = ()
) -> Scene:
    """Read a scene, and renumber its labels by name to `class_names`.

    In a file that names no classes, the labels count in `numbered_as`, or else in `class_names`.

    Where none of the points of one of the `things` has an instance, each connected piece becomes one.
    """
    cloud = read_cloud(path)
    arrays = cloud.arrays
    with naming(path):
        if (version := arrays.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise InputError(f"it has format version {version}, and this release reads {FORMAT_VERSION}")
        label, instance = _whole_numbers(cloud, "label", NO_LABEL), _whole_numbers(cloud, "instance", 0)
        if label is None:
            raise InputError(f"it has no field named label, only: {', '.join(arrays)}")
        if "class_names" not in arrays and not numbered_as:
            _refuse_ambiguous(label, class_names)
        names = np.ravel(arrays.get("class_names", numbered_as or class_names)).astype(str).tolist()
        label = _renumbered(label, names, class_names)
        instance = _with_missing_objects(
            cloud.xyz, label, np.zeros_like(label, np.int64) if instance is None else instance, things
        )
        superpoints = _whole_numbers(cloud, "superpoints", 0)
    up, alignment, source = arrays.get("up"), arrays.get("alignment"), str(arrays.get("source", ""))
    return Scene(
        cloud.xyz,
        cloud.rgb,
        label,
        instance,
        class_names,
        cloud.viewpoint,
        up,
        superpoints,
        alignment,
        source,
        np.isin(class_names, names),
        arrays.get("pixels"),
        arrays.get("image"),
    )


def _whole_numbers(cloud: Cloud, name: str, blank: int) -> np.ndarray | None:
    """CloudCompare saves a field as floats, under a prefix. NaN and negative values give `blank`."""
    fields = [values for key, values in cloud.arrays.items() if key.lower().removeprefix("scalar_") == name]
    if not fields:
        return None
    values = fields[0]
    if len(fields) > 1:
        raise InputError(f"it has {len(fields)} fields for {name}: delete all but one")
    if values.shape != cloud.xyz.shape[:1] or values.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold one number for each of the {len(cloud.xyz)} points")
    if values.dtype.kind != "u":
        values = np.where(values >= 0, values, np.int64(blank))
    if values.dtype.kind == "f" and not (np.isfinite(values).all() and np.array_equal(values, values.round())):
        raise InputError(f"{name} must hold whole numbers; was the cloud resampled with interpolation?")
    return values.astype(np.int64)


def without_vague_labels(scene: Scene) -> Scene:
    """Unlabel `other` if the scene's own list lacked some of the model's finer classes.

    Those are then within `other`, which must not teach the model that a person is `other`.
    """
    if "other" not in scene.class_names or scene.is_listed is None:
        return scene
    if scene.is_listed[np.isin(scene.class_names, SPLIT_FROM_OTHER)].all():
        return scene
    return replace(scene, label=np.where(scene.label == scene.class_names.index("other"), NO_LABEL, scene.label))


def _refuse_ambiguous(label: np.ndarray, class_names: Sequence[str]) -> None:
    """Under release 0.2 a user's own classes began at 22, where the bundled model now has more of its own."""
    for number, (bundled, name) in enumerate(zip(ROBOT_CLASSES, class_names, strict=False)):
        if name == bundled.name and name in SPLIT_FROM_OTHER and (label == number).any():
            raise InputError(
                f"its label {number} is {name} if this release labelled it, but a class of your own if 0.2 did: "
                "give --labelled-with robot or --labelled-with robot-0.2"
            )


def _renumbered(label: np.ndarray, names: Sequence[str], new_names: Sequence[str]) -> np.ndarray:
    labelled = label[label != NO_LABEL]
    if labelled.max(initial=0) >= len(names):
        raise InputError(
            f"it has the label {labelled.max()}, but there are {len(names)} classes, counted from 0: "
            "name more with --add-class or --classes"
        )
    names = ["other" if name in SPLIT_FROM_OTHER and name not in new_names else name for name in names]
    used = [
        index
        for index in np.flatnonzero(np.bincount(labelled)).tolist()
        if names[index] in new_names or names[index] not in _BACKGROUND
    ]
    if unknown := [names[index] for index in used if names[index] not in new_names]:
        raise InputError(
            f"it uses classes that the model lacks: {', '.join(unknown)}. To train them, give --add-class or --classes"
        )
    numbers = np.full(NO_LABEL + 1, NO_LABEL, np.uint16)
    numbers[used] = [new_names.index(names[index]) for index in used]
    return numbers[label]


def _with_missing_objects(
    xyz: np.ndarray, label: np.ndarray, instance: np.ndarray, things: Sequence[int]
) -> np.ndarray:
    present, numbered = (np.flatnonzero(np.bincount(labels)) for labels in (label, label[instance > 0]))
    for thing in np.setdiff1d(np.intersect1d(present, things), numbered):
        points = np.flatnonzero((label == thing) & np.isfinite(xyz).all(1))
        if len(points):
            cells, _, cell = merge_by_cell(xyz[points] - xyz[points[0]], _TOUCHING)
            first, second = KDTree(cells).query_pairs(2 * _TOUCHING, output_type="ndarray").T
            graph = coo_matrix((np.ones(len(first), bool), (first, second)), shape=(len(cells), len(cells)))
            instance[points] = instance.max() + 1 + connected_components(graph, directed=False)[1][cell]
    return instance
