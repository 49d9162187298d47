"""What the launch file is made of. test_with_upstream.py runs it, where `ros2 launch` is installed."""

import subprocess
import sys

import pytest
from rclpy.parameter import Parameter

from ros2_oneformer3d.ros.launch_arguments import parameter_arguments
from ros2_oneformer3d.ros.parameters import Parameters
from ros2_oneformer3d.ros.presets import find_preset

ARGUMENTS = {argument.name: argument for argument in parameter_arguments()}


def test_every_parameter_is_an_argument():
    described = {name: field.description for name, field in Parameters.model_fields.items()}
    assert {name: argument.description for name, argument in ARGUMENTS.items()} == described
    assert not {"camera", "topic", "rviz", "rviz_frame", "namespace", "params_file"} & set(described)


def test_every_default_can_be_typed():
    typed = {name: ARGUMENTS[name].parse(str(field.default)) for name, field in Parameters.model_fields.items()}
    assert Parameters(**typed) == Parameters()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("min_score", "0.6", 0.6),
        ("min_score", "model", "model"),
        ("threads", "2", 2),
        ("autostart", "false", False),
        ("classes", "chair", "chair"),
        ("classes", "chair,shower curtain", "chair,shower curtain"),
        ("classes", "[chair, table]", ["chair", "table"]),
        ("filter_classes", "[]", ""),
        ("world_frame", "none", ""),
        ("world_frame", "''", ""),
        ("world_frame", "", ""),
        ("world_frame", "1", "1"),
        ("model", "runs/a: b #2.safetensors", "runs/a: b #2.safetensors"),
        ("up", "-y", "-y"),
        ("up", "0,-1,0.2", "0,-1,0.2"),
        ("up", "[0, -1, 0.2]", [0.0, -1.0, 0.2]),
        ("cameras", "front=/a/points,back=/b/points", "front=/a/points,back=/b/points"),
        ("mounts", "camera=0 0 1 0 0.3 0", "camera=0 0 1 0 0.3 0"),
    ],
)
def test_an_argument_becomes_a_value_that_ros_and_the_node_take(name, text, value):
    parsed = ARGUMENTS[name].parse(text)
    assert repr(parsed) == repr(value)
    Parameters(**{name: Parameter(name, value=parsed).value})


@pytest.mark.parametrize("text", ["[0.6", "a: b", "null", "2020-01-01", "[[1], 2]", "high"])
def test_nonsense_reaches_the_node_which_names_it(text):
    parameter = Parameter("min_score", value=ARGUMENTS["min_score"].parse(text))
    with pytest.raises(ValueError, match="min_score"):
        Parameters(min_score=parameter.value)


def test_the_launch_files_imports_need_nothing_from_pip():
    program = """import sys
sys.modules.update(dict.fromkeys(["numpy", "scipy", "pydantic", "torch"]))
from ros2_oneformer3d.ros import launch_arguments, presets
print(len(launch_arguments.parameter_arguments()))"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) == len(Parameters.model_fields)


def test_oaks_topic_follows_the_distribution():
    topics = [find_preset("oak", distribution).topic for distribution in ("humble", "jazzy", "kilted", "lyrical")]
    assert topics == ["/oak/points", "/oak/points", "/oak/rgbd/points", "/oak/rgbd/points"]
    with pytest.raises(ValueError, match="for another driver, give topic"):
        find_preset("kinect", "jazzy")
