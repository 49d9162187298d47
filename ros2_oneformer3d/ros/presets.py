"""What the launch file's `camera:=` sets, from each driver's usual names."""

from dataclasses import dataclass, replace

DISTRIBUTIONS_BEFORE_KILTED = ("humble", "iron", "jazzy")


@dataclass(frozen=True)
class Preset:
    topic: str
    rviz_frame: str
    advice: str = ""
    use_sim_time: bool = False


PRESETS = {
    "realsense": Preset(
        "/camera/camera/depth/color/points",
        "camera_link",
        "Start the driver with pointcloud.enable:=true. "
        "On ARM, then run: ros2 param set /camera/camera pointcloud__neon_.enable true",
    ),
    "zed": Preset("/zed/zed_node/point_cloud/cloud_registered", "zed_camera_link"),
    "orbbec": Preset(
        "/camera/depth_registered/points", "camera_link", "Start the driver with enable_colored_point_cloud:=true"
    ),
    "azure_kinect": Preset("/points2", "camera_base"),
    "oak": Preset(
        "/oak/rgbd/points",
        "oak",
        "Start the driver with pointcloud.enable:=true and, as it is best effort, with config/large_clouds.xml",
    ),
    "gazebo": Preset(
        "/rgbd_camera/points",
        "base_link",
        "Bridge the sensor's points and /clock with ros_gz_bridge",
        use_sim_time=True,
    ),
}


def find_preset(camera: str, distribution: str) -> Preset:
    """Return the preset of a driver in a ROS distribution, or the plain defaults if `camera` is empty."""
    if not camera:
        return Preset("points", "camera_link")
    if camera not in PRESETS:
        raise ValueError(f"camera must be one of {', '.join(PRESETS)}; for another driver, give topic")
    if camera == "oak" and distribution in DISTRIBUTIONS_BEFORE_KILTED:  # They have version 2 of its driver.
        return replace(PRESETS[camera], topic="/oak/points")
    return PRESETS[camera]
