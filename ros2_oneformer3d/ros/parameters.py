"""The node's parameters: each is declared here, once, with its description and range."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from scipy.spatial.transform import Rotation

from ..errors import InputError, first_problem
from ..geometry.pose import Pose, check_numbers
from ..geometry.up import parse_up
from ..io.cloud import NEAREST_READING
from ..io.frames import frame_name
from ..model.config import Settings
from ..result import FLOOR
from ..scene.poses import POSE_TOLERANCE
from ..scene.stream import MAX_RANGE
from ..scene.world import MAP_VOXELS

_NAME = "[A-Za-z][A-Za-z0-9_]*"
_TOPIC = f"(~/|/)?{_NAME}(/{_NAME})*"
_BOUNDS = {"ge": "at least", "gt": "over", "le": "at most"}


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value or []


# ROS cannot type an empty list, so one string with commas serves too.
Names = Annotated[Sequence[str], BeforeValidator(_listed), Field(validate_default=True)]


class Parameters(Settings):
    """A frozen one is read at start-up; the others may change while the node runs."""

    model: str = Field(
        "robot", frozen=True, description="robot, scannet, scannet200, s3dis, or the path of a checkpoint"
    )
    device: str = Field("auto", frozen=True, description="auto, cpu, cuda or cuda:N")
    engine: str = Field("auto", frozen=True, description="Of sparse convolution: auto, numba, triton, spconv or torch")
    image_encoder: str = Field(
        "", frozen=True, description="A folder that holds the image encoder; empty to download it once"
    )
    threads: int = Field(0, ge=0, le=256, frozen=True, description="The most CPU threads; 0 is one for each core")
    autostart: bool = Field(True, frozen=True, description="Whether the node configures and activates itself")
    cameras: Names = Field("", frozen=True, description="Several cameras, each as NAME (on NAME/points) or NAME=TOPIC")
    pose_topic: str = Field("", frozen=True, description="Odometry or PoseStamped, in place of TF")
    map_voxels: int = Field(
        MAP_VOXELS, ge=10_000, le=50_000_000, frozen=True, description="The map's bound; the oldest voxels make room"
    )

    world_frame: str = Field("odom", description="The map's frame, whose z is up; empty for no map")
    pose_frame: str = Field("", description="The frame that pose_topic and mounts refer to, if no message says")
    mounts: Names = Field(
        "", description="Without TF, each cloud frame's pose on the robot's base: FRAME=x y z roll pitch yaw"
    )
    pose_tolerance: float = Field(
        POSE_TOLERANCE, ge=0, le=1, description="Seconds by which a pose may miss a cloud's stamp"
    )
    up: str | list[float] = Field(
        "auto", description="Up in the cloud's frame when no pose tells: auto, an axis or a vector"
    )
    check_axes: bool = Field(
        True, description="Whether the data may overrule a pose by a right angle, or show a camera to be upside down"
    )
    min_score: Annotated[float, Field(ge=0, le=1)] | Literal["model"] = Field(
        "model", description="Objects that score lower are left out: 0 to 1, or the model's own"
    )
    classes: Names = Field("", description="Only objects of these classes are reported; empty for all")
    filter_classes: Names = Field("floor", description="The classes that ~/filtered removes or keeps")
    filter_mode: Literal["remove", "keep"] = Field("remove", description="remove or keep")
    min_range: float = Field(NEAREST_READING, ge=0, description="Metres; nearer points get no label")
    max_range: float = Field(MAX_RANGE, gt=0, le=1000, description="Metres; a sensor's farther points get no label")
    max_rate: float = Field(0.0, ge=0, le=1000, description="Frames a second from each camera; 0 for no limit")
    max_points: int = Field(10_000_000, ge=1, description="A larger cloud is refused")
    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        "auto", description="Of the subscription: auto follows the camera; or reliable, or best_effort"
    )
    marker_lifetime: float = Field(2.0, gt=0, le=3600, description="Seconds for which a marker outlasts its frame")
    map_file: str = Field("~/.ros/oneformer3d/map.npz", description="What the map's services save and load")

    @property
    def topics(self) -> dict[str, str]:
        """By camera. A lone one has no name."""
        pairs = (camera.partition("=") for camera in self.cameras)
        return {name: topic or f"{name}/points" for name, _, topic in pairs} or {"": "points"}

    @cached_property
    def mount_poses(self) -> dict[str, Pose]:
        """By the cloud's frame."""
        return dict(map(_mount, self.mounts))

    @property
    def mounting(self) -> tuple[object, ...]:
        """The values that say where the cameras are on the robot."""
        return self.mounts, self.pose_frame, self.check_axes

    @property
    def map_path(self) -> Path:
        return Path(self.map_file).expanduser().absolute()

    def removed_classes(self, names: Sequence[str]) -> set[str]:
        """Returns what ~/filtered leaves out. The ground counts as floor even if the model has no such class."""
        return {name for name in (*names, FLOOR) if (name in self.filter_classes) == (self.filter_mode == "remove")}

    @field_validator("up", mode="before")
    @classmethod
    def _check_up(cls, up: Any) -> Any:
        up = "y" if up is True else up  # YAML reads a bare y as true.
        return "auto" if parse_up(up) is None else up

    @field_validator("world_frame", "pose_frame")
    @classmethod
    def _check_frame(cls, frame: str) -> str:
        return frame_name(frame.strip())

    @field_validator("mounts")
    @classmethod
    def _check_mounts(cls, mounts: Sequence[str]) -> Sequence[str]:
        for mount in mounts:
            _mount(mount)
        return mounts

    @field_validator("map_file")
    @classmethod
    def _check_map_file(cls, map_file: str) -> str:
        try:
            Path(map_file).expanduser()
        except RuntimeError:
            raise ValueError(f"{map_file} names no user's home; did you mean ~/{map_file[1:]}?") from None
        return map_file

    @model_validator(mode="after")
    def _check(self) -> "Parameters":
        rules = {
            "min_range must be less than max_range": self.min_range < self.max_range,
            "cameras must each read NAME or NAME=TOPIC, with letters, digits and _ in a name": all(
                re.fullmatch(f"{_NAME}(={_TOPIC})?", camera) for camera in self.cameras
            ),
            "cameras need distinct names": len(self.topics) >= len(self.cameras),
            "pose_topic is not a topic's name": re.fullmatch(f"({_TOPIC})?", self.pose_topic),
            "map_file must end in .npz": self.map_file.lower().endswith(".npz"),
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise ValueError(broken[0])
        return self


def _mount(text: str) -> tuple[str, Pose]:
    frame, _, numbers = text.partition("=")
    try:
        position, angles = np.asarray_chkfinite(numbers.split(), float).reshape(2, 3)
        check_numbers([*position, 0, 0, 0, 1])
        rotation = Rotation.from_euler("xyz", angles).as_matrix()
    except ValueError:
        raise ValueError(f"each must read FRAME=x y z roll pitch yaw, in metres and radians; got {text!r}") from None
    return frame.strip(" /"), Pose(rotation, position)


class LiveParameters:
    """`values` is replaced whole, so another thread always reads a valid set."""

    def __init__(self, node: Node) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._class_names: tuple[str, ...] = ()
        self._model_min_score = 0.0
        given = {}
        for name, field in Parameters.model_fields.items():
            limits = [
                f"{words} {getattr(rule, key)}"
                for rule in field.metadata
                for key, words in _BOUNDS.items()
                if hasattr(rule, key)
            ]
            # Dynamic typing lets `max_range:=5` through, which rclpy would refuse for not being 5.0.
            descriptor = ParameterDescriptor(
                description=field.description,
                additional_constraints=", ".join(limits),
                read_only=bool(field.frozen),
                dynamic_typing=True,
            )
            given[name] = node.declare_parameter(name, field.default, descriptor).value
        self.values = self._validated(given)
        node.add_on_set_parameters_callback(self._change)
        # ROS passes over a misspelt name. A file for /** may hold other nodes' names too, so only near misses count.
        for name in set(node._parameter_overrides) - set(given):
            if close := get_close_matches(name, given, 1, 0.85):
                raise InputError(f"there is no parameter {name!r}; did you mean {close[0]}?")

    @property
    def min_score(self) -> float:
        """The parameter, or the model's own threshold."""
        wanted = self.values.min_score
        return self._model_min_score if wanted == "model" else wanted

    def know_model(self, class_names: tuple[str, ...], min_score: float) -> None:
        """Raises InputError if a parameter names a class that the model lacks."""
        self._class_names = class_names
        self._model_min_score = min_score
        self._validated(self.values.model_dump())

    def _change(self, changes: list[Parameter]) -> SetParametersResult:
        ours = {change.name: change.value for change in changes if change.name in Parameters.model_fields}
        if deleted := [name for name, value in ours.items() if value is None]:  # It could never be set again.
            return SetParametersResult(successful=False, reason=f"parameter {deleted[0]} cannot be deleted")
        try:
            self.values = self._validated(self.values.model_dump() | ours)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.on_change()
        return SetParametersResult(successful=True)

    def _validated(self, values: dict[str, Any]) -> Parameters:
        try:
            checked = Parameters.model_validate(values)
        except ValidationError as error:
            raise InputError(f"parameter {first_problem(error)}") from error
        named = {*checked.classes, *checked.filter_classes} - set(Parameters().filter_classes)
        if self._class_names and (unknown := sorted(named - set(self._class_names))):
            close = get_close_matches(unknown[0], self._class_names, 1)
            advice = f"did you mean {close[0]}?" if close else f"it has {', '.join(self._class_names)}"
            raise InputError(f"the model has no class {unknown[0]!r}; {advice}")
        return checked
