"""These need parts of ROS that have no wheels, and run wherever those are installed."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion, TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2

from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.files import read_cloud
from ros2_oneformer3d.io.pointcloud2 import columns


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


def test_ros2_launch(rig, frame):
    packages = pytest.importorskip("ament_index_python").get_packages_with_prefixes() if shutil.which("ros2") else {}
    if "ros2_oneformer3d" not in packages:
        pytest.skip("needs ros2 launch, and this package in a sourced workspace")
    arguments = [f"namespace:={rig.namespace}", f"topic:={rig.namespace}/points", "up:=-y", "camera:=orbbec"]
    probe = rig.start(
        command=["ros2", "launch", "--noninteractive", "ros2_oneformer3d", "oneformer3d.launch.py", *arguments]
    ).probe
    probe.connect()
    assert probe.ask(probe.message(frame))
    assert rig.logs("the parameter up (-y)")
    assert "enable_colored_point_cloud" in rig.log
    rig.process.send_signal(signal.SIGINT)
    assert rig.process.wait(60) == 0
    assert "process has finished cleanly" in rig.log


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
