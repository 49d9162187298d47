import json

import numpy as np
import plyfile
import pytest


@pytest.fixture
def source(tmp_path, frame):
    np.savez(tmp_path / "[red] room.npz", xyz=frame.xyz, rgb=frame.rgb, viewpoint=frame.viewpoint)
    return "[red] room.npz"


def test_segment_gives_what_python_gives(run, source, result, tmp_path):
    status, text = run("segment", source, "-o", "new/out.npz", "--picture", "out.png", "--device", "cpu")
    assert status == 0
    assert text.count("\n") == 1 + len(result.instances)
    with np.load("new/out.npz") as saved:
        for name in ("semantic", "instance", "label", "confidence", "class_names"):
            assert np.array_equal(saved[name], getattr(result, name))
        objects = zip(saved["instance_ids"], saved["instance_classes"], saved["instance_scores"], strict=True)
        assert list(objects) == [(item.id, item.label, item.score) for item in result.instances]
    assert (tmp_path / "out.png").stat().st_size > 20_000
    assert run("segment", source, "-o", "out.ply", "--device", "cpu")[0] == 0
    assert np.array_equal(plyfile.PlyData.read("out.ply")["vertex"]["label"], result.label)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "./[red] room.npz"], "is the input"),
        (["-o", "out.obj"], "must end in one of .pcd, .ply, .npz"),
        (["--picture", "out.svg"], "must end in one of .png"),
        (["--up", "north"], "up must be"),
        (["--device", "cuda:99"], "there is no cuda:99"),
        (["--model", "none.safetensors"], "neither a file nor"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(run, source, tmp_path, options, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    line, _ = run("segment", source, *options)
    assert cause in line
    assert "\n" not in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["none.pcd", "none.ply", "none.npz"])
def test_a_missing_file_is_named(run, name):
    assert run("segment", name)[0] == f"error: {name}: No such file or directory"


def test_simulate_train_evaluate(run):
    assert run("simulate", "-o", "data", "--rooms", 2, "--seed", 900_000, "--frames", 1)[0] == 0
    assert (
        "1 written, 2 already there" in run("simulate", "-o", "data", "--rooms", 3, "--seed", 900_000, "--frames", 1)[1]
    )
    assert "other options" in run("simulate", "-o", "data", "--frames", 2)[0]
    assert "step 2 " in run("train", "data", "-o", "run", "--start", "robot", "--steps", 2)[1]
    assert "at step 2 of 2" in run("train", "data", "-o", "run", "--start", "robot", "--steps", 2)[1]
    assert "floor" in run("evaluate", "data", "--model", "run/stage1/last.safetensors")[1]
    scores = json.loads(run("evaluate", "data", "--json")[1])
    assert scores["mean"]["IoU"] > 55
    assert scores["mean"]["AP50"] > 60


def test_export_never_overwrites(run, tmp_path):
    assert run("export", "robot", "-o", "copy.safetensors", "--half")[0] == 0
    assert (tmp_path / "copy.safetensors").stat().st_size < 10_000_000
    assert "must be a new file" in run("export", "robot", "-o", "copy.safetensors")[0]
