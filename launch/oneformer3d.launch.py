"""Start the node, and RViz on request. `--show-args` lists the arguments."""

from importlib.resources import files
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from ros2_oneformer3d.ros.presets import PRESETS, Preset

PACKAGE = "ros2_oneformer3d"
OVERRIDES = {
    "model": "robot, scannet, scannet200, s3dis, or the path of a checkpoint",
    "device": "auto, cpu, cuda or cuda:N",
    "up": "Up in the cloud's frame when TF does not tell: auto, an axis such as z or -y, or x,y,z",
    "world_frame": "The map's frame, whose z is up",
    "pose_topic": "Odometry or PoseStamped, in place of TF",
    "cameras": "Several cameras, as front=/a/points,back=/b/points",
    "autostart": "false leaves the node to a lifecycle manager",
}


def generate_launch_description() -> LaunchDescription:
    defaults = Path(get_package_share_directory(PACKAGE), "config", "oneformer3d.yaml")
    arguments = {
        "camera": ("", f"Defaults for a driver: {', '.join(PRESETS)}"),
        "topic": ("", "The camera's PointCloud2 topic; by default the driver's, or points"),
        "rviz": ("false", "Whether to open RViz"),
        "rviz_frame": ("", "RViz's fixed frame; by default the driver's, or camera_link"),
        "namespace": ("", "The node's namespace"),
        "params_file": (str(defaults), "A parameter file"),
        "use_sim_time": ("", "Whether time comes from /clock; by default only for gazebo"),
        **{name: ("", f"{meaning}. Overrides the parameter file") for name, meaning in OVERRIDES.items()},
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node | LogInfo]:
    given = context.launch_configurations
    # ROS passes over a parameter file that is missing, and the node would run on defaults.
    if not (params_file := Path(given["params_file"]).expanduser()).is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    if given["camera"] and given["camera"] not in PRESETS:
        raise ValueError(f"camera must be one of {', '.join(PRESETS)}; for another driver, give topic")
    preset = PRESETS.get(given["camera"], Preset("points", "camera_link"))
    clock = {"use_sim_time": IfCondition(given["use_sim_time"] or str(preset.use_sim_time)).evaluate(context)}
    overrides = {name: ParameterValue(given[name], value_type=str) for name in OVERRIDES if given[name]}
    rviz_config = files(PACKAGE) / "ros" / "oneformer3d.rviz"
    return [
        *([LogInfo(msg=preset.advice)] if preset.advice else []),
        Node(
            package=PACKAGE,
            executable="oneformer3d_node",
            name="oneformer3d",
            namespace=given["namespace"],
            parameters=[str(params_file), clock | overrides],
            remappings=[("points", given["topic"] or preset.topic)],
            output="screen",
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"],
            arguments=["-d", str(rviz_config), "-f", given["rviz_frame"] or preset.rviz_frame],
            parameters=[clock],
            condition=IfCondition(given["rviz"]),
        ),
    ]
