"""The node: one thread receives clouds, and another segments the newest and publishes."""

import threading
import time

import torch
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from ..errors import InputError
from ..geometry.up import Up
from ..io.pointcloud2 import decode
from ..segmenter import Segmenter
from .camera import CameraSubscription
from .messages import labelled_cloud, markers_message, no_markers
from .newest import Newest
from .parameters import LiveParameters, Parameters
from .poses import listen_for_poses

_SECONDS_OF_SILENCE = 5.0
_SECONDS_BETWEEN_REPEATS = 30.0
_ROBOT_FRAME = "base_link"  # By REP 103 its z is up too, and a robot with no odometry still has one.


class SegmentationNode(Node):
    def __init__(self) -> None:
        super().__init__("oneformer3d")
        self._settings = LiveParameters(self)
        settings = self._settings.values
        if settings.threads:
            torch.set_num_threads(settings.threads)
        self._segmenter = Segmenter.load(settings.model, settings.device, engine=settings.engine)
        self._poses = listen_for_poses(self)
        self._cloud = self.create_publisher(PointCloud2, "~/cloud", 1)
        self._voxels = self.create_publisher(PointCloud2, "~/voxels", 1)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 1)
        self._frames: Newest[PointCloud2] = Newest()
        self._camera = CameraSubscription(self, "points", self._receive)
        self._heard_at, self._said_at, self._up_source = time.monotonic(), dict[str, float](), ""
        self._last_header: Header | None = None
        self._worker = threading.Thread(target=self._work, name="segmenter", daemon=True)
        self._worker.start()
        self.get_logger().info(
            f"model {settings.model} is ready on {self._segmenter.device} with {self._segmenter.engine}; "
            f"listening to {self._camera.name}"
        )

    def is_working(self) -> bool:
        return self._worker.is_alive()

    def watch(self) -> None:
        """To be called a few times a second. It is no ROS timer, which would stop with a simulation's clock."""
        self._camera.follow(self._settings.values.reliability)
        if time.monotonic() - self._heard_at > _SECONDS_OF_SILENCE:
            self._heard_at = time.monotonic()
            self._warn(self._camera.why_silent())

    def finish(self) -> None:
        self._frames.close()
        self._worker.join()
        if self._last_header is not None:
            self._markers.publish(no_markers(self._last_header))
            self._markers.wait_for_all_acked(Duration(seconds=1))  # or it would die with its publisher

    def _receive(self, message: PointCloud2) -> None:
        self._heard_at = time.monotonic()
        self._frames.put(message)

    def _work(self) -> None:
        for message in self._frames:
            try:
                self._segment(message, self._settings.values)
            except (InputError, torch.cuda.OutOfMemoryError) as error:
                self._warn(f"dropped a cloud: {str(error).splitlines()[0]}")

    def _segment(self, message: PointCloud2, settings: Parameters) -> None:
        cloud, header = decode(message), message.header
        self._segmenter.min_score = (
            self._segmenter.config.output.min_score if settings.min_score == "model" else settings.min_score
        )
        xyz, up, within = cloud.xyz, self._find_up(header, settings), (settings.min_range, settings.max_range)
        result = self._segmenter.segment(xyz, cloud.rgb, up, cloud.viewpoint, within=within, in_tiles=False)
        if not len(result.voxel_xyz):
            span = f"{settings.min_range:g} to {settings.max_range:g} m"
            self._warn(
                f"none of the cloud's {len(xyz)} points is {span} away: is the camera covered, or not in metres?"
            )
        self._last_header = header
        if self._markers.get_subscription_count():
            self._markers.publish(markers_message(header, result, settings.marker_lifetime))
        if self._voxels.get_subscription_count():
            self._voxels.publish(labelled_cloud(header, result.voxel_xyz, result.voxel_token, result))
        if self._cloud.get_subscription_count():
            self._cloud.publish(labelled_cloud(header, xyz, result.point_token, result, cloud.height))

    def _find_up(self, header: Header, settings: Parameters) -> Up:
        up: Up = settings.up
        source = "the cloud's own planes" if up == "auto" else f"the parameter up ({settings.up})"
        for frame in (settings.world_frame, _ROBOT_FRAME) if settings.world_frame else ():
            if pose := self._poses.find(header, frame):
                up, source = pose.up, f"TF ({header.frame_id} in {frame})"
                break
        if source != self._up_source:
            self._up_source = source
            self.get_logger().info(f"up comes from {source}")
        return up

    def _warn(self, line: str) -> None:
        """One fault must not flood the log, nor hide a different one. Lines that differ only in numbers are one."""
        fault, now = "".join(filter(str.isalpha, line)), time.monotonic()
        recent = {said: at for said, at in self._said_at.items() if now - at < _SECONDS_BETWEEN_REPEATS}
        if fault not in recent:
            self._said_at = recent | {fault: now}  # Never changed in place: both threads come here.
            self.get_logger().warning(line)
