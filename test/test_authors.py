"""The authors' models, against values that their own code gave for stand-in weights."""

import functools
import http.server
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import released
import torch
from torch.nn import functional

from oneformer3d_training.metrics.authors import authors_panoptic
from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.checkpoints import load_checkpoint, save_checkpoint, sources
from ros2_oneformer3d.checkpoints.authors import import_initial_weights

weights = functools.cache(released.weights)


def saved(folder, state, **extras):
    torch.save({"state_dict": state, **extras}, folder / "model.pth")
    return folder / "model.pth"


def traced(path, xyz, rgb, superpoints, device="cpu"):
    """The result, each point's backbone feature, and the last prediction."""
    from ros2_oneformer3d.geometry.voxels import find_voxels

    segmenter, seen = Segmenter.load(path, device, engine="auto" if device == "cpu" else "torch"), {}
    segmenter.model.backbone.register_forward_hook(lambda _, __, output: seen.update(backbone=output[0].cpu()))
    segmenter.model.register_forward_hook(lambda _, __, output: seen.update(prediction=output.depths[-1]))
    result = segmenter.segment(xyz, rgb, "z", superpoints=superpoints)
    return result, seen["backbone"], find_voxels(torch.from_numpy(xyz), segmenter.config.input)[1], seen["prediction"]


