"""People keep their ids, and leave no trace in the map."""

import numpy as np
import pytest
from made_up import CHAIR, CLASSES, HERE, PERSON, WALL, Camera, boards, labelled

from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.scene.world import World

with_and_without_pose = pytest.mark.parametrize("pose", [HERE, None], ids=["pose", "no pose"])


@pytest.fixture
def world():
    return World(CLASSES, "map", 200_000)


def people(result):
    """Their ids, nearest first."""
    found = sorted((item for item in result.instances if item.name == "person"), key=lambda item: item.box.center[0])
    for item in found:
        assert set(result.label[result.instance == item.id]) == {PERSON}
    return [item.id for item in found]


@with_and_without_pose
@pytest.mark.parametrize("period", [0.05, 0.5])
def test_people_who_pass_each_other_keep_their_ids(world, pose, period):
    camera = Camera(world, period)
    history = []
    for y in np.arange(-1.3, 1.3, 1.3 * period):
        result = camera.see(boards((y, PERSON, 2.4), (-y, PERSON, 3.0), (0.8, CHAIR, 3.6)), pose)
        assert len({item.id for item in result.instances}) == len(result.instances)
        history.append(people(result))
    assert len(history[0]) == 2
    assert all(found == history[0][: len(found)] for found in history)
    assert history[-1] == history[0]


@with_and_without_pose
def test_a_short_absence_keeps_an_id_and_a_long_one_does_not(world, pose):
    camera = Camera(world)
    first = people(camera.see(boards((0, PERSON)), pose))
    camera.see(boards(), pose, times=5)
    assert people(camera.see(boards((0.4, PERSON)), pose)) == first
    camera.see(boards(), pose, times=15)
    assert people(camera.see(boards((0.4, PERSON)), pose)) > first


def test_a_person_keeps_an_id_while_the_robot_drives_past(world):
    camera = Camera(world, period=0.5)
    places = np.arange(-1.4, 1.5, 0.7)
    found = [people(camera.see(boards((-y, PERSON, 3.0)), Pose(position=np.array([0, y, 0])))) for y in places]
    assert found == [[1]] * len(places)


@with_and_without_pose
def test_a_person_who_fills_the_view_is_tracked(world, pose):
    xyz = boards().voxel_xyz / 8
    close_up = labelled(xyz, np.full(len(xyz), PERSON), np.ones(len(xyz), int))
    assert people(Camera(world).see(close_up, pose, times=3)) == [1]
    assert not len(world.points([]).xyz)


def test_people_leave_no_trace_in_the_map_and_erase_nothing_behind_them(world, tmp_path):
    camera = Camera(world)
    camera.see(boards((0, CHAIR, 3.0)), times=5)
    standing = boards((0, CHAIR, 3.0), (0, PERSON, 1.5), (1, PERSON, 2.0))
    without_mask = np.where(standing.voxel_xyz[:, 1] > 0.6, 0, standing.instance)
    camera.see(labelled(standing.voxel_xyz, standing.label, without_mask), times=20)
    assert [item.name for item in world.objects()] == ["chair"]
    points = world.points(world.objects())
    assert set(points.label) == {WALL, CHAIR}
    assert points.xyz[:, 0].min() > 2.9
    world.save(tmp_path / "map.npz")
    with np.load(tmp_path / "map.npz") as saved:
        assert PERSON not in saved["voxel_labels"]
        assert saved["object_class_votes"].argmax(1).tolist() == [CHAIR]
