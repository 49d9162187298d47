import json
from pathlib import Path

import pytest
import safetensors.torch
import torch
from safetensors import safe_open

from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.checkpoints import load_checkpoint, save_checkpoint
from ros2_oneformer3d.checkpoints.sources import BUNDLED
from ros2_oneformer3d.model.config import ROBOT


def test_the_bundled_model_is_small_and_says_what_it_is():
    checkpoint = load_checkpoint("robot")
    assert BUNDLED["robot"].stat().st_size <= 12_000_000
    assert "Sweet Home 3D" in checkpoint.licence
    assert checkpoint.model.config.class_names[:3] == ("wall", "floor", "cabinet")
    assert checkpoint.model.config.class_names[19:22] == ("otherfurniture", "ceiling", "other")
    assert " ".join(checkpoint.model.config.class_names[22:]) == "person screen lamp plant pillow box stairs item"
    assert checkpoint.model.config == ROBOT
    assert checkpoint.model.config.things == [*range(2, 20), *range(22, 30)]


def test_saving_loses_nothing(tmp_path):
    first = load_checkpoint("robot")
    save_checkpoint(tmp_path / "modèle.safetensors", first)
    second = load_checkpoint(tmp_path / "modèle.safetensors")
    torch.testing.assert_close(second.model.state_dict(), first.model.state_dict(), rtol=0, atol=0)
    assert (second.model.config, second.licence, second.provenance) == (
        first.model.config,
        first.licence,
        first.provenance,
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": "2"}, "format version 2"),
        ({"format": "pt"}, "not a checkpoint of"),
        ({"config": '{"widht": 1}'}, "widht"),
        ({"config": '{"decoder": {"layers": 4}}'}, "Missing key"),
    ],
)
def test_a_foreign_or_inconsistent_file_is_refused(tmp_path, change, cause):
    with safe_open(BUNDLED["robot"], "pt") as file:
        metadata = file.metadata() | change
    safetensors.torch.save_file(safetensors.torch.load_file(BUNDLED["robot"]), tmp_path / "model", metadata)
    with pytest.raises(InputError, match=cause):
        load_checkpoint(tmp_path / "model")


def test_a_cut_off_or_missing_file_is_refused(tmp_path):
    (tmp_path / "half").write_bytes(BUNDLED["robot"].read_bytes()[:1_000_000])
    with pytest.raises(InputError, match="not a whole safetensors file"):
        load_checkpoint(tmp_path / "half")
    with pytest.raises(InputError, match=r"neither a file nor one of robot, scannet"):
        load_checkpoint("robto")


def test_a_checkpoint_of_release_0_2_opens_whole_and_reads_no_image(tmp_path, frame):
    """The file has the metadata, names and shapes of that release's bundled model."""
    stored = json.loads(Path(__file__).with_name("checkpoint_of_0_2.json").read_text())
    weights = {name: torch.full(shape, 0.01) for name, shape in stored["shapes"].items()}
    safetensors.torch.save_file(weights, tmp_path / "old", stored["metadata"])
    segmenter = Segmenter.load(tmp_path / "old", "cpu", engine="torch")
    assert segmenter.model.state_dict().keys() == weights.keys()
    assert len(segmenter.config.classes) == 22
    assert "image" not in segmenter.segment(frame.xyz, frame.rgb, viewpoint=frame.viewpoint).seconds
