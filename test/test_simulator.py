import zipfile

import numpy as np
import pytest
import trimesh
from PIL import Image

from oneformer3d_training.dice import Dice
from oneformer3d_training.simulator import paint
from oneformer3d_training.simulator.assets import load_assets
from oneformer3d_training.simulator.camera import Pose, Sensor, walk
from oneformer3d_training.simulator.catalogue import load_catalogue
from oneformer3d_training.simulator.drawn_textures import drawn_textures
from oneformer3d_training.simulator.generate import Simulation
from oneformer3d_training.simulator.layouts import KINDS, furnished_room
from oneformer3d_training.simulator.mesh import Piece, box, decal
from oneformer3d_training.simulator.own_meshes import load_own_classes
from oneformer3d_training.simulator.render import Renderer
from oneformer3d_training.simulator.room import Room
from oneformer3d_training.simulator.surfaces import Surfaces
from oneformer3d_training.simulator.textures import Textures
from ros2_oneformer3d import InputError
from ros2_oneformer3d.classes import ROBOT_CLASSES


def test_a_seed_always_gives_the_same_room():
    first, again, other = (dict(Simulation(1, 1)(seed)) for seed in (5, 5, 6))
    assert list(first) == ["_frame0", "_path0000", "_scan"]
    for name, scene in first.items():
        assert np.array_equal(scene.xyz, again[name].xyz)
        assert np.array_equal(scene.rgb, again[name].rgb)
    assert len(first["_scan"].xyz) != len(other["_scan"].xyz)


@pytest.mark.parametrize("seed", range(3))
def test_labels_are_panoptic_and_where_they_belong(seed):
    scan = dict(Simulation(0)(seed))["_scan"]
    is_thing = np.array([c.is_thing for c in ROBOT_CLASSES])[scan.label]
    assert np.array_equal(scan.instance > 0, is_thing)
    assert len(np.unique(scan.instance[is_thing] * 100 + scan.label[is_thing])) == len(
        np.unique(scan.instance[is_thing])
    )
    assert np.abs(scan.xyz[scan.label == 1, 2]).max() < 0.08


def test_every_class_occurs_with_no_furniture_library():
    rooms = [furnished_room(Dice(seed), {}, kind) for kind in KINDS for seed in range(3)]
    labels = [Surfaces(room.pieces + room.shell(), ROBOT_CLASSES, drawn_textures()).label for room in rooms]
    assert np.unique(np.concatenate(labels)).tolist() == list(range(len(ROBOT_CLASSES)))


def test_depth_noise_grows_with_the_square_of_the_range():
    sensor = Sensor(200, 200, is_stereo=True)
    near, far = (np.nanstd(sensor.measure(Dice(0), np.full((200, 200), depth))) for depth in (1.0, 4.0))
    assert far / near == pytest.approx(16, rel=0.1)


def test_a_camera_path_is_smooth_and_hits_nothing():
    room = furnished_room(Dice(0), {}, "office")
    positions = np.array([pose.position for pose in walk(Dice(0), room, 200)])
    assert room.is_clear(positions).all()
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() < 0.05
    assert np.ptp(positions, axis=0).max() > 1


def test_a_furniture_library_is_read_upright_and_to_scale(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        load_catalogue(tmp_path, Textures())
    with zipfile.ZipFile(tmp_path / "own.sh3f", "w") as library:
        index = "name#1=Oak chair\nmodel#1=/own/chair.obj\nwidth#1=40\ndepth#1=50\nheight#1=90\n"
        library.writestr("PluginFurnitureCatalog.properties", index)
        library.writestr("own/chair.obj", "v 0 0 0\nv 1 0 0\nv 0 7 0\nv 0 0 3\nf 1 2 3\nf 1 2 4\n")
    (chair,) = load_catalogue(tmp_path, Textures())["chair"]
    np.testing.assert_allclose(chair.vertices[chair.vertices[:, 2].argmax()], [-0.2, 0, 0.9], atol=1e-6)
    np.testing.assert_allclose(np.ptp(chair.vertices, axis=0), [0.4, 0.5, 0.9], atol=1e-6)


def test_own_meshes_are_stood_upright_or_refused_with_the_option_to_give(tmp_path):
    cone, y_up = trimesh.creation.cone(0.2, 0.7), trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))
    (tmp_path / "cone").mkdir()
    cone.export(tmp_path / "cone" / "z.STL", "stl")
    for name in ("y.obj", "y.glb"):
        cone.copy().apply_transform(y_up).export(tmp_path / "cone" / name)
    (own,) = load_own_classes(tmp_path, None, 1)
    assert (own.name, len(own.models)) == ("cone", 3)
    for model in own.models:
        np.testing.assert_allclose(model.vertices[model.vertices[:, 2].argmax()], [0, 0.2, 0.7], atol=0.01)
    with pytest.raises(InputError, match="--mesh-scale"):
        load_own_classes(tmp_path, None, 1000)
    trimesh.creation.box().export(tmp_path / "cone" / "centred.obj")
    with pytest.raises(InputError, match=r"centred.obj: .* --mesh-up"):
        load_own_classes(tmp_path, None, 1)


def test_a_picture_is_shown_upright_and_unmirrored():
    textures = Textures()
    quarters = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]], np.uint8)
    textures.add(paint.TextureKind.PICTURE, Image.fromarray(quarters.repeat(128, 0).repeat(128, 1)))
    picture = paint.textured(Dice(0), paint.plain((0.5, 0.5, 0.5)), paint.TextureKind.PICTURE)
    surfaces = Surfaces([Piece("picture", decal((-1, 1), 0, (0, 2), picture))], ROBOT_CLASSES, textures)
    pose = Pose.looking(np.array([0, 1, 1]), -np.pi / 2, 0)
    hits = surfaces.cast(pose.position, Sensor(2, 2, np.pi / 2).rays().reshape(-1, 3) @ pose.rotation.T)
    np.testing.assert_allclose(surfaces.look_up(hits, np.zeros(4))[0], quarters.reshape(4, 3) / 255, atol=0.01)


def test_the_floor_is_darker_under_a_table():
    room = Room(Dice(3), 2.2, 2.2)
    room.pieces.append(Piece("table", box((0.6, 1.6), (1.1, 2.1), (0.4, 0.45), paint.plain((0.5, 0.5, 0.5)))))
    pose = Pose.looking(np.array([1.1, 0.05, 0.35]), np.pi / 2, -0.3)
    seen = Renderer(Dice(3), room, ROBOT_CLASSES).frame(pose, Sensor(120, 90))
    is_floor = (seen.label == 1) & (np.abs(seen.xyz[:, 0] - 1.1) < 0.3)
    under, before = (seen.rgb[is_floor & part].mean() for part in (seen.xyz[:, 1] > 1.4, seen.xyz[:, 1] < 0.8))
    assert under < 0.85 * before


def test_a_folder_with_none_of_the_assets_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds none of the folders sweethome3d, "):
        load_assets(repositories=tmp_path)
