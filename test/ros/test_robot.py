"""What a robot needs of the node: poses, several cameras, the map, its lifecycle and its account of itself."""

import subprocess
import sys

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from odometry import pose_message
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray, LabelInfo

from ros2_oneformer3d.io.cloud import Cloud, pack_colours
from ros2_oneformer3d.io.files import read_cloud
from ros2_oneformer3d.io.pointcloud2 import columns
from ros2_oneformer3d.ros.kit import messages

SPECK = Cloud(np.ones((1, 3)))
TO_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], np.float32)


def ask_at(rig, publisher, pose, cloud, seconds, camera=None, answers=None):
    """The pose goes first, as on a robot."""
    pose.header.stamp.sec = cloud.header.stamp.sec = seconds
    assert rig.probe.spin(30, publisher.get_subscription_count)
    for _ in range(3):
        publisher.publish(pose)
        rig.probe.spin(0.03)
    answers = rig.listen("cloud", PointCloud2) if answers is None else answers
    answers.clear()
    (camera or rig.probe.camera).publish(cloud)
    assert rig.probe.spin(60, lambda: answers and answers[-1].header == cloud.header)
    return columns(answers[-1])


def test_the_other_outputs_agree_with_the_cloud(node, frame):
    kinds = {"detections": Detection3DArray, "label_image": Image, "filtered": PointCloud2}
    heard, names = (
        {topic: node.listen(topic, kind) for topic, kind in kinds.items()},
        node.listen("labels", LabelInfo, True),
    )
    sent = node.probe.message(frame)
    assert any(
        node.probe.ask(sent)
        and node.probe.spin(1, lambda: all(one and one[-1].header == sent.header for one in heard.values()))
        for _ in range(9)
    )
    points, (detections, image, filtered) = columns(node.probe.latest["cloud"]), (one[-1] for one in heard.values())
    assert node.probe.spin(30, lambda: names)
    name_of = {entry.class_id: entry.class_name for entry in names[0].class_map}
    assert {int(one.id) for one in detections.detections} == set(points["instance"]) - {0} != set()
    for one in detections.detections:
        members, hypothesis = points[points["instance"] == int(one.id)], one.results[0].hypothesis
        assert (name_of[members["label"][0]], members["confidence"][0]) == (hypothesis.class_id, hypothesis.score)
        assert members["z"].min() - 0.1 < one.bbox.center.position.z < members["z"].max() + 0.1
    assert (image.encoding, image.height, image.step) == ("mono8", 180, 240)
    assert np.array_equal(image.data, points["label"].clip(max=255))
    assert columns(filtered).tobytes() == points[~np.isin(points["label"], [1, 65535])].tobytes()

    with node.setting(classes=["table"], filter_classes="table, floor", filter_mode="keep"):
        assert node.probe.ask(sent)
        assert node.probe.spin(30, lambda: all(one[-1].header == sent.header for one in heard.values()))
        assert {one.results[0].hypothesis.class_id for one in heard["detections"][-1].detections} == {"table"}
        assert set(columns(heard["filtered"][-1])["label"]) == {1, 6}
    assert "did you mean chair?" in node.set("classes", "chiar").reason
    assert "x y z roll pitch yaw" in node.set("mounts", "camera=1 2").reason


def test_every_layout_gives_the_same_labels(node, frame):
    def labels(offsets, step, colour="rgb", kind="<f4", filler=np.nan, padding=0, row_step=None):
        layout = {
            "names": ["x", "y", "z", colour],
            "formats": [kind[1:]] * 3 + ["u4"],
            "offsets": offsets,
            "itemsize": step,
        }
        points = np.zeros(len(frame.xyz), np.dtype(layout))
        points["x"], points["y"], points["z"] = np.where(np.isnan(frame.xyz), filler, frame.xyz).T
        points[colour] = pack_colours(frame.rgb) | 0xFF000000
        message = messages(Header(frame_id="camera")).cloud(points.byteswap() if kind[0] == ">" else points, 180)
        rows = np.pad(np.frombuffer(message.data, np.uint8).reshape(180, -1), ((0, 0), (0, padding)))
        message.data, message.is_bigendian = type(message.data)("B", rows.tobytes()), kind[0] == ">"
        message.row_step = rows.shape[1] if row_step is None else row_step
        assert node.probe.ask(message)
        return columns(node.probe.latest["cloud"])["label"]

    expected = labels([0, 4, 8, 12], 16)
    for other in (
        labels([0, 4, 8, 16], 20, filler=0),
        labels([0, 4, 8, 16], 24, filler=np.inf, row_step=0),
        labels([0, 4, 8, 16], 32, "rgba", padding=8),
        labels([13, 9, 5, 1], 22),
        labels([0, 4, 8, 12], 16, kind=">f4"),
        labels([0, 8, 16, 24], 28, kind="<f8"),
    ):
        assert np.mean(other == expected) > 0.999


