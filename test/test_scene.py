"""Ids and the map, on frames whose labels are the simulator's own, so that only the tracking is under test."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from oneformer3d_training.simulator.tour import tour
from ros2_oneformer3d import InputError
from ros2_oneformer3d.classes import ROBOT_CLASSES
from ros2_oneformer3d.geometry.box_fitting import upright_boxes
from ros2_oneformer3d.geometry.pose import Pose, PoseHistory
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.result import Instance, Result, TokenLabels
from ros2_oneformer3d.scene.stream import Fix, Options, Stream
from ros2_oneformer3d.scene.tracker import Tracker
from ros2_oneformer3d.scene.voxel_map import VoxelMap
from ros2_oneformer3d.scene.world import World

WALL, CHAIR, SOFA = 0, 4, 5
HERE = Pose()


def labelled(xyz, label, owner):
    """Each point is a voxel and a token, and objects are numbered afresh, as `segment` does."""
    numbers, first, instance = np.unique(np.append(owner, 0), return_index=True, return_inverse=True)
    tokens = TokenLabels.of(label, instance[:-1], label, np.full(len(xyz), 0.9), np.ones((len(xyz), 22)))
    boxes, each = upright_boxes(xyz, instance[:-1], 0.02), np.arange(len(xyz))
    found = [Instance(n, int(label[first[n]]), "", 0.9, 0, boxes[n]) for n in range(1, len(numbers))]
    return Result(ROBOT_CLASSES, found, None, tokens, each, np.ones(len(xyz), int), xyz, each, None, {})


def boards(*things):
    """A camera looks along x at a wall 4 m off. Each thing, (y, class), is a 60 cm board at 2 m."""
    y, z = np.mgrid[-0.7:0.7:0.0125, -0.4:0.4:0.0125].reshape(2, -1)
    depth, label, owner = np.full(len(y), 4.0), np.full(len(y), WALL), np.zeros(len(y), int)
    for number, (middle, kind) in enumerate(things, start=1):
        hit = (np.abs(2 * y - middle) < 0.3) & (np.abs(2 * z) < 0.3)
        depth[hit], label[hit], owner[hit] = 2.01, kind, number
    return labelled(np.stack([np.ones_like(y), y, z], 1) * depth[:, None], label, owner)


@pytest.fixture
def world():
    return World(ROBOT_CLASSES, "map", 200_000)


def see(world, result, pose=HERE, times=1, tracker=None):
    for _ in range(times):
        with world.changing() as memory:
            tracked = (tracker or Tracker()).track(result, pose, memory)
    return tracked


def ids(result):
    return sorted(item.id for item in result.instances)


@pytest.mark.parametrize("has_pose", [True, False])
def test_ids_hold_on_a_tour(world, has_pose):
    tracker, history = Tracker(), {}
    for number, (camera, truth) in enumerate(tour(1_000_000, 90, {}, width=96)):
        truth = truth.thinned(0.05)
        pose = Pose(camera.rotation, camera.position + 5e6) if has_pose else None
        tracked = see(world, labelled(truth.xyz.astype(float), truth.label, truth.instance), pose, tracker=tracker)
        for true in np.flatnonzero(np.bincount(truth.instance)[1:] > 100) + 1:
            history.setdefault(true, []).append(
                (number, np.bincount(tracked.instance[truth.instance == true]).argmax())
            )
    gaps, changes = np.concatenate([np.diff(sightings, axis=0).reshape(-1, 2) for sightings in history.values()]).T
    assert (gaps > 10).sum() >= 3
    assert np.mean(changes[gaps == 1] != 0) < 0.03
    if has_pose:  # The far end of a wide door has an id of its own until the rest comes into view.
        assert all(sightings[0][1] == sightings[-1][1] for sightings in history.values())
    assert (len(world.objects()) >= len(history)) == has_pose


def test_one_frame_that_joins_splits_or_misnames_objects_changes_nothing(world):
    pair = boards((-0.35, CHAIR), (0.35, CHAIR))
    first = see(world, pair, times=5)
    xyz, label, owner = pair.voxel_xyz, pair.label, pair.instance
    for kinds, owners in (
        (label, owner > 0),
        (label, owner + 2 * (owner > 0) * (xyz[:, 2] > 0)),
        (label + (owner > 0), owner),
    ):
        tracked = see(world, labelled(xyz, kinds, owners))
        assert np.array_equal(tracked.instance, first.instance)
        assert np.array_equal(tracked.label, first.label)


def test_class_and_box_improve_with_more_views(world):
    whole = boards((0, CHAIR))
    side = whole.voxel_xyz[:, 1] > 0.1
    (glimpse,) = see(
        world, labelled(whole.voxel_xyz[side], whole.label[side] * SOFA // CHAIR, whole.instance[side])
    ).instances
    see(world, whole, times=4)
    (later,) = see(world, labelled(whole.voxel_xyz[side], whole.label[side], whole.instance[side])).instances
    assert (glimpse.name, later.name, later.id) == ("sofa", "chair", glimpse.id)
    assert (glimpse.box.size[1], later.box.size[1]) == pytest.approx((0.2, 0.6), abs=0.06)


def test_an_object_is_forgotten_only_when_its_place_is_seen_to_be_empty(world):
    see(world, boards((0, CHAIR)), times=5)
    away = Pose(Rotation.from_euler("z", 180, degrees=True).as_matrix())
    screen = boards()
    see(world, screen, away, times=40)
    see(world, replace(screen, voxel_xyz=screen.voxel_xyz / 4), times=5)  # It is hidden.
    assert [item.name for item in world.objects()] == ["chair"]
    see(world, screen, times=4)
    assert not world.objects()
    assert CHAIR not in world.points([]).label


def test_a_moving_object_keeps_its_id_and_leaves_no_trail(world):
    assert {ids(see(world, boards((y, CHAIR))))[0] for y in (-0.9, -0.7, -0.5, 0.12, 0.4, 0.6, 0.6, 0.6, 0.6)} == {1}
    (chair,) = world.objects()
    assert chair.box.center == pytest.approx([2, 0.6, 0], abs=0.1)


def test_a_gap_in_the_poses_changes_no_id(world):
    tracker, frame = Tracker(), boards((-0.5, CHAIR), (0.5, SOFA))
    assert len({tuple(ids(see(world, frame, pose, tracker=tracker))) for pose in (HERE, HERE, None, None, HERE)}) == 1


def test_a_full_map_drops_its_oldest_voxels_and_their_objects():
    world = World(ROBOT_CLASSES, "map", 30_000)
    for step in range(12):
        see(world, boards((0, CHAIR)), Pose(position=np.array([0, 20.0 * step, 0])), times=5)
        assert len(world.points([]).xyz) <= 30_000
    places = [round(item.box.center[1] / 20) for item in world.objects()]
    assert places == list(range(places[0], 12))
    assert places[0] > 0


@given(st.integers(0, 999))
def test_the_map_finds_every_cell_that_it_was_given(seed):
    random, grid, cells = np.random.default_rng(seed), VoxelMap(0.05, 10_000), set()
    for now in range(4):
        xyz = random.normal(0, 0.3, (random.integers(0, 300), 3))
        grid.make_room(len(xyz))
        grid.fuse(xyz, np.zeros(len(xyz)), np.zeros(len(xyz)), np.ones(len(xyz)), now)
        cells |= set(map(tuple, xyz // 0.05))
    probes = random.normal(0, 0.3, (300, 3))
    assert len(grid.occupied()) == len(cells)
    assert (grid.look_up(probes, 1) >= 0).tolist() == [tuple(cell) in cells for cell in probes // 0.05]


def test_a_saved_map_goes_on_as_it_was_and_never_replaces_an_earlier_one(world, tmp_path):
    before = see(world, boards((-0.5, CHAIR), (0.2, SOFA)), times=5)
    world.save(path := tmp_path / "map.npz")
    saved, again = path.read_bytes(), World(ROBOT_CLASSES, "map", 200_000)
    again.load(path)
    np.testing.assert_equal(*(vars(one.points(one.objects())) for one in (world, again)))
    assert ids(see(again, boards((-0.5, CHAIR), (0.2, SOFA), (1.05, CHAIR)))) == [*ids(before), 3]
    for _ in range(2):
        again.save(path)
    assert sorted(one.name for one in tmp_path.iterdir()) == ["map.1.npz", "map.2.npz", "map.npz"]
    assert (tmp_path / "map.1.npz").read_bytes() == saved


def test_a_map_of_format_version_1_opens_whole(world):
    world.load(Path(__file__).with_name("map_version_1.npz"))
    assert [(item.id, item.name) for item in world.objects()] == [(1, "chair"), (2, "sofa")]
    assert ids(see(world, boards((-0.5, CHAIR), (0.2, SOFA)))) == [1, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": "odom"}, "made in the frame odom, but world_frame is map"),
        ({"map_format_version": 2}, "format version 2"),
        ({"class_names": ["crate"]}, "other classes: crate"),
        ({"voxel_labels": np.zeros((1, 7))}, "damaged"),
        ({"voxel_key": np.zeros(200_001, int)}, "map_voxels"),
    ],
)
def test_a_map_that_does_not_fit_is_refused_and_nothing_is_lost(world, tmp_path, change, cause):
    see(world, boards((0, CHAIR)), times=5)
    world.save(path := tmp_path / "map.npz")
    np.savez(path, **dict(np.load(path)) | change)
    with pytest.raises(InputError, match=cause):
        world.load(path)
    assert len(world.objects()) == 1


def test_poses_are_interpolated_and_a_looping_bag_starts_them_afresh():
    history = PoseHistory(most=10)
    for tenths in (50, 52):
        history.add(tenths * 10**8, Pose(Rotation.from_euler("z", tenths - 50).as_matrix(), np.array([tenths, 0, 0])))
    pose, error = history.at(51 * 10**8)
    assert (*pose.position, Rotation.from_matrix(pose.rotation).as_rotvec()[2], error) == pytest.approx(
        [51, 0, 0, 1, 0]
    )
    assert history.at(55 * 10**8)[1] == pytest.approx(0.3)
    history.add(10**8, HERE)
    assert history.at(51 * 10**8) == (HERE, 5)


TO_BODY, UPSIDE_DOWN = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0.0]]), np.diag([-1.0, -1, 1])
PORTRAIT = Rotation.from_euler("z", 90, degrees=True).as_matrix()


@pytest.mark.parametrize(
    ("data", "believed", "frame_id", "note"),
    [
        (np.eye(3), np.eye(3), "camera_link", ""),
        (TO_BODY, TO_BODY, "optical", ""),
        (TO_BODY, np.eye(3), "gazebo_optical", "right angle"),
        (TO_BODY, np.eye(3), "camera", "right angle"),
        (np.eye(3), TO_BODY, "kinect_link", "right angle"),
        (PORTRAIT, PORTRAIT, "optical", ""),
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
    stream, camera = Stream(segmenter, world), shot[0]
    fix = Fix(problem="none") if believed is None else Fix(Pose(camera.rotation @ believed.T, camera.position), "TF")
    tracked = stream.process(Cloud(frame.xyz @ data.T, frame.rgb, 180, np.zeros(3)), frame_id, lambda: fix, Options())
    assert np.mean(tracked.label == result.label) > 0.85
    assert note in stream.up_source
    assert ("," in stream.up_source) == bool(note)
    if fix.pose:
        points = world.points([])
        assert np.abs(np.median(points.xyz[points.label == 1, 2])) < 0.03
