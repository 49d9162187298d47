"""These need parts of ROS that have no wheels, and run wherever those are installed."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion, TransformStamped
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from test_delivery import check_best_effort_delivery

from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.files import read_cloud
from ros2_oneformer3d.io.pointcloud2 import columns
from ros2_oneformer3d.ros.parameters import Parameters

OUR_LAUNCH_FILE = ("ros2_oneformer3d", "oneformer3d.launch.py")


def transform(parent, child, rotation):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    message.transform.rotation = Quaternion(
        **dict(zip("xyzw", Rotation.from_matrix(rotation).as_quat().tolist(), strict=True))
    )
    return message


def test_tf_levels_a_camera_that_hangs_upside_down(rig, shot, frame, truth):
    tf2_ros = pytest.importorskip("tf2_ros")
    probe, flip = rig.start().probe, np.diag([-1.0, -1, 1])
    mount, odometry = tf2_ros.StaticTransformBroadcaster(probe.node), tf2_ros.TransformBroadcaster(probe.node)
    mount.sendTransform(transform("base_link", "camera", shot[0].rotation @ flip))
    probe.connect()
    message, pose = probe.message(Cloud(frame.xyz @ flip, frame.rgb)), transform("odom", "base_link", np.eye(3))
    assert any(probe.ask(message) and "TF (camera in base_link)" in rig.log for _ in range(50))
    for _ in range(50):
        pose.header.stamp = probe.node.get_clock().now().to_msg()
        odometry.sendTransform(pose)
        if probe.ask(message) and "TF (camera in odom)" in rig.log:
            break
    assert "TF (camera in odom)" in rig.log
    label = columns(probe.latest["cloud"])["label"]
    assert np.mean((label == truth.label)[label != 65535]) > 0.8


def test_sensor_msgs_py_reads_our_cloud(node, frame):
    reader = pytest.importorskip("sensor_msgs_py.point_cloud2")
    assert node.probe.ask(node.probe.message(frame))
    cloud = node.probe.latest["cloud"]
    points = reader.read_points(cloud, ["z", "label", "instance", "confidence"], skip_nans=True)
    ours = columns(cloud)[np.isfinite(frame.xyz[:, 2])]
    for name in points.dtype.names:
        assert np.array_equal(points[name], ours[name])


@pytest.fixture
def launch(rig):
    """Starts `ros2 launch` with these arguments, and gives the probe."""
    packages = pytest.importorskip("ament_index_python").get_packages_with_prefixes() if shutil.which("ros2") else {}
    if "ros2_oneformer3d" not in packages:
        pytest.skip("needs ros2 launch, and this package in a sourced workspace")
    return lambda *arguments: rig.start(command=["ros2", "launch", "--noninteractive", *map(str, arguments)]).probe


def values_of(rig, *names):
    return [parameter_value_to_python(value) for value in rig.call(GetParameters, "get_parameters", names=names).values]


def test_ros2_launch(rig, launch, frame):
    topic = f"topic:={rig.namespace}/points"
    probe = launch(
        *OUR_LAUNCH_FILE, f"namespace:={rig.namespace}", topic, "up:=-y", "camera:=orbbec", "filter_classes:=none"
    )
    check_best_effort_delivery(probe)
    assert probe.ask(probe.message(frame))
    assert rig.logs("the parameter up (-y)")
    assert "enable_colored_point_cloud" in rig.log
    rig.process.send_signal(signal.SIGINT)
    assert rig.process.wait(60) == 0
    assert "process has finished cleanly" in rig.log


@pytest.mark.parametrize("has_namespace", [True, False])
def test_launch_arguments_override_the_parameter_file(rig, launch, tmp_path, has_namespace):
    rig.namespace = rig.namespace if has_namespace else "/"
    in_file = {"min_score": 0.2, "max_range": 4.0, "use_sim_time": True, "world_frame": "map"}
    sections = {"/**": {"ros__parameters": {"threads": 1}}, "/**/oneformer3d": {"ros__parameters": in_file}}
    (tmp_path / "own.yaml").write_text(json.dumps(sections))
    arguments = ["min_score:=0.6", "classes:=[chair, table]", "world_frame:=none", "up:=[0, -1, 0.5]", "pose_frame:=1"]
    arguments += ["max_rang:=2", "autostart:=false", f"params_file:={tmp_path / 'own.yaml'}"]
    launch(*OUR_LAUNCH_FILE, *arguments, *([f"namespace:={rig.namespace}"] if has_namespace else []))
    expected = in_file | {"min_score": 0.6, "classes": ["chair", "table"], "world_frame": "", "up": [0, -1, 0.5]}
    expected |= {"pose_frame": "1", "threads": 1}
    assert values_of(rig, *expected) == list(expected.values())
    assert "no argument 'max_rang'; did you mean max_range?" in rig.log


@pytest.mark.parametrize(("language", "suffix"), [("python", "py"), ("xml", "xml")])
def test_the_manuals_bringup_keeps_its_own_arguments(rig, launch, tmp_path, language, suffix):
    manual = (Path(__file__).parents[2] / "docs" / "launch.md").read_text()
    bringup = tmp_path / f"bringup.launch.{suffix}"
    bringup.write_text(re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1])
    launch(bringup, f"robot_name:={rig.namespace}", "params_file:=nav2.yaml", "max_range:=2", "camera:=true").connect()
    assert values_of(rig, "model", "max_range", "min_score") == ["robot", Parameters().max_range, 0.6]


def test_the_example_finds_the_nearest_chair(node, real_clouds):
    pytest.importorskip("sensor_msgs_py")
    message = node.probe.message(read_cloud(real_clouds / "office1.pcd"))
    command = [sys.executable, Path(__file__).parents[2] / "examples/nearest_chair.py"]
    with subprocess.Popen([*command, "--ros-args", "-r", f"__ns:={node.namespace}"], stdout=subprocess.PIPE) as client:
        for _ in range(15):
            node.probe.ask(message)
            node.probe.spin(0.2)
        client.send_signal(signal.SIGINT)
        assert re.search(rb"chair \d+ is [2-4]\.\d+ m away", client.stdout.read())


def test_tf_places_the_map_and_follows_a_looping_bag(rig, shot, frame):
    tf2_ros = pytest.importorskip("tf2_ros")
    probe = rig.start(world_frame="loop").probe
    probe.connect()
    odometry, maps = tf2_ros.TransformBroadcaster(probe.node), rig.listen("map", PointCloud2, True)
    message, pose = probe.message(frame), transform("loop", "looping_camera", shot[0].rotation)
    message.header.frame_id = "looping_camera"
    for start, height in ((500, 10.0), (100, 20.0)):
        pose.transform.translation.z = height + shot[0].position[2]
        for second in range(start, start + 4):
            pose.header.stamp.sec = message.header.stamp.sec = second
            odometry.sendTransform(pose)
            probe.spin(0.3)
            probe.camera.publish(message)
            assert probe.spin(30, lambda: probe.has_answered(message.header))
    assert probe.spin(30, lambda: {10, 20} <= set(columns(maps[-1])["z"][columns(maps[-1])["label"] == 1].round()))
