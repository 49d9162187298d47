"""The one importer of the `.pth` files that OneFormer3D's authors released."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..devices import require_torch
from ..errors import InputError, first_line
from ..model.network import OneFormer3D
from ..model.released import RELEASED
from .authors_names import their_name
from .format import Checkpoint, model_with

LICENCE = "CC BY-NC 4.0, for non-commercial use only, by the authors of OneFormer3D (Kolodiazhnyi et al., CVPR 2024)."

_STEM = "input_conv.0.weight"
_NEVER_APPLIED = ("backbone.final.kernel", "backbone.final.bias")
# Our weights that are some of the rows of one of theirs.
_PARTS = {
    "attention.query.": slice(256),
    "attention.key_value.": slice(256, None),
    "instance_queries.contents": slice(400),
    "semantic_queries": slice(400, None),
    "semantic_head": slice(-1),  # Its last row was never trained.
}


def import_checkpoint(path: Path) -> Checkpoint:
    theirs, name = _read(path)
    weights, used = {}, set(_NEVER_APPLIED)
    for ours, key, value in _converted(theirs, name):
        if value is None:
            raise InputError(f"the {name} model needs the key {key}, which is missing or has the wrong shape")
        weights[ours] = value
        used.add(key)
    if left_over := sorted(set(theirs) - used):
        raise InputError(f"the {name} model has no place for the key {left_over[0]}")
    del theirs  # or three copies of the weights would be in memory at once
    return Checkpoint(model_with(RELEASED[name], weights), LICENCE, f"Imported from {path.name}.")


def import_initial_weights(path: Path) -> dict[str, Tensor]:
    """What a pre-trained file has for the released model that it belongs to. The backbone must be whole."""
    weights = {}
    for ours, key, value in _converted(*_read(path)):
        if value is not None:
            weights[ours] = value
        elif ours.startswith("backbone."):
            raise InputError(f"the backbone needs the key {key}, which is missing or has the wrong shape")
    return weights


class _Ignored:
    """Stands in for whatever else a training framework saved beside the weights."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


def _read(path: Path) -> tuple[dict[str, Tensor], str]:
    """The weights in the released layout, and the name of their model."""
    require_torch("2.6", "reading the authors' checkpoints")
    try:
        stand_ins: list[Any] = [(_Ignored, name) for name in torch.serialization.get_unsafe_globals_in_checkpoint(path)]
        with torch.serialization.safe_globals(stand_ins):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (ValueError, RuntimeError, pickle.UnpicklingError, EOFError) as error:
        raise InputError(f"it is not a whole torch checkpoint of plain weights ({first_line(error)[:120]})") from error
    weights = content.get("state_dict", content.get("model", content)) if isinstance(content, dict) else {}
    weights = (
        {key: value for key, value in weights.items() if isinstance(value, Tensor)} if isinstance(weights, dict) else {}
    )
    if any(key.startswith("backbone.") for key in weights):
        return weights, "scannet200"
    if _STEM not in weights:
        raise InputError(f"it is none of the authors' models: the key {_STEM} is missing")
    shape = tuple(weights[_STEM].shape)
    # spconv 2 keeps the output channels first, and each run of the authors' conversion turns the axes once more.
    for turn in range(len(shape)):
        if name := {(3, 3, 3, 6, 32): "scannet", (3, 3, 3, 6, 64): "s3dis"}.get(shape[turn:] + shape[:turn]):
            axes = [*range(turn, 5), *range(turn)]
            return {key: value.permute(axes) if value.ndim == 5 else value for key, value in weights.items()}, name
    raise InputError(f"{_STEM} has the shape {shape}, which is no layout of the authors' models")


def _converted(theirs: dict[str, Tensor], name: str) -> Iterator[tuple[str, str, Tensor | None]]:
    """For each of our weights: its name, the authors' key, and its value if their file has one that fits."""
    with torch.random.fork_rng(devices=[]):  # Building it on `meta` would import a hundred megabytes of torch.
        shapes = {ours: blank.shape for ours, blank in OneFormer3D(RELEASED[name]).state_dict().items()}
    for ours, shape in shapes.items():
        key = their_name(ours, RELEASED[name].backbone.kind)
        value = _rearranged(ours, theirs[key]) if key in theirs else None
        yield ours, key, value if value is not None and value.shape == shape else None


def _rearranged(ours: str, value: Tensor) -> Tensor:
    if value.shape[:3] == (1, 1, 1):
        # spconv stores this kernel as (out, in) but multiplies by the same memory read as (in, out).
        # Training absorbed that, so the matrix that was learned is a reshape, not a transpose.
        return value[0, 0, 0].T.reshape(value.shape[3:]).T
    if value.ndim == 5:
        return value.flatten(0, 3)
    if value.ndim == 3 and (edge := {8: 2, 27: 3, 125: 5}.get(len(value))):  # MinkowskiEngine counts with x fastest.
        return value.unflatten(0, (edge, edge, edge)).transpose(0, 2).flatten(0, 3)
    if ours.endswith("shortcut.0.weight"):
        return value.T
    return next((value[rows] for part, rows in _PARTS.items() if part in ours), value)
