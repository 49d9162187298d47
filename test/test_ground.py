"""The ground, on ray-cast and real frames. Most tests put a network with a fixed opinion in place of the weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from raycast import HINTS, SCENES, VIEWS, WALL, Block, floor, shoot, stairs, table, trial
from real_floors import BARE_FLOOR, real_shot

from ros2_oneformer3d import GroundHint, GroundMemory, GroundPlane, InputError
from ros2_oneformer3d import segmenter as segmenter_module
from ros2_oneformer3d.geometry.ground_finding import ground_of_frame
from ros2_oneformer3d.geometry.level import level
from ros2_oneformer3d.geometry.points import Points
from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.inference import labelled, tiles
from ros2_oneformer3d.model.config import InputConfig
from ros2_oneformer3d.model.postprocess import ScoredMasks

FLOOR, CHAIR, TABLE = 1, 4, 6
SENSOR = np.zeros(3)
ROOM = [floor(), WALL]
TABLE_TOP = [*ROOM, Block((-1, -2, 0.7), (3, 2, 0.74))]


def by_geometry(shot, hint):
    """Which points are ground if the network calls every one floor, which is the worst that it can do."""
    points = Points.valid_among(shot.xyz, None, torch.device("cpu"), viewpoint=SENSOR)
    ground = ground_of_frame(points, SENSOR, shot.mount.up, level(points, shot.mount.up, InputConfig()), hint)
    is_ground = np.zeros(len(shot.xyz), bool)
    if ground is not None:
        token = torch.zeros(len(points.xyz), dtype=torch.int64)
        is_ground[points.index] = ground.surface.contains(points.xyz, token, np.array([True]))
    return is_ground


def assert_on_target(shot, is_ground, case=None):
    kept, obstacles, removed, ground = shot.tally(is_ground)
    assert kept >= 0.99 * obstacles, case
    assert removed >= 0.9 * ground, case


def segment(segmenter, shot, hint):
    return segmenter.segment(shot.xyz, None, shot.mount.up, SENSOR, ground=hint)


@pytest.fixture
def believe(monkeypatch):
    """Makes the network give all tokens one class, with table as its second choice, and one object if it is a thing."""

    def believe(label):
        def probabilities(prediction, _, config):
            values = torch.zeros(prediction.masks.shape[2], len(config.classes))
            values[:, TABLE] = 0.2
            values[:, label] = 0.8
            return values

        def masks(prediction, *_):
            everything = torch.ones(1, prediction.masks.shape[2], dtype=torch.bool)
            return ScoredMasks(everything, torch.tensor([label]), torch.tensor([0.9]))

        monkeypatch.setattr(labelled, "class_probabilities", probabilities)
        monkeypatch.setattr(labelled, "score_masks", masks)

    return believe


@pytest.mark.parametrize("scene", [name for name in SCENES if name != "ramp"])
def test_obstacles_stay_and_the_ground_goes(scene):
    for view in VIEWS:
        shot = trial(scene, view, seed=0)
        for known, hint in HINTS.items():
            if (scene, known) != ("stairs down", "nothing"):  # There the lowest plane is a tread.
                assert_on_target(shot, by_geometry(shot, hint(shot)), (view, known))


@pytest.mark.parametrize("name", BARE_FLOOR)
def test_real_floors(segmenter, real_clouds, name):
    shot, rgb = real_shot(real_clouds, name)
    for known, hint in HINTS.items():
        assert_on_target(shot, by_geometry(shot, hint(shot)), known)
    result = segmenter.segment(shot.xyz, rgb, shot.mount.up, SENSOR, ground=HINTS["base_footprint"](shot))
    assert_on_target(shot, result.label == FLOOR)


@pytest.mark.parametrize("top", [0.06, 0.14, 0.2, 0.74, -0.17, -1.0])
@pytest.mark.parametrize("pitch", [50, 90])
def test_a_level_that_fills_the_view_is_not_the_ground_of_a_footprint(top, pitch):
    shot = shoot([Block((-3, -4, -3), (5, 4, top))], 1.3, pitch, mount_error=(3, 0.01))
    assert not by_geometry(shot, HINTS["base_footprint"](shot)).any()


def test_a_ramp_is_ground_only_once_the_robot_is_on_it():
    shot = shoot(SCENES["ramp"](1.5), 0.5, 20)
    is_ground = by_geometry(shot, HINTS["base_footprint"](shot))
    assert is_ground[shot.heights < 1e-4].mean() > 0.9
    assert not is_ground[shot.heights > 0.1].any()

    on_it = shoot(ROOM, 0.5, 20)
    slope = shoot(ROOM, 0.5, 12).mount  # Gravity is 8 degrees off the ground's normal.
    long_base = Pose(on_it.mount.rotation, np.array([0.8, 0, 0.5]))
    hint = GroundMemory().hint(slope, long_base, is_base_on_ground=True)
    assert_on_target(on_it, by_geometry(replace(on_it, mount=slope), hint))


def test_the_ground_of_an_arm_is_the_table_that_it_stands_on():
    shot = shoot([*ROOM, *table(-0.3)], 1.4, 40)
    is_ground = by_geometry(shot, GroundMemory().hint(None, shot.base(0.74)))
    assert is_ground[np.abs(shot.heights - 0.74) < 1e-4].mean() > 0.9
    assert not is_ground[shot.heights < 0.69].any()


def test_a_carried_base_has_its_ground_far_below():
    shot = shoot([*ROOM, *table(1.2)], 1.4, 35)
    assert_on_target(shot, by_geometry(shot, GroundHint(base=SENSOR)))


def test_stairs_that_fill_a_first_view_are_not_the_ground_of_a_base():
    shot = shoot(stairs(0.3, -0.17), 0.8, 60)
    assert not by_geometry(shot, HINTS["base_link on the ground"](shot)).any()


@pytest.mark.parametrize(
    ("viewpoint", "hint"), [(None, None), (None, GroundHint(SENSOR)), (SENSOR, GroundHint(SENSOR, True))]
)
def test_a_cloud_in_the_frame_of_the_base(segmenter, believe, viewpoint, hint):
    believe(FLOOR)
    shot = shoot(SCENES["pallet, 14 cm"](1.8), 0.8, 15)
    xyz = shot.mount.apply(shot.xyz) + np.array([0, 0, 0.02])
    assert_on_target(shot, segmenter.segment(xyz, None, "z", viewpoint, ground=hint).is_ground)


def test_a_sparse_frame():
    shot = shoot(SCENES["kerb"](2.2), 1.2, 30, width=32)
    assert_on_target(shot, by_geometry(shot, HINTS["base_link 15 cm up"](shot)))


@pytest.mark.parametrize(("opinion", "off_ground"), [(FLOOR, TABLE), (CHAIR, CHAIR)])
def test_every_output_agrees_with_the_ground(segmenter, believe, opinion, off_ground):
    believe(opinion)
    shot = shoot(SCENES["step, 20 cm"](1.2), 0.8, 30)
    result = segment(segmenter, shot, HINTS["base_footprint"](shot))
    assert_on_target(shot, result.is_ground)
    is_off = np.isfinite(shot.heights) & ~result.is_ground
    for labels in (result.semantic, result.label):
        assert np.array_equal(labels == FLOOR, result.is_ground)
        assert set(labels[is_off]) == {off_ground}
    assert np.array_equal(result.instance > 0, is_off & (opinion == CHAIR))
    assert [item.point_count for item in result.instances] == [is_off.sum()] * (opinion == CHAIR)
    assert np.array_equal(
        result.proposals.masks[0][result.point_token], is_off if opinion == CHAIR else result.is_ground
    )
    assert np.array_equal(result.token_points, np.bincount(result.point_token)[: len(result.token_points)])
    assert result.confidence[result.is_ground].min() >= 0.5
    assert result.ground.height_of(SENSOR) == pytest.approx(0.8, abs=0.005)
    voxel_heights = np.abs(result.ground.height_of(result.voxel_xyz))
    is_floor_voxel = result.tokens.label[result.voxel_token] == FLOOR
    assert is_floor_voxel[voxel_heights < 0.005].mean() > 0.99
    assert voxel_heights[is_floor_voxel].max() < 0.05


@pytest.mark.parametrize(("known", "height"), [("base_footprint", 0.74), ("base_link 15 cm up", 0.59)])
def test_the_network_is_told_the_known_height(segmenter, monkeypatch, known, height):
    told = []
    describe = segmenter_module.describe

    def spy(keys, point_voxel, xyz, rgb, config, has_floor, *more):
        told.append((has_floor, float(xyz[:, 2].median())))
        return describe(keys, point_voxel, xyz, rgb, config, has_floor, *more)

    monkeypatch.setattr(segmenter_module, "describe", spy)
    shot = shoot(TABLE_TOP, 1.3, 60)
    result = segment(segmenter, shot, HINTS[known](shot))
    assert told == [(True, pytest.approx(height, abs=0.01))]
    assert not result.ground.is_seen
    assert FLOOR not in result.label


def test_with_nothing_known_a_plane_is_no_ground_if_anything_speaks_against_it(segmenter, believe):
    believe(TABLE)
    assert segment(segmenter, shoot(TABLE_TOP, 1.3, 60), None).ground is None
    believe(FLOOR)
    assert segment(segmenter, shoot(TABLE_TOP, 1.3, 60), None).is_ground.all()
    wall_behind = shoot([*table(0.2), Block((2.2, -4, -3), (2.3, 4, 3))], 1.3, 30)
    bare_wall = shoot([Block((1, -4, -3), (1.1, 4, 3))], 1.3, 0)
    for shot in (wall_behind, bare_wall):
        result = segment(segmenter, shot, None)
        assert result.ground is None
        assert FLOOR not in result.label


def drive(segmenter, frames, clearance, has_pose=True):
    """Segments (shot, the robot's place in the world) pairs with one memory, and gives the last shot and result."""
    memory = GroundMemory()
    for shot, place in frames:
        pose = Pose(position=np.array(place, float)) @ shot.mount if has_pose else None
        base = None if clearance is None else shot.base(clearance)
        result = segment(segmenter, shot, memory.hint(pose, base))
        memory.update(pose, base, result)
    return shot, result


@pytest.mark.parametrize(("clearance", "has_pose"), [(None, True), (0.3, True), (0.3, False)])
@pytest.mark.parametrize(
    "later",
    [TABLE_TOP, [Block((-3, -4, -3), (5, 4, 0.06))], SCENES["stairs down"](1.0), stairs(0.1, -0.17)],
    ids=["table top", "platform", "landing and stairs", "only stairs"],
)
def test_the_ground_is_remembered_while_out_of_view(segmenter, believe, later, clearance, has_pose):
    believe(FLOOR)
    frames = [(shoot(ROOM, 1.3, 40), (7, 0, -4)), (shoot(later, 1.3, 55), (7.5, 0, -4))]
    shot, result = drive(segmenter, frames, clearance, has_pose)
    assert_on_target(shot, result.is_ground)
    assert result.ground.height_of(SENSOR) == pytest.approx(1.3, abs=0.01)


@pytest.mark.parametrize(("top", "clearance"), [(0.74, None), (0.14, None), (0.14, 0.3)])
def test_a_top_that_was_taken_for_the_ground_gives_way_to_the_floor(segmenter, believe, top, clearance):
    believe(FLOOR)
    first = shoot([Block((-3, -4, -3), (5, 4, top))], 1.3, 60)
    second = shoot([*ROOM, Block((1.5, -0.4, 0), (2.3, 0.4, top))], 1.3, 35)
    shot, result = drive(segmenter, [(first, (0, 0, 0)), (second, (-1, 0, 0))], clearance)
    assert_on_target(shot, result.is_ground)


@pytest.mark.parametrize(("place", "clearance"), [((4, 0, 0.3), 0.3), ((0, 0, 3), 0.3), ((0, 0, -3), None)])
def test_the_memory_follows_a_ramp_and_a_lift(segmenter, believe, place, clearance):
    believe(FLOOR)
    room = shoot(ROOM, 1.0, 40)
    shot, result = drive(segmenter, [(room, (0, 0, 0)), (room, place)], clearance)
    assert_on_target(shot, result.is_ground)


def test_a_ground_that_was_remembered_too_low_is_forgotten_once_the_robot_drives_on_the_real_one(segmenter, believe):
    believe(FLOOR)
    below_a_kerb = shoot([Block((-3, -4, -3), (5, 4, -0.15))], 0.8, 40)
    room = shoot(ROOM, 0.8, 40)
    frames = [(below_a_kerb, (0, 0, 0)), *((room, (x, 0, 0)) for x in (0, 0.8, 0.9))]
    assert not drive(segmenter, frames[:2], 0.1)[1].is_ground.any()
    assert_on_target(room, drive(segmenter, frames, 0.1)[1].is_ground)


def test_a_distant_frame_in_tiles(segmenter, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_ABOVE", 2000)
    monkeypatch.setattr(tiles, "_CORE_VOXELS", 2000)
    shot = shoot(SCENES["pallet, 6 cm"](1.5), 1.0, 30)
    robot = np.array([4e5, 6e6, 30])
    xyz = shot.mount.apply(shot.xyz) + robot
    result = segmenter.segment(xyz, None, "z", robot + shot.mount.position, ground=GroundHint(robot, True))
    assert_on_target(shot, result.label == FLOOR)
    assert result.ground.height_of(robot) == pytest.approx(0, abs=0.01)


def test_a_bent_scan_keeps_its_floor_and_loses_its_pallet(segmenter, believe):
    believe(FLOOR)
    x, y = np.random.default_rng(0).uniform(-5, 5, (2, 40_000))
    on_pallet = np.maximum(np.abs(x), np.abs(y)) < 0.4
    z = 0.03 * np.maximum(x - 2.5, 0) ** 2 + 0.14 * on_pallet
    result = segmenter.segment(np.column_stack([x, y, z]), up="z")
    assert result.is_ground[~on_pallet].mean() > 0.99
    assert not result.is_ground[on_pallet].any()


def test_a_model_with_no_floor_class_keeps_its_labels_and_still_finds_the_ground(segmenter, believe, monkeypatch):
    believe(CHAIR)
    classes = tuple(replace(c, name="deck") if c.name == "floor" else c for c in segmenter.config.classes)
    monkeypatch.setattr(segmenter, "config", segmenter.config.model_copy(update={"classes": classes}))
    shot = shoot(SCENES["kerb"](1.2), 0.8, 30)
    result = segment(segmenter, shot, None)
    assert_on_target(shot, result.is_ground)
    assert set(result.label[np.isfinite(shot.heights)]) == {CHAIR}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"base": [0, 1]}, "base must be three finite numbers"),
        ({"base": [0, np.nan, 0]}, "base must be three finite numbers"),
        ({"base": SENSOR, "base_up": [0, 0, 0]}, "base_up must be a unit vector"),
        ({"is_base_on_ground": True}, "gives no base"),
        ({"remembered": GroundPlane(SENSOR, np.ones(3))}, "normal must be a unit vector"),
        ({"drift": np.nan}, "drift"),
    ],
)
def test_a_bad_hint_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        GroundHint(**arguments)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("xyz", [[[0, 0, 1]], [[0, 0, -1]], np.zeros((50, 3)), np.outer(range(99), [0.02, 0, -0.01])])
@pytest.mark.parametrize("viewpoint", [None, SENSOR])
def test_degenerate_clouds_with_a_hint(segmenter, xyz, viewpoint):
    result = segmenter.segment(xyz, up="z", viewpoint=viewpoint, ground=GroundHint([0, 0, -2], True))
    assert not result.is_ground.any()
    assert result.ground.height_of(SENSOR) == pytest.approx(2)
