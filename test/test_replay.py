"""What a CUDA graph needs: padding that changes nothing, and a region that never consults the host."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ros2_oneformer3d.inference.choice import trial_scene
from ros2_oneformer3d.inference.replay import Bucket, Replayer
from ros2_oneformer3d.inference.runner import Runner, with_matrices_in
from ros2_oneformer3d.model.batch import Batch
from ros2_oneformer3d.model.config import ModelConfig
from ros2_oneformer3d.model.network import OneFormer3D
from ros2_oneformer3d.model.released import RELEASED
from ros2_oneformer3d.sparse import triton_kernels
from ros2_oneformer3d.sparse.pyramid import Pyramid
from ros2_oneformer3d.sparse.triton_engine import TritonLinks

CPU = torch.device("cpu")
MADFORMER = {
    "queries": {"selection": "farthest", "count": 12, "patterns": 2},
    "decoder": {"attention": "positional", "semantic": "none", "centre_votes": False},
}
CONFIGS = {"robot": ModelConfig(), "madformer": ModelConfig.model_validate(MADFORMER), **RELEASED}


def build(name, widths=None):
    torch.manual_seed(0)
    config = CONFIGS[name]
    if widths:
        config = config.model_copy(update={"backbone": config.backbone.model_copy(update={"widths": widths})})
    return OneFormer3D(config).eval()


@pytest.mark.parametrize("name", ["robot", "madformer", "scannet", "s3dis"])
@torch.inference_mode()
def test_padded_frames_through_one_set_of_buffers_give_the_unpadded_results(name, monkeypatch):
    model, recorded = build(name, (8, 16, 16)), []

    def record(_, work):
        recorded.append(work)
        return work

    def network(batch):  # A graph derives from its tables at every replay, and so must this stand-in.
        return model(batch.padded(batch.pyramid.sizes, batch.is_token.shape[1], len(batch.voxel)))

    monkeypatch.setattr(Replayer, "_record", record)
    replayer = Replayer(network, model.config)
    for edge, phase in ((15, 0), (12, 1), (14, 2)):
        batch = Batch.of([trial_scene(model.config, edge, phase, CPU)], model.config.backbone)
        actual, expected = replayer.run(batch).depths[-1], model(batch).depths[-1]
        torch.testing.assert_close(vars(actual), vars(expected), atol=2e-3, rtol=0)
    assert len(recorded) == 1


@torch.inference_mode()
def test_padding_does_not_change_the_number_of_queries(segmenter):
    batch = Batch.of([trial_scene(segmenter.config, 70, 0, CPU)], segmenter.config.backbone)
    plain, padded = (segmenter.model(one).queries for one in (batch, Bucket.holding(batch).pad(batch)))
    assert padded.tokens.shape[1] > plain.tokens.shape[1] > segmenter.config.queries.least
    assert torch.equal(padded.tokens[padded.is_real], plain.tokens[0])


class OnlyOnDevice(TorchDispatchMode):
    """`meta` refuses reads and shapes that depend on data. This also refuses copies from the host."""

    def __torch_dispatch__(self, function, _, arguments=(), options=None):
        tensors = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor)]
        assert all(tensor.is_meta or not tensor.ndim for tensor in tensors), function
        return function(*arguments, **options or {})


class Launches(list):
    def __getitem__(self, grid):
        return lambda *_, **constants: self.append(constants)


@pytest.mark.parametrize("name", CONFIGS)
@torch.no_grad()
def test_the_recorded_region_never_waits_for_the_device(name, monkeypatch):
    monkeypatch.setattr(triton_kernels, "convolve", launches := Launches())
    with torch.device("meta"):
        model = build(name).to("meta")
    batch = Batch.of([trial_scene(model.config, 16, 0, CPU)], model.config.backbone)
    bucket = Bucket.holding(batch)
    batch = bucket.pad(batch)

    def moved(part):
        if isinstance(part, list):
            return [moved(item) for item in part]
        if isinstance(part, Pyramid):
            return Pyramid(*map(moved, vars(part).values()))
        if hasattr(part, "table"):
            return TritonLinks(part.table.to("meta"), part.input_count)
        return part.to("meta") if isinstance(part, torch.Tensor) else part

    batch = Batch(*map(moved, vars(batch).values()))
    with OnlyOnDevice():
        masks = model(batch).depths[-1].masks
    assert masks.shape[2] == bucket.tokens
    assert len(launches) == sum(type(module).__name__ == "SparseConv" for module in model.modules())
    assert any(launch["has_norm"] and launch["has_relu"] for launch in launches)


@torch.inference_mode()
def test_half_precision_stays_within_the_start_up_tolerance(segmenter):
    batch = Batch.of([trial_scene(segmenter.config, 10, 0, CPU)], segmenter.config.backbone)
    with torch.autocast("cpu", torch.float16):
        half = with_matrices_in(segmenter.model, torch.float16)(batch)
    whole = segmenter.model(batch)
    assert half.depths[-1].masks.isfinite().all()
    assert 0 < (half.tokens - whole.tokens).norm() / whole.tokens.norm() < 0.005


@pytest.mark.gpu
@pytest.mark.parametrize("name", CONFIGS)
@torch.inference_mode()
def test_cuda_graphs_agree_with_torch(name):
    model, cuda = build(name).cuda(), torch.device("cuda")
    fast, plain = Runner(model, cuda, "triton"), Runner(model, cuda, "torch")
    for edge in (40, 90, 38, 88):
        scene = trial_scene(model.config, edge, edge, cuda)
        actual, expected = (runner.run(runner.prepare(scene)) for runner in (fast, plain))
        assert (actual.tokens - expected.tokens).norm() < 0.01 * expected.tokens.norm()
        assert actual.depths[-1].masks.shape == expected.depths[-1].masks.shape
