"""Every size and switch of a model. A checkpoint carries its own.

A key that a checkpoint lacks takes its default, so a later feature is off by default. `ROBOT` is the bundled model.
"""

from difflib import get_close_matches
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ..classes import NO_LABEL, ROBOT_CLASSES, ObjectClass


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = get_close_matches(str(key), cls.model_fields, 1)
                advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"there is no key {key!r}; {advice}")
        return values


class InputConfig(Settings):
    features: Literal["surface", "colour_position", "colour"] = "surface"
    """surface also refines up from the floor and turns the cloud to its walls. The other two are the authors'."""
    voxel_size: float = Field(0.05, ge=0.01)
    max_voxels: PositiveInt = 300_000
    pooling: Literal["cells", "superpoints", "none"] = "cells"
    """What a token is. Superpoints that the caller gives take the place of the first two."""
    cell_voxels: PositiveInt = 4
    finer_within: tuple[PositiveFloat, ...] = ()
    """In a camera frame, a cell's side is halved within each of these depths, so that small things get tokens."""
    least_coverage: float = Field(0, ge=0, lt=1)
    """In a camera frame, a voxel that stops a smaller share of its rays holds flying pixels, and is left out."""


class ImageConfig(Settings):
    encoder: Literal["dinov2-small"] = "dinov2-small"
    patches: int = Field(432, ge=16, le=4096)
    """The image's size, in patches of 14 pixels a side. 432 is 336 x 252 pixels."""
    hidden_width: PositiveInt = 384
    """Of the classifier that names each patch from the image alone."""
    width: PositiveInt = 64
    """How many features the image adds to each token."""
    weight: NonNegativeFloat = 1.0
    """Of the classifier's log-probabilities, which are added to the decoder's logits outside training."""


class BackboneConfig(Settings):
    kind: Literal["unet", "res16unet34c"] = "unet"
    """The second has fixed sizes, and ignores what follows."""
    widths: tuple[PositiveInt, ...] = Field((32, 64, 80, 96, 96), min_length=1, max_length=8)
    blocks: PositiveInt = 1
    """Residual blocks at each level, on the way down and again on the way up."""
    context_level: NonNegativeInt = 2
    """A token also reads the voxel around it at this level. 0, as in the papers, adds nothing."""
    norm_momentum: float = Field(0.02, gt=0, le=1)
    voxel_classifier: bool = False
    """Whether each voxel gets class logits of its own, by which outlines are drawn finer than the tokens."""
    drops_odd_edge: bool = False
    """As spconv does: where a level's extent is odd, its last slab sends nothing down."""


class QueryConfig(Settings):
    selection: Literal["things", "all", "learned", "random", "farthest", "score", "none"] = "things"
    """Which tokens become instance queries. With all, training takes a random half or more."""
    count: PositiveInt = 1024
    """With things the most, and with all the most tokens that a cloud may have."""
    least: PositiveInt = 48
    tokens_per_query: PositiveInt = 10
    part: Literal["content", "position", "both"] = "content"
    """What a query takes from its token."""
    patterns: PositiveInt = 1
    """Copies of each query, each with a learned vector added."""


class DecoderConfig(Settings):
    attention: Literal["masked", "positional"] = "masked"
    """OneFormer3D's and SPFormer's, or MAFT's."""
    width: PositiveInt = 128
    layers: PositiveInt = 3
    heads: PositiveInt = 4
    feed_forward_width: PositiveInt = 384
    norm_after_cross_attention: bool = True
    semantic: Literal["softmax_queries", "sigmoid_queries", "linear", "none"] = "softmax_queries"
    """A learned query for each class (the paper's have a sigmoid), or a linear head on each token's own query."""
    quality: Literal["sigmoid", "linear", "none"] = "sigmoid"
    """How the head that predicts a mask's IoU ends."""
    stuff_has_instances: bool = False
    centre_votes: bool = True
    """Masks fall off with the distance between the object centres that a query and a token vote for."""
    scales_masks: bool = True
    denoising: bool = False
    """Whether training adds queries made from noisy true objects."""


