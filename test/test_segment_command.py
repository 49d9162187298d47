import csv
import json
from pathlib import Path

import numpy as np
import pytest
from raycast import floor, shoot, table
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from oneformer3d_training.simulator.generate import Simulation
from ros2_oneformer3d.io.bags.writer import writing_bag
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.files import read_cloud
from ros2_oneformer3d.io.pointcloud2 import camera_points, columns


@pytest.fixture(scope="module")
def scan():
    ((_, room),) = Simulation(frames=0)(1_000_001)
    return room.thinned(0.045)


def labels(path):
    return read_cloud(path).arrays["label"]


def test_y_up_millimetres_and_survey_coordinates_give_the_clean_result(run, tmp_path, scan):
    x, y, z = scan.xyz.astype(float).T
    variants = {"clean": (x, y, z), "phone": (x, z, -y), "survey": (x + 5e5, y + 6e6, z + 90), "mm": 1000 * scan.xyz.T}
    for name, xyz in (variants | {"cm": 100 * scan.xyz.T}).items():
        np.save(f"{name}.npy", np.column_stack([*xyz, scan.rgb]))
    for name in ("mm", "cm"):
        assert "--unit mm" in run("segment", f"{name}.npy", "-o", "out.ply")[0]
    assert not (tmp_path / "out.ply").exists()
    for name, xyz in variants.items():
        unit = ["--unit", "mm"] if name == "mm" else []
        assert run("segment", f"{name}.npy", "-o", f"{name}.ply", "-o", f"{name}.json", *unit)[0] == 0
        assert np.array_equal(read_cloud(tmp_path / f"{name}.ply").xyz, np.column_stack(xyz))
        assert np.mean(labels(tmp_path / f"{name}.ply") == labels(tmp_path / "clean.ply")) > 0.93
    clean, small = (json.loads((tmp_path / f"{name}.json").read_text())[0] for name in ("clean", "mm"))
    assert small["center"] == pytest.approx(1000 * np.array(clean["center"]), abs=100)


def test_a_folder_survives_a_bad_file_and_never_replaces_its_input(run, tmp_path, frame, result):
    (tmp_path / "scans/étage 2").mkdir(parents=True)
    np.savez("scans/a.npz", xyz=frame.xyz, rgb=frame.rgb, viewpoint=frame.viewpoint)
    np.savetxt("scans/étage 2/a.XYZ", frame.xyz[::7])
    (tmp_path / "scans/0 broken.ply").write_text("ply")
    before = (tmp_path / "scans/a.npz").read_bytes()
    line, text = run("segment", "scans", "-o", "scans/out", "-o", "objects.csv")
    assert line.startswith("error: 1 of 3 failed")
    assert "already a part of the input" in run("segment", "scans", "-o", "scans/étage 2")[0]
    assert "0 broken.ply: it is cut off" in text
    assert np.array_equal(labels(tmp_path / "scans/out/a.npz"), result.label)
    assert len(labels(tmp_path / "scans/out/étage 2/a.XYZ.ply")) == len(frame.xyz[::7])
    rows = [
        row for row in csv.DictReader((tmp_path / "objects.csv").read_text().splitlines()) if row["file"] == "a.npz"
    ]
    assert [(row["name"], float(row["size_z"])) for row in rows] == [
        (item.name, pytest.approx(item.box.size[2], abs=1e-5)) for item in result.instances
    ]
    assert "is the input" in run("segment", "scans", "-o", "scans")[0]
    assert "would replace the input" in run("segment", "scans/a.npz", "-o", "scans")[0]
    assert "give a folder" in run("segment", "scans", "-o", "all.ply")[0]
    assert (tmp_path / "scans/a.npz").read_bytes() == before


def swaying(step):
    return 10 + (-1) ** step


