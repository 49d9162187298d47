import json
from pathlib import Path

import downloads
import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

from oneformer3d_training.scenes import load_scene
from ros2_oneformer3d.classes import load_classes


def loaded(path, classes="robot-0.2"):
    return load_scene(Path(path), [c.name for c in load_classes(classes)])


def assert_same_frame(scene, frame):
    valid = np.flatnonzero(np.isfinite(frame.xyz[:, 0]))
    distance, nearest = KDTree(frame.xyz[valid]).query(scene.xyz)
    assert distance.max() < 0.002
    assert np.array_equal(scene.label, frame.label[valid[nearest]])
    assert np.array_equal(scene.instance % 1000, frame.instance[valid[nearest]])
    assert np.abs(scene.rgb.astype(int) - frame.rgb[valid[nearest]]).mean() < 6
    assert np.allclose(scene.viewpoint, frame.viewpoint)


def test_scannet_names_what_it_cannot_read_and_resumes(run, tmp_path):
    scan, _ = downloads.write_scannet(tmp_path / "raw", "scene0000_00", 1_000_000)
    downloads.write_scannet(tmp_path / "raw", "scene0001_00", 1_000_002)
    mesh = tmp_path / "raw/scans/scene0001_00/scene0001_00_vh_clean_2.ply"
    whole = mesh.read_bytes()
    mesh.write_bytes(whole[:-500])
    line, text = run("prepare", "scannet", "raw", "-o", "out")
    assert "1 of 2 failed" in line
    assert text.startswith("scene0001_00: ")
    assert "cut off" in text
    mesh.write_bytes(whole)
    assert run("prepare", "scannet", "raw/scans", "-o", "out") == (0, "out: 1 written, 1 already there\n")
    scene = loaded("out/scene0000_00.npz")
    assert all(np.array_equal(getattr(scene, name), getattr(scan, name)) for name in ("xyz", "rgb", "label"))
    assert scene.alignment[0].tolist() == [0, 1, 0, 2]
    assert 20 < len(np.unique(scene.superpoints)) < 1000
    assert np.array_equal(loaded("out/scene0000_00.npz", "scannet").label, np.where(scan.label < 20, scan.label, 65535))


def test_scannet200_puts_the_floor_before_the_chair(run, tmp_path):
    scan, _ = downloads.write_scannet(tmp_path / "raw", "scene0000_00", 1_000_000)
    (tmp_path / "val.txt").write_text("\ufeffscene0000_00\r\nscene0007_00\r\n")
    assert "scene0007_00" in run("prepare", "scannet200", "raw", "-o", "out", "--split", "val.txt")[1]
    label = loaded("out/scene0000_00.npz", "scannet200").label
    assert [set(label[scan.label == ours]) for ours in (0, 1, 4, 21)] == [{0}, {1}, {2}, {65535}]


def test_scannet_frames(run, tmp_path):
    _, frames = downloads.write_scannet(tmp_path / "raw", "scene0000_00", 1_000_000)
    assert run("prepare", "scannet", "raw", "-o", "out", "--layout", "sens", "--every", 1)[0] == 0
    for path, frame in zip(sorted((tmp_path / "out").glob("*.npz")), frames, strict=True):
        assert_same_frame(loaded(path), frame)
    stream = tmp_path / "raw/scans/scene0000_00/scene0000_00.sens"
    stream.write_bytes(stream.read_bytes()[:30_000])
    assert "is cut off" in run("prepare", "scannet", "raw", "-o", "cut", "--layout", "sens")[1]
    frame = downloads.write_25k(tmp_path / "25k/scene0000_00", 1_000_000)
    assert run("prepare", "scannet", "25k", "-o", "subset", "--layout", "25k")[0] == 0
    assert_same_frame(loaded("subset/scene0000_00_frame000100.npz"), frame)


def test_s3dis_with_damaged_lines(run, tmp_path):
    folder = tmp_path / "raw/Area_5/office_1/Annotations"
    folder.mkdir(parents=True)
    (folder / "chair_1.txt").write_bytes(
        b"1 2 3 10 20 30\r\n1.5 2 3 1\x1003.0 2 3\r\n-9.1 0 2 3 4 5 6\r\n2 2.5 3.000 40 50 60 \r\n"
    )
    (folder / "stairs_1.txt").write_bytes(b"4 4 4 0 0 0")
    assert run("prepare", "s3dis", "raw", "-o", "out")[0] == 0
    scene = loaded("out/Area_5/office_1.npz", "s3dis")
    assert scene.xyz.tolist() == [[0, 0, 0], [1, 0.5, 0], [3, 2, 1]]
    assert (scene.label.tolist(), scene.instance.tolist()) == ([8, 8, 12], [1, 1, 2])


