import json
import re
import signal
from pathlib import Path

import numpy as np
import pytest
import yaml
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.files import read_cloud
from ros2_oneformer3d.io.pointcloud2 import columns, decode
from ros2_oneformer3d.ros.parameters import Parameters

ROOT = Path(__file__).parents[2]
DEFAULTS = {name: field.default for name, field in Parameters.model_fields.items()}
SPECK = Cloud(np.ones((1, 3)))


def labels(probe):
    return columns(probe.latest["cloud"])["label"]


def test_a_frame_comes_back_labelled(node, frame, result):
    sent = node.probe.message(frame)
    assert node.probe.ask(sent)
    cloud = node.probe.latest["cloud"]
    assert (cloud.header, cloud.height, cloud.width) == (sent.header, 180, 240)
    assert len(cloud.data) == cloud.height * cloud.row_step == cloud.height * cloud.width * cloud.point_step
    fields = [(field.name, field.datatype) for field in cloud.fields]
    assert fields == [("x", 7), ("y", 7), ("z", 7), ("rgb", 7), ("label", 6), ("instance", 6), ("confidence", 7)]
    back, label = decode(cloud), labels(node.probe)
    assert np.array_equal(back.xyz, frame.xyz, equal_nan=True)
    assert np.mean(label == result.label) > 0.98
    assert np.unique(back.rgb[label == 1], axis=0).tolist() == [list(result.classes[1].colour)]
    voxels = columns(node.probe.latest["voxels"])
    assert len(voxels) == pytest.approx(len(result.voxel_xyz), rel=0.01)
    assert {0, 1} < set(voxels["label"]) <= set(label) - {65535}
    assert "up comes from the cloud's own planes" in node.log


def test_markers_are_as_rviz_wants_them(node, frame):
    assert node.probe.ask(node.probe.message(frame))
    clear, *drawn = node.probe.latest["markers"].markers
    points = columns(node.probe.latest["cloud"])
    assert (clear.action, clear.ns, clear.header.frame_id) == (Marker.DELETEALL, "", "camera")
    objects = set(points["instance"]) - {0}
    assert objects
    assert sorted((m.ns, m.id) for m in drawn) == sorted((ns, id) for ns in ("boxes", "captions") for id in objects)
    assert all(0 < caption.scale.x < caption.scale.z for caption in drawn[1::2])  # the width of a space
    assert all(marker.color.a == 1 and marker.lifetime.sec == 2 for marker in drawn)
    for box in drawn[::2]:
        inside = frame.xyz[points["instance"] == box.id]
        centre = np.array([box.pose.position.x, box.pose.position.y, box.pose.position.z])
        reach = max(np.linalg.norm([end.x, end.y, end.z]) for end in box.points)
        assert 0.5 * reach < np.linalg.norm(inside - centre, axis=1).max() < reach + 0.1


def test_zero_fillers_give_what_nan_gives(node, frame):
    assert node.probe.ask(node.probe.message(frame))
    expected = labels(node.probe)
    assert node.probe.ask(node.probe.message(Cloud(np.nan_to_num(frame.xyz), frame.rgb)))
    assert np.mean(labels(node.probe) == expected) > 0.995


def test_the_newest_frame_wins(node, frame):
    message, before = node.probe.message(frame), node.probe.answers
    for _ in range(60):
        node.probe.send(message)
        node.probe.spin(0.002)
    assert node.probe.spin(60, lambda: node.probe.has_answered(message.header))
    assert node.probe.answers - before < 30


def test_a_broken_message_gets_one_line_and_the_node_carries_on(node, frame):
    truncated, fieldless = node.probe.message(frame), node.probe.message(frame)
    truncated.data, fieldless.fields = truncated.data[:1000], []
    for broken, cause in ((truncated, "the data has 1000 bytes"), (fieldless, "there are no x, y and z fields")):
        for _ in range(2):
            node.probe.send(broken)
            assert node.logs(cause)
        assert node.probe.ask(node.probe.message(SPECK))
        assert node.log.count(cause) == 1
    assert "Traceback" not in node.log


@pytest.mark.parametrize("points", [0, 6])
def test_a_cloud_with_nothing_in_it_clears_the_markers(node, points):
    assert node.probe.ask(node.probe.message(Cloud(np.full((points, 3), np.nan))))
    assert [marker.action for marker in node.probe.latest["markers"].markers] == [Marker.DELETEALL]
    assert labels(node.probe).tolist() == [65535] * points
    assert node.logs("is the camera covered")


def test_a_real_office_frame(node, real_clouds):
    sent = node.probe.message(read_cloud(real_clouds / "office1.pcd"))
    assert node.probe.ask(sent)
    assert labels(node.probe).reshape(480, 640)[[450, 80, 390], [330, 200, 200]].tolist() == [1, 0, 4]
    assert any(marker.text.startswith("chair") for marker in node.probe.latest["markers"].markers)


