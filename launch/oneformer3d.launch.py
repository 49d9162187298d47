"""Start the node, and RViz on request. `--show-args` lists the arguments, and docs/launch.md explains them."""

import os
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, LogInfo, OpaqueFunction
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from ros2_oneformer3d.ros.launch_arguments import parameter_arguments
from ros2_oneformer3d.ros.presets import PRESETS, find_preset

PACKAGE = "ros2_oneformer3d"
PARAMETERS = parameter_arguments()
# The default of a parameter's argument. It is not the empty text, which is a value that a parameter can have.
NOT_GIVEN = "as in params_file"
ARGUMENTS = {
    "camera": ("", f"Defaults for a driver: {', '.join(PRESETS)}"),
    "topic": ("", "The camera's PointCloud2 topic; by default the driver's, or points"),
    "rviz": ("false", "Whether to open RViz"),
    "rviz_frame": ("", "RViz's fixed frame; by default the driver's, or camera_link"),
    "namespace": ("", "The node's namespace"),
    "params_file": ("", "A parameter file, such as a copy of config/oneformer3d.yaml"),
    "use_sim_time": ("", "Whether time comes from /clock; by default true for gazebo, and else as in params_file"),
    **{parameter.name: (NOT_GIVEN, parameter.description) for parameter in PARAMETERS},
}
# A parent's arguments are visible here too, so only a name this similar to one of ours counts as misspelt.
MISSPELLING_SIMILARITY = 0.85


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # The group keeps these defaults from the launch files that a parent includes after this one.
    group = GroupAction([*declarations, OpaqueFunction(function=misspellings), OpaqueFunction(function=nodes)])
    return LaunchDescription([group])


def misspellings(context: LaunchContext) -> list[LogInfo]:
    """Point out misspelt arguments, which `ros2 launch` passes over in silence."""
    return [
        LogInfo(msg=f"{PACKAGE} has no argument {name!r}; did you mean {close}?")
        for name in context.launch_configurations
        if name not in ARGUMENTS
        for close in get_close_matches(name, ARGUMENTS, 1, MISSPELLING_SIMILARITY)
    ]


def nodes(context: LaunchContext) -> list[Node | LogInfo]:
    given = context.launch_configurations
    preset = find_preset(given["camera"], os.environ.get("ROS_DISTRO", ""))
    clock = {"use_sim_time": True} if preset.use_sim_time else {}
    if given["use_sim_time"]:
        clock["use_sim_time"] = IfCondition(given["use_sim_time"]).evaluate(context)
    overrides = {
        parameter.name: ParameterValue(parameter.parse(given[parameter.name]))
        for parameter in PARAMETERS
        if given[parameter.name] != NOT_GIVEN
    }
    # Of these, the later ones win.
    parameters = [*parameter_files(given["params_file"]), clock, overrides]
    rviz_config = files(PACKAGE) / "ros" / "oneformer3d.rviz"
    return [
        *([LogInfo(msg=preset.advice)] if preset.advice else []),
        Node(
            package=PACKAGE,
            executable="oneformer3d_node",
            name="oneformer3d",
            namespace=given["namespace"],
            parameters=[source for source in parameters if source],
            remappings=[("points", given["topic"] or preset.topic)],
            output="screen",
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"],
            arguments=["-d", str(rviz_config), "-f", given["rviz_frame"] or preset.rviz_frame],
            parameters=[clock] if clock else [],
            condition=IfCondition(given["rviz"]),
        ),
    ]


def parameter_files(argument: str) -> list[str]:
    if not argument:
        return []
    path = Path(argument).expanduser()
    # ROS passes over a parameter file that is missing, and the node would run on defaults.
    if not path.is_file():
        raise FileNotFoundError(f"params_file {path} does not exist")
    return [str(path)]
