"""The node's parameters: each is declared here, once, with its description and range."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator, model_validator
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError, first_problem
from ..geometry.up import parse_up
from ..io.cloud import NEAREST_READING
from ..model.config import Settings


class Parameters(Settings):
    """A frozen one is read at start-up; the others may change while the node runs."""

    model: str = Field(
        "robot", frozen=True, description="robot, scannet, scannet200, s3dis, or the path of a checkpoint"
    )
    device: str = Field("auto", frozen=True, description="auto, cpu, cuda or cuda:N")
    threads: int = Field(0, ge=0, le=256, frozen=True, description="The most CPU threads; 0 is one for each core")
    engine: str = Field("auto", frozen=True, description="Of sparse convolution: auto, numba, triton, spconv or torch")
    world_frame: str = Field("odom", description="A TF frame whose z is up; empty to ignore TF")
    up: str | list[float] = Field(
        "auto", description="Up in the cloud's frame when TF does not tell: auto, an axis or a vector"
    )
    min_score: Annotated[float, Field(ge=0, le=1)] | Literal["model"] = Field(
        "model", description="Objects that score lower are left out: 0 to 1, or the model's own"
    )
    min_range: float = Field(NEAREST_READING, ge=0, description="Metres; nearer points get no label")
    max_range: float = Field(10.0, gt=0, le=1000, description="Metres; farther points get no label")
    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        "auto", description="Of the subscription: auto follows the camera; or reliable, or best_effort"
    )
    marker_lifetime: float = Field(2.0, gt=0, le=3600, description="Seconds for which a marker outlasts its frame")

    @field_validator("up", mode="before")
    @classmethod
    def _check_up(cls, up: Any) -> Any:
        up = "y" if up is True else up  # YAML reads a bare y as true.
        parse_up(up)
        return up

    @model_validator(mode="after")
    def _check_range(self) -> "Parameters":
        if self.min_range >= self.max_range:
            raise ValueError("min_range must be less than max_range")
        return self


class LiveParameters:
    """`values` is replaced whole, so another thread always reads a valid set."""

    def __init__(self, node: Node) -> None:
        given = {}
        for name, field in Parameters.model_fields.items():
            # Dynamic typing lets `max_range:=5` through, which rclpy would refuse for not being 5.0.
            descriptor = ParameterDescriptor(
                description=field.description, read_only=bool(field.frozen), dynamic_typing=True
            )
            given[name] = node.declare_parameter(name, field.default, descriptor).value
        self.values = _validated(given)
        node.add_on_set_parameters_callback(self._change)

    def _change(self, changes: list[Parameter]) -> SetParametersResult:
        ours = {change.name: change.value for change in changes if change.name in Parameters.model_fields}
        try:
            self.values = _validated(self.values.model_dump() | ours)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _validated(values: dict[str, Any]) -> Parameters:
    try:
        return Parameters.model_validate(values)
    except ValidationError as error:
        raise InputError(f"parameter {first_problem(error)}") from error
