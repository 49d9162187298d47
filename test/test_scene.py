"""Ids and the map, on frames whose labels are the simulator's own, so that only the tracking is under test."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import CHAIR, CLASSES, HERE, SOFA, Camera, boards, fix_at, ids, labelled
from scipy.spatial.transform import Rotation

from oneformer3d_training.simulator.tour import tour
from ros2_oneformer3d import InputError
from ros2_oneformer3d.classes import ObjectClass
from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.scene.problems import Cause
from ros2_oneformer3d.scene.voxel_map import VoxelMap
from ros2_oneformer3d.scene.world import World

VERSION_1 = Path(__file__).with_name("map_version_1.npz")


@pytest.fixture
def world():
    return World(CLASSES, "map", 200_000)


def see(world, result, pose=HERE, times=1):
    """Each call is a camera of its own, so that it may stand anywhere."""
    return Camera(world).see(result, pose, times)


@pytest.mark.parametrize("has_pose", [True, False])
def test_ids_hold_on_a_tour(world, has_pose):
    robot = Camera(world)
    history = {}
    for number, (camera, truth) in enumerate(tour(1_000_000, 90, width=96)):
        truth = truth.thinned(0.05)
        pose = Pose(camera.rotation, camera.position + 5e6) if has_pose else None
        tracked = robot.see(labelled(truth.xyz.astype(float), truth.label, truth.instance), pose)
        for true in np.flatnonzero(np.bincount(truth.instance)[1:] > 100) + 1:
            history.setdefault(true, []).append(
                (number, np.bincount(tracked.instance[truth.instance == true]).argmax())
            )
    gaps, changes = np.concatenate([np.diff(sightings, axis=0).reshape(-1, 2) for sightings in history.values()]).T
    assert (gaps > 10).sum() >= 3
    assert np.mean(changes[gaps == 1] != 0) < 0.03
    if has_pose:  # The far end of a counter has a newer id of its own until the rest comes into view.
        assert all(sightings[0][1] >= sightings[-1][1] for sightings in history.values())
    assert (len(world.objects()) >= len(history)) == has_pose
    assert not robot.jumps
    assert not world.problems()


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
    camera = Camera(world)
    frame = boards((-0.5, CHAIR), (0.5, SOFA))
    assert len({tuple(ids(camera.see(frame, pose))) for pose in (HERE, HERE, None, None, HERE)}) == 1


def test_a_full_map_drops_its_oldest_voxels_and_their_objects():
    world = World(CLASSES, "map", 30_000)
    for step in range(12):
        assert step > 1 or not world.problems()
        see(world, boards((0, CHAIR)), Pose(position=np.array([0, 20.0 * step, 0])), times=5)
        assert len(world.points([]).xyz) <= 30_000
    places = [round(item.box.center[1] / 20) for item in world.objects()]
    assert places == list(range(places[0], 12))
    assert places[0] > 0
    assert [problem.cause for problem in world.problems()] == [Cause.MAP_FULL]
    world.reset()
    assert not world.problems()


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
    saved, again = path.read_bytes(), World(CLASSES, "map", 200_000)
    again.load(path)
    np.testing.assert_equal(*(vars(one.points(one.objects())) for one in (world, again)))
    assert ids(see(again, boards((-0.5, CHAIR), (0.2, SOFA), (1.05, CHAIR)))) == [*ids(before), 3]
    for _ in range(2):
        again.save(path)
    assert sorted(one.name for one in tmp_path.iterdir()) == ["map.1.npz", "map.2.npz", "map.npz"]
    assert (tmp_path / "map.1.npz").read_bytes() == saved


def test_a_map_of_format_version_1_opens_whole(world):
    world.load(VERSION_1)
    assert [(item.id, item.name) for item in world.objects()] == [(1, "chair"), (2, "sofa")]
    assert ids(see(world, boards((-0.5, CHAIR), (0.2, SOFA)))) == [1, 2]


@pytest.mark.parametrize("order", ["more", "reversed", "only those in use"])
def test_a_map_opens_by_class_name_under_other_classes(world, order):
    classes = {
        "more": (*CLASSES, ObjectClass("crate", (1, 2, 3))),
        "reversed": CLASSES[::-1],
        "only those in use": tuple(kind for kind in CLASSES[::-1] if kind.name in ("wall", "chair", "sofa")),
    }[order]

    def contents(one):
        one.load(VERSION_1)
        points = one.points(one.objects())
        objects = [(item.id, item.name, item.score, item.box.center) for item in one.objects()]
        return vars(points) | {"label": [one.classes[label].name for label in points.label], "objects": objects}

    np.testing.assert_equal(contents(World(classes, "map", 200_000)), contents(world))


def test_a_map_with_a_class_that_the_model_lacks_is_refused_by_name():
    with pytest.raises(InputError, match=r"classes that this model lacks: sofa$"):
        World(tuple(kind for kind in CLASSES if kind.name not in ("sofa", "bed")), "map", 200_000).load(VERSION_1)


def test_a_map_with_any_flipped_header_bit_is_refused_or_whole(world, tmp_path):
    saved = VERSION_1.read_bytes()
    directory = saved.index(b"PK\x01\x02")
    refusals = 0
    for place in [*range(140), *range(directory, directory + 46), *range(len(saved) - 22, len(saved))]:
        for bit in (0, 3, 5):
            damaged = bytearray(saved)
            damaged[place] ^= 1 << bit
            (tmp_path / "map.npz").write_bytes(damaged)
            try:
                world.load(tmp_path / "map.npz")
            except InputError:
                refusals += 1
    assert refusals > 100
    assert [item.name for item in world.objects()] == ["chair", "sofa"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": "odom"}, "made in the frame odom, but world_frame is map"),
        ({"map_format_version": 99}, "format version 99"),
        ({"class_names": ["crate"]}, "a label is no class"),
        ({"origin": [np.nan, 0, 0]}, "not finite"),
        ({"voxel_size": 0}, "voxel size"),
        ({"object_class_votes": np.zeros((1, len(CLASSES)))}, "an object has no class"),
        ({"box_rotation": np.zeros((1, 3, 3))}, "a rotation is none"),
        ({"box_size": np.ones((1, 2))}, "damaged"),
        ({"last_id": 2**40}, "an id is out of range"),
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


def test_a_mistyped_world_frame_loses_nothing_and_each_frame_keeps_its_map(world):
    camera = Camera(world)
    camera.see(boards((0, CHAIR)), times=5)
    world.want_frame("mpa")
    camera.see(boards((0, CHAIR)), locate=lambda _: fix_at(None, "mpa"))
    assert (world.frame, [item.name for item in world.objects()]) == ("map", ["chair"])
    world.want_frame("odom")
    camera.see(boards((0, SOFA)), times=5, locate=lambda _: fix_at(Pose(position=np.array([0, 9.0, 0])), "odom"))
    assert (world.frame, [item.name for item in world.objects()]) == ("odom", ["sofa"])
    world.want_frame("map")
    assert (world.frame, [item.name for item in world.objects()]) == ("map", ["chair"])
    assert not camera.jumps


def test_a_change_of_world_frame_during_a_frame_mixes_nothing(world):
    def locate_and_change(_):
        world.want_frame("odom")
        return fix_at(HERE, "map")

    camera = Camera(world)
    camera.see(boards((0, CHAIR)), locate=locate_and_change)
    camera.see(boards(), locate=lambda _: fix_at(Pose(position=np.array([0, 20.0, 0])), "odom"))
    assert world.frame == "odom"
    assert world.points([]).xyz[:, 1].min() > 15


@pytest.mark.parametrize("at_first", [None, Pose(position=np.array([0.09, 0, 0]))], ids=["missing", "a little old"])
def test_a_pose_that_comes_while_segmenting_is_used(world, at_first):
    exact = Pose(position=np.array([0.5, 0, 0]))
    answers = iter([replace(fix_at(at_first), is_exact=False), fix_at(exact)])
    Camera(world).see(boards(), locate=lambda _: next(answers))
    assert world.points([]).xyz[:, 0] == pytest.approx(4.5)
