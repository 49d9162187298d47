import pytest
import torch

from oneformer3d_training.losses import match
from ros2_oneformer3d.geometry.grid import voxelise
from ros2_oneformer3d.geometry.voxels import describe
from ros2_oneformer3d.model.batch import Batch
from ros2_oneformer3d.model.config import ModelConfig
from ros2_oneformer3d.model.decoder import Prediction
from ros2_oneformer3d.model.network import OneFormer3D
from ros2_oneformer3d.model.postprocess import ScoredMasks, assemble, matrix_nms
from ros2_oneformer3d.model.queries import select_queries

WALL, CHAIR, TABLE = 0, 4, 6


def voxels(seed, points):
    xyz = torch.rand(points, 3, generator=torch.Generator().manual_seed(seed)) * torch.tensor([1.0, 1.0, 0.3])
    return describe(*voxelise(xyz, 0.05), xyz, None, True, 0.05, 4)


@torch.no_grad()
def test_scenes_in_a_batch_do_not_affect_one_another():
    torch.manual_seed(0)
    model = OneFormer3D(ModelConfig(widths=(8, 16, 16), decoder_width=32)).eval()
    first, second, third = voxels(0, 3000), voxels(1, 2000), voxels(2, 2000)
    outputs = [model(Batch.of([other, first], 3)) for other in (second, third)]
    assert len(outputs[0].depths) == 4
    for a, b in zip(outputs[0].depths, outputs[1].depths, strict=True):
        real = 1, slice(None), slice(first.token_count)
        torch.testing.assert_close((a.masks[real], a.semantic[real]), (b.masks[real], b.semantic[real]))
        torch.testing.assert_close(a.classes[1], b.classes[1])


def test_queries_go_to_things_and_reach_small_ones():
    logits = torch.zeros(1, 22, 2000)
    logits[0, WALL, :1500], logits[0, TABLE, 1500:1990], logits[0, CHAIR, 1990:] = 20, 20, 20
    chosen = select_queries(logits, torch.ones(1, 2000, dtype=torch.bool), ModelConfig(), at_random=False)[0]
    assert len(chosen) == 200
    assert (chosen >= 1500).sum() > 150
    assert (chosen >= 1990).sum() >= 8


def test_a_query_matches_only_its_own_object():
    owner, cost = torch.tensor([[1, 1, 2, 0, 2, 1]]), torch.tensor([[0.5, 0.2, 0.9, 0.0, 0.8, 0.3]])
    assert match(cost, owner, 1).tolist() == [[False, True, False, False, True, False]]
    assert match(cost, owner, 2).tolist() == [[False, True, True, False, True, True]]
    assert match(cost, owner, None).tolist() == [[True, True, True, False, True, True]]


def test_matrix_nms_lowers_duplicates_of_one_class_only():
    iou = torch.tensor([[1, 0.8, 0.9], [0.8, 1, 0.7], [0.9, 0.7, 1]])
    scores = matrix_nms(iou, torch.tensor([CHAIR, CHAIR, TABLE]), torch.tensor([0.9, 0.5, 0.4]))
    assert scores.tolist() == pytest.approx([0.9, 0.1, 0.4])


def test_assembly_gives_each_token_to_the_best_mask_and_leaves_the_rest_their_class():
    semantic = torch.zeros(1, 22, 8)
    semantic[0, WALL] = 9
    masks = torch.tensor(
        [
            [1, 1, 1, 0, 0, 0, 0, 0],
            [0, 0, 1, 1, 1, 0, 0, 0],  # overlaps the first
            [1, 1, 0, 0, 0, 1, 0, 0],  # mostly a duplicate
            [0, 0, 0, 0, 0, 0, 1, 1],  # scores too low
        ],
        dtype=torch.bool,
    )
    proposals = ScoredMasks(masks, torch.tensor([CHAIR, TABLE, TABLE, CHAIR]), torch.tensor([0.9, 0.8, 0.7, 0.1]))
    prediction = Prediction(torch.empty(0), torch.empty(0), torch.empty(0), semantic)
    panoptic = assemble(prediction, proposals, torch.ones(8), 0.3, ModelConfig())
    assert panoptic.instance.tolist() == [1, 1, 1, 2, 2, 0, 0, 0]
    assert panoptic.label.tolist() == [CHAIR] * 3 + [TABLE] * 2 + [WALL] * 3
    assert panoptic.confidence[:5].tolist() == pytest.approx([0.9] * 3 + [0.8] * 2)
