"""Start a model from another's weights: whatever has the same name and shape, and each class by its name."""

from pathlib import Path

import torch
from torch import Tensor

from ros2_oneformer3d.checkpoints import load_checkpoint
from ros2_oneformer3d.checkpoints.authors import LICENCE, import_initial_weights
from ros2_oneformer3d.checkpoints.sources import find_weights, is_authors_file
from ros2_oneformer3d.errors import InputError, naming
from ros2_oneformer3d.model.config import ModelConfig
from ros2_oneformer3d.model.network import OneFormer3D

_READ_TOKENS = [
    f"decoder.{layer}.0.weight" for layer in ("memory", "mask_features", "instance_queries.project", "vote_head")
]
_ROW_FOR_EACH_CLASS = (
    "decoder.semantic_queries",
    "decoder.semantic_head",
    "voxel_classifier",
    "context_classifier",
    "image_head.classifier.2",
    "image_head.class_features",
)


def start_from(model: OneFormer3D, source: str | Path) -> str:
    """Returns the licence of the source, which binds whatever is trained from it."""
    path = find_weights(source)
    try:
        checkpoint = load_checkpoint(path)
        weights, config, licence = checkpoint.model.state_dict(), checkpoint.model.config, checkpoint.licence
    except InputError:
        if not is_authors_file(path):
            raise
        with naming(path):  # not a whole model, but perhaps a pre-trained backbone
            weights, config, licence = import_initial_weights(path), None, LICENCE
    for name, fresh in model.state_dict().items():
        old = weights.get(name)
        if (
            old is not None
            and config
            and (rows := class_names_of_rows(name, config))
            and old.shape[1:] == fresh.shape[1:]
        ):
            old = _by_name(old, rows, fresh, class_names_of_rows(name, model.config))
        if old is not None and config and name in _READ_TOKENS and old.shape[1] != fresh.shape[1]:
            old = _with_image_columns(old, config, model.config)
        if old is not None and old.shape == fresh.shape:
            fresh.copy_(old)
        elif name.startswith("backbone."):
            raise InputError(f"{path} has another backbone than the recipe's model: nothing in it fits {name}")
    return licence


def class_names_of_rows(weight: str, config: ModelConfig) -> list[str]:
    """Empty, except for a weight that has a row for each class."""
    of_instances = [config.class_names[index] for index in config.instance_classes]
    if weight.startswith(_ROW_FOR_EACH_CLASS):
        return list(config.class_names)
    if weight.startswith("decoder.class_head.2"):
        return [*of_instances, ""]  # "no object"
    return of_instances if weight.startswith("decoder.hint_queries") else []


def _with_image_columns(old: Tensor, old_config: ModelConfig, config: ModelConfig) -> Tensor:
    """A token's last features are the image's. New ones start with a weight of zero, so they change nothing yet."""
    of_shape = old[:, : old.shape[1] - (old_config.image.width if old_config.image else 0)]
    return torch.nn.functional.pad(of_shape, (0, config.image.width if config.image else 0))


def _by_name(old: Tensor, old_names: list[str], fresh: Tensor, names: list[str]) -> Tensor:
    """A new class starts near the mean of the old ones, where it upsets none of them."""
    rows = [
        old[old_names.index(name)] if name in old_names else old.mean(0) + 0.3 * row
        for name, row in zip(names, fresh, strict=True)
    ]
    return torch.stack(rows)
