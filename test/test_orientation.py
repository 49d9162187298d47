"""A pose in the wrong axes is corrected, and a right one is not. Also which clouds have a sensor at their origin."""

from types import SimpleNamespace

import numpy as np
import pytest
from raycast import WALL, Block, floor, shoot, table
from scipy.spatial.transform import Rotation

from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.scene.orientation import Orientation
from ros2_oneformer3d.scene.poses import CloudHeader, Fix, Placement
from ros2_oneformer3d.scene.stream import Options, Stream
from ros2_oneformer3d.scene.world import World

TO_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0.0]])
UPSIDE_DOWN = np.diag([-1.0, -1, 1])
PORTRAIT = Rotation.from_euler("z", 90, degrees=True).as_matrix()
CORNER = [floor(), Block((2, -4, 0), (2.1, 4, 3)), Block((-3, 0.8, 0), (5, 0.9, 3))]


@pytest.fixture
def world(segmenter):
    return World(segmenter.config.classes, "map", 200_000)


def fix_at(pose, has_base=True):
    """The robot stands at the origin."""
    base = Placement(pose, "base_link", "TF") if has_base else None
    return Fix("map", Placement(pose, "map", "TF"), base, is_exact=True)


def floor_height(world):
    points = world.points([])
    return np.median(points.xyz[points.label == [kind.name for kind in world.classes].index("floor"), 2])


@pytest.mark.parametrize(
    ("data", "believed", "frame_id", "note"),
    [
        (np.eye(3), np.eye(3), "camera_link", ""),
        (TO_BODY, TO_BODY, "optical", ""),
        (TO_BODY, np.eye(3), "gazebo_optical", "right angle"),
        (TO_BODY, np.eye(3), "camera", "right angle"),
        (np.eye(3), TO_BODY, "kinect_link", "right angle"),
        (PORTRAIT, PORTRAIT, "optical", ""),
        (PORTRAIT, PORTRAIT, "rgb_camera_link", ""),
        (TO_BODY @ PORTRAIT, TO_BODY @ PORTRAIT, "zed_frame", ""),
        (TO_BODY @ PORTRAIT.T, TO_BODY @ PORTRAIT.T, "zed_frame", ""),
        (UPSIDE_DOWN, UPSIDE_DOWN, "optical", ""),
        (UPSIDE_DOWN, None, "optical", "upside down"),
        (np.eye(3), None, "optical", ""),
    ],
)
def test_any_axes_give_the_same_labels_in_the_same_place(
    segmenter, world, shot, frame, result, data, believed, frame_id, note
):
    camera = shot[0]
    fix = Fix("map") if believed is None else fix_at(Pose(camera.rotation @ believed.T, camera.position))
    cloud = Cloud(frame.xyz @ data.T, frame.rgb, 180, np.zeros(3))
    tracked = Stream(segmenter, world).process(cloud, CloudHeader(frame_id), lambda _: fix, Options())
    assert np.mean(tracked.result.label == result.label) > 0.85
    assert note in tracked.up_source
    assert ("," in tracked.up_source) == bool(note)
    if fix.pose:
        assert abs(floor_height(world)) < 0.03


@pytest.mark.parametrize("has_base", [True, False])
@pytest.mark.parametrize("turn", [PORTRAIT, PORTRAIT.T, TO_BODY @ PORTRAIT, TO_BODY @ PORTRAIT.T])
def test_a_rolled_camera_in_a_bare_corner_keeps_its_pose(segmenter, world, turn, has_base):
    shot = shoot(CORNER, 0.5, 0, width=96)
    fix = fix_at(shot.mount @ Pose(turn.T), has_base)
    cloud = Cloud(shot.xyz @ turn.T, viewpoint=np.zeros(3))
    misleading_name = "camera_optical" if abs(turn[2, 2]) < 0.5 else "rgb_camera_link"
    tracked = Stream(segmenter, world).process(cloud, CloudHeader(misleading_name), lambda _: fix, Options())
    assert tracked.up_source == "TF"
    assert abs(floor_height(world)) < 0.03