def terraces(edge):
    i, j = np.indices((131, 24)).reshape(2, -1)
    h = (i // 8 + j // 6) % 5
    xyz, rgb = (np.stack([i, j, h], 1) + 0.5) * edge, np.stack([7 * i % 256, 11 * j % 256, 50 * h], 1)
    xyz, rgb = (np.pad(array, ((0, 1), (0, 0))) for array in (xyz, rgb))
    return xyz.astype(np.float32), rgb.astype(np.uint8), np.append(4 * (i // 8) + j // 6, 0)


def close(values, tolerance=1e-3):
    return pytest.approx(values, abs=tolerance)


def test_the_stand_ins_have_the_released_number_of_entries():
    assert {name: len(shapes) for name, shapes in released.SHAPES.items()} == {
        "scannet": 402,
        "scannet200": 502,
        "s3dis": 347,
    }


def test_scannet_on_terraces(tmp_path, device):
    result, backbone, voxel, last = traced(saved(tmp_path, weights("scannet")), *terraces(0.02), device)
    assert backbone.mean().item() == close(0.164282, 1e-5)
    assert backbone[voxel[0], :6].tolist() == close([0, 0, 0.1882, 0, 0, 0.2639])
    assert backbone[voxel[3143], :6].tolist() == close([0.0275, 0, 0, 0, 0, 0])
    assert last.classes[0, 0, :4].tolist() == close([0.3671, -0.6877, 0.1053, 0.2039])
    assert last.masks.mean().item() == close(1.4741)
    assert last.semantic[0, :4, 0].tolist() == close([-1.2255, 0.4879, 0.0962, 1.6065])
    assert len(result.proposals.scores) == 600
    assert result.proposals.scores[:4].tolist() == close([0.1478, 0.0995, 0.0728, 0.0604])
    assert (result.proposals.labels[:4] - 2).tolist() == [15, 14, 7, 16]


def test_s3dis_on_terraces(tmp_path, device):
    result, backbone, voxel, last = traced(saved(tmp_path, weights("s3dis")), *terraces(0.05), device)
    assert backbone.mean().item() == close(0.372823, 1e-5)
    assert backbone[voxel[0], :6].tolist() == close([1.5768, 1.6044, 0.7637, 0, 0.9931, 0.0097])
    assert backbone[voxel[3143], :6].tolist() == close([0, 0.0189, 0, 0.6497, 0.1528, 0.7013])
    assert last.classes[0, 0, :4].tolist() == close([0.0173, -0.4547, 0.7709, -0.3457])
    assert torch.cat([last.masks, last.semantic], 1).mean().item() == close(-0.4224)
    assert last.quality[0, :4].tolist() == close([-0.3732, -0.4192, -0.4229, -0.4395])
    assert len(result.proposals.scores) == 0


@pytest.mark.parametrize("name", ["scannet", "s3dis"])
def test_a_real_office(tmp_path, real_clouds, name):
    folder = real_clouds.with_name("conformance")
    subprocess.run([sys.executable, folder / "standin_checkpoint.py", name, tmp_path / "model.pth"], check=True)
    office, expected = dict(np.load(folder / "office.npz")), dict(np.load(folder / f"office_{name}_expected.npz"))
    result, backbone, voxel, last = traced(tmp_path / "model.pth", office["xyz"], office["rgb"], office["superpoints"])
    np.testing.assert_allclose(backbone[voxel[::50]], expected["backbone_every_50th_point"], atol=1e-4)
    for ours, key in (
        (last.classes[0], "class_logits"),
        (last.masks[0][:, result.point_token[::200]], "mask_logits_at_every_200th_point"),
    ):
        assert np.mean(np.abs(ours.numpy() - expected[key][: len(ours)]) < 0.05) > 0.99
    assert np.mean(result.semantic == expected["semantic"]) > 0.995
    best = result.proposals
    assert best.scores[:20] == close(expected["instance_scores"][:20], 0.01)
    assert np.array_equal(best.labels[:20] - 2 * (name == "scannet"), expected["instance_classes"][:20])
    assert best.masks[:20] @ np.bincount(result.point_token, minlength=best.masks.shape[1]) == pytest.approx(
        expected["instance_sizes"][:20], rel=0.01
    )
    label, instance = (
        part[result.point_token] for part in authors_panoptic(result, Segmenter.load(tmp_path / "model.pth").config)
    )
    assert np.mean(label == expected["panoptic_class"]) > 0.995
    pairs = np.unique([instance * 100 + label, expected["panoptic_segment"]], axis=1, return_counts=True)[1]
    assert np.sort(pairs)[-len(np.unique(expected["panoptic_segment"])) :].sum() > 0.995 * len(label)


def test_res16unet_equals_a_dense_recomputation(tmp_path):
    state = {key.removeprefix("backbone."): value for key, value in weights("scannet200").items()}
    random = np.random.default_rng(0)
    cells = np.unique(random.integers(0, (32, 16, 16), (1500, 3)), axis=0)
    rgb = random.integers(0, 256, cells.shape, np.uint8)
    xyz = ((cells - (16, 0, 16) + 0.5) * 0.02).astype(np.float32)  # on both sides of zero
    grid, occupied = torch.zeros(1, 3, 32, 16, 16), [torch.zeros(1, 1, 32, 16, 16)]
    colours = (rgb / 255 - (0.47793126, 0.43032575, 0.37495989)) / (0.28344755, 0.27566158, 0.27018971)
    grid[0, :, cells[:, 0], cells[:, 1], cells[:, 2]] = torch.from_numpy(colours.T).float()
    occupied[0][0, 0, cells[:, 0], cells[:, 1], cells[:, 2]] = 1
    for _ in range(4):
        occupied.append(functional.max_pool3d(occupied[-1], 2))

    def layer(x, conv, norm, level):
        kernel = state[f"{conv}.kernel"]
        edge = round(len(kernel) ** (1 / 3)) if kernel.ndim == 3 else 1
        cube = kernel.reshape(edge, edge, edge, *kernel.shape[-2:]).permute(4, 3, 2, 1, 0)  # x is fastest
        if conv.startswith("convtr"):
            x = functional.conv_transpose3d(x, cube.transpose(0, 1), stride=2)
        else:
            x = functional.conv3d(x, cube, stride=2 if edge == 2 else 1, padding=(edge - 1) // 2)
        statistics = (state[f"{norm}.bn.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(x, *statistics) * occupied[level]

    skips = [x := layer(grid, "conv0p1s1", "bn0", 0).relu()]
    for stage, (conv, norm, _, blocks, _, _) in enumerate(released.RES16UNET_STEPS, start=1):
        level = min(stage, 8 - stage)
        x = layer(x, conv, norm, level).relu()
        x = torch.cat([x, skips[level]], 1) if stage > 4 else x
        for at in (f"block{stage}.{index}" for index in range(blocks)):
            y = layer(layer(x, f"{at}.conv1", f"{at}.norm1", level).relu(), f"{at}.conv2", f"{at}.norm2", level)
            x = (y + (x if x.shape == y.shape else layer(x, f"{at}.downsample.0", f"{at}.downsample.1", level))).relu()
        skips.append(x)

    result, backbone, voxel, _ = traced(saved(tmp_path, weights("scannet200")), xyz, rgb, None)
    expected = x[0, :, cells[:, 0], cells[:, 1], cells[:, 2]].T
    torch.testing.assert_close(backbone[voxel], expected, rtol=0, atol=1e-5 * expected.max().item())
    assert result.class_names[:3] == ("wall", "floor", "chair")


@pytest.mark.parametrize("turns", [1, 2])
def test_other_layouts_and_an_export_give_the_same_weights(tmp_path, turns):
    expected = load_checkpoint(saved(tmp_path, weights("scannet")))
    axes = np.roll(range(5), turns).tolist()
    turned = {
        key: value.permute(axes).contiguous() if value.ndim == 5 else value for key, value in weights("scannet").items()
    }
    save_checkpoint(tmp_path / "ours.safetensors", load_checkpoint(saved(tmp_path, turned)))
    exported = load_checkpoint(tmp_path / "ours.safetensors")
    torch.testing.assert_close(exported.model.state_dict(), expected.model.state_dict(), rtol=0, atol=0)
    assert "CC BY-NC" in exported.licence


class HistoryBuffer:
    """Like a training framework's log: an object that holds arrays, and runs code when it is unpickled."""

    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return open, (self.marker, "w"), {"values": np.arange(3.0), "mean": np.float64(1), "method": [].append}


def test_extras_are_passed_over_and_never_run(tmp_path):
    path = saved(
        tmp_path, weights("scannet"), message_hub={"loss": HistoryBuffer(str(tmp_path / "ran"))}, meta={"epoch": 512}
    )
    assert load_checkpoint(path).model.config.input.voxel_size == 0.02
    assert os.listdir(tmp_path) == ["model.pth"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"decoder.out_norm.bias": None}, "needs the key decoder.out_norm.bias"),
        ({"decoder.out_cls.2.bias": torch.zeros(5)}, "decoder.out_cls.2.bias, which is missing or has the wrong shape"),
        ({"decoder.extra": torch.zeros(1)}, "no place for the key decoder.extra"),
        ({"input_conv.0.weight": torch.zeros(3, 3, 3, 32, 6)}, "no layout"),
    ],
)
def test_a_key_that_does_not_fit_is_named(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        load_checkpoint(saved(tmp_path, weights("scannet") | change))


def test_a_backbone_alone_gives_initial_weights(tmp_path):
    backbone = {key: value for key, value in weights("scannet").items() if not key.startswith("decoder.")}
    torch.save({"model": backbone | {"offset_linear.weight": torch.zeros(3, 32)}}, tmp_path / "sstnet.pth")
    assert len(import_initial_weights(tmp_path / "sstnet.pth")) == 274


def test_a_model_is_downloaded_once_and_only_whole(tmp_path, monkeypatch, capsys):
    served, name = tmp_path / "served", sources.DOWNLOADS["scannet"]
    served.mkdir()
    whole = saved(tmp_path, weights("scannet")).read_bytes()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(sources, "RELEASE_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for content in (None, whole[:-999]):
            if content:
                (served / name).write_bytes(content)
            with pytest.raises(
                InputError, match=rf"could not download http\S+{name} .* save it as \S+cache/ros2_oneformer3d/{name}"
            ):
                load_checkpoint("scannet")
            assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
        (served / name).write_bytes(whole)
        load_checkpoint("scannet")
        server.shutdown()
    assert "CC BY-NC" in capsys.readouterr().err
    assert len(load_checkpoint("scannet").model.config.classes) == 20
