"""The node: one thread receives clouds, and another segments each camera's newest in turn, and publishes."""

import gc
import time
from dataclasses import replace
from typing import Any

import torch
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from ..devices import describe_device
from ..errors import InputError, first_line
from ..io.messages import DETECTIONS, LABELS
from ..scene.stream import Stream
from ..scene.world import World
from ..segmenter import Segmenter
from .camera import Camera
from .health import Finding, Report, Warnings
from .kit import is_installed
from .mapping import Mapping
from .parameters import LiveParameters
from .poses import Poses
from .services import guard_services
from .spinning import log_failure, pace_clock
from .worker import Worker

_SECONDS_BETWEEN_REPORTS = 1.0
_SECONDS_TO_FINISH = 10.0
"""How long a frame in progress is waited for before the model is freed or the process ends."""
_SECONDS_TO_BE_ACTIVATED = 10.0
"""A lifecycle manager needs less, so the log is silent about an idle node for so long."""


class SegmentationNode(LifecycleNode):
    """Configuring loads the model, and activating subscribes. The map outlasts both."""

    def __init__(self) -> None:
        super().__init__("oneformer3d")
        guard_services(self)
        self._settings = LiveParameters(self)
        self._warn = Warnings(self.get_logger())
        self._poses = Poses(self, self._settings)
        self._worker = Worker()
        settings = self._settings.values
        if settings.threads:
            torch.set_num_threads(settings.threads)
        self._cameras = [
            Camera(self, name, self._settings, self._poses, self._worker, self._warn) for name in settings.topics
        ]
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._reported_at = 0.0
        self._segmenter: Segmenter | None = None
        self._mapping: Mapping | None = None
        self._idle_since: float | None = time.monotonic()
        self._failure = ""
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
        assert self._segmenter
        assert self._mapping
        topics = [camera.start(Stream(self._segmenter, self._mapping.world)) for camera in self._cameras]
        self._idle_since = None
        self.get_logger().info(f"listening to {', '.join(topics)}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        self._idle_since = time.monotonic()
        self._worker.drop_waiting()
        for camera in self._cameras:
            camera.stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        self._worker.wait_until_idle(_SECONDS_TO_FINISH)
        self._segmenter = None
        gc.collect()
        torch.cuda.empty_cache()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def has_failed(self) -> bool:
        return not self._worker.is_alive()

    def pause(self) -> None:
        """Stops all work, so that the node can be destroyed."""
        self.on_deactivate(None)
        self._worker.wait_until_idle(0 if self.has_failed() else _SECONDS_TO_FINISH)

    def watch(self) -> None:
        """To be called a few times a second. It is no ROS timer, which would stop with a simulation's clock."""
        steps = [self._poses.watch, *(camera.watch for camera in self._cameras), self._report]
        if self._mapping:
            steps.append(self._mapping.publish)
        pace_clock(self)
        for step in steps:
            try:
                step()
            except Exception:  # Whatever it was, the map can still be saved.
                log_failure("an update was skipped")

    def _report(self) -> None:
        if time.monotonic() - self._reported_at < _SECONDS_BETWEEN_REPORTS:
            return
        self._reported_at = time.monotonic()
        if self._idle_since is None:
            reports = {camera.name: camera.report() for camera in self._cameras}
        else:
            reports = {"": Report([self._why_idle(self._idle_since)], {})}
        of_node = (self._mapping.findings() if self._mapping else []) + self._encoder_findings()
        segmenter = self._segmenter
        device = describe_device(segmenter.device) if segmenter else ""
        shared = {"device": device, "engine": segmenter.engine.runner.engine} if segmenter else {}
        message = DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        for name, report in reports.items():
            whole = replace(report, findings=report.findings + of_node, values=report.values | shared)
            message.status.append(whole.status(f"{self.get_fully_qualified_name()}: {name or 'points'}", device))
        self._diagnostics.publish(message)

    def _encoder_findings(self) -> list[Finding]:
        encoder = self._segmenter.image_encoder if self._segmenter else None
        if not (encoder and encoder.problem):
            return []
        self._warn(encoder.problem)
        return [Finding(DiagnosticStatus.WARN, encoder.problem)]

    def _why_idle(self, idle_since: float) -> Finding:
        state = self._state_machine.current_state[1]
        step = {"unconfigured": "configure", "inactive": "activate"}.get(state)
        remedy = f"run `ros2 lifecycle set {self.get_fully_qualified_name()} {step}`" if step else "restart it"
        line = self._failure or f"the node is {state}: {remedy}"
        if time.monotonic() - idle_since > _SECONDS_TO_BE_ACTIVATED:
            self._warn(line)
        return Finding(DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.WARN, line)

    def _load(self) -> None:
        if self._segmenter:
            return
        settings = self._settings.values
        log = self.get_logger()
        segmenter = Segmenter.load(
            settings.model, settings.device, engine=settings.engine, image_encoder=settings.image_encoder
        )
        if segmenter.image_encoder:
            segmenter.image_encoder.load_without_waiting()
        config = segmenter.config
        if self._mapping and self._mapping.world.classes != config.classes:
            raise InputError(f"{settings.model} now has other classes than the map: save the map, and restart the node")
        self._settings.know_model(config.class_names, config.output.min_score)
        if not self._mapping:
            world = World(config.classes, settings.world_frame, settings.map_voxels)
            self._mapping = Mapping(self, world, self._settings)
            if not self._poses.has_tf:
                log.info("tf2_ros is not installed, so TF is not used")
            if not is_installed(DETECTIONS, LABELS):
                log.info("vision_msgs 4.1 is not installed, so ~/detections, ~/objects and ~/labels are missing")
        self._segmenter = segmenter
        self._failure = ""
        log.info(f"model {settings.model} is ready on {segmenter.device} with {segmenter.engine}")
