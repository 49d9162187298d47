"""From a data set's own label ids to our classes."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ros2_oneformer3d.classes import NO_LABEL, class_rows
from ros2_oneformer3d.errors import InputError

from ..scenes import Scene

TABLE_NAME = "scannetv2-labels.combined.tsv"


@cache
def class_ids(name: str) -> dict[str, int]:
    """For a bundled list of classes, in its order."""
    return {row[0]: int(row[3]) for row in class_rows(name)}


def labelled_scene(
    source: str, xyz: np.ndarray, rgb: np.ndarray, ids: np.ndarray, instance: np.ndarray, **more: np.ndarray | None
) -> Scene:
    """A z-up scene whose `ids` are those of the data set `source`.

    ScanNet gets the bundled model's first 22 classes: its 20, its ceilings, and `other` for all else that it labels.
    """
    table = class_ids("robot-0.2" if source == "scannet" else source)
    names, lookup = list(table), np.full(max(*table.values(), ids.max(initial=0)) + 1, NO_LABEL, np.uint16)
    if source == "scannet":
        lookup[1:] = names.index("other")
    lookup[list(table.values())] = range(len(table))
    label = np.where(ids >= 0, lookup[ids.clip(0)], NO_LABEL).astype(np.uint16)
    xyz, up = xyz.astype(np.float32), np.eye(3)[2]
    return Scene(
        xyz, rgb.astype(np.uint8), label, instance.clip(0).astype(np.uint32), names, up=up, source=source, **more
    )


@dataclass(frozen=True)
class LabelTable:
    """ScanNet's table, for one benchmark: NYU40 ids for scannet, and its own for scannet200."""

    by_name: dict[str, int]
    by_image_id: np.ndarray

    @classmethod
    def find(cls, source: Path, given: Path | None, benchmark: str) -> "LabelTable":
        places = [given] if given else [folder / TABLE_NAME for folder in (source, source.resolve().parent)]
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise InputError(f"ScanNet's table of labels is not at {' or '.join(map(str, places))}: give --label-table")
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        column = "nyu40id" if benchmark == "scannet" else "id"
        try:
            by_image_id = np.zeros(1 << 16, np.int64)
            by_image_id[[int(row["id"]) for row in rows]] = [int(row[column]) for row in rows]
            return cls({row["raw_category"]: int(row[column]) for row in rows}, by_image_id)
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"{path} needs the tab-separated columns id, raw_category and nyu40id ({error})"
            ) from error
