"""Nothing kills the node or loses its map, what makes the map wrong is reported, and only the ground is floor."""

import sys
import time
from pathlib import Path

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from odometry import ORIGIN, positions
from raycast import SCENES, floor, shoot, table
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray

from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.pointcloud2 import columns
from ros2_oneformer3d.ros import sandbox
from ros2_oneformer3d.ros.spinning import pace_clock, spin_for

FLOOR = 1
BARE = shoot(SCENES["bare floor"](1), 0.5, 30, width=64)


def at(x, y=0.0):
    return Pose(position=np.array([x, y, 0.0]))


def current_map(robot):
    return robot.first_message("map", PointCloud2)


def map_points(robot):
    return positions(columns(current_map(robot)))


def see_floor(robot, pose=ORIGIN, **options):
    robot.mount(BARE.mount)
    return robot.see(Cloud(BARE.xyz), pose, **options)


def test_no_parameter_service_or_message_kills_the_node_or_loses_its_map(robot, tmp_path):
    rig = robot.rig
    see_floor(robot)
    before = map_points(robot)
    assert "did you mean ~/maps/office.npz?" in rig.set("map_file", "~maps/office.npz").reason
    assert "cannot be deleted" in rig.set("classes", None).reason
    assert not rig.set("mounts", "camera=1e300 0 0 0 0 0").successful
    no_type = [Parameter(name="max_range", value=ParameterValue(type=42))]
    assert "42" in rig.call(SetParameters, "set_parameters", parameters=no_type).results[0].reason
    assert "42" in rig.call(SetParametersAtomically, "set_parameters_atomically", parameters=no_type).result.reason
    assert not rig.call(ChangeState, "change_state", transition=Transition(id=77)).success

    damaged = bytearray(Path(__file__).parents[1].joinpath("map_version_1.npz").read_bytes())
    damaged[damaged.index(b"PK\x01\x02") + 8] ^= 1  # The flag that says that it is encrypted.
    (tmp_path / "damaged.npz").write_bytes(damaged)
    (tmp_path / "folder.npz").mkdir()
    for name, service in (("damaged", "force_load_map"), ("folder", "save_map"), (300 * "x", "export_map")):
        with rig.setting(map_file=str(tmp_path / f"{name}.npz")):
            answer = rig.call(Trigger, service)
        assert not answer.success
        assert name in answer.message

    clock = robot.probe.node.create_publisher(Clock, "/clock", 1)
    assert rig.set("use_sim_time", True).successful
    before_1970 = Clock()
    before_1970.clock.sec = -5
    assert robot.probe.spin(30, lambda: clock.publish(before_1970) or "a message was passed over" in rig.log)
    assert rig.set("use_sim_time", False).successful
    assert np.array_equal(map_points(robot), before)


def test_clouds_and_poses_that_are_all_stamped_0_take_the_newest_pose(robot):
    see_floor(robot, at(0, -30), seconds=0)
    assert robot.rig.call(Trigger, "reset_map").success
    see_floor(robot, at(0, 30), seconds=0)
    assert np.median(map_points(robot)[:, 1]) == pytest.approx(30, abs=0.5)


def test_a_pose_is_interpolated_at_the_clouds_stamp(robot):
    robot.tell(at(0, 0), robot.seconds + robot.period - 0.09)
    robot.tell(at(0, 0.3), robot.seconds + robot.period + 0.01)
    see_floor(robot, None)
    assert map_points(robot)[:, 1].mean() == pytest.approx(0.27, abs=0.1)


def test_a_reset_of_odometry_is_reported_and_spoils_no_map(robot, shot, frame):
    robot.mount(shot[0])
    first = set(robot.see(frame, at(3, 1), times=5)["instance"])
    before = robot.first_message("objects", Detection3DArray).detections
    assert set(robot.see(frame, ORIGIN, times=5)["instance"]) == first
    assert robot.rig.says("the pose in odom jumped by 3.2 m").level == DiagnosticStatus.WARN
    after = robot.first_message("objects", Detection3DArray).detections
    assert [one.id for one in after] == [one.id for one in before] != []
    for old, new in zip(before, after, strict=True):
        assert new.bbox.center.position.x == pytest.approx(old.bbox.center.position.x - 3, abs=0.1)


def test_invalid_poses_and_poses_that_stop_are_named_once(robot):
    robot.period = 1.5
    see_floor(robot)
    see_floor(robot, at(np.nan))
    assert "clock" not in robot.rig.says("odom is invalid, as when odometry is lost").message
    robot.rig.says("NaN")
    assert robot.rig.log.count("is invalid") == 1
    see_floor(robot)
    robot.rig.reports(lambda _, values: values["pose"] == "known")
    robot.period = 0.1
    deadline = time.monotonic() + 30
    while "odom has stopped" not in robot.rig.log:
        assert time.monotonic() < deadline
        see_floor(robot, None)


