"""Which reader serves which data set in which layout."""

from functools import partial
from pathlib import Path

from ros2_oneformer3d.errors import InputError

from ..writing import Maker
from . import mmdetection, s3dis, scannet, scannet_frames, structured3d
from .labels import LabelTable


def open_data_set(
    name: str, layout: str, source: Path, label_table: Path | None, every: int
) -> tuple[Maker, dict[str, Path]]:
    """The reader, and the sources that it takes by name."""
    is_scannet, make = name.startswith("scannet"), None
    if layout == "mmdet" and name != "structured3d":
        make, sources, expected = partial(mmdetection.read_cloud, name), mmdetection.find_clouds(source), "points/*.bin"
    elif is_scannet:
        sources, expected = scannet.find_scans(source), "scene0000_00/"
        if layout == "25k":
            make = partial(scannet_frames.read_subset) if name == "scannet" else None
        else:
            table = LabelTable.find(source, label_table, name)
            make = (
                partial(scannet.read_scan, name, table)
                if layout == "raw"
                else partial(scannet_frames.read_stream, name, table, every)
            )
    elif layout == "raw" and name == "s3dis":
        make, sources, expected = partial(s3dis.read_room), s3dis.find_rooms(source), "Area_1/*/Annotations/"
    elif layout == "raw":
        make, sources, expected = (
            partial(structured3d.read_panorama),
            structured3d.find_panoramas(source),
            "scene_00000/2D_rendering/",
        )
    if make is None:
        raise InputError(f"{name} does not come in the layout {layout}")
    if not sources:
        raise InputError(f"{source} holds nothing like {expected}")
    return make, sources
