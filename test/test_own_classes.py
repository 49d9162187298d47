"""The tutorials of docs/own-classes.md, cut short."""

import json

import numpy as np
import plyfile
import pytest
import trimesh

from oneformer3d_training.recipe_files import load_recipe
from oneformer3d_training.scenes import load_scene, without_vague_labels
from oneformer3d_training.transfer import start_from
from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.classes import ROBOT_CLASSES, ObjectClass, load_classes
from ros2_oneformer3d.io.files import write_labelled
from ros2_oneformer3d.model.network import OneFormer3D

NAMES = [c.name for c in ROBOT_CLASSES]
QUICK = "--set=batches.voxels=4000", "--set=batches.voxels_per_crop=[2000, 2000]", "--workers=0", "--threads=1"


def write_ply(path, xyz, **fields):
    table = np.rec.fromarrays(
        [*np.asarray(xyz, "f4").T, *(np.asarray(v, "f4") for v in fields.values())], names=["x", "y", "z", *fields]
    )
    plyfile.PlyData([plyfile.PlyElement.describe(table, "vertex")]).write(path)
    return path


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".npz"])
def test_the_output_of_segment_is_training_input(tmp_path, frame, result, suffix):
    write_labelled(tmp_path / f"out{suffix}", frame, result)
    scene = load_scene(tmp_path / f"out{suffix}", NAMES, numbered_as=NAMES)
    assert np.array_equal(scene.label, result.label)
    assert np.array_equal(scene.instance, result.instance)


def test_cloudcompares_fields_are_read_and_unnumbered_objects_are_told_apart(tmp_path):
    xyz = [[0, 0, 0], [0.06, 0, 0], [1, 0, 0], [2, 0, 0], [3, 0, 0]]
    scene = load_scene(write_ply(tmp_path / "a.ply", xyz, scalar_Label=[4, 4, 4, np.nan, -1]), NAMES, things=[4])
    assert (scene.label.tolist(), scene.instance.tolist()) == ([4, 4, 4, 65535, 65535], [1, 1, 2, 0, 0])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"label": [30]}, "--add-class"),
        ({"label": [22]}, "label 22 is person if this release labelled it, but a class of your own if 0.2 did"),
        ({"label": [1.5]}, "whole numbers"),
        ({"klass": [1]}, "no field named label, only: x, y, z, klass"),
    ],
)
def test_bad_labels_are_refused(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        load_scene(write_ply(tmp_path / "a.ply", [[0, 0, 0]], **fields), NAMES)


@pytest.mark.parametrize(
    ("labelled_with", "added", "expected"),
    [("robot-0.2", "pallet", "pallet"), ("robot-0.2", "box", "box"), ("robot", "pallet", "person")],
)
def test_label_22_means_what_it_meant_to_the_release_that_labelled_it(tmp_path, labelled_with, added, expected):
    recipe = load_recipe("finetune", start="robot", added_classes=[added], labelled_with=labelled_with)
    names = recipe.model.class_names
    scene = load_scene(
        write_ply(tmp_path / "a.ply", np.eye(3), label=[22, 4, 4]), names, (), recipe.batches.label_names
    )
    assert [names[label] for label in scene.label] == [expected, "chair", "chair"]


def test_other_in_a_scene_of_0_2_teaches_nothing_and_a_model_of_0_2_calls_people_other(tmp_path):
    np.savez(tmp_path / "old.npz", xyz=np.eye(3), label=[21, 20, 4], class_names=NAMES[:22], format_version=1)
    assert load_scene(tmp_path / "old.npz", NAMES).label.tolist() == [21, 20, 4]
    assert without_vague_labels(load_scene(tmp_path / "old.npz", NAMES)).label.tolist() == [65535, 20, 4]
    assert without_vague_labels(load_scene(tmp_path / "old.npz", NAMES[:22])).label.tolist() == [21, 20, 4]
    np.savez(tmp_path / "new.npz", xyz=np.eye(3), label=[22, 21, 4], class_names=NAMES, format_version=1)
    assert load_scene(tmp_path / "new.npz", NAMES[:22]).label.tolist() == [21, 21, 4]


def test_a_list_of_classes_as_people_save_it(tmp_path):
    (tmp_path / "list.txt").write_text(
        '\ufeffwall\r\n"crate, tall", #FF8800\r\nrampe d\'accès,#010203,Stuff\r\n\r\n', "utf-8"
    )
    expected = (
        ROBOT_CLASSES[0],
        ObjectClass("crate, tall", (255, 136, 0)),
        ObjectClass("rampe d'accès", (1, 2, 3), False),
    )
    assert load_classes(tmp_path / "list.txt") == expected
    for text in ("wall\n\nfloor", "crate;#ff8800", "crate,orange"):
        (tmp_path / "list.txt").write_text(text)
        with pytest.raises(InputError, match="must read name"):
            load_classes(tmp_path / "list.txt")


def test_old_classes_keep_their_weights_in_any_order(tmp_path, frame, result):
    (tmp_path / "list.txt").write_text("\n".join(NAMES[::-1]))
    model = OneFormer3D(
        load_recipe("finetune", start="robot", classes=tmp_path / "list.txt", added_classes=["crate"]).model
    )
    assert "Sweet Home 3D" in start_from(model, "robot")
    turned = Segmenter(model, "cpu").segment(frame.xyz, frame.rgb, viewpoint=frame.viewpoint)
    valid = result.label != 65535
    assert np.mean(len(NAMES) - 1 - turned.label[valid] == result.label[valid]) > 0.85


def test_a_corrected_cloud_teaches_a_class(run, tmp_path, truth):
    scene = truth.thinned(0.025)
    (tmp_path / "mine").mkdir()
    write_ply(
        tmp_path / "mine/room.ply",
        scene.xyz,
        scalar_label=np.where(scene.label == 4, 30, scene.label),
        scalar_instance=scene.instance,
    )
    assert (
        run(
            "train",
            "mine",
            "-o",
            "run",
            "--start",
            "robot",
            "--add-class",
            "rack,#ff8800",
            "--labelled-with=robot",
            "--steps",
            50,
            *QUICK,
        )[0]
        == 0
    )
    result = Segmenter.load("run/stage1/last.safetensors", "cpu").segment(scene.xyz, up="z")
    assert result.classes[30] == ObjectClass("rack", (255, 136, 0))
    assert np.mean(result.label[scene.label == 4] == 30) > 0.7


def test_meshes_teach_a_class(run, tmp_path):
    (tmp_path / "meshes/cone").mkdir(parents=True)
    trimesh.creation.cone(0.3, 0.9).export(tmp_path / "meshes/cone/cone.stl")
    for folder, seed, rooms in (("rooms", 0, 8), ("unseen", 900_000, 3)):
        assert (
            run("simulate", "-o", folder, "--meshes", "meshes", "--seed", seed, "--rooms", rooms, "--frames", 0)[0] == 0
        )
    assert "--add-class" in run("train", "rooms", "-o", "run", "--start", "robot", *QUICK)[0]
    assert run("train", "rooms", "-o", "run", "--start", "robot", "--add-class", "cone", "--steps", 100, *QUICK)[0] == 0
    scores = json.loads(run("evaluate", "unseen", "--model", "run/stage1/last.safetensors", "--json")[1])
    assert scores["per_class"]["AP50"]["cone"] > 50
