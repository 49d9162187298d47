"""A map as one npz file of plain arrays.

Positions and boxes are in the map's own frame, and `voxel_position` is measured from `origin`. `anchor_rotation` and
`anchor_position` give the pose of that frame in `frame`. Format version 1 lacks them, as its two frames are one.
Labels index `class_names`.
"""

from pathlib import Path

import numpy as np

from ..classes import NO_LABEL, ObjectClass
from ..errors import InputError
from ..geometry.boxes import Box
from ..geometry.pose import Pose
from ..io.npz import read_arrays
from .map_loops import VOXEL
from .memory import Memory
from .objects import Ids, Remembered

FORMAT_VERSION = 2

_VOXEL_FIELDS = ("key", "labels", "label_votes", "objects", "object_votes", "votes", "seen_at", "misses")
_OBJECT_FIELDS = ("score", "sightings", "seen_at", "owned", "shown", "cleared")
_BOX_SHAPES = {"center": (3,), "size": (3,), "rotation": (3, 3)}
_MOST_IDS = 2**30
"""Ids are stored in 31 bits, and must leave room to go on counting."""

Arrays = dict[str, np.ndarray]


def map_arrays(memory: Memory, frame: str) -> Arrays:
    rows = memory.map.occupied()
    objects = list(memory.objects.values())
    pairs = [(number, *pair) for number, known in memory.objects.items() for pair in known.one_with.items()]
    arrays = {
        "map_format_version": FORMAT_VERSION,
        "frame": frame,
        "class_names": [c.name for c in memory.classes],
        "voxel_size": memory.map.edge,
        "origin": memory.origin,
        "anchor_rotation": memory.anchor.rotation,
        "anchor_position": memory.anchor.position,
        "frames": memory.frames,
        "last_id": memory.ids.last,
        "voxel_position": memory.map.positions[rows],
        **{f"voxel_{name}": memory.map.voxels[name][rows] for name in _VOXEL_FIELDS},
        "object_id": list(memory.objects),
        "object_class_votes": [
            [known.class_votes.get(label, 0) for label in range(len(memory.classes))] for known in objects
        ],
        **{f"object_{name}": [getattr(known, name) for known in objects] for name in _OBJECT_FIELDS},
        **{f"box_{name}": [getattr(known.box, name) for known in objects] for name in _BOX_SHAPES},
        "object_pairs": pairs,
    }
    return {name: np.asarray(values) for name, values in arrays.items()}


def read_map(path: Path, classes: tuple[ObjectClass, ...], capacity: int) -> tuple[Memory, str]:
    """Returns the map, with the labels that its classes have among `classes`, and the frame that it was made in."""
    arrays = read_arrays(path, required=["map_format_version"])
    version = np.asarray(arrays["map_format_version"]).tolist()
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"it has format version {version}, and this release reads 1 to {FORMAT_VERSION}")
    if version == 1:
        arrays |= {"anchor_rotation": np.eye(3), "anchor_position": np.zeros(3)}
    try:
        if (count := len(arrays["voxel_key"])) > capacity:
            raise InputError(f"it has {count:,} voxels: start the node with at least that many map_voxels")
        return _memory_from(arrays, classes, capacity), str(arrays["frame"])
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"it is a damaged map ({type(error).__name__}: {error})") from error


def _memory_from(arrays: Arrays, classes: tuple[ObjectClass, ...], capacity: int) -> Memory:
    _check_numbers(arrays)
    new_label = _new_labels(arrays, classes)
    memory = Memory(classes, float(arrays["voxel_size"]), capacity, Ids(int(arrays["last_id"])))
    memory.origin = arrays["origin"].reshape(3)
    memory.anchor = Pose(arrays["anchor_rotation"].reshape(3, 3), arrays["anchor_position"].reshape(3))
    memory.frames = int(arrays["frames"])

    voxels = np.zeros(len(arrays["voxel_key"]), VOXEL)
    for name in _VOXEL_FIELDS:
        voxels[name] = arrays[f"voxel_{name}"]
    voxels["labels"] = new_label[voxels["labels"]]
    memory.map.restore(voxels, arrays["voxel_position"].reshape(len(voxels), 3))

    for row, number in enumerate(arrays["object_id"].tolist()):
        box = Box(*(arrays[f"box_{name}"][row].reshape(shape) for name, shape in _BOX_SHAPES.items()))
        class_votes = enumerate(arrays["object_class_votes"][row].tolist())
        memory.objects[int(number)] = Remembered(
            box,
            {int(new_label[label]): votes for label, votes in class_votes if votes},
            **{name: arrays[f"object_{name}"][row].item() for name in _OBJECT_FIELDS},
        )
    for number, other, count in arrays["object_pairs"].tolist():
        memory.objects[number].one_with[other] = count
    return memory


def _check_numbers(arrays: Arrays) -> None:
    """Raises ValueError for values that would fail only later, once the present map has been replaced."""
    numbers = [values for values in arrays.values() if values.dtype.kind != "U"]
    rotations = np.vstack([arrays[name].reshape(-1, 3, 3) for name in ("anchor_rotation", "box_rotation")])
    ids = arrays["object_id"]
    rules = {
        "a number is not finite": all(np.isfinite(values).all() for values in numbers),
        "the voxel size is not positive": arrays["voxel_size"] > 0,
        "a voxel has no votes": (arrays["voxel_votes"] > 0).all(),
        "a label is no class": np.isin(arrays["voxel_labels"], [*range(len(arrays["class_names"])), NO_LABEL]).all(),
        "an object has no class": all(votes.min() >= 0 and votes.any() for votes in arrays["object_class_votes"]),
        "an id is out of range": ids.min(initial=1) > 0 and ids.max(initial=0) <= arrays["last_id"] < _MOST_IDS,
        "a rotation is none": np.allclose(np.linalg.det(rotations), 1, atol=0.01),
    }
    for fault, holds in rules.items():
        if not holds:
            raise ValueError(fault)


def _new_labels(arrays: Arrays, classes: tuple[ObjectClass, ...]) -> np.ndarray:
    """Returns a table from the file's labels to the model's, by name. A class without a vote need not exist."""
    names = arrays["class_names"].tolist()
    has_votes = np.isin(np.arange(len(names)), arrays["voxel_labels"][arrays["voxel_label_votes"] > 0])
    has_votes |= arrays["object_class_votes"].reshape(-1, len(names)).any(0)
    label_of = {kind.name: label for label, kind in enumerate(classes)}
    if missing := [name for name, is_used in zip(names, has_votes, strict=True) if is_used and name not in label_of]:
        raise InputError(f"it has classes that this model lacks: {', '.join(missing)}")
    table = np.full(NO_LABEL + 1, NO_LABEL)
    table[: len(names)] = [label_of.get(name, 0) for name in names]
    return table
