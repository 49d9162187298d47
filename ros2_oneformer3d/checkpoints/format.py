"""One safetensors file: weights, and text that says what they are."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ..errors import InputError, first_problem
from ..io.atomic import replacing
from ..model.config import ModelConfig
from ..model.network import OneFormer3D

FORMAT = "ros2_oneformer3d"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    model: OneFormer3D
    licence: str
    provenance: str


def save_checkpoint(path: Path, checkpoint: Checkpoint, half: bool = False) -> None:
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "config": checkpoint.model.config.model_dump_json(),
        "licence": checkpoint.licence,
        "provenance": checkpoint.provenance,
    }
    # Vectors stay whole: they are small, and a norm's variance can exceed the range of float16.
    weights = {
        name: (value.half() if half and value.ndim > 1 else value).cpu()
        for name, value in checkpoint.model.state_dict().items()
    }
    with replacing(path) as file:
        file.write(safetensors.torch.save(weights, metadata))


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with safe_open(path, "pt") as file:
            metadata, weights = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise InputError(f"it is not a whole safetensors file: {error}") from error
    if metadata.get("format") != FORMAT:
        raise InputError(f"it is a safetensors file, but not a checkpoint of {FORMAT}")
    if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
        raise InputError(f"it has format version {version}, and this release reads {FORMAT_VERSION}: upgrade {FORMAT}")
    try:
        config = ModelConfig.model_validate_json(metadata.get("config", ""))
    except ValidationError as error:
        raise InputError(f"it has a bad config: {first_problem(error)}") from error
    return Checkpoint(model_with(config, weights), metadata.get("licence", ""), metadata.get("provenance", ""))


def model_with(config: ModelConfig, weights: dict[str, Tensor]) -> OneFormer3D:
    with torch.random.fork_rng(devices=[]):  # Building the layers must not disturb the caller's random numbers.
        model = OneFormer3D(config)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"its weights do not fit its model: {' '.join(str(error).split())[:300]}") from error
    return model