def test_gazebos_axes_are_found_by_the_floor_alone_and_earlier_frames_leave_the_map(segmenter, world):
    stream = Stream(segmenter, world)
    for blocks in ([Block((0.6, -4, 0), (0.7, 4, 3))], [floor(), WALL]):
        shot = shoot(blocks, 0.5, 0, width=96)
        cloud = Cloud(shot.xyz @ TO_BODY.T, viewpoint=np.zeros(3))
        tracked = stream.process(cloud, CloudHeader("optical"), lambda _, pose=shot.mount: fix_at(pose), Options())
        assert ("right angle" in tracked.up_source) == (len(blocks) == 2)
    assert abs(floor_height(world)) < 0.03
    assert np.abs(world.points([]).xyz[:, 2]).max() < 3.2
    assert not world.problems()


@pytest.mark.parametrize(
    ("gain", "scores", "is_swapped"),
    [
        (0, [0.9, 0.9], False),
        (0.2, [0.9, 0.9], False),
        (1, [0.9], False),
        (1, [0.6, 0.6], False),
        (1, [0.6, 0.9], True),
    ],
)
def test_without_a_base_only_a_much_surer_model_overrules_a_pose(gain, scores, is_swapped):
    shot = shoot(CORNER, 0.5, 0, width=96)
    given = fix_at(shot.mount, has_base=False)

    def segment(fix):
        sureness = 1 + gain * (fix is not given)
        tokens = SimpleNamespace(probabilities=np.full((1, 1), sureness / 2))
        objects = [SimpleNamespace(score=score) for score in scores]
        return SimpleNamespace(sureness=sureness, tokens=tokens, voxel_token=[0], instances=objects)

    orientation = Orientation()
    for _ in range(100):
        orientation.with_pose(segment, Cloud(shot.xyz @ TO_BODY.T, viewpoint=np.zeros(3)), "optical", given)
    assert orientation.is_swapped == is_swapped


@pytest.mark.parametrize(
    ("header", "has_range"),
    [
        (CloudHeader("map"), False),
        (CloudHeader("robot1/odom"), False),
        (CloudHeader("site", is_latched=True), False),
        (CloudHeader("lidar"), True),
    ],
)
@pytest.mark.parametrize("shift", [-9.5, 9.5])
def test_only_a_sensors_cloud_has_a_range(segmenter, world, truth, header, has_range, shift):
    room = truth.thinned(0.08)
    xyz = room.xyz - room.xyz.mean(0) * (1, 1, 0) + (shift, 0, 0)
    cloud = Cloud(xyz, room.rgb, viewpoint=np.zeros(3))
    tracked = Stream(segmenter, world).process(cloud, header, lambda _: Fix("map"), Options())
    assert np.array_equal(tracked.result.label == 65535, (np.linalg.norm(xyz, axis=1) > 10) & has_range)


def test_a_table_top_that_was_moved_into_the_world_frame_is_no_floor(segmenter, world):
    top = shoot([floor(), *table(-0.1)], 1.2, 60, width=96)
    cloud = Cloud(top.mount.apply(top.xyz) + np.array([3, 0, 0]), viewpoint=np.zeros(3))
    tracked = Stream(segmenter, world).process(cloud, CloudHeader("map"), lambda _: fix_at(Pose()), Options())
    assert not tracked.is_from_sensor
    assert not tracked.result.is_ground.any()


def test_a_latched_camera_frame_keeps_its_range(segmenter, world, frame):
    header = CloudHeader("camera", is_latched=True)
    tracked = Stream(segmenter, world).process(frame, header, lambda _: Fix("map"), Options(within=(0.05, 2.5)))
    assert np.array_equal(tracked.result.label != 65535, np.linalg.norm(frame.xyz, axis=1) <= 2.5)
