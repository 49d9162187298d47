"""What to train, on what, and for how long. The defaults are the bundled model's."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ros2_oneformer3d.model.config import ROBOT, ModelConfig, Settings


class Losses(Settings):
    matching: Literal["auto", "disentangled", "hungarian"] = "auto"
    """auto is disentangled wherever a query belongs to a token and attends by its mask."""
    matches_per_object: PositiveInt | None = None
    """How many of an object's own queries learn its mask, cheapest first: 1 in the paper, or all."""

    classes: NonNegativeFloat = 1.0
    no_object: PositiveFloat = 0.5
    """The weight of an unmatched query in the class loss."""
    mask_bce: NonNegativeFloat = 2.0
    mask_dice: NonNegativeFloat = 1.0
    last_dice_factor: NonNegativeFloat = 1.0
    quality: NonNegativeFloat = 0.5
    centres: NonNegativeFloat = 0.5
    semantic: NonNegativeFloat = 1.5
    semantic_dice: NonNegativeFloat = 1.0
    votes: NonNegativeFloat = 0.5
    foreground: NonNegativeFloat = 0.5
    shape_classes: NonNegativeFloat = 0.5
    """Of the voxel classifier, which sees no image."""
    image_classes: NonNegativeFloat = 1.0
    """Of the image's classifier, which sees no shape."""

    sums_depths: bool = False
    mean_by_scene: Literal["nothing", "masks", "everything"] = "nothing"
    """Which terms are averaged within each scene first, so that all scenes weigh the same."""
    ignores_unlabelled: bool = True
    """Otherwise, as in the papers, an unlabelled token is a negative for every mask."""
    separate_class_lists: bool = False
    """For joint training on several data sets: a scene teaches nothing about classes that its list lacks."""


class Denoising(Settings):
    """Used when the model's `decoder.denoising` is on. MaDFormer's paper gives the weights, but not the noise."""

    pairs: PositiveInt = 100
    """A scene with n objects gets pairs // n groups, and at least one."""
    label_noise: float = Field(0.2, ge=0, le=1)
    centre_noise: NonNegativeFloat = 0.4
    mask_noise: float = Field(0.05, ge=0, le=0.5)
    classes: NonNegativeFloat = 1.3
    mask_bce: NonNegativeFloat = 0.4
    mask_dice: NonNegativeFloat = 0.4
    centres: NonNegativeFloat = 0.4


class Augmentation(Settings):
    """Of whole scenes. The defaults are OneFormer3D's on ScanNet."""

    draws: PositiveInt | None = None
    """Points are drawn with replacement, this many at most."""
    jitter: NonNegativeFloat = 0
    """The deviation of the noise that is added to the identity matrix."""
    flips: tuple[Literal["x", "y"], ...] = ("x", "y")
    rotation: NonNegativeFloat = 3.14
    scale: float = Field(0.2, ge=0, lt=1)
    shift: NonNegativeFloat = 0.1
    elastic: float = Field(0.5, ge=0, le=1)
    colour_offset: NonNegativeFloat = 0
    max_points: PositiveInt | None = None
    """A larger scene is cut to a window."""


class Batches(Settings):
    kind: Literal["crops", "scenes"] = "crops"
    """Crops around objects, with the flaws of real sensors; or whole scenes, as in the papers."""
    voxels: PositiveInt = 24_000
    voxels_per_crop: tuple[PositiveInt, PositiveInt] = (2500, 7000)
    scenes: int = Field(4, ge=1, le=32)
    augmentation: Augmentation = Augmentation()
    augmentation_by_source: dict[str, Augmentation] = Field(default_factory=dict)
    purity: float = Field(0, ge=0, le=1)
    """A token is in an object if more than this share of its points are; at 1, all. At 0 the largest part wins."""
    accumulate: PositiveInt = 1
    """Batches to a step, in each process."""
    label_names: tuple[str, ...] = ()
    """What the labels mean in files that name no classes, if not the model's own classes."""


class Stage(Settings):
    """One run of the optimiser down to a rate of zero, so each stage can start from any weights."""

    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None
    trains: Literal["everything", "image_classifier"] = "everything"
    """The second needs only the images' features, so a step takes milliseconds."""
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 0.002
    class_rate_factor: PositiveFloat = 1.0
    """For the weights that have a row for each class: a new class has far to go."""
    weight_decay: NonNegativeFloat = 0.05
    max_gradient_norm: PositiveFloat | None = 5.0
    validations: PositiveInt = 32
    seed: NonNegativeInt = 0


class Recipe(Settings):
    model: ModelConfig = ROBOT
    stages: tuple[Stage, ...] = Field(min_length=1)
    batches: Batches = Batches()
    losses: Losses = Losses()
    denoising: Denoising = Denoising()
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    """auto mixes in bfloat16 where the hardware has it."""
    saves_half: bool = False
    licence: str = "unspecified"
    provenance: str = ""

    @model_validator(mode="after")
    def _check(self) -> "Recipe":
        if self.losses.matching == "disentangled" and self.model.queries.selection == "learned":
            raise ValueError("disentangled matching needs queries that are selected from the tokens")
        for stage in self.stages:
            if not (stage.steps or (stage.epochs and self.batches.kind == "scenes")):
                raise ValueError("a stage needs steps, or epochs of whole scenes")
        return self

    @property
    def is_hungarian(self) -> bool:
        has_own_token = self.model.queries.selection != "learned" and self.model.decoder.attention == "masked"
        return self.losses.matching == "hungarian" or (self.losses.matching == "auto" and not has_own_token)