def test_each_refusal_is_logged_and_counted(node, frame):
    with node.setting(max_points=1000):
        node.probe.send(node.probe.message(frame))
        assert node.logs("it has 43,200 points, and max_points is 1,000")
    node.probe.send(node.probe.message(Cloud(1000 * frame.xyz)))
    assert node.logs("in millimetres?")
    assert node.says("millimetres").level == DiagnosticStatus.ERROR
    strayed = frame.xyz.copy()
    strayed[:9] = 1e9
    with node.setting(max_rate=0.02):
        assert node.probe.ask(node.probe.message(Cloud(strayed)))
        node.probe.send(node.probe.message(SPECK))
        figures = (
            "dropped: over max_rate",
            "dropped: bad cloud",
            "network (ms)",
            "output age (ms)",
            "device",
            "up from",
        )
        node.reports(lambda one, values: all(map(values.get, figures)) and "no map is made" in one.message)


def test_objects_last_and_the_map_is_saved_loaded_and_exported(rig, tmp_path, shot, frame):
    camera, path = shot[0], tmp_path / "maps" / "flat.npz"
    probe = rig.start(pose_topic="pose", map_file=str(path), use_sim_time=True).probe
    probe.connect()
    poses, clock = probe.node.create_publisher(PoseStamped, "pose", 9), probe.node.create_publisher(Clock, "/clock", 1)
    objects, maps = rig.listen("objects", Detection3DArray, True), rig.listen("map", PointCloud2, True)
    here, elsewhere = (pose_message(PoseStamped, camera.rotation, camera.position + shift) for shift in (0, (50, 0, 0)))

    def ids(pose, seconds, cloud=frame):
        clock.publish(Clock(clock=type(pose.header.stamp)(sec=seconds)))
        return set(ask_at(rig, poses, pose, probe.message(cloud), seconds)["instance"]) - {0}

    first = [ids(here, seconds) for seconds in range(100, 105)][-1]
    assert not ids(elsewhere, 200) & first
    assert ids(here, 5) == first  # The bag has looped.
    assert probe.spin(30, lambda: objects and {int(one.id) for one in objects[-1].detections} == first)
    assert probe.spin(30, lambda: maps and set(columns(maps[-1])["instance"]) == first | {0})
    assert maps[-1].header.frame_id == "odom"

    assert all(rig.call(Trigger, name).success for name in ("save_map", "export_map", "reset_map"))
    assert set(read_cloud(path.with_suffix(".ply")).arrays["instance"]) == first | {0}
    assert probe.spin(30, lambda: not objects[-1].detections and not maps[-1].width)
    assert "starts anew wherever the robot restarts" in rig.call(Trigger, "load_map").message
    assert rig.call(Trigger, "force_load_map").success
    assert ids(here, 7) == first
    with rig.setting(map_file=str(path / "under a file.npz")):
        assert not rig.call(Trigger, "save_map").success
    late = probe.message(frame)
    late.header.stamp.sec = 9000
    probe.camera.publish(late)
    assert rig.logs("do both use one clock")


