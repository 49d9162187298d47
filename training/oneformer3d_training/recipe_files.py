"""Recipes as YAML. A recipe or its model may name a `base`, and then holds only what differs from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ros2_oneformer3d.checkpoints import load_checkpoint
from ros2_oneformer3d.classes import ObjectClass, load_classes, parse_class
from ros2_oneformer3d.errors import InputError, first_problem, naming
from ros2_oneformer3d.model.config import ROBOT, ModelConfig
from ros2_oneformer3d.model.released import RELEASED

from .recipe import Recipe
from .scenes import label_names

BUNDLED_RECIPES = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


def load_recipe(
    source: str | Path,
    overrides: Sequence[str] = (),
    start: str | Path | None = None,
    classes: str | Path | None = None,
    added_classes: Sequence[str] = (),
    labelled_with: str | Path | None = None,
) -> Recipe:
    """`source` is a bundled recipe's name or a path, and each override reads like `model.decoder.layers=2`."""
    values = _read(source, seen=())
    with naming(source):
        for override in overrides:
            values = _overridden(values, override)
        model = values.get("model") or {}
        if isinstance(model, dict):
            base = _base_model(model.pop("base", "robot"), start)
            listed = classes or model.get("classes", base.classes)
            listed = load_classes(listed) if isinstance(listed, str | Path) else listed
            model["classes"] = _extended(listed, added_classes) if added_classes else listed
            values["model"] = _merged(base.model_dump(), model)
        try:
            recipe = Recipe.model_validate(values)
        except ValidationError as error:
            raise InputError(first_problem(error)) from error
    if labelled_with:
        names = label_names(
            labelled_with, recipe.model.class_names, [text.split(",")[0].strip() for text in added_classes]
        )
    elif classes:  # The model's list is the user's own, and so is what the numbers in their files mean.
        names = recipe.model.class_names
    else:
        return recipe
    return recipe.model_copy(update={"batches": recipe.batches.model_copy(update={"label_names": names})})


def _read(source: str | Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    path = BUNDLED_RECIPES.get(str(source)) or (seen[-1].parent / source if seen else Path(source))
    if not path.is_file():
        raise InputError(f"recipe {str(source)!r} is neither a file nor one of {', '.join(BUNDLED_RECIPES)}")
    with naming(path):
        values = _parsed(path.read_bytes())
        if not isinstance(values, dict) or path.resolve() in seen:
            raise InputError("a recipe must be a mapping of keys to values, and cannot be its own base")
    base = values.pop("base", None)
    return _merged(_read(str(base), (*seen, path.resolve())), values) if base else values


def _parsed(text: str | bytes) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from error


def _overridden(values: dict[str, Any], override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"an override must read key=value; got {override!r}")
    *steps, last = key.split(".")
    place: Any = values
    try:
        for step in steps:
            place = place[int(step)] if isinstance(place, list) else place.setdefault(step, {})
        place[int(last) if isinstance(place, list) else last] = (
            text if key in ("licence", "provenance") else _parsed(text)
        )
    except (ValueError, IndexError, AttributeError, TypeError) as error:
        raise InputError(f"cannot set {key}: {error}. The first stage is stages.0") from error
    return values


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def _base_model(name: str, start: str | Path | None) -> ModelConfig:
    if name == "start":
        if start is None:
            raise InputError("this recipe goes on from a trained model: give --start")
        return load_checkpoint(start).model.config
    models = {"robot": ROBOT, **RELEASED}
    if name not in list(models):
        raise InputError(f"model.base must be start or one of {', '.join(models)}; got {name!r}")
    return models[name]


def _extended(classes: Sequence[ObjectClass], added: Sequence[str]) -> list[ObjectClass]:
    """A class that the model has already is not added again."""
    extended = list(classes)
    for text in added:
        new = parse_class(text.split(","), len(extended))
        if new.name not in [c.name for c in extended]:
            extended.append(new)
    return extended
