"""ScanNet's single frames: from `.sens` streams with their 2D labels, or from the 25k subset."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from ros2_oneformer3d.errors import InputError

from ..frames import with_camera_view
from ..scenes import Scene
from .labels import LabelTable, labelled_scene
from .sens import Frame, read_sens

_SPACING = 0.01


def read_stream(benchmark: str, table: LabelTable, every: int, folder: Path) -> Iterator[tuple[str, Scene]]:
    with ExitStack() as stack:
        labels, instances = (stack.enter_context(_archive(folder, kind)) for kind in ("label", "instance"))
        members = [{Path(name).name: name for name in archive.namelist()} for archive in (labels, instances)]
        for frame in read_sens(folder / f"{folder.name}.sens", every):
            name = f"{frame.index}.png"
            if np.isfinite(frame.pose).all():
                ids = table.by_image_id[read_image(labels.open(members[0][name]))]
                yield from _scenes(benchmark, frame, ids, read_image(instances.open(members[1][name])))


def read_subset(folder: Path) -> Iterator[tuple[str, Scene]]:
    depth_intrinsics, colour_intrinsics = (
        np.loadtxt(folder / f"intrinsics_{camera}.txt") for camera in ("depth", "color")
    )
    for path in sorted((folder / "depth").glob("[0-9]*.png")):
        pose, colour = (
            np.loadtxt(folder / "pose" / f"{path.stem}.txt"),
            read_image(folder / "color" / f"{path.stem}.jpg"),
        )
        if np.isfinite(pose).all():
            frame = Frame(int(path.stem), pose, read_image(path) / 1000, depth_intrinsics, colour, colour_intrinsics)
            yield from _scenes(
                "scannet", frame, *(read_image(folder / kind / path.name) for kind in ("label", "instance"))
            )


def read_image(source: Path | IO[bytes]) -> np.ndarray:
    with Image.open(source) as image:
        return np.asarray(image)


def _archive(folder: Path, kind: str) -> zipfile.ZipFile:
    paths = [folder / f"{folder.name}_2d-{kind}{ending}.zip" for ending in ("-filt", "")]
    for path in paths:
        if path.exists():
            return zipfile.ZipFile(path)
    raise InputError(f"it has neither {paths[0].name} nor {paths[1].name}")


def _scenes(benchmark: str, frame: Frame, ids: np.ndarray, instance: np.ndarray) -> Iterator[tuple[str, Scene]]:
    """The frame in the scan's own z-up coordinates, unless it shows nothing labelled."""
    row, column = np.nonzero(frame.depth)
    rays = np.stack([column, row, np.ones_like(row)], 1) @ np.linalg.inv(frame.depth_intrinsics[:3, :3]).T
    # Colours and labels are the colour camera's, which shares the depth camera's axes.
    size = np.array(frame.colour.shape[1::-1])
    pixels = (rays @ frame.colour_intrinsics[:2, :3].T + 0.5) / size
    seen = ((pixels >= 0) & (pixels < 1)).all(1)
    u, v = pixels[seen].T
    rgb, ids, instance = (
        image[(v * image.shape[0]).astype(int), (u * image.shape[1]).astype(int)]
        for image in (frame.colour, ids, instance)
    )
    xyz = (rays * frame.depth[row, column, None])[seen] @ frame.pose[:3, :3].T + frame.pose[:3, 3]
    scene = labelled_scene(benchmark, xyz, rgb, ids, instance, viewpoint=frame.pose[:3, 3])
    scene = with_camera_view(scene).thinned(_SPACING)
    if (scene.label < len(scene.class_names)).any():
        yield f"_frame{frame.index:06}", scene
