"""The node: one thread receives clouds, and another segments each camera's newest in turn, and publishes."""

import gc
import threading
import time
from functools import partial
from importlib.util import find_spec
from typing import Any

import torch
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from sensor_msgs.msg import PointCloud2

from ..devices import describe_device
from ..errors import InputError, first_line
from ..io.messages import DETECTIONS, LABELS
from ..scene.stream import Stream
from ..scene.world import World
from ..segmenter import Segmenter
from .camera import Camera
from .health import Warnings, status
from .kit import is_installed
from .mapping import Mapping
from .newest import Newest
from .parameters import LiveParameters
from .poses import Poses

_SECONDS_BETWEEN_REPORTS = 1.0
_SECONDS_TO_FINISH = 10.0


class SegmentationNode(LifecycleNode):
    """Configuring loads the model, and activating subscribes. The map outlasts both."""

    def __init__(self) -> None:
        super().__init__("oneformer3d")
        self._settings, self._warn = LiveParameters(self), Warnings(self.get_logger())
        settings, self._poses = self._settings.values, Poses(self, self._settings)
        if settings.threads:
            torch.set_num_threads(settings.threads)
        self._cameras = [
            Camera(self, name, topic, self._settings, self._poses, self._warn)
            for name, topic in settings.topics.items()
        ]
        self._diagnostics, self._reported_at = self.create_publisher(DiagnosticArray, "/diagnostics", 10), 0.0
        self._segmenter: Segmenter | None = None
        self._mapping: Mapping | None = None
        self._worker: threading.Thread | None = None
        self._frames: Newest[Camera, PointCloud2] = Newest()
        self._idle_since, self._failure = time.monotonic(), ""
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_refusing_bad_transitions, service.callback)
        if settings.autostart:
            self._load()  # Outside a transition, so that its error ends the process with one line.
            self.trigger_configure()
            self.trigger_activate()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        try:
            self._load()
        except Exception as error:  # rclpy would swallow it.
            self._failure = f"configuring failed: {first_line(error)}"
            self.get_logger().error(self._failure)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        self._frames = Newest()
        topics = [camera.start(self._frames.put) for camera in self._cameras]
        self._worker = threading.Thread(target=self._work, args=[self._frames], name="segmenter", daemon=True)
        self._worker.start()
        self.get_logger().info(f"listening to {', '.join(topics)}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        self.pause()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        self._segmenter = None
        gc.collect()
        torch.cuda.empty_cache()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.pause()
        return self.on_cleanup(state)

    def has_failed(self) -> bool:
        return self._worker is not None and not self._worker.is_alive()

    def pause(self) -> None:
        worker, self._worker, self._idle_since = self._worker, None, time.monotonic()
        self._frames.close()
        for camera in self._cameras:
            camera.stop()
        if worker:
            worker.join(_SECONDS_TO_FINISH)
            for camera in self._cameras:
                camera.clear_markers()

    def watch(self) -> None:
        """To be called a few times a second. It is no ROS timer, which would stop with a simulation's clock."""
        self._poses.watch()
        if self._mapping:
            self._mapping.publish()
        reports = {camera.name: camera.watch() for camera in self._cameras} if self._worker else {"": self._why_idle()}
        if time.monotonic() - self._reported_at >= _SECONDS_BETWEEN_REPORTS:
            self._reported_at, segmenter, message = time.monotonic(), self._segmenter, DiagnosticArray()
            device = describe_device(segmenter.device) if segmenter else ""
            shared = {"device": device, "engine": segmenter.engine.runner.engine} if segmenter else {}
            message.header.stamp = self.get_clock().now().to_msg()
            message.status = [
                status(f"{self.get_fully_qualified_name()}: {name or 'points'}", device, level, line, values | shared)
                for name, (level, line, values) in reports.items()
            ]
            self._diagnostics.publish(message)

    def _why_idle(self) -> tuple[bytes, str, dict[str, str]]:
        state = self._state_machine.current_state[1]
        step = {"unconfigured": "configure", "inactive": "activate"}.get(state)
        remedy = f"run `ros2 lifecycle set {self.get_fully_qualified_name()} {step}`" if step else "restart it"
        line = self._failure or f"the node is {state}: {remedy}"
        if time.monotonic() - self._idle_since > _SECONDS_TO_FINISH:
            self._warn(line)
        return DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.WARN, line, {}

    def _load(self) -> None:
        if self._segmenter:
            return
        settings, log = self._settings.values, self.get_logger()
        segmenter = Segmenter.load(settings.model, settings.device, engine=settings.engine)
        config = segmenter.config
        self._settings.know_classes(config.class_names)
        if self._mapping and self._mapping.world.classes != config.classes:
            raise InputError(f"{settings.model} now has other classes than the map: restart the node")
        if not self._mapping:
            world = World(config.classes, settings.world_frame, settings.map_voxels)
            self._mapping = Mapping(self, world, self._settings, config.output.min_score)
            if not find_spec("tf2_ros"):
                log.info("tf2_ros is not installed, so TF is not used")
            if not is_installed(DETECTIONS, LABELS):
                log.info("vision_msgs 4.1 is not installed, so ~/detections, ~/objects and ~/labels are missing")
        self._segmenter, self._failure = segmenter, ""
        log.info(f"model {settings.model} is ready on {segmenter.device} with {segmenter.engine}")

    def _work(self, frames: Newest[Camera, PointCloud2]) -> None:
        segmenter, mapping = self._segmenter, self._mapping
        assert segmenter
        assert mapping
        streams = {camera: Stream(segmenter, mapping.world) for camera in self._cameras}
        for camera, message in frames:
            segmenter.min_score = self._settings.values.score_threshold(segmenter.config.output.min_score)
            camera.segment(message, streams[camera])


def _refusing_bad_transitions(change: Any, request: ChangeState.Request, response: ChangeState.Response) -> Any:
    """rclpy raises on a transition that the present state lacks, which would end the process."""
    try:
        return change(request, response)
    except RuntimeError:
        response.success = False
        return response
