"""Simulated rooms, written in the layouts in which the public data sets are downloaded."""

import io
import json
import struct
import zipfile
import zlib
from dataclasses import replace

import numpy as np
import plyfile
from PIL import Image

from oneformer3d_training.dice import Dice
from oneformer3d_training.simulator.camera import Sensor, walk
from oneformer3d_training.simulator.layouts import furnished_room
from oneformer3d_training.simulator.render import Renderer
from ros2_oneformer3d.classes import ROBOT_CLASSES

WIDTH, HEIGHT = 160, 120
NYU40 = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36, 39, 22, 37])
TABLE_IDS = np.array([1, 3, 7, 11, 2, 6, 4, 5, 16, 18, 15, 35, 9, 21, 27, 55, 17, 14, 42, 56, 41, 1300])


def views(seed, count):
    """Poses as matrices, depth in millimetres, and labelled frames."""
    dice = Dice(seed)
    room = furnished_room(dice, {}, "living room")
    renderer = Renderer(dice, room, ROBOT_CLASSES)
    for pose in walk(dice, room, 10 * count)[::10]:
        frame = renderer.frame(pose, Sensor(WIDTH, HEIGHT, np.radians(90), 8, noise=0.0002))
        is_other = frame.label > 21  # ScanNet's table has none of the later classes.
        frame = replace(
            frame, label=np.where(is_other, 21, frame.label).astype("u2"), instance=frame.instance * ~is_other
        )
        depth = np.nan_to_num((frame.xyz - pose.position) @ pose.rotation[:, 2] * 1000).round().astype("<u2")
        yield np.block([[pose.rotation, pose.position[:, None]], [np.eye(4)[3]]]), depth.reshape(HEIGHT, WIDTH), frame


def intrinsics(scale):
    matrix = np.diag([WIDTH / 2 * scale, WIDTH / 2 * scale, 1, 1])
    matrix[:2, 2] = (WIDTH * scale - 1) / 2, (HEIGHT * scale - 1) / 2
    return matrix


def encoded(values, kind="PNG"):
    """At the colour camera's resolution, which is twice the depth's."""
    file = io.BytesIO()
    Image.fromarray(values.reshape(HEIGHT, WIDTH, *values.shape[1:]).repeat(2, 0).repeat(2, 1)).save(file, kind)
    return file.getvalue()


def write_scannet(root, name, seed):
    """The mesh is the first frame's. A last frame has lost its pose."""
    folder, frames = root / "scans" / name, list(views(seed, 3))
    folder.mkdir(parents=True)
    rows = [f"{id}\t{c.name}\t{nyu}\n" for id, c, nyu in zip(TABLE_IDS, ROBOT_CLASSES[:22], NYU40, strict=True)]
    (root / "scannetv2-labels.combined.tsv").write_text("id\traw_category\tnyu40id\n" + "".join(rows))
    valid = frames[0][1].ravel() > 0
    scan, grid = frames[0][2].select(np.flatnonzero(valid)), np.arange(WIDTH * HEIGHT).reshape(HEIGHT, WIDTH)
    a, b, c, d = (corner.ravel() for corner in (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]))
    faces = np.concatenate([np.stack([a, b, c], 1), np.stack([a, c, d], 1)])
    faces = (valid.cumsum() - 1)[faces[valid[faces].all(1)]]
    elements = {
        "vertex": np.rec.fromarrays([*scan.xyz.T, *scan.rgb.T], names="x,y,z,red,green,blue"),
        "face": np.rec.fromarrays([faces], dtype=[("vertex_indices", "i4", 3)]),
    }
    plyfile.PlyData([plyfile.PlyElement.describe(data, kind) for kind, data in elements.items()]).write(
        folder / f"{name}_vh_clean_2.ply"
    )
    segment = scan.instance.astype(int) * 100 + scan.label
    groups = [
        {"objectId": i, "label": ROBOT_CLASSES[s % 100].name, "segments": [s]}
        for i, s in enumerate(np.unique(segment).tolist())
    ]
    (folder / f"{name}_vh_clean_2.0.010000.segs.json").write_text(json.dumps({"segIndices": segment.tolist()}))
    (folder / f"{name}.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    (folder / f"{name}.txt").write_text("axisAlignment = 0 1 0 2 -1 0 0 3 0 0 1 0 0 0 0 1\nsceneType = Lounge\n")

    frames.append((np.full((4, 4), -np.inf), *frames[0][1:]))
    matrices = np.stack([intrinsics(2), np.eye(4), intrinsics(1), np.eye(4)]).astype("<f4").tobytes()
    stream = (
        struct.pack("<IQ3s", 4, 3, b"sim")
        + matrices
        + struct.pack("<2i4IfQ", 2, 1, 2 * WIDTH, 2 * HEIGHT, WIDTH, HEIGHT, 1000, len(frames))
    )
    with (
        zipfile.ZipFile(folder / f"{name}_2d-label-filt.zip", "w") as labels,
        zipfile.ZipFile(folder / f"{name}_2d-instance.zip", "w") as instances,
    ):
        for index, (pose, depth, frame) in enumerate(frames):
            colour, packed = encoded(frame.rgb, "JPEG"), zlib.compress(depth.tobytes())
            stream += (
                pose.astype("<f4").tobytes() + struct.pack("<4Q", 0, 0, len(colour), len(packed)) + colour + packed
            )
            labels.writestr(f"label-filt/{index}.png", encoded(TABLE_IDS[frame.label].astype(np.uint16)))
            instances.writestr(f"instance/{index}.png", encoded(frame.instance.astype(np.uint8)))
    (folder / f"{name}.sens").write_bytes(stream)
    return scan, [frame for _, _, frame in frames[:-1]]


def write_25k(folder, seed):
    pose, depth, frame = next(views(seed, 1))
    label = NYU40[frame.label].astype(np.uint16)
    for kind in ("color", "depth", "pose", "label", "instance"):
        (folder / kind).mkdir(parents=True)
    (folder / "color/000100.jpg").write_bytes(encoded(frame.rgb, "JPEG"))
    (folder / "label/000100.png").write_bytes(encoded(label.astype(np.uint8)))
    (folder / "instance/000100.png").write_bytes(encoded(1000 * label + frame.instance.astype(np.uint16)))
    Image.fromarray(depth).save(folder / "depth/000100.png")
    for name, matrix in (
        ("pose/000100", pose),
        ("intrinsics_color", intrinsics(2)),
        ("intrinsics_depth", intrinsics(1)),
    ):
        np.savetxt(folder / f"{name}.txt", matrix)
    return frame