def test_mmdetection3d(run, tmp_path):
    points = np.array([[0, 0, 0, 1, 2, 3], [1, 0, 0, 4, 5, 255], [2, 0, 0, 7, 8, 9], [3, 0, 0, 0, 0, 0]], "<f4")
    parts = {
        "points": points,
        "semantic_mask": [39, 0, 22, 13],
        "instance_mask": [2, 0, 1, 3],
        "super_points": [0, 0, 1, 1],
    }
    for kind, values in parts.items():
        (tmp_path / "raw" / kind).mkdir(parents=True)
        np.asarray(values).tofile(tmp_path / "raw" / kind / "scene0000_00.bin")
    assert "is this another data set" in run("prepare", "s3dis", "raw", "-o", "out", "--layout", "mmdet")[1]
    assert run("prepare", "scannet", "raw", "-o", "out", "--layout", "mmdet")[0] == 0
    scene = loaded("out/scene0000_00.npz")
    assert (scene.label.tolist(), scene.superpoints.tolist(), scene.rgb[1].tolist()) == (
        [19, 65535, 20, 21],
        [0, 0, 1, 1],
        [4, 5, 255],
    )


def test_structured3d(run, tmp_path):
    folder = tmp_path / "raw/scene_03001/2D_rendering/42/panorama"
    (folder / "full").mkdir(parents=True)
    (folder / "camera_xyz.txt").write_text("1000 0 1500")
    depth, instance = np.zeros((2, 4, 8), np.uint16)
    painted = np.zeros((4, 8, 3), np.uint8)
    depth[2, [0, 2, 4, 6]], instance[2, [0, 2, 4, 6]] = 2000, (65535, 65535, 0, 0)
    painted[2, [0, 2, 4, 6]] = (174, 199, 232), (174, 199, 232), (255, 152, 150), (188, 189, 34)
    for name, image in {"depth": depth, "instance": instance, "semantic": painted, "rgb_coldlight": painted}.items():
        Image.fromarray(image).save(folder / "full" / f"{name}.png")
    assert run("prepare", "structured3d", "raw", "-o", "out")[0] == 0
    scene = loaded("out/val/scene_03001_42.npz", "pretrain")
    np.testing.assert_allclose(scene.xyz, [[-1, 0, 1.5], [1, -2, 1.5], [1, 2, 1.5], [3, 0, 1.5]], atol=1e-6)
    assert [scene.class_names[label] for label in scene.label] == ["wall", "wall", "chair", "chair"]
    assert (scene.instance.tolist(), scene.rgb[3].tolist()) == ([1, 1, 3, 3], [188, 189, 34])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["s3dis"], "holds nothing like Area_1"),
        (["scannet"], "--label-table"),
        (["s3dis", "--layout", "sens"], "does not come in"),
    ],
)
def test_a_wrong_folder_or_layout_is_refused(run, arguments, cause):
    assert cause in run("prepare", *arguments, "raw", "-o", "out")[0]


def test_submission_files_and_cross_validation(run, tmp_path):
    same_engine = "--engine=numba"  # auto goes by timing, and engines differ in their last digits.
    scan, _ = downloads.write_scannet(tmp_path / "raw", "scene0000_00", 1_000_000)
    run("prepare", "scannet", "raw", "-o", "out")
    once = json.loads(
        run(
            "evaluate", same_engine, "out", "--json", "--ignore", "ceiling", "--ignore", "other", "--submission", "sent"
        )[1]
    )
    assert "other" not in once["per_class"]["IoU"]
    ids = np.loadtxt("sent/semantic/scene0000_00.txt", int)
    assert set(ids) <= set(downloads.NYU40[:20])
    assert np.mean((ids == downloads.NYU40[scan.label])[scan.label < 20]) > 0.7
    mask, label, score = (tmp_path / "sent/instance/scene0000_00.txt").read_text().splitlines()[0].split(" ")
    assert np.bincount(downloads.NYU40[scan.label], np.loadtxt(tmp_path / "sent/instance" / mask)).argmax() == int(
        label
    )
    assert 0.5 < float(score) <= 1
    folds = json.loads(
        run(
            "evaluate",
            same_engine,
            "out",
            "out",
            "--model",
            "robot",
            "--model",
            "robot",
            "--json",
            "--ignore",
            "ceiling",
            "--ignore",
            "other",
        )[1]
    )
    assert (folds["scenes"], folds["mean"]) == (2, pytest.approx(once["mean"]))
    assert (
        json.loads(run("evaluate", same_engine, "out", "--json", "--as-authors")[1])["mean"]["PQ"] < once["mean"]["PQ"]
    )