def test_a_real_bag_message(node, real_clouds):
    with AnyReader([real_clouds / "moveit_perception_tutorial.bag"]) as bag:
        connection, _, data = next(item for item in bag.messages() if item[0].msgtype.endswith("PointCloud2"))
        old = bag.deserialize(data, connection.msgtype)
    sent = PointCloud2(
        header=Header(frame_id=old.header.frame_id),
        fields=[PointField(name=f.name, offset=f.offset, datatype=f.datatype, count=f.count) for f in old.fields],
        **{name: getattr(old, name) for name in ("height", "width", "point_step", "row_step")},
    )
    sent.data.frombytes(old.data.tobytes())
    assert node.probe.ask(sent)
    cloud = node.probe.latest["cloud"]
    assert (cloud.header, cloud.height, cloud.width) == (sent.header, 480, 640)
    assert set(np.argsort(-np.bincount(labels(node.probe))[:65535])[:2]) == {0, 1}


def test_parameters_are_read_changed_and_checked(rig, frame, true_up):
    probe = rig.start(up=true_up.tolist(), max_range=3).probe
    probe.connect()
    assert probe.ask(probe.message(frame))
    assert np.array_equal(labels(probe) != 65535, np.linalg.norm(frame.xyz, axis=1) <= 3)
    assert "up comes from the parameter up" in rig.log
    assert rig.set("min_score", 1).successful
    assert "less than or equal to 1" in rig.set("min_score", 7.0).reason
    assert "up must be" in rig.set("up", "north").reason
    assert not rig.set("model", "other").successful
    assert probe.ask(probe.message(frame))
    assert len(probe.latest["markers"].markers) == 1


def test_a_bad_parameter_stops_the_start_with_one_line(rig):
    assert rig.start(min_range=20.0).process.wait(120) == 1
    assert rig.log == "oneformer3d_node: parameter min_range must be less than max_range\n"


def test_the_parameter_file_lists_every_default():
    listed = yaml.safe_load((ROOT / "config" / "oneformer3d.yaml").read_text())["/**"]["ros__parameters"]
    assert listed == DEFAULTS


def test_reliability_follows_the_camera_as_it_restarts(rig):
    probe = rig.start(qos=QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)).probe
    probe.connect()
    assert "points as best effort" in rig.log
    probe.node.destroy_publisher(probe.camera)
    probe.node.create_publisher(PointCloud2, "elsewhere", 1)
    assert rig.logs("launch with topic:= one of")
    assert f"{rig.namespace}/elsewhere" in rig.log
    probe.camera = probe.node.create_publisher(PointCloud2, "points", 1)
    probe.connect()
    assert "points as reliable" in rig.log


def test_a_latched_map_from_before_the_start_is_labelled_whole(rig, truth):
    probe = rig.start(qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)).probe
    room = truth.thinned(0.08)
    far_room = probe.message(Cloud(room.xyz - np.array([15, 0, 0]), room.rgb))
    probe.send(far_room)
    assert rig.logs("up comes from")
    assert any(probe.ask(far_room, 5) for _ in range(20))
    assert 65535 not in labels(probe)


def test_ctrl_c_in_mid_frame_is_clean_and_leaves_no_markers(rig, frame):
    probe = rig.start().probe
    probe.connect()
    assert probe.ask(probe.message(frame))
    probe.send(probe.message(frame))
    for _ in range(2):
        rig.process.send_signal(signal.SIGINT)
    while rig.process.poll() is None:
        probe.executor.spin_once(0.01)
    for _ in range(20):
        probe.executor.spin_once(0.01)
    assert rig.process.returncode == 0
    assert "Traceback" not in rig.log
    assert len(probe.latest["markers"].markers) == 1


def test_the_manual_lists_every_parameter_with_its_default():
    section = (ROOT / "docs" / "node.md").read_text().split("## Parameters")[1].split("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\w+)` \| `?(.*?)`? ?\|", section, re.MULTILINE))
    assert listed == {name: json.dumps(value).strip('"') for name, value in DEFAULTS.items()}


def test_the_manual_lists_every_topic_and_service(node):
    manual, ours = (ROOT / "docs" / "node.md").read_text(), f"{node.namespace}/oneformer3d/"
    found = node.probe.node.get_publisher_names_and_types_by_node("oneformer3d", node.namespace)
    found += node.probe.node.get_service_names_and_types_by_node("oneformer3d", node.namespace)
    standard = ("lifecycle_msgs", "rcl_interfaces", "type_description_interfaces")
    names = {
        name.replace(ours, "~/"): kinds[0].rpartition("/")[2]
        for name, kinds in found
        if not kinds[0].startswith(standard)
    }
    assert dict(re.findall(r"^\| `(~?/\w+)` \| (\w+)", manual, re.MULTILINE)) == names
