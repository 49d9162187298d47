"""One camera in the node: the way of its clouds from the subscription, through the worker, to the outputs."""

import time
from functools import partial

import numpy as np
import torch
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from ..errors import InputError, first_line
from ..geometry.pose_history import time_went_back
from ..io.cloud import Cloud
from ..io.pointcloud2 import decode
from ..scene.poses import CloudHeader
from ..scene.stream import Options, Stream, TrackedFrame
from .camera_health import LOST_IN_TRANSPORT, SUPERSEDED, CameraHealth
from .health import Report, Warnings
from .outputs import CameraOutputs
from .parameters import LiveParameters, Parameters
from .poses import Poses
from .spinning import log_failure
from .subscription import CameraSubscription
from .worker import Worker

_RANGE_SAMPLES = 1000


class Camera:
    """`_segment` runs on the worker's thread, and the rest on the executor's."""

    def __init__(
        self, node: Node, name: str, settings: LiveParameters, poses: Poses, worker: Worker, warn: Warnings
    ) -> None:
        self.name = name
        self._node = node
        self._settings = settings
        self._poses = poses
        self._worker = worker
        self._outputs = CameraOutputs(node, name, warn)
        self._health = CameraHealth(name, warn)
        self._subscription: CameraSubscription | None = None
        self._last_stamp = 0
        self._due = 0.0
        self._mounting = settings.values.mounting

    def start(self, stream: Stream) -> str:
        """Subscribes, and returns the topic's full name."""
        self._health.restart()
        self._outputs.open()
        topic = self._settings.values.topics[self.name]
        note_lost = partial(self._health.record.drop, LOST_IN_TRANSPORT)
        self._subscription = CameraSubscription(self._node, topic, partial(self._receive, stream), note_lost)
        return self._subscription.name

    def stop(self) -> None:
        if self._subscription:
            self._subscription.close()
            self._subscription = None
            self._outputs.close()

    def watch(self) -> None:
        if self._subscription:
            self._subscription.follow(self._settings.values.reliability)

    def report(self) -> Report:
        assert self._subscription
        return self._health.report(self._subscription)

    def _receive(self, stream: Stream, message: PointCloud2, header: CloudHeader) -> None:
        self._health.note_input()
        if time_went_back(header.stamp, self._last_stamp):
            self._poses.time_went_back()
        self._last_stamp = header.stamp
        if self._is_over_rate():
            self._health.record.drop("over max_rate")
        elif self._worker.submit(self, partial(self._segment, stream, message, header)):
            self._health.record.drop(SUPERSEDED)

    def _is_over_rate(self) -> bool:
        now = time.monotonic()
        rate = self._settings.values.max_rate
        period = 1 / rate if rate else 0
        self._due = min(self._due, now + period)
        if now < self._due:
            return True
        self._due = max(self._due, now - period / 2) + period
        return False

    def _segment(self, stream: Stream, message: PointCloud2, header: CloudHeader) -> None:
        """Answers a cloud, or drops it with the reason. Nothing in a cloud may cost the node its map."""
        record = self._health.record
        self._health.note_start()
        try:
            fault = self._answer(stream, message, header)
        except InputError as error:
            record.drop("bad cloud")
            fault = f"dropped a cloud: {first_line(error)}"
        except (torch.cuda.OutOfMemoryError, MemoryError) as error:
            record.drop("out of memory")
            fault = f"dropped a cloud: {first_line(error)}. Memory ran out: lower max_range, or free some"
        except Exception as error:
            record.drop("unexpected error")
            fault = f"dropped a cloud after an unexpected {type(error).__name__}: {first_line(error)}"
            log_failure("a cloud was dropped")
        self._health.note_end(fault)

    def _answer(self, stream: Stream, message: PointCloud2, header: CloudHeader) -> str:
        """Segments and publishes a cloud, and returns why it got no labels, or nothing."""
        settings = self._settings.values
        count = message.width * message.height
        if count > settings.max_points:
            raise InputError(f"it has {count:,} points, and max_points is {settings.max_points:,}")
        if settings.mounting != self._mounting:  # The change in the camera's pose is no jump in odometry.
            self._mounting = settings.mounting
            stream.restart()
        cloud = decode(message)
        within = settings.min_range, settings.max_range
        options = Options(settings.up, within, settings.check_axes, settings.classes, self._settings.min_score)
        frame = stream.process(cloud, header, self._poses.find, options)
        self._health.note_frame(frame)

        began = time.perf_counter()
        self._outputs.publish(message.header, cloud, frame.result, settings)
        frame.result.seconds["publish"] = time.perf_counter() - began
        self._note_figures(cloud, header, frame, settings)
        if len(frame.result.voxel_xyz):
            return ""
        in_range = f"{within[0]:g} to {within[1]:g} m away" if frame.is_from_sensor else "valid"
        return f"none of the cloud's {count} points is {in_range}: is the camera covered, or not in metres?"

    def _note_figures(self, cloud: Cloud, header: CloudHeader, frame: TrackedFrame, settings: Parameters) -> None:
        record = self._health.record
        record.note("output")
        for stage, seconds in frame.result.seconds.items():
            record.measure(f"{stage} (ms)", 1000 * seconds)
        if header.stamp:
            record.measure("output age (ms)", (self._node.get_clock().now().nanoseconds - header.stamp) / 1e6)
        if frame.is_from_sensor:
            record.measure("beyond max_range (%)", 100 * _share_beyond(cloud, settings.max_range))


def _share_beyond(cloud: Cloud, metres: float) -> float:
    """Estimates the share of a cloud's finite points that are farther than this from its origin."""
    sample = cloud.xyz[:: len(cloud.xyz) // _RANGE_SAMPLES | 1]
    ranges = np.hypot.reduce(sample[np.isfinite(sample).all(1)], axis=1, dtype=np.float64)
    return np.count_nonzero(ranges > metres) / max(len(ranges), 1)
