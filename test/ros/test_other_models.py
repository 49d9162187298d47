"""Other models in the node, among them that of the tutorial in docs/scannet.md."""

import json

import downloads
import numpy as np
import released
import torch
from diagnostic_msgs.msg import DiagnosticStatus

from ros2_oneformer3d import Segmenter
from ros2_oneformer3d.io.pointcloud2 import columns


def test_from_scannets_files_to_the_node(run, rig, tmp_path, frame, truth):
    downloads.write_scannet(tmp_path / "scannet", "scene0000_00", 1_000_000)
    assert run("prepare", "scannet", "scannet", "-o", "scans")[0] == 0
    assert run("prepare", "scannet", "scannet", "-o", "frames", "--layout", "sens", "--every", 1)[0] == 0
    (tmp_path / "classes.txt").write_text("wall\nfloor,#010203\n" + "\n".join(truth.class_names[2:]))
    quick = "--steps=25", "--set=batches.voxels=8000", "--workers=0", "--threads=1"
    assert run("train", "scans", "frames", "-o", "run", "--start", "robot", "--classes", "classes.txt", *quick)[0] == 0
    model = str(tmp_path / "run/stage1/last.safetensors")
    before, after = (
        json.loads(run("evaluate", "scans", "frames", "--model", name, "--json")[1]) for name in ("robot", model)
    )
    assert after["mean"]["IoU"] > before["mean"]["IoU"]
    assert after["per_class"]["IoU"]["ceiling"] > 30
    assert len(list((tmp_path / "run/image_features").iterdir())) == 3  # Each frame was trained on with its image.

    probe = rig.start(model=model).probe
    probe.connect()
    assert probe.ask(probe.message(frame))
    points = columns(probe.latest["cloud"])
    assert np.mean((points["label"] == truth.label)[points["label"] != 65535]) > 0.8
    assert set(points["rgb"][points["label"] == 1].view("u4")) == {0x010203}


def test_a_file_of_the_authors_runs_in_the_node(rig, tmp_path, frame):
    torch.save({"state_dict": released.weights("scannet")}, tmp_path / "model.pth")
    probe = rig.start(model=str(tmp_path / "model.pth")).probe
    probe.connect()
    assert probe.ask(probe.message(frame))
    expected = Segmenter.load(tmp_path / "model.pth", "cpu").segment(frame.xyz, frame.rgb, viewpoint=frame.viewpoint)
    assert np.mean(columns(probe.latest["cloud"])["label"] == expected.label) > 0.95


def test_offline_and_without_the_encoder_the_node_runs_on_shape_and_says_what_to_run(rig, tmp_path, frame, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    probe = rig.start().probe
    probe.connect()
    assert probe.ask(probe.message(frame))
    assert 4 in columns(probe.latest["cloud"])["label"]
    assert rig.says("run `oneformer3d download`").level == DiagnosticStatus.WARN
    assert rig.logs("segmenting by shape alone")
