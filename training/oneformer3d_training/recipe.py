"""What to train, on what, and for how long."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from ros2_oneformer3d.errors import InputError, first_problem
from ros2_oneformer3d.model.config import ModelConfig, Settings


class LossWeights(Settings):
    classes: NonNegativeFloat = 1.0
    mask_bce: NonNegativeFloat = 2.0
    mask_dice: NonNegativeFloat = 1.0
    quality: NonNegativeFloat = 0.5
    semantic: NonNegativeFloat = 1.5
    semantic_dice: NonNegativeFloat = 1.0
    votes: NonNegativeFloat = 0.5
    no_object: PositiveFloat = 0.5
    """The weight of an unmatched query in the class loss."""


class Stage(Settings):
    """One run of the optimiser from a warm-up to a rate of zero, so each stage can start from any weights."""

    steps: PositiveInt
    learning_rate: PositiveFloat = 0.003
    weight_decay: NonNegativeFloat = 0.05
    voxels_per_step: PositiveInt = 24_000
    voxels_per_crop: tuple[PositiveInt, PositiveInt] = (2500, 7000)
    seed: NonNegativeInt = 0


class Recipe(Settings):
    model: ModelConfig = ModelConfig()
    stages: tuple[Stage, ...] = Field(min_length=1)
    losses: LossWeights = LossWeights()
    matches_per_object: PositiveInt | None = None
    """How many of an object's own queries learn its mask, cheapest first: 1 in the paper, or all."""
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    """auto mixes in bfloat16 where the hardware has it."""
    licence: str = "unspecified"
    provenance: str = ""


def load_recipe(source: str | Path) -> Recipe:
    """`source` is a bundled recipe's name, or a path."""
    bundled = {path.stem: path for path in (Path(__file__).parent / "recipes").glob("*.yaml")}
    path = bundled.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"recipe {str(source)!r} is neither a file nor a bundled recipe ({', '.join(bundled)})")
    try:
        return Recipe.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