def test_two_cameras_share_ids_and_turns(rig, shot, frame):
    optical = " ".join(map(str, [*shot[0].position, *Rotation.from_matrix(shot[0].rotation).as_euler("xyz")]))
    mounts = [f"kinect={optical}", f"gazebo_optical={optical}"]
    probe = rig.start(cameras=["front", "back=other/cloud"], pose_topic="odom", mounts=mounts).probe
    odometry, pose = probe.node.create_publisher(Odometry, "odom", 9), pose_message(Odometry, np.eye(3), (3, 0, 0))
    cameras = [probe.node.create_publisher(PointCloud2, topic, 1) for topic in ("front/points", "other/cloud")]
    answers = [rig.listen(f"{name}/cloud", PointCloud2) for name in ("front", "back")]
    clouds = probe.message(frame), probe.message(Cloud(frame.xyz @ TO_BODY.T, frame.rgb))
    clouds[0].header.frame_id, clouds[1].header.frame_id, pose.child_frame_id = "kinect", "gazebo_optical", "base_link"
    assert probe.spin(60, lambda: all(camera.get_subscription_count() for camera in cameras))
    probe.spin(1)
    front, back = (
        ask_at(rig, odometry, pose, cloud, 9, camera, heard)
        for cloud, camera, heard in zip(clouds, cameras, answers, strict=True)
    )
    assert front["instance"].any()
    assert np.mean(front["instance"] == back["instance"]) > 0.95
    assert "back: up comes from the pose on" in rig.log
    assert "turned by a right angle" in rig.log

    while sum(map(len, answers)) < 12:
        for camera, cloud in [(cameras[0], clouds[0])] * 4 + [(cameras[1], clouds[1])]:
            camera.publish(cloud)
            probe.spin(0.004)
    assert abs(len(answers[0]) - len(answers[1])) <= 3
    while "back: " + rig.namespace + "/other/cloud has a publisher, but no cloud arrives" not in rig.log:
        ask_at(rig, odometry, pose, clouds[0], 10, cameras[0], answers[0])


def test_lifecycle(rig, frame):
    probe = rig.start(autostart=False).probe

    def change(step):
        return rig.call(
            ChangeState, "change_state", transition=Transition(id=getattr(Transition, f"TRANSITION_{step}"))
        ).success

    rig.says("the node is unconfigured")
    assert not change("ACTIVATE")
    for _ in range(2):
        assert change("CONFIGURE")
        assert change("ACTIVATE")
        probe.connect()
        assert probe.ask(probe.message(frame))
        assert change("DEACTIVATE")
        assert probe.spin(
            30, lambda: len(probe.latest["markers"].markers) == 1 and not probe.camera.get_subscription_count()
        )
        assert change("CLEANUP")
    assert rig.log.count("is ready on") == 2


def test_a_mismatch_and_clouds_lost_in_transport_are_explained(rig):
    probe = rig.start(qos=QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT), reliability="reliable").probe
    assert rig.logs("which a reliable subscriber cannot match")
    assert rig.set("reliability", "auto").successful
    probe.connect()
    large, small = probe.message(Cloud(np.full((2_000_000, 3), np.nan))), probe.message(SPECK)
    for _ in range(40):
        for _ in range(4):
            probe.send(large)
        probe.ask(small, 0.5)
        if "are lost in transport. Start the camera with the profile" in rig.log:
            return
    pytest.fail(rig.log)


def test_a_misspelt_parameter_stops_the_start(rig):
    assert rig.start(max_rnage=3).process.wait(120) == 1
    assert rig.log == "oneformer3d_node: there is no parameter 'max_rnage'; did you mean max_range?\n"


@pytest.mark.parametrize(("scale", "status", "finding"), [(1, 0, "it shows"), (1000, 1, "in millimetres")])
def test_doctor(node, frame, scale, status, finding):
    camera, message = (
        node.probe.node.create_publisher(PointCloud2, f"patient{scale}", 1),
        node.probe.message(Cloud(scale * frame.xyz, frame.rgb)),
    )
    command = [
        sys.executable,
        "-m",
        "ros2_oneformer3d.cli.main",
        "doctor",
        "--topic",
        camera.topic_name,
        "--seconds",
        "3",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as doctor:
        while doctor.poll() is None:
            camera.publish(message)
            node.probe.spin(0.1)
        text = doctor.stdout.read()
    assert doctor.returncode == status
    assert "43200x1 with x y z rgb" in text
    assert finding in text
