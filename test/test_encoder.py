"""The image encoder: that it is DINOv2, and where its weights come from."""

import logging
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.checkpoints.encoder import FOLDER_VARIABLE, find_encoder, load_encoder


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """A machine with an empty cache and no network."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)


@pytest.fixture(scope="module")
def folder():
    return find_encoder().parent


def test_it_equals_the_reference_implementation():
    """The reference is every eighth channel of what transformers' `Dinov2Model` gives for this image's patches."""
    image = (np.indices((42, 56, 3)) ** 2 * np.array([3, 1, 40])[:, None, None, None] // 4).sum(0).astype(np.uint8)
    features = load_encoder()(torch.from_numpy(image))
    np.testing.assert_allclose(features[..., ::8], np.load(Path(__file__).with_name("dinov2_reference.npy")), atol=1e-3)


def test_offline_frames_are_segmented_by_shape_and_the_log_says_what_to_run(offline, frame, truth, caplog):
    segmenter = Segmenter.load("robot", "cpu", engine="torch")
    with caplog.at_level(logging.WARNING):
        results = [segmenter.segment(frame.xyz, frame.rgb, viewpoint=frame.viewpoint) for _ in range(2)]
    assert "image" not in results[0].seconds
    assert np.mean(results[0].semantic == truth.label) > 0.6
    assert caplog.text.count("oneformer3d download") == 1


def test_a_named_folder_needs_no_network(folder, offline, frame, result, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder))
    named = Segmenter.load("robot", "cpu", engine="torch").segment(frame.xyz, frame.rgb, viewpoint=frame.viewpoint)
    assert "image" in named.seconds
    assert np.mean(named.label == result.label) > 0.99


def test_a_named_folder_with_no_encoder_or_another_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no model.safetensors: run `oneformer3d download -o"):
        Segmenter.load("robot", "cpu", image_encoder=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"something else")
    with pytest.raises(InputError, match="is damaged, or is not the image encoder"):
        load_encoder(tmp_path)


def test_download_fills_a_folder_and_overwrites_nothing(run, folder, tmp_path):
    assert run("download", "-o", "robot")[0] == 0
    assert (tmp_path / "robot/model.safetensors").read_bytes() == (folder / "model.safetensors").read_bytes()
    (tmp_path / "robot/model.safetensors").write_bytes(b"mine")
    assert "is another file" in run("download", "-o", "robot")[0]
    assert (tmp_path / "robot/model.safetensors").read_bytes() == b"mine"


def test_download_says_in_one_line_that_it_is_offline(run, offline):
    status, _ = run("download")
    assert status.startswith("error: the image encoder facebook/dinov2-small could not be downloaded")
    assert "\n" not in status
