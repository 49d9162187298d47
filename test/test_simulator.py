import zipfile

import numpy as np
import pytest
import trimesh

from oneformer3d_training.dice import Dice
from oneformer3d_training.simulator.camera import Sensor, walk
from oneformer3d_training.simulator.catalogue import load_catalogue
from oneformer3d_training.simulator.generate import Simulation
from oneformer3d_training.simulator.layouts import KINDS, furnished_room
from oneformer3d_training.simulator.own_meshes import load_own_classes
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
    assert {piece.name for room in rooms for piece in room.pieces + room.shell()} == {c.name for c in ROBOT_CLASSES}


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
        load_catalogue(tmp_path)
    with zipfile.ZipFile(tmp_path / "own.sh3f", "w") as library:
        index = "name#1=Oak chair\nmodel#1=/own/chair.obj\nwidth#1=40\ndepth#1=50\nheight#1=90\n"
        library.writestr("PluginFurnitureCatalog.properties", index)
        library.writestr("own/chair.obj", "v 0 0 0\nv 1 0 0\nv 0 7 0\nv 0 0 3\nf 1 2 3\nf 1 2 4\n")
    (chair,) = load_catalogue(tmp_path)["chair"]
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
