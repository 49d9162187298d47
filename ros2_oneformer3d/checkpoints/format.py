"""One safetensors file: half-precision weights, and text that says what they are."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from ..errors import InputError, first_problem
from ..io.atomic import replacing
from ..model.config import ModelConfig
from ..model.network import OneFormer3D

FORMAT = "ros2_oneformer3d"
FORMAT_VERSION = 1
BUNDLED = {"robot": Path(__file__).with_name("robot.safetensors")}


@dataclass(frozen=True)
class Checkpoint:
    model: OneFormer3D
    licence: str
    provenance: str


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "config": checkpoint.model.config.model_dump_json(),
        "licence": checkpoint.licence,
        "provenance": checkpoint.provenance,
    }
    # Vectors stay whole: they are small, and a norm's variance can exceed the range of float16.
    weights = {
        name: (value.half() if value.ndim > 1 else value).cpu() for name, value in checkpoint.model.state_dict().items()
    }
    with replacing(path) as file:
        file.write(safetensors.torch.save(weights, metadata))


def load_checkpoint(source: str | Path) -> Checkpoint:
    """`source` is a bundled model's name or a path. Nothing in the file is executed."""
    path = BUNDLED.get(str(source)) or Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"model {str(source)!r} is neither a file nor a bundled model ({', '.join(BUNDLED)})")
    try:
        with safe_open(path, "pt") as file:
            metadata, weights = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is not a whole safetensors file: {error}") from error
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path} is a safetensors file, but not a checkpoint of {FORMAT}")
    if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
        raise InputError(
            f"{path} has format version {version}, and this release reads {FORMAT_VERSION}: upgrade {FORMAT}"
        )
    try:
        config = ModelConfig.model_validate_json(metadata.get("config", ""))
    except ValidationError as error:
        raise InputError(f"{path} has a bad config: {first_problem(error)}") from error
    with torch.random.fork_rng(devices=[]):  # Building the layers must not disturb the caller's random numbers.
        model = OneFormer3D(config)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"{path} does not match its own config: {' '.join(str(error).split())[:300]}") from error
    return Checkpoint(model, metadata.get("licence", ""), metadata.get("provenance", ""))