def write_recording(path, shot, frame, frames, topics=("/points",), odometry=swaying):
    """The camera hangs upside down, and the robot's x, a function of the step, is known only between the clouds."""
    flip = np.diag([-1.0, -1, 1])
    with writing_bag(path) as bag:

        def transform(parent, child, time, rotation, position):
            turn = bag.new(
                "geometry_msgs/msg/Quaternion",
                **dict(zip("xyzw", Rotation.from_matrix(rotation).as_quat(), strict=True)),
            )
            shift = bag.new("geometry_msgs/msg/Vector3", **dict(zip("xyz", position, strict=True)))
            motion = bag.new("geometry_msgs/msg/Transform", translation=shift, rotation=turn)
            header = bag.messages(parent, time).markers().markers[0].header
            return [
                bag.new("geometry_msgs/msg/TransformStamped", header=header, child_frame_id=child, transform=motion)
            ]

        bag.write_tf(1, True, transform("base_link", "camera", 0, shot[0].rotation @ flip, shot[0].position))
        points = camera_points(type(frame)(frame.xyz @ flip, frame.rgb))
        for number in range(2 * frames + 1):
            time = (4 + number) * 10**9 // 4
            if number % 2 == 0:
                bag.write_tf(
                    time, False, transform("odom", "base_link", time, np.eye(3), (odometry(number // 2), 0, 0))
                )
            for topic in topics if number % 2 else ():
                message = bag.messages("camera", time).cloud(points, frame.height)
                message.data = message.data[: 99 if number == 3 else None]
                bag.write(topic, time, message)


@pytest.mark.parametrize(("source", "output"), [("in.mcap", "out"), ("Küche #1?.DB3", "é #?.db3"), ("in", "out.mcap")])
def test_a_bag_is_labelled_frame_by_frame_through_its_tf(run, tmp_path, shot, frame, truth, source, output):
    frames = 6 if source == "in" else 2
    write_recording(tmp_path / source, shot, frame, frames)
    line, text = run("segment", source, "-o", output, "-o", "objects.json")
    assert line.startswith(f"error: 1 of {frames} failed")
    assert "frame 1: the data has 99 bytes" in text
    with AnyReader([(tmp_path / output).rename(tmp_path / f"plain{Path(output).suffix}")]) as bag:
        counts = {topic.removeprefix("/oneformer3d/"): info.msgcount for topic, info in bag.topics.items()}
        last = {one.topic: bag.deserialize(data, one.msgtype) for one, _, data in bag.messages()}
    each = dict.fromkeys(["cloud", "voxels", "markers", "detections", "label_image"], frames - 1)
    assert counts == each | {"/tf": frames + 1, "/tf_static": 1, "labels": 1, "map": 1, "objects": 1}
    label = columns(last["/oneformer3d/cloud"])["label"]
    assert np.mean((label == truth.label)[label != 65535]) > 0.8
    assert np.median(columns(last["/oneformer3d/map"])["x"]) == pytest.approx(
        10 + np.median(truth.thinned(0.05).xyz[:, 0]), abs=0.3
    )
    listed = json.loads((tmp_path / "objects.json").read_text())
    lasting = {int(one.id) for one in last["/oneformer3d/objects"].detections}
    assert bool(lasting) == (frames == 6)
    assert lasting <= {item["id"] for item in listed if item["frame"] == 0}


def test_a_bag_gets_the_nodes_account_of_a_jump_and_of_invalid_poses(run, tmp_path, shot, frame, truth):
    places = [10, 10, 10, 0, 0, 0, np.nan, np.nan, np.nan]
    write_recording(tmp_path / "in.mcap", shot, frame, 8, odometry=places.__getitem__)
    text = " ".join(run("segment", "in.mcap", "-o", "out.mcap")[1].split())
    assert "the pose in odom jumped" in text
    assert text.count("the transform from odom to base_link is invalid") == 1
    with AnyReader([tmp_path / "out.mcap"]) as bag:
        last = {one.topic: bag.deserialize(data, one.msgtype) for one, _, data in bag.messages()}
    x = columns(last["/oneformer3d/map"])["x"]
    assert (x.min(), x.max()) == pytest.approx((np.nanmin(truth.xyz[:, 0]), np.nanmax(truth.xyz[:, 0])), abs=0.2)


def test_a_bags_base_keeps_a_table_top_from_being_floor(run, tmp_path):
    top = shoot([floor(), *table(-0.1)], 1.2, 60, width=96)
    write_recording(tmp_path / "in.mcap", (top.mount,), Cloud(top.xyz, height=72), 1)
    assert run("segment", "in.mcap", "-o", "out.npz")[0] == 0
    assert top.heights.min() > 0.7
    assert 1 not in labels(tmp_path / "out.npz")


def test_mistakes_with_a_bag_leave_nothing_behind(run, tmp_path, shot, frame):
    write_recording(tmp_path / "in.mcap", shot, frame, 2, ("/a", "/b"))
    (tmp_path / "cut.mcap").write_bytes((tmp_path / "in.mcap").read_bytes()[:99_999])
    assert "--topic, from: /a, /b" in run("segment", "in.mcap", "-o", "out.mcap")[0]
    assert "--format ply" in run("segment", "in.mcap", "--topic", "a", "-o", "out.ply")[0]
    assert "cut off" in run("segment", "cut.mcap", "-o", "out.mcap")[0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.mcap", "in.mcap"]
    run("segment", "in.mcap", "--topic", "/b", "-o", "frames", "--format", "pcd")
    assert read_cloud(tmp_path / "frames/000000.pcd").height == 180


def test_a_real_ros_1_bag(run, tmp_path, real_clouds):
    assert run("segment", real_clouds / "moveit_perception_tutorial.bag", "-o", "one.npz", "-o", "out.mcap")[0] == 0
    assert set(np.argsort(-np.bincount(labels(tmp_path / "one.npz"))[:65535])[:2]) == {0, 1}


def test_show_needs_a_display(run, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert "use --picture" in run("segment", ".", "--show")[0]
