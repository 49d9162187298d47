"""The compiled loops of a CPU against the torch code that a GPU runs."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ros2_oneformer3d import devices
from ros2_oneformer3d.geometry.grid import count_sides, look_up_sides
from ros2_oneformer3d.geometry.ground_surface import GroundSurface
from ros2_oneformer3d.geometry.points import Points
from ros2_oneformer3d.geometry.upload import upload
from ros2_oneformer3d.geometry.voxels import describe, find_voxels
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.model.config import InputConfig

CPU = torch.device("cpu")


def both_ways(work):
    by_loops = work()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "LOOP_DEVICES", ())
        return by_loops, work()


@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([20, 22, 32, 200]), st.sampled_from(["<", ">"]))
def test_valid_points_from_a_message(seed, count, step, order):
    random = np.random.default_rng(seed)
    layout = {"names": ["x", "y", "z", "rgb"], "formats": [order + "f4"] * 3 + [order + "u4"], "offsets": [1, 5, 9, 16]}
    raw = np.zeros(count, np.dtype(layout | {"itemsize": step}))
    for axis in "xyz":
        raw[axis] = random.choice([np.nan, np.inf, 0, 1e9, *random.normal(0, 3, 30)], count)
    raw["rgb"] = random.integers(0, 2**32, count)
    cloud = Cloud.from_columns(raw)
    ours, twin = both_ways(lambda: Points.valid_among(cloud.xyz, cloud.rgb, CPU, within=(0.05, 6)))
    ranges = np.linalg.norm(cloud.xyz, axis=1)
    assert ours.index.tolist() == np.flatnonzero((ranges >= 0.05) & (ranges <= 6)).tolist()
    torch.testing.assert_close(*([part.xyz, part.rgb, part.index] for part in (ours, twin)), atol=0, rtol=0)


def test_views_into_a_message_are_uploaded_as_one_block(monkeypatch):
    cloud = Cloud.from_columns(np.arange(50, dtype="f4").view([(name, "f4") for name in ("x", "y", "z", "_", "rgb")]))
    sent, send = [], torch.Tensor.to
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: sent.append(tensor.nbytes) or send(tensor, device))
    xyz, rgb = upload([cloud.xyz, cloud.rgb], CPU)
    assert sent == [199]
    assert (xyz.tolist(), rgb.tolist()) == (cloud.xyz.tolist(), cloud.rgb.tolist())


@given(st.integers(0, 999), st.integers(1, 900), st.sampled_from([0.1, 0.4, 30]))
def test_voxels_and_their_neighbours(seed, count, spread):
    xyz = torch.randn(count, 3, generator=torch.Generator().manual_seed(seed)) * spread
    config, rgb = InputConfig(), (xyz * 999 % 256).to(torch.uint8)
    ours, twin = both_ways(lambda: describe(*find_voxels(xyz, config), xyz, rgb, config, True)[0])
    assert torch.equal(ours.keys, twin.keys)
    assert torch.equal(ours.neighbours, twin.neighbours)
    torch.testing.assert_close(ours.features, twin.features, atol=0.01, rtol=0)


def test_a_whole_frame(segmenter, frame):
    ours, twin = both_ways(lambda: segmenter.segment(frame.xyz.astype(float) + 6e6, frame.rgb, viewpoint=[6e6] * 3))
    assert np.allclose(ours.up, twin.up, atol=1e-4)
    assert np.mean(ours.label == twin.label) > 0.97


@given(st.integers(0, 999))
def test_points_in_the_ground_and_their_counts(seed):
    random = np.random.default_rng(seed)
    cells = random.uniform(0, 0.5, (*random.integers(1, 9, 2), 3)).astype(np.float32)
    surface = GroundSurface(random.normal(size=(4, 3)), cells)
    xyz = torch.from_numpy(random.normal(0, 3, (300, 3)).astype(np.float32))
    token = torch.from_numpy(random.integers(0, 7, 300))
    is_floor = random.random(8) < 0.5
    table = random.integers(0, 99, (8, 2))

    def work():
        is_ground = surface.contains(xyz, token, is_floor)
        return is_ground, count_sides(token, is_ground, 8), look_up_sides(table, token, is_ground)

    for ours, twin in zip(*both_ways(work), strict=True):
        assert ours.tolist() == twin.tolist()
