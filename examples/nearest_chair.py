"""Prints where the nearest chair is, from the node's cloud: `python3 nearest_chair.py`. It needs only ROS."""

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from vision_msgs.msg import LabelInfo


class NearestChair(Node):
    def __init__(self) -> None:
        super().__init__("nearest_chair")
        self._labels: dict[str, int] = {}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(LabelInfo, "oneformer3d/labels", self._learn_labels, latched)
        self.create_subscription(PointCloud2, "oneformer3d/voxels", self._find, 1)  # ~/cloud works too

    def _learn_labels(self, info: LabelInfo) -> None:
        self._labels = {entry.class_name: entry.class_id for entry in info.class_map}

    def _find(self, cloud: PointCloud2) -> None:
        points = read_points(cloud, ["x", "y", "z", "label", "instance"]).ravel()
        chairs = points[(points["label"] == self._labels.get("chair", -1)) & (points["instance"] > 0)]
        if not len(chairs):
            print("no chair in view", flush=True)
            return
        xyz = np.stack([chairs[axis] for axis in "xyz"], 1)
        ranges = np.linalg.norm(xyz, axis=1)
        nearest = chairs["instance"][ranges.argmin()]
        centre = xyz[chairs["instance"] == nearest].mean(0)
        print(
            f"chair {nearest} is {ranges.min():.2f} m away, at {centre.round(2)} in {cloud.header.frame_id}", flush=True
        )


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(NearestChair())
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
