from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from oneformer3d_training.recipe import Recipe, load_recipe
from oneformer3d_training.scenes import load_scene, save_scene
from oneformer3d_training.train import runs
from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.checkpoints import load_checkpoint

CPU = torch.device("cpu")


def small_recipe(*steps, **more):
    stage = {"voxels_per_step": 4000, "voxels_per_crop": (2000, 2000), "learning_rate": 0.01}
    model = {"widths": (16, 32, 32), "decoder_width": 32, "decoder_layers": 1, "feed_forward_width": 32}
    return Recipe.model_validate({"model": model, "stages": [stage | {"steps": count} for count in steps], **more})


@pytest.fixture
def data(tmp_path, truth):
    save_scene(tmp_path / "data" / "frame.npz", truth.select(np.arange(0, len(truth.xyz), 2)))
    return tmp_path / "data"


def test_training_learns_a_scene(tmp_path, data, truth, device):
    (run,) = runs(small_recipe(150), data, tmp_path / "run", None, torch.device(device))
    losses = list(run.train(workers=0))
    for term in ("classes", "mask_bce", "mask_dice", "semantic", "votes"):
        first, last = (np.mean([step[term] for step in part]) for part in (losses[:10], losses[-10:]))
        assert last < 0.7 * first, term
    result = Segmenter.load(run.weights_path, device).segment(truth.xyz, truth.rgb, "z")
    assert np.mean((result.semantic == truth.label)[result.semantic != 65535]) > 0.65


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, data):
    def begin(name):
        return next(runs(small_recipe(6, matches_per_object=1), data, tmp_path / name, None, CPU))

    whole, broken = begin("whole"), begin("broken")
    list(whole.train(workers=1))
    list(islice(broken.train(workers=0), 3))
    broken.save()
    resumed = begin("broken")
    assert len(list(resumed.train(workers=0))) == 3
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_a_later_stage_can_start_from_saved_weights_alone(tmp_path, data):
    for run in runs(small_recipe(2, 2), data, tmp_path / "both", None, CPU):
        list(run.train(workers=0))
    (alone,) = runs(small_recipe(2, 2), data, tmp_path / "alone", tmp_path / "both/stage1/model.safetensors", CPU, 2)
    list(alone.train(workers=0))
    torch.testing.assert_close(alone.model.state_dict(), run.model.state_dict(), rtol=0, atol=0)


def test_another_run_never_overwrites_a_folder(tmp_path, data):
    list(next(runs(small_recipe(1), data, tmp_path / "run", None, CPU)).train(workers=0))
    with pytest.raises(InputError, match="differs in its recipe"):
        next(runs(small_recipe(2), data, tmp_path / "run", None, CPU))


def test_a_bad_scene_is_named(tmp_path, data, truth):
    save_scene(data / "frame.npz", replace(truth, class_names=[name.upper() for name in truth.class_names]))
    with pytest.raises(InputError, match=r"frame.npz: it uses classes that the model lacks: WALL"):
        list(next(runs(small_recipe(1), data, tmp_path / "run", None, CPU)).train(workers=1))


def test_labels_are_matched_by_name(data, truth):
    scene = load_scene(data / "frame.npz", truth.class_names[::-1])
    assert np.array_equal(21 - scene.label, truth.label[::2])


def test_the_bundled_recipe_describes_the_bundled_model():
    recipe, checkpoint = load_recipe("robot"), load_checkpoint("robot")
    assert (recipe.model, recipe.licence) == (checkpoint.model.config, checkpoint.licence)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stages: [{steps: 5, sead: 1}]", "stages.0.sead"),
        ("stages: [{steps: 0}]", "greater than 0"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(tmp_path / "recipe.yaml")
