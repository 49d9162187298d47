"""ScanNet's meshes."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ros2_oneformer3d.errors import InputError
from ros2_oneformer3d.geometry.superpoints import mesh_superpoints
from ros2_oneformer3d.io.formats.ply import read_triangle_mesh

from ..scenes import Scene
from .labels import LabelTable, labelled_scene


def find_scans(source: Path) -> dict[str, Path]:
    """`source` is the download's folder, or its `scans` or `scans_test`, or a folder of frames."""
    folder = source / "scans" if (source / "scans").is_dir() else source
    return {path.name: path for path in sorted(folder.glob("scene*")) if path.is_dir()}


def read_scan(benchmark: str, table: LabelTable, folder: Path) -> Iterator[tuple[str, Scene]]:
    def part(ending: str) -> Path:
        return folder / f"{folder.name}{ending}"

    mesh, faces = read_triangle_mesh(part("_vh_clean_2.ply"))
    if mesh.rgb is None:
        raise InputError("its mesh has no colours")
    ids, instance = np.zeros((2, len(mesh.xyz)), np.int64)
    annotation = part(".aggregation.json"), part("_vh_clean_2.0.010000.segs.json")
    if any(path.exists() for path in annotation):  # The test scans have neither.
        groups, segments = (json.loads(path.read_bytes()) for path in annotation)
        segment = np.array(segments["segIndices"])
        if segment.shape != ids.shape:
            raise InputError(f"its mesh has {len(ids)} vertices, but its segments cover {len(segment)}")
        for group in groups["segGroups"]:
            if group["label"] not in table.by_name:
                raise InputError(f"the table of labels lacks {group['label']!r}")
            members = np.isin(segment, group["segments"])
            ids[members], instance[members] = table.by_name[group["label"]], group["objectId"] + 1
    lines = part(".txt").read_text().splitlines() if part(".txt").exists() else []
    matrices = [
        np.array(line.split("=")[1].split(), float).reshape(4, 4) for line in lines if line.startswith("axisAlignment")
    ]
    superpoints = mesh_superpoints(mesh.xyz, faces).astype(np.uint32)
    yield (
        "",
        labelled_scene(
            benchmark, mesh.xyz, mesh.rgb, ids, instance, superpoints=superpoints, alignment=next(iter(matrices), None)
        ),
    )
