"""Every engine against the torch one, which test_sparse.py holds to dense convolution."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.geometry.grid import pack
from ros2_oneformer3d.model.config import ModelConfig
from ros2_oneformer3d.model.network import OneFormer3D
from ros2_oneformer3d.sparse.links import Finish
from ros2_oneformer3d.sparse.numba_engine import NumbaLinks
from ros2_oneformer3d.sparse.pyramid import Pyramid
from ros2_oneformer3d.sparse.spconv_engine import SpconvLinks
from ros2_oneformer3d.sparse.tables import neighbour_table
from ros2_oneformer3d.sparse.torch_engine import TorchLinks
from ros2_oneformer3d.sparse.triton_engine import TritonLinks
from ros2_oneformer3d.threads import torch_threads

KINDS = ["within", "down", "up"]


def links(engine, kind, device, side=6):
    cells = (torch.rand(side, side, side, generator=torch.Generator().manual_seed(0)) < 0.4).nonzero()
    keys = pack(cells - 2).to(device)
    pyramid = Pyramid.build(engine, keys, neighbour_table(keys), 2, stem_edge=5)
    return {
        "stem": pyramid.stem,
        "within": pyramid.within[0],
        "down": pyramid.down[0],
        "up": pyramid.down[0].transposed,
    }[kind]


def operands(along, depth, width):
    torch.manual_seed(depth)
    kernel = torch.randn(len(along.table), depth, width) / (len(along.table) * depth) ** 0.5
    return torch.randn(along.input_count, depth).to(along.table.device), kernel.to(along.table.device)


@torch.no_grad()
def assert_like_torch(engine, kind, depth, width, device="cpu", dtype=torch.float32, side=6):
    ours, plain = links(engine, kind, device, side), links(TorchLinks, kind, device, side)
    features, kernel = operands(plain, depth, width)
    norm = torch.nn.BatchNorm1d(width).to(device).eval()
    for values in Finish(norm).statistics:
        values.uniform_(0.5, 2)
    residual = torch.randn(plain.table.shape[1], width, device=device)
    for finish in (Finish(), Finish(norm, residual, relu=True)):
        actual = ours.convolve(features.to(dtype), kernel, finish).float()
        tolerance = 2e-5 if dtype == torch.float32 else 1e-2
        torch.testing.assert_close(actual, plain.convolve(features, kernel, finish), atol=tolerance, rtol=0)


def skip_triton_elsewhere(device):
    if device == "cpu" and torch.cuda.is_available():
        pytest.skip("Triton compiles for the GPU in this process, so its interpreter is off")


@pytest.mark.parametrize("kind", [*KINDS, "stem"])
@pytest.mark.parametrize(("depth", "width"), [(3, 7), (16, 16), (6, 32), (40, 48), (33, 64), (8, 80), (64, 400)])
@pytest.mark.parametrize("threads", [1, 3])
def test_numba(kind, depth, width, threads):
    with torch_threads(threads):
        assert_like_torch(NumbaLinks, kind, depth, width, side=14)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are x86 instruction sets")
def test_numba_with_the_narrow_registers_of_an_arm_core(tmp_path):
    settings = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2", "NUMBA_CACHE_DIR": str(tmp_path)}
    program = "import test_engines as t; [t.assert_like_torch(t.NumbaLinks, 'within', 9, n) for n in (16, 32, 80)]"
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parent, env=os.environ | settings, check=True)


@pytest.mark.parametrize("kind", [*KINDS, "stem"])
def test_spconv_is_right_even_when_torch_has_many_threads(kind, device):
    pytest.importorskip("spconv")
    with torch_threads(4):
        assert_like_torch(SpconvLinks, kind, 32, 16, device, side=36)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("depth", "width", "dtype"), [(6, 7, torch.float32), (48, 80, torch.float16)])
def test_triton(kind, depth, width, dtype, device):
    skip_triton_elsewhere(device)
    assert_like_torch(TritonLinks, kind, depth, width, device, dtype)


@pytest.mark.parametrize("kind", KINDS)
def test_triton_gradients(kind, device, monkeypatch):
    skip_triton_elsewhere(device)
    monkeypatch.setattr("ros2_oneformer3d.sparse.triton_engine._CHUNK_ROWS", 64)
    gradients = []
    for engine in (TritonLinks, TorchLinks):
        along = links(engine, kind, device)
        inputs = [operand.requires_grad_() for operand in operands(along, 20, 5)]
        gradients.append(torch.autograd.grad(along.convolve(*inputs, Finish(relu=True)).sin().sum(), inputs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_triton_compiles_to_matrix_instructions_for_orin_and_hopper(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("compile_kernels.py")
    lines = subprocess.check_output([sys.executable, script], env=environment, text=True).splitlines()
    assert lines == [f"{name} sm_{arch} mma" for arch in (87, 90) for name in ("convolve", "kernel_gradient")]


def test_auto_tries_the_compiled_loops_on_a_cpu_and_they_change_no_label(segmenter, frame, result):
    assert list(segmenter.engine.trials) == ["torch", "numba"]
    for engine in ("torch", "numba"):
        other = Segmenter(segmenter.model, "cpu", engine=engine)
        assert engine in str(other.engine)
        assert np.mean(other.segment(frame.xyz, frame.rgb, viewpoint=frame.viewpoint).label == result.label) > 0.999


def test_an_engine_that_gives_wrong_values_is_never_used(segmenter, monkeypatch, caplog):
    right = NumbaLinks._convolve
    monkeypatch.setattr(NumbaLinks, "_convolve", lambda self, x, kernel, end: right(self, x, kernel.flip(0), end))
    assert Segmenter(segmenter.model, "cpu").engine.runner.engine == "torch"
    assert "the numba engine failed: its features differ from torch's" in caplog.text
    with pytest.raises(InputError, match="the numba engine failed"):
        Segmenter(segmenter.model, "cpu", engine="numba")


@pytest.mark.parametrize("name", ["triton", "fast"])
def test_an_engine_that_does_not_fit_is_refused(segmenter, name):
    with pytest.raises(InputError, match="must be one of torch, numba, spconv"):
        Segmenter(segmenter.model, "cpu", engine=name)


def test_the_callers_thread_count_is_left_as_it_was(segmenter, frame):
    with torch_threads(4):
        segmenter.segment(frame.xyz[::9])
        assert torch.get_num_threads() == 4


def test_a_model_that_takes_only_tiny_clouds_still_starts():
    limits = {
        "input": {"max_voxels": 99},
        "queries": {"selection": "all", "count": 20},
        "backbone": {"widths": (8, 8, 8)},
    }
    tiny = Segmenter(OneFormer3D(ModelConfig.model_validate(limits)), "cpu")
    assert tiny.segment(np.ones((1, 3))).label[0] != 65535
