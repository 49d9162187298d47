"""Start the node, and RViz on request. `--show-args` lists the arguments."""

from importlib.resources import files
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

PACKAGE = "ros2_oneformer3d"
OVERRIDES = {
    "model": "robot, scannet, scannet200, s3dis, or the path of a checkpoint",
    "device": "auto, cpu, cuda or cuda:N",
    "up": "Up in the cloud's frame when TF does not tell: auto, an axis such as z or -y, or x,y,z",
    "world_frame": "A TF frame whose z is up",
}


def generate_launch_description() -> LaunchDescription:
    defaults = Path(get_package_share_directory(PACKAGE), "config", "oneformer3d.yaml")
    arguments = {
        "topic": ("points", "The camera's PointCloud2 topic"),
        "rviz": ("false", "Whether to open RViz"),
        "rviz_frame": ("camera_link", "RViz's fixed frame: any that TF links to the cloud's"),
        "namespace": ("", "The node's namespace"),
        "params_file": (str(defaults), "A parameter file"),
        "use_sim_time": ("false", "Whether time comes from /clock"),
        **{name: ("", f"{meaning}. Overrides the parameter file") for name, meaning in OVERRIDES.items()},
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # ROS passes over a parameter file that is missing, and the node would run on defaults.
    if not (params_file := Path(given["params_file"]).expanduser()).is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    clock = {"use_sim_time": IfCondition(given["use_sim_time"]).evaluate(context)}
    overrides = {name: ParameterValue(given[name], value_type=str) for name in OVERRIDES if given[name]}
    return [
        Node(
            package=PACKAGE,
            executable="oneformer3d_node",
            name="oneformer3d",
            namespace=given["namespace"],
            parameters=[str(params_file), clock | overrides],
            remappings=[("points", given["topic"])],
            output="screen",
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"],
            arguments=["-d", str(files(PACKAGE) / "ros" / "oneformer3d.rviz"), "-f", given["rviz_frame"]],
            parameters=[clock],
            condition=IfCondition(given["rviz"]),
        ),
    ]
