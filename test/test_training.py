import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import small
import torch

from oneformer3d_training.evaluate import evaluate
from oneformer3d_training.processes import Process
from oneformer3d_training.recipe_files import BUNDLED_RECIPES, load_recipe
from oneformer3d_training.scenes import save_scene
from oneformer3d_training.train import Job, runs
from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.checkpoints import load_checkpoint

CPU = Process(torch.device("cpu"))


@pytest.fixture
def scenes(tmp_path, truth):
    save_scene(tmp_path / "data" / "frame.npz", truth.thinned(0.04))
    return [tmp_path / "data" / "frame.npz"]


def trained(recipe, scenes, folder, process=CPU, **options):
    for run in runs(Job(recipe, scenes, process), folder, **options):
        reports = list(run.train())
    return run, reports


def command(tmp_path, name, *overrides):
    settings = [f"--set={override}" for override in (*small.OVERRIDES, *overrides)]
    options = ["-o", tmp_path / name, "--device=cpu", "--threads=1", "--save-seconds=0", *settings]
    return ["-m", "ros2_oneformer3d.cli.main", "train", tmp_path / "data", *options]


def state(folder):
    return torch.load(folder / "stage1" / "state.pt")


@pytest.mark.parametrize("name", ["robot", "scannet", "paper", "spformer", "maft", "madformer"])
def test_each_method_overfits_a_frame(tmp_path, scenes, device, name):
    fewer = [small.FEW_QUERIES] if "m" in name else []
    recipe = small.recipe(name, "batches.kind=scenes", small.NO_AUGMENTATION, *fewer)
    run, _ = trained(recipe, scenes, tmp_path, Process(torch.device(device)), steps=150)
    assert evaluate(Segmenter.load(run.weights_path, device), scenes).means()["AP50"] > 60


ABLATIONS = [
    *((name, []) for name in BUNDLED_RECIPES if name != "finetune"),
    ("paper", ["model.queries={selection: learned, count: 24}"]),
    ("paper", ["losses.matching=hungarian"]),
    ("paper", ["model.decoder.semantic=none"]),
    ("paper", ["model.queries.selection=none"]),
    ("scannet", ["model.queries.patterns=2", "model.decoder.denoising=true"]),
    ("scannet200", ["model.backbone.kind=res16unet34c", "model.input.pooling=superpoints", "stages.0.optimiser=adamw"]),
    ("s3dis", ["model.input.pooling=none", "batches.kind=crops"]),
    ("robot", ["model.decoder.denoising=true", "model.queries.patterns=2", "precision=bfloat16"]),
    *(
        (
            name,
            [
                f"model.queries={{selection: {how}, count: 12, part: {part}, patterns: 2}}",
                "model.decoder.denoising=true",
            ],
        )
        for how in ("random", "farthest", "score")
        for name, part in [("paper", "content"), ("spformer", "content"), ("maft", "position"), ("maft", "both")]
    ),
]


@pytest.mark.parametrize(
    ("name", "overrides"), ABLATIONS, ids=lambda value: " ".join(value) if isinstance(value, list) else value
)
def test_each_ablation_trains_every_weight_and_runs(tmp_path, scenes, name, overrides):
    recipe = small.recipe(name, "batches.scenes=2", *overrides)
    run, reports = trained(recipe, scenes, tmp_path, steps=2)
    assert np.isfinite(list(reports[-1].losses.values())).all()
    unused = {name.split(".")[1] for name, weight in run.model.named_parameters() if weight.grad is None}
    assert unused == ({"class_head"} if recipe.model.queries.selection == "none" else set())
    assert "AP" in evaluate(Segmenter.load(run.weights_path, "cpu"), scenes).means()


