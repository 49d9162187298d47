"""What the launch file's `camera:=` sets, from each driver's usual names."""

from dataclasses import dataclass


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
        "Start the driver with pointcloud.enable:=true; on ARM, set its parameter pointcloud__neon_.enable",
    ),
    "zed": Preset("/zed/zed_node/point_cloud/cloud_registered", "zed_camera_link"),
    "orbbec": Preset(
        "/camera/depth_registered/points", "camera_link", "Start the driver with enable_colored_point_cloud:=true"
    ),
    "azure_kinect": Preset("/points2", "camera_base"),
    "oak": Preset(
        "/oak/points",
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