class OutputConfig(Settings):
    candidates: PositiveInt = 600
    """How many (query, class) pairs become proposals."""
    sharpness_threshold: float = Field(0.5, gt=0, lt=1)
    """A score is multiplied by the mean of its mask's probabilities above this."""
    mask_threshold: float = Field(0.5, gt=0, lt=1)
    nms: Literal["squared", "linear", "none"] = "squared"
    """A soft mask's area in matrix NMS: the sum of its squares, which makes a copy's IoU 1, or its plain sum."""
    min_points: NonNegativeInt = 0
    """A proposal needs more input points than this."""
    proposal_votes: NonNegativeFloat = 1.5
    """How much proposals add to their class's probability, which keeps a flat thing from breaking into patches."""
    outline_margin: PositiveFloat = 1.0
    """With a voxel classifier, by how many logits a voxel must prefer a neighbouring token's class to join it."""
    min_score: float = Field(0.3, ge=0, le=1)
    min_object_area: NonNegativeFloat = 0.04
    """Square metres of visible surface, counted in voxels so that it does not depend on the cloud's density."""
    small_classes: tuple[str, ...] = ()
    min_small_object_area: NonNegativeFloat = 0.01
    """It takes the place of `min_object_area` for the small classes. A mug shows about this much."""


class ModelConfig(Settings):
    classes: tuple[ObjectClass, ...] = Field(ROBOT_CLASSES, min_length=2, max_length=NO_LABEL)
    input: InputConfig = InputConfig()
    image: ImageConfig | None = None
    """With it, the tokens of a coloured camera frame also read a frozen image encoder's features."""
    backbone: BackboneConfig = BackboneConfig()
    queries: QueryConfig = QueryConfig()
    decoder: DecoderConfig = DecoderConfig()
    output: OutputConfig = OutputConfig()

    @model_validator(mode="after")
    def _check(self) -> "ModelConfig":
        backbone, queries, decoder = self.backbone, self.queries, self.decoder
        is_positional, has_class_queries = decoder.attention == "positional", decoder.semantic.endswith("queries")
        rules = {
            "classes need distinct names": len(set(self.class_names)) == len(self.classes),
            "at least one class must be a thing": bool(self.things),
            "backbone.context_level must be a level of a unet, or 0": backbone.context_level
            < (len(backbone.widths) if backbone.kind == "unet" else 1),
            "a voxel classifier needs a context level": bool(backbone.context_level) or not backbone.voxel_classifier,
            "decoder.width must be a multiple of twice decoder.heads": decoder.width % (2 * decoder.heads) == 0,
            "selecting things or none needs semantic queries": has_class_queries
            or queries.selection not in ("things", "none"),
            "a linear semantic head needs all tokens as queries": decoder.semantic != "linear"
            or queries.selection == "all",
            "positional attention takes no semantic queries": not (is_positional and has_class_queries),
            "only positional attention takes a query's position": is_positional or queries.part == "content",
            "a query for every token has no learned position": not (
                is_positional and queries.selection == "all" and queries.part == "content"
            ),
            "centre votes need masked attention and selected queries": not (
                decoder.centre_votes and (is_positional or queries.selection in ("learned", "none"))
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        return self

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(c.name for c in self.classes)

    @property
    def things(self) -> list[int]:
        return [index for index, c in enumerate(self.classes) if c.is_thing]

    @property
    def instance_classes(self) -> list[int]:
        """The class of each instance logit."""
        return list(range(len(self.classes))) if self.decoder.stuff_has_instances else self.things


ROBOT = ModelConfig(
    input=InputConfig(finer_within=(2.5, 1.2), least_coverage=0.05),
    image=ImageConfig(),
    backbone=BackboneConfig(voxel_classifier=True),
    output=OutputConfig(small_classes=("item", "lamp", "plant", "box")),
)
