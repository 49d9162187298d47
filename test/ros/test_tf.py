"""The ground, jumps and invalid poses by TF. These run wherever tf2_ros, which has no wheel, is installed."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped
from odometry import ORIGIN, pose_message
from raycast import floor, shoot, table

from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.pointcloud2 import columns

tf2_ros = pytest.importorskip("tf2_ros")


def transform(parent, child, pose, stamp=None):
    given = pose_message(PoseStamped, pose.rotation, pose.position).pose
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    message.header.stamp = stamp or message.header.stamp
    message.transform.rotation = given.orientation
    for axis in "xyz":
        setattr(message.transform.translation, axis, getattr(given.position, axis))
    return message


def ask_until(node, message, text, send_pose=lambda stamp: None):
    """Sends the cloud, each time after a pose with its stamp, until the log has the text."""
    for _ in range(100):
        message.header.stamp = node.probe.node.get_clock().now().to_msg()
        send_pose(message.header.stamp)
        node.probe.camera.publish(message)
        assert node.probe.spin(60, lambda: node.probe.has_answered(message.header))
        if node.probe.spin(0.1, lambda: text in node.log):
            return columns(node.probe.latest["cloud"])
    pytest.fail(node.log)


def test_the_footprint_tells_a_table_top_from_the_ground_even_without_a_map(node):
    top = shoot([floor(), *table(-0.1)], 1.2, 60, width=96)
    mount = tf2_ros.StaticTransformBroadcaster(node.probe.node)
    mount.sendTransform(transform("a/base_footprint", "a/camera", top.mount))
    message = node.probe.message(Cloud(top.xyz))
    message.header.frame_id = "a/camera"
    with node.setting(world_frame=""):
        assert 1 not in ask_until(node, message, "TF (a/camera in a/base_footprint)")["label"]


def test_a_jump_and_then_invalid_transforms_are_named(node, shot, frame):
    mount = tf2_ros.StaticTransformBroadcaster(node.probe.node)
    mount.sendTransform(transform("b/base_link", "b/camera", shot[0]))
    odometry = tf2_ros.TransformBroadcaster(node.probe.node)
    message = node.probe.message(frame)
    message.header.frame_id = "b/camera"

    def ids(pose, text):
        def send_pose(stamp):
            odometry.sendTransform(transform("b/odom", "b/base_link", pose, stamp))

        return set(ask_until(node, message, text, send_pose)["instance"])

    with node.setting(world_frame="b/odom"):
        before = ids(Pose(position=np.array([3.0, 0, 0])), "TF (b/camera in b/odom)")
        assert ids(ORIGIN, "the map was moved along") == before
        ids(Pose(position=np.full(3, np.nan)), "the transform from b/odom to b/base_link is invalid")
    assert "use_sim_time" not in node.log
    assert "TF_NAN" not in node.log
