from dataclasses import replace

import numpy as np
import pytest
import small
import torch
from torch.nn import functional

from oneformer3d_training.denoising import make_hints
from oneformer3d_training.dice import Dice
from oneformer3d_training.losses import Criterion
from oneformer3d_training.matching import disentangled, hungarian
from oneformer3d_training.recipe import Denoising
from oneformer3d_training.sampling.whole_scenes import WholeScenes, elastic, window
from oneformer3d_training.scenes import save_scene
from oneformer3d_training.targets import Targets
from ros2_oneformer3d.model.batch import Batch
from ros2_oneformer3d.model.network import OneFormer3D


@pytest.fixture
def prepared(tmp_path, truth):
    """For a recipe: its model, and a batch of two unequal scenes with their targets."""
    scene = truth.thinned(0.05)
    paths = [tmp_path / "whole.npz", tmp_path / "half.npz"]
    save_scene(paths[0], scene)
    save_scene(paths[1], scene.select(np.flatnonzero(scene.xyz[:, 0] < np.median(scene.xyz[:, 0]))))

    def prepare(name, *overrides):
        torch.manual_seed(0)
        recipe = small.recipe(name, "batches.scenes=2", *overrides)
        samples = WholeScenes(paths, recipe, seed=0).batch(0)
        batch = Batch.of([sample.voxels for sample in samples], recipe.model.backbone)
        return recipe, OneFormer3D(recipe.model), batch, Targets.of(samples, batch.is_token, recipe)

    return prepare


def test_a_query_matches_only_its_own_object():
    owner, cost = torch.tensor([[1, 1, 2, 0, 2, 1]]), torch.tensor([[0.5, 0.2, 0.9, 0.0, 0.8, 0.3]])
    assert disentangled(cost, owner, 1).tolist() == [[0, 1, 0, 0, 2, 0]]
    assert disentangled(cost, owner, 2).tolist() == [[0, 1, 2, 0, 2, 1]]


def test_hungarian_matching_minimises_the_sum_and_skips_padding():
    cost = torch.tensor([[[0.0, 0, 0, 0], [0, 1, 2, -9], [0, 2, 9, -9]]])
    assert hungarian(cost, torch.tensor([[False, True, True]]), [2]).tolist() == [[0, 2, 1]]


@torch.no_grad()
def test_the_released_loss_equals_its_definition_scene_by_scene(prepared):
    recipe, model, batch, targets = prepared("scannet")
    output, expected = model(batch), 0
    for depth in output.depths:
        for scene in range(2):
            real, tokens = output.queries.is_real[scene], int(batch.is_token[scene].sum())
            own, classes, masks = (
                output.queries.tokens[scene, real],
                depth.classes[scene, real],
                depth.masks[scene, real, :tokens],
            )
            wanted, pairs = torch.full((len(own),), 26), []
            for number in range(1, targets.counts[scene] + 1):
                truth, label = (targets.owner[scene, :tokens] == number).float(), targets.classes[scene, number]
                bce = functional.binary_cross_entropy_with_logits(masks, truth.expand_as(masks), reduction="none").mean(
                    1
                )
                dice = 1 - (2 * masks.sigmoid() @ truth + 1) / (masks.sigmoid().sum(1) + truth.sum() + 1)
                if truth[own].any():
                    best = torch.where(truth[own] > 0, bce + dice - 0.5 * classes.softmax(1)[:, label], 1e8).argmin()
                    wanted[best] = label
                    pairs.append(bce[best] + dice[best] * (4 if depth is output.depths[-1] else 1))
            expected += 0.5 * functional.cross_entropy(classes, wanted, torch.tensor([1.0] * 26 + [0.1])) + sum(
                pairs
            ) / len(pairs)
            if depth is output.depths[-1]:
                expected += 0.2 * functional.cross_entropy(
                    depth.semantic[scene].T[real], targets.label[scene, own], ignore_index=65535
                )
    assert sum(Criterion(recipe)(output, targets).values()).item() == pytest.approx(expected.item() / 2, rel=1e-5)


@pytest.mark.parametrize("name", ["robot", "scannet", "paper", "spformer", "madformer"])
@torch.no_grad()
def test_denoising_leaks_neither_to_matching_queries_nor_between_groups(prepared, name):
    _, model, batch, targets = prepared(name, "model.decoder.denoising=true")
    hints, _ = make_hints(targets, batch.pool(batch.centroids), Denoising(pairs=30))
    in_first = hints.groups == 0
    other = replace(
        hints, classes=torch.where(in_first, 25 - hints.classes, hints.classes), masks=hints.masks ^ in_first[..., None]
    )

    def last(given):
        torch.manual_seed(1)
        return model(batch, given).depths[-1]

    plain, hinted, changed, count = last(None), last(hints), last(other), hints.groups.shape[1]
    torch.testing.assert_close(vars(hinted.rows(slice(count, None))), vars(plain), rtol=1e-3, atol=1e-3)
    difference = (hinted.classes - changed.classes)[:, :count].abs().amax(2)
    assert difference[hints.groups > 0].max() < 1e-5
    assert difference[in_first].min() > 1e-3


def test_each_group_has_a_positive_and_a_noisier_negative_for_each_object(prepared):
    _, _, batch, targets = prepared("madformer")
    hints, matching = make_hints(targets, batch.pool(batch.centroids), Denoising(pairs=600))
    objects, tokens = targets.counts[0], batch.is_token[0]
    groups = 600 // objects
    real = slice(2 * objects * groups)
    assert hints.groups[0, real].tolist() == np.repeat(range(groups), 2 * objects).tolist()
    assert matching[0, real].tolist() == [*range(1, objects + 1), *[0] * objects] * groups
    true = targets.masks[0, 1 : objects + 1][:, tokens]
    flipped = (hints.masks[0, real][:, tokens].view(groups, 2, objects, -1) != true).float()
    assert flipped[..., true].mean((0, 2)).tolist() == pytest.approx([0.05, 0.1], abs=0.01)
    assert flipped[..., ~true].mean((0, 2)).tolist() == pytest.approx([0.025, 0.05], abs=0.01)
    shift = (hints.centres[0, real].view(groups, 2, objects, 3) - targets.centres[0, 1 : objects + 1]).abs()
    assert (shift[:, 0].amax(0) <= shift[:, 1].amin(0) + 1e-6).all()


def test_joint_training_teaches_nothing_about_a_class_that_a_data_set_lacks(prepared):
    recipe, model, batch, targets = prepared("pretrain")
    assert not (targets.classes == 16).any()
    targets.is_listed[:, 16] = False
    sum(Criterion(recipe)(model(batch), targets).values()).backward()
    assert (model.decoder.class_head[2].bias.grad == 0).nonzero().tolist() == [[16]]


def test_elastic_distortion_is_smooth_and_a_window_is_small_enough():
    line = np.linspace((0, 0, 0), (900, 300, 100), 3000)
    moved = elastic(Dice(0), line) - line
    assert 3 < np.abs(moved).mean() < 40
    assert np.abs(np.diff(moved, axis=0)).max() < 1
    inside = window(Dice(0), line, 1000)
    assert 0 < len(inside) <= 1000
    assert (np.diff(inside) == 1).all()
