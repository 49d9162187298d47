"""Every size and switch of a model. A checkpoint carries its own."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from ..classes import NO_LABEL, ROBOT_CLASSES, ObjectClass


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ModelConfig(Settings):
    """The defaults are the bundled model's."""

    classes: tuple[ObjectClass, ...] = Field(ROBOT_CLASSES, min_length=2, max_length=NO_LABEL)

    voxel_size: float = Field(0.05, ge=0.005)
    pooling: PositiveInt = 4
    """A token's edge, in voxels."""
    max_voxels: PositiveInt = 300_000

    widths: tuple[PositiveInt, ...] = Field((32, 64, 80, 96, 96), min_length=1, max_length=8)
    """Channels at each level of the U-Net."""
    blocks: PositiveInt = 1
    """Residual blocks at each level, on the way down and again on the way up."""
    context_level: int = Field(2, ge=0)
    """A token also reads the U-Net's voxel around it at this level. 0, as in the paper, adds nothing."""

    decoder_width: PositiveInt = 128
    decoder_layers: PositiveInt = 3
    heads: PositiveInt = 4
    feed_forward_width: PositiveInt = 384
    tokens_per_query: PositiveInt = 10
    min_queries: PositiveInt = 48
    max_queries: PositiveInt = 1024
    centre_votes: bool = True
    """Masks fall off with the distance between the object centres that a query and a token vote for."""
    semantic_activation: Literal["sigmoid", "softmax"] = "softmax"
    """The paper trains each semantic mask on its own, with a sigmoid."""

    candidates: PositiveInt = 600
    """How many (query, class) pairs enter matrix NMS."""
    mask_threshold: float = Field(0.5, gt=0, lt=1)
    min_score: float = Field(0.3, ge=0, le=1)
    min_object_area: PositiveFloat = 0.04
    """Square metres of visible surface, counted in voxels so that it does not depend on the cloud's density."""

    @model_validator(mode="after")
    def _check(self) -> "ModelConfig":
        if self.decoder_width % self.heads:
            raise ValueError("decoder_width must be a multiple of heads")
        if self.context_level >= len(self.widths):
            raise ValueError("context_level must be one of the levels in widths")
        if len(set(self.class_names)) < len(self.classes) or not self.things:
            raise ValueError("classes need distinct names, and at least one must be a thing")
        return self

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(c.name for c in self.classes)

    @property
    def things(self) -> list[int]:
        """The class of each instance logit."""
        return [index for index, c in enumerate(self.classes) if c.is_thing]
