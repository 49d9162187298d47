"""Jumps in the poses are reported and spoil no map, and right poses are never taken for jumps."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import CHAIR, CLASSES, HERE, SOFA, Camera, boards, fix_at, ids, labelled
from scipy.spatial.transform import Rotation

from oneformer3d_training.simulator.tour import tour
from ros2_oneformer3d.geometry.ground import GroundPlane
from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.scene.problems import Cause
from ros2_oneformer3d.scene.world import World

FRAMES = 60
PERIOD = 0.5
ROOM = boards((-0.5, CHAIR), (0.4, SOFA))


def motion(yaw=0.0, x=0.0, y=0.0, z=0.0):
    return Pose(Rotation.from_euler("z", yaw).as_matrix(), np.array([x, y, z], float))


def new_world(frame="map"):
    return World(CLASSES, frame, 200_000)


@pytest.fixture(scope="module")
def views():
    thinned = [(camera, truth.thinned(0.05)) for camera, truth in tour(1_000_000, FRAMES, width=96)]
    return [
        (Pose(camera.rotation, camera.position), labelled(truth.xyz.astype(float), truth.label, truth.instance))
        for camera, truth in thinned
    ]


def drive(views, jump=HERE, jump_at=FRAMES, stride=1):
    """Odometry is known at every moment, and jumps shortly before the frame `jump_at`."""
    world = new_world()
    camera = Camera(world, PERIOD)
    start = camera.seconds + PERIOD

    def locate(header):
        place = (header.stamp / 1e9 - start) / PERIOD * stride
        before = min(int(place), len(views) - 2)
        first, second = views[before][0], views[before + 1][0]
        pose = first @ (first.inverse() @ second).scaled(place - before)
        return fix_at(jump @ pose if place > jump_at - 0.3 else pose)

    for _, result in views[::stride]:
        camera.see(result, locate=locate)
    return world, camera.jumps


@pytest.fixture(scope="module")
def clean_objects(views):
    return drive(views)[0].objects()


@pytest.mark.parametrize("stride", [1, 3, 5])
def test_right_poses_are_no_jumps_however_few_the_frames(views, stride):
    world, jumps = drive(views, stride=stride)
    assert not jumps
    assert not world.problems()


@pytest.mark.parametrize(("kind", "jump_at"), [("reset", 10), ("reset", 33), ("shift", 25), ("turn", 50), ("UTM", 50)])
def test_the_map_follows_a_jump(views, clean_objects, tmp_path, kind, jump_at):
    x, y, _ = views[jump_at][0].position
    jump = {
        "reset": motion(2, x, y).inverse(),
        "shift": motion(x=0.5, y=0.5),
        "turn": motion(1.5, x, y) @ motion(x=-x, y=-y),
        "UTM": motion(1, 5e5, 6e6, 90),
    }[kind]
    world, jumps = drive(views, jump, jump_at)
    assert [(problem.cause, "was moved along" in problem.text) for problem in jumps] == [(Cause.POSE_JUMP, True)]
    world.save(tmp_path / "map.npz")
    loaded = new_world()
    loaded.load(tmp_path / "map.npz")
    for one in (world, loaded):
        assert [item.name for item in one.objects()] == [item.name for item in clean_objects]
        for item, clean in zip(one.objects(), clean_objects, strict=True):
            assert item.box.center == pytest.approx(jump.apply(clean.box.center), abs=0.15)


def test_odometry_that_restarts_after_a_pause_is_a_jump():
    world = new_world()
    camera = Camera(world, period=5)
    before = camera.see(ROOM, motion(1, 3, 0), times=5)
    camera.see(ROOM, None, times=2)
    assert ids(camera.see(ROOM, HERE)) == ids(before)
    assert len(camera.jumps) == 1
    assert [item.box.center[0] for item in world.objects()] == pytest.approx([2, 2], abs=0.05)


@pytest.mark.parametrize("event", ["nothing", "jump", "reset", "other frame"])
def test_the_ground_is_remembered_until_the_poses_start_anew(event):
    world = new_world()
    camera = Camera(world)
    camera.see(replace(ROOM, ground=GroundPlane(np.array([0, 0, -1.0]), np.array([0, 0, 1.0]))))
    if event == "reset":
        world.reset()
    fix = fix_at(motion(z=1.2) if event == "jump" else HERE, "odom" if event == "other frame" else "map")
    camera.see(ROOM, locate=lambda _: fix)
    assert (camera.hints[-1].remembered is not None) == (event == "nothing")


def test_a_second_camera_follows_the_same_jump():
    world = new_world()
    cameras = Camera(world), Camera(world)
    for pose in [motion(1, 3, 0)] * 3 + [HERE] * 3:
        for camera in cameras:
            camera.see(ROOM, pose)
    assert [len(camera.jumps) for camera in cameras] == [1, 0]
    assert len(world.objects()) == 2


def test_a_jump_that_no_view_explains_holds_the_map_until_one_fits():
    world = new_world()
    camera = Camera(world)
    camera.see(ROOM, motion(x=3), times=5)
    mapped = world.points([]).xyz
    elsewhere = boards((0, CHAIR, 1.0))
    camera.see(labelled(elsewhere.voxel_xyz * 0.4, elsewhere.label, elsewhere.instance), HERE, times=6)
    assert [problem.cause for problem in world.problems()] == [Cause.MAP_LOST]
    assert np.array_equal(world.points([]).xyz, mapped)
    camera.see(ROOM, motion(x=3))
    assert not world.problems()
    assert len(world.objects()) == 2


def test_relocalising_does_not_move_a_loaded_map(tmp_path):
    world = new_world()
    Camera(world).see(ROOM, HERE, times=5)
    world.save(tmp_path / "map.npz")
    world.load(tmp_path / "map.npz")
    camera = Camera(world)
    camera.see(ROOM, motion(y=30))
    camera.see(ROOM, motion(y=60))
    assert len(camera.jumps) == 1
    assert [item.box.center[1] for item in world.objects()] == pytest.approx([-0.5, 0.4], abs=0.05)


def test_a_bag_that_loops_is_no_jump(views):
    world = new_world()
    camera = Camera(world, PERIOD)
    for _ in range(2):
        camera.seconds = 100
        for pose, result in views[:30]:
            camera.see(result, pose)
    assert not camera.jumps
    assert not world.problems()


def test_poses_that_are_stuck_are_reported(views):
    world = new_world()
    camera = Camera(world, PERIOD)
    causes = set()
    for _, result in views[15:45]:
        camera.see(result, views[15][0])
        causes |= {problem.cause for problem in world.problems()}
    assert Cause.MAP_CONTRADICTED in causes
