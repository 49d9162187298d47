import pytest
import torch

from ros2_oneformer3d.geometry.voxels import describe, find_voxels
from ros2_oneformer3d.model import selection
from ros2_oneformer3d.model.batch import Batch
from ros2_oneformer3d.model.config import DecoderConfig, InputConfig, ModelConfig
from ros2_oneformer3d.model.network import OneFormer3D
from ros2_oneformer3d.model.positional import Extent, PositionalLayer, PositionCoder
from ros2_oneformer3d.model.postprocess import ScoredMasks, assemble, matrix_nms

WALL, CHAIR, TABLE = 0, 4, 6


def voxels(seed, points):
    xyz = torch.rand(points, 3, generator=torch.Generator().manual_seed(seed)) * torch.tensor([1.0, 1.0, 0.3])
    return describe(*find_voxels(xyz, InputConfig()), xyz, None, InputConfig(), has_floor=True)[0]


@pytest.mark.parametrize(
    "method",
    [
        {},
        {"queries": {"selection": "all"}, "decoder": {"semantic": "linear"}},
        {
            "queries": {"selection": "farthest", "count": 12, "patterns": 2},
            "decoder": {"attention": "positional", "semantic": "none", "centre_votes": False},
        },
    ],
    ids=["robot", "released", "madformer"],
)
@torch.no_grad()
def test_padding_and_other_scenes_in_a_batch_change_nothing(method):
    torch.manual_seed(0)
    model = OneFormer3D(ModelConfig.model_validate({"backbone": {"widths": (8, 16, 16)}, **method})).eval()
    small, large = voxels(0, 60), voxels(1, 3000)
    alone, batched = (model(Batch.of(scenes, model.config.backbone)).depths[-1] for scenes in ([small], [large, small]))
    queries, tokens = alone.masks.shape[1:]
    assert tokens < batched.masks.shape[2]
    torch.testing.assert_close(batched.masks[1, :queries, :tokens], alone.masks[0], atol=1e-3, rtol=0)
    torch.testing.assert_close(batched.classes[1, :queries], alone.classes[0], atol=1e-4, rtol=0)


@torch.no_grad()
def test_positional_attention_equals_its_definition_pair_by_pair():
    torch.manual_seed(0)
    layer = PositionalLayer(DecoderConfig(width=16, heads=2), is_first=False)
    queries, memory, anchors, positions = (
        torch.randn(1, 3, 16),
        torch.randn(1, 5, 16),
        torch.randn(1, 3, 3),
        2 * torch.randn(1, 5, 3),
    )
    codes = PositionCoder(16)(anchors, positions, Extent.of(positions, torch.ones(1, 5, dtype=torch.bool)))
    key, value = layer.key_value(memory).chunk(2, 2)
    parts = layer.query(queries), layer.query_position(codes.query), key, layer.key_position(codes.token), value
    query, query_place, key, key_place, value = (part[0].unflatten(1, (2, 8)) for part in parts)
    expected = []
    for i in range(3):
        logits, values = [], []
        for m in range(5):
            bins = ((anchors[0, i] - positions[0, m]) / 0.1).floor().clamp(-24, 23).long() + 24
            for_query, for_key, for_value = sum(layer.tables[..., 48 * axis + bins[axis]] for axis in range(3))
            logits.append(
                ((query[i] * (key[m] + for_query) + query_place[i] * key_place[m]) / 4 + key[m] * for_key).sum(1)
            )
            values.append(value[m] + for_value)
        expected.append((torch.stack(logits).softmax(0)[..., None] * torch.stack(values)).sum(0).flatten())
    actual = layer._cross_attend(queries, memory, torch.ones(1, 3, 5, dtype=torch.bool), codes)
    torch.testing.assert_close(actual[0], torch.stack(expected))


def test_farthest_points_start_at_the_rim_skip_padding_and_cycle():
    positions = torch.tensor([[4.0, 0, 0], [0, 0, 0], [10, 0, 0], [1, 0, 0], [99, 0, 0]])[None]
    chosen = selection.farthest(positions, torch.tensor([[True] * 4 + [False]]), 6, at_random=False)
    assert chosen.tolist() == [[2, 1, 0, 3, 2, 1]]


def test_queries_go_to_things_and_reach_small_ones():
    logits = torch.zeros(1, 30, 2000)
    logits[0, WALL, :1500], logits[0, TABLE, 1500:1990], logits[0, CHAIR, 1990:] = 20, 20, 20
    config, is_token = ModelConfig(), torch.ones(1, 2000, dtype=torch.bool)
    chosen = selection.likely_things(logits, torch.tensor(config.things), is_token, config.queries, False)[0][0]
    assert len(chosen) == 200
    assert (chosen >= 1500).sum() > 150
    assert (chosen >= 1990).sum() >= 8


def test_matrix_nms_lowers_duplicates_of_one_class_only():
    iou = torch.tensor([[1, 0.8, 0.9], [0.8, 1, 0.7], [0.9, 0.7, 1]])
    scores = matrix_nms(iou, torch.tensor([CHAIR, CHAIR, TABLE]), torch.tensor([0.9, 0.5, 0.4]))
    assert scores.tolist() == pytest.approx([0.9, 0.1, 0.4])


def test_assembly_gives_each_token_to_the_best_mask_and_leaves_the_rest_their_class():
    probabilities = torch.eye(22)[[WALL] * 8]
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
    panoptic = assemble(probabilities, proposals, torch.ones(8), 0.3, ModelConfig())
    assert panoptic.instance.tolist() == [1, 1, 1, 2, 2, 0, 0, 0]
    assert panoptic.label.tolist() == [CHAIR] * 3 + [TABLE] * 2 + [WALL] * 3
    assert panoptic.confidence[:5].tolist() == pytest.approx([0.9] * 3 + [0.8] * 2)