def test_a_full_map_is_reported_once(robot):
    robot.period = 100
    random = np.random.default_rng(0)
    robot.mount(Pose(position=np.array([0, 0, 2.0])))
    for step in range(1, 7):
        robot.see(Cloud(random.uniform((-3, -3, -2), (3, 3, -2), (30_000, 3))), at(20 * step))
    for _ in range(2):
        assert robot.rig.says("the map is full at 60,000 voxels").level == DiagnosticStatus.WARN
    assert robot.rig.log.count("the map is full") == 1


def test_a_mistyped_world_frame_loses_nothing(robot):
    see_floor(robot)
    before = map_points(robot)
    with robot.rig.setting(world_frame="odmo"):
        see_floor(robot, at(0.5))
        robot.rig.says("are in 'odom': set world_frame to that")
        assert current_map(robot).header.frame_id == "odom"
    with robot.rig.setting(world_frame="/map"):
        robot.frame = "map"
        see_floor(robot, at(0, 50))
        assert current_map(robot).header.frame_id == "map"
        assert map_points(robot)[:, 1].min() > 40
    assert np.array_equal(map_points(robot), before)


def test_a_new_reader_gets_the_current_map(robot):
    see_floor(robot)
    assert map_points(robot).size
    assert robot.rig.call(Trigger, "reset_map").success
    assert not map_points(robot).size
    see_floor(robot)
    assert map_points(robot).size


def test_a_map_in_utm_keeps_its_precision(robot):
    see_floor(robot)
    near = map_points(robot)
    assert near.dtype == np.float32
    robot.start_anew()
    see_floor(robot, at(5e5, 6e6))
    assert map_points(robot) - (5e5, 6e6, 0) == pytest.approx(near, abs=1e-3)


def test_a_cloud_in_the_world_frame_has_no_range_and_takes_no_pose(robot, truth):
    room = truth.thinned(0.08)
    message = robot.probe.message(Cloud(room.xyz + np.array([-20, 0, 0]), room.rgb))
    message.header.frame_id = "odom"
    robot.tell(at(0, 50), robot.seconds)
    assert robot.probe.ask(message)
    assert 65535 not in columns(robot.probe.latest["cloud"])["label"]
    assert map_points(robot).mean(0) == pytest.approx(room.xyz.mean(0) - (20, 0, 0), abs=0.2)


def kept(robot, shot, pose=ORIGIN):
    """Whether each point is in ~/filtered. All the others are labelled floor."""
    robot.mount(shot.mount)
    filtered = robot.see(Cloud(shot.xyz), pose, output="filtered")
    assert robot.probe.spin(30, lambda: robot.probe.has_answered(robot.rig.listen("filtered", None)[-1].header))
    points = columns(robot.probe.latest["cloud"])
    is_kept = ~np.isin(points["label"], [FLOOR, 65535])
    assert filtered.tobytes() == points[is_kept].tobytes()
    return is_kept


@pytest.mark.parametrize("pose", [ORIGIN, None], ids=["odometry", "mounts alone"])
def test_a_table_top_with_no_floor_in_view_is_no_floor(robot, pose):
    top = shoot([floor(), *table(-0.1)], 1.2, 60, width=96)
    assert top.heights.min() > 0.7
    assert kept(robot, top, pose).all()
    assert FLOOR not in columns(current_map(robot))["label"]


@pytest.mark.parametrize("scene", ["pallet, 6 cm", "pallet, 14 cm", "stairs down"])
def test_only_the_ground_is_filtered_out_and_mapped_as_floor(robot, scene):
    shot = shoot(SCENES[scene](1.2), 0.9, 35, mount_error=(1, 0.01))
    obstacles_kept, obstacles, ground_removed, ground = shot.tally(~kept(robot, shot))
    assert obstacles > 500
    assert obstacles_kept > 0.99 * obstacles
    assert ground_removed > 0.9 * ground
    mapped = columns(current_map(robot))
    is_near_floor = (mapped["label"] == FLOOR) & (mapped["x"] < 2.2)
    assert is_near_floor.sum() > 100
    assert np.mean(np.abs(mapped["z"][is_near_floor]) < 0.05) > 0.99


def test_the_ground_is_remembered_by_the_pose_until_the_map_is_reset(robot):
    """The poses are the camera's own, so nothing but the memory tells a platform from the ground."""
    robot.body = "camera"
    ground = shoot([floor()], 0.9, 55, width=96)
    platform = shoot([floor(), *SCENES["step, 20 cm"](-1)], 0.9, 55, width=96)

    def floor_share(shot):
        return np.mean(robot.see(Cloud(shot.xyz), shot.mount)["label"] == FLOOR)

    assert floor_share(ground) > 0.9
    assert floor_share(platform) == 0
    assert robot.rig.call(Trigger, "reset_map").success
    assert floor_share(platform) > 0.9


