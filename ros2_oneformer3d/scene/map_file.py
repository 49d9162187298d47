"""A map as one npz file of plain arrays."""

from pathlib import Path

import numpy as np

from ..classes import NO_LABEL, ObjectClass
from ..errors import InputError
from ..geometry.boxes import Box
from ..io.npz import read_arrays
from .map_loops import VOXEL
from .memory import Memory
from .objects import Ids, Remembered

FORMAT_VERSION = 1

_VOXEL_FIELDS = ("key", "labels", "label_votes", "objects", "object_votes", "votes", "seen_at", "misses")
_OBJECT_FIELDS = ("score", "sightings", "seen_at", "owned", "shown", "cleared")
_BOX_FIELDS = ("center", "size", "rotation")


def map_arrays(memory: Memory, frame: str) -> dict[str, np.ndarray]:
    rows, objects = memory.map.occupied(), list(memory.objects.values())
    pairs = [(number, *pair) for number, known in memory.objects.items() for pair in known.one_with.items()]
    arrays = {
        "map_format_version": FORMAT_VERSION,
        "frame": frame,
        "class_names": [c.name for c in memory.classes],
        "voxel_size": memory.map.edge,
        "origin": memory.origin,
        "frames": memory.frames,
        "last_id": memory.ids.last,
        "voxel_position": memory.map.positions[rows],
        **{f"voxel_{name}": memory.map.voxels[name][rows] for name in _VOXEL_FIELDS},
        "object_id": list(memory.objects),
        "object_class_votes": [
            [known.class_votes.get(label, 0) for label in range(len(memory.classes))] for known in objects
        ],
        **{f"object_{name}": [getattr(known, name) for known in objects] for name in _OBJECT_FIELDS},
        **{f"box_{name}": [getattr(known.box, name) for known in objects] for name in _BOX_FIELDS},
        "object_pairs": pairs,
    }
    return {name: np.asarray(values) for name, values in arrays.items()}


def read_map(path: Path, classes: tuple[ObjectClass, ...], capacity: int) -> tuple[Memory, str]:
    """Also the frame that it was made in."""
    arrays = read_arrays(path, required=["map_format_version"])
    if (version := arrays["map_format_version"].tolist()) != FORMAT_VERSION:
        raise InputError(f"it has format version {version}, and this release reads {FORMAT_VERSION}")
    try:
        if (names := arrays["class_names"].tolist()) != [c.name for c in classes]:
            raise InputError(f"it was made by a model with other classes: {', '.join(names)}")
        if (count := len(arrays["voxel_key"])) > capacity:
            raise InputError(f"it has {count:,} voxels: start the node with at least that many map_voxels")
        return _memory_from(arrays, classes, capacity), str(arrays["frame"])
    except InputError:
        raise
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"it is a damaged map ({type(error).__name__}: {error})") from error


def _memory_from(arrays: dict[str, np.ndarray], classes: tuple[ObjectClass, ...], capacity: int) -> Memory:
    memory = Memory(classes, float(arrays["voxel_size"]), capacity, Ids(int(arrays["last_id"])))
    memory.origin = arrays["origin"].reshape(3)
    memory.frames, voxels = int(arrays["frames"]), np.zeros(len(arrays["voxel_key"]), VOXEL)
    for name in _VOXEL_FIELDS:
        voxels[name] = arrays[f"voxel_{name}"]
    if not np.isin(voxels["labels"], [*range(len(classes)), NO_LABEL]).all() or not (voxels["votes"] > 0).all():
        raise ValueError("a voxel has no votes, or a label that is no class")
    memory.map.restore(voxels, arrays["voxel_position"].reshape(len(voxels), 3))
    for row, number in enumerate(arrays["object_id"].tolist()):
        memory.objects[number] = Remembered(
            Box(*(arrays[f"box_{name}"][row] for name in _BOX_FIELDS)),
            {label: votes for label, votes in enumerate(arrays["object_class_votes"][row].tolist()) if votes},
            **{name: arrays[f"object_{name}"][row].item() for name in _OBJECT_FIELDS},
        )
    for number, other, count in arrays["object_pairs"].tolist():
        memory.objects[number].one_with[other] = count
    return memory