@pytest.mark.parametrize("name", ["robot", "scannet", "madformer"])
def test_a_scene_with_no_object_trains(tmp_path, scenes, truth, name):
    save_scene(scenes[0], truth.select(np.flatnonzero(truth.label < 2)).thinned(0.04))
    assert trained(small.recipe(name), scenes, tmp_path, steps=1)[1][0].losses["mask_dice"] == 0


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path, scenes):
    whole, broken = ([sys.executable, *command(tmp_path, name, "stages.0.steps=30")] for name in ("whole", "broken"))
    subprocess.run(whole, check=True)
    with subprocess.Popen(broken, start_new_session=True) as process:
        while process.poll() is None and not (tmp_path / "broken/stage1/state.pt").exists():
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    assert 0 < state(tmp_path / "broken")["step"] < 30
    subprocess.run(broken, check=True)
    torch.testing.assert_close(state(tmp_path / "broken")["model"], state(tmp_path / "whole")["model"], rtol=0, atol=0)
    assert list((tmp_path / "whole/stage1").glob("events.out.tfevents*"))


def test_two_processes_take_the_steps_of_one_that_accumulates_two_batches(tmp_path, scenes):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*torchrun, *command(tmp_path, "two", "model.decoder.denoising=true"), "--workers=0"],
        check=True,
        env=environment,
    )
    one, _ = trained(
        small.recipe("robot", "model.decoder.denoising=true", "batches.accumulate=2"), scenes, tmp_path / "one"
    )
    two = state(tmp_path / "two")["model"]
    for name, weight in one.model.named_parameters():
        torch.testing.assert_close(two[name], weight.detach(), rtol=0, atol=1e-6)


def test_a_later_stage_can_start_from_saved_weights_alone(tmp_path, scenes):
    recipe = small.recipe("robot", "stages=[{steps: 2}, {steps: 2, seed: 1}]")
    both, _ = trained(recipe, scenes, tmp_path / "both")
    alone, _ = trained(
        recipe, scenes, tmp_path / "alone", start=tmp_path / "both/stage1/last.safetensors", only_stage=2
    )
    torch.testing.assert_close(alone.model.state_dict(), both.model.state_dict(), rtol=0, atol=0)


def test_validation_keeps_the_best_weights(tmp_path, scenes):
    (run,) = runs(Job(small.recipe("robot", "stages.0.validations=3"), scenes, CPU, scenes), tmp_path)
    scores = [report.scores for report in run.train() if report.scores]
    best = evaluate(Segmenter.load(run.folder / "best.safetensors", "cpu"), scenes).means()
    assert len(scores) == 3
    assert best == max(scores, key=lambda means: means["AP"] + means["IoU"])


def test_epochs_count_scenes(tmp_path, scenes):
    recipe = small.recipe("scannet", "stages=[{epochs: 6}]", "batches.scenes=2", "batches.accumulate=2")
    assert next(runs(Job(recipe, scenes * 10, CPU), tmp_path)).steps == 15


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path, scenes):
    with pytest.raises(InputError, match="loss is not finite at step"):
        trained(small.recipe("spformer", "stages.0.learning_rate=1e30"), scenes, tmp_path)
    assert not (tmp_path / "stage1").exists()


def test_another_run_never_overwrites_a_folder(tmp_path, scenes):
    trained(small.recipe("robot"), scenes, tmp_path, steps=1)
    with pytest.raises(InputError, match="differs in its recipe"):
        trained(small.recipe("robot"), scenes, tmp_path, steps=2)


def test_a_bad_scene_is_named_from_a_worker(tmp_path, scenes, truth):
    save_scene(scenes[0], replace(truth, class_names=[name.upper() for name in truth.class_names]))
    with pytest.raises(InputError, match=r"^\S+frame.npz: it uses classes that the model lacks: WALL"):
        list(next(runs(Job(small.recipe("robot"), scenes, CPU, workers=1), tmp_path)).train())


def test_the_bundled_recipe_describes_the_bundled_model():
    recipe, checkpoint = load_recipe("robot"), load_checkpoint("robot")
    assert (recipe.model, recipe.licence) == (checkpoint.model.config, checkpoint.licence)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stages: [{steps: 5, sead: 1}]", "stages.0: there is no key 'sead'; did you mean seed"),
        ("base: maft\nmodel: {decoder: {layer: 2}}", "did you mean layers"),
        ("base: maft\nmodel: {decoder: {semantic: sigmoid_queries}}", "takes no semantic queries"),
        ("stages: [{steps: 0}]", "greater than 0"),
        ("base: recipe.yaml", "its own base"),
        ("base: finetune", "give --start"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(tmp_path / "recipe.yaml")