def test_a_posed_body_that_lies_on_its_side_is_no_base(robot):
    robot.body = "camera_optical"
    robot.mount(ORIGIN)
    robot.see(Cloud(BARE.xyz), BARE.mount)
    robot.period = 5
    assert np.mean(robot.see(Cloud(BARE.xyz), None)["label"] == FLOOR) > 0.8
    robot.rig.reports(lambda _, values: values["up from"] == "the cloud's own planes")


def test_a_frame_of_random_depth_is_dropped_with_the_reason(robot):
    rays = np.column_stack([np.indices((480, 640)).reshape(2, -1).T / 525 - 0.5, np.ones(480 * 640)])
    depth = np.random.default_rng(0).uniform(0.5, 8, (len(rays), 1))
    robot.probe.send(robot.probe.message(Cloud(rays * depth, height=480)))
    status = robot.rig.reports(lambda one, values: "dropped a cloud" in one.message and "dropped: bad cloud" in values)
    assert "noise" in status.message
    see_floor(robot)


def test_an_image_topic_is_called_an_image(robot):
    probe = robot.probe
    probe.node.destroy_publisher(probe.camera)
    command = (
        "import rclpy, sensor_msgs.msg; rclpy.init(); node = rclpy.create_node('driver');"
        f"node.create_publisher(sensor_msgs.msg.Image, '{robot.rig.namespace}/points', 1); rclpy.spin(node)"
    )
    with sandbox.running([sys.executable, "-c", command]):
        status = robot.rig.says("points is an image, and not a PointCloud2")
    assert "depth_image_proc" in status.message
    assert status.message.count(f"{robot.rig.namespace}/points") == 1
    probe.camera = probe.node.create_publisher(PointCloud2, "points", 1)
    probe.connect()


FAULTY = """
import os, pathlib, sys, threading, time, torch
from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.ros.main import main
segment = Segmenter.segment
faults = {2: torch.cuda.OutOfMemoryError("CUDA out of memory"), 3: RuntimeError("a bug"), 4: InputError("it is noise")}
def faulty(self, xyz, *arguments, **options):
    print(f"segmenting {len(xyz)} points in thread {threading.get_native_id()}", flush=True)
    if len(xyz) in faults:
        raise faults[len(xyz)]
    while len(xyz) == 5 and not pathlib.Path(os.environ["GO_ON"]).exists():
        time.sleep(0.01)
    return segment(self, xyz, *arguments, **options)
Segmenter.segment = faulty
sys.exit(main())
"""


def test_a_frame_that_fails_is_dropped_and_one_that_hangs_gets_no_second_worker(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("GO_ON", str(tmp_path / "go on"))
    probe = rig.start(command=[sys.executable, "-c", FAULTY, *sandbox.node_command(rig.namespace)[3:]]).probe
    probe.connect()
    for count, reason in {2: "Memory ran out", 3: "RuntimeError: a bug", 4: "dropped a cloud: it is noise"}.items():
        probe.send(probe.message(Cloud(np.ones((count, 3)))))
        assert rig.says(reason).level == DiagnosticStatus.ERROR
    probe.send(probe.message(Cloud(np.ones((5, 3)))))
    assert rig.logs("segmenting 5 points")
    for step in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE):
        assert rig.call(ChangeState, "change_state", transition=Transition(id=step)).success
    (tmp_path / "go on").touch()
    probe.connect()
    assert len({line.split()[-1] for line in rig.log.splitlines() if line.startswith("segmenting")}) == 1


def test_a_clock_that_never_pauses_starves_no_other_topic():
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = rclpy.create_node("spinner", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    counts = {}

    def flood(topic):
        publisher = node.create_publisher(Clock, topic, 1)
        counts[topic] = 0

        def again(message):
            counts[topic] += 1
            publisher.publish(message)

        node.create_subscription(Clock, topic, again, 1)
        return publisher

    publishers = [flood(topic) for topic in ("/clock", "first", "second")]
    pace_clock(node)
    began = time.monotonic()
    while min(counts.values()) < 5:
        assert time.monotonic() - began < 30, counts
        for publisher in publishers:
            publisher.publish(Clock())
        spin_for(executor, 0.2)
    seconds = time.monotonic() - began
    node.destroy_node()
    context.try_shutdown()
    assert counts["second"] > 0.8 * counts["first"]
    assert counts["/clock"] <= 50 * seconds + 1
