"""One camera in the node: its subscription, its frames' way to its outputs, and why there are none."""

import time
from collections.abc import Callable
from typing import Any

import torch
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ..errors import InputError, first_line
from ..io.messages import FRAME_OUTPUTS, Messages, nanoseconds
from ..io.pointcloud2 import decode
from ..scene.stream import Options, Stream
from .health import Record, Warnings, gist
from .kit import ReusingKit, is_installed, message_class, messages
from .parameters import LiveParameters
from .poses import Poses
from .subscription import CameraSubscription

_SECONDS_OF_SILENCE = 5.0
_SECONDS_TO_HANG = 30.0
_SECONDS_WITHOUT_POSE = 2.0  # TF needs a moment after the start.
_NO_MAP = "no map is made, and ids last only while in view"
_JUMP_NANOSECONDS = 10**9


class Camera:
    """`segment` runs on the worker's thread, and the rest on the executor's."""

    def __init__(
        self, node: Node, name: str, topic: str, settings: LiveParameters, poses: Poses, warn: Warnings
    ) -> None:
        self.name, self.record, self._node, self._topic = name, Record(), node, topic
        self._settings, self._poses, self._warn = settings, poses, warn
        self._publishers = {
            output: node.create_publisher(message_class(kind), "/".join(filter(None, ["~", name, output])), 1)
            for output, kind in FRAME_OUTPUTS.items()
            if is_installed(kind)
        }
        self._kits = {output: ReusingKit() for output in self._publishers}
        self._subscription: CameraSubscription | None = None
        self._last_header: Header | None = None
        self._heard_at = self._posed_at = self._due = self._last_stamp = 0.0
        self._busy_since: float | None = None
        self._fault = self._up_source = self._pose_problem = self._said_of_pose = ""

    def start(self, hand_over: Callable[["Camera", PointCloud2], bool]) -> str:
        """Gives the topic's full name."""
        self._hand_over, self._heard_at, self._posed_at, self._fault = hand_over, time.monotonic(), 0.0, ""
        self._subscription = CameraSubscription(
            self._node, self._topic, self._receive, lambda count: self.record.drop("lost in transport", count)
        )
        return self._subscription.name

    def stop(self) -> None:
        if self._subscription:
            self._subscription.close()
            self._subscription = None

    def clear_markers(self) -> None:
        if self._last_header is not None:
            self._publishers["markers"].publish(messages(self._last_header).markers())
            self._publishers["markers"].wait_for_all_acked(Duration(seconds=1))  # or it might die with its publisher

    def watch(self) -> tuple[bytes, str, dict[str, str]]:
        """Logs what is wrong, and gives it with the figures."""
        assert self._subscription
        self._subscription.follow(self._settings.values.reliability)
        level, line = self._condition(self._subscription)
        # A robot without odometry works as it should, so that is said once, until its cause changes.
        is_known = line.startswith(_NO_MAP) and gist(line) == self._said_of_pose
        if line.startswith(_NO_MAP) or not self._pose_problem:
            self._said_of_pose = gist(line)
        if level != DiagnosticStatus.OK and line != self._fault and not is_known:
            self._warn(line, self.name)
        facts = {"topic": self._subscription.name, "up from": self._up_source, "pose": self._pose_problem or "known"}
        return level, line, facts | self.record.figures()

    def _condition(self, subscription: CameraSubscription) -> tuple[bytes, str]:
        now, record, busy_since = time.monotonic(), self.record, self._busy_since
        if busy_since and now - busy_since > _SECONDS_TO_HANG:
            return DiagnosticStatus.ERROR, f"one cloud has taken {now - busy_since:.0f} s: is the GPU hung?"
        if now - self._heard_at > _SECONDS_OF_SILENCE:
            return DiagnosticStatus.ERROR, subscription.why_silent()
        if self._fault:
            return DiagnosticStatus.ERROR, self._fault
        # While the worker is the bottleneck, more clouds would not help.
        lost, received = sum(record.recent("lost in transport")), len(record.recent("input"))
        if lost > max(received, 5) and not record.recent("superseded"):
            return DiagnosticStatus.WARN, subscription.why_lossy()
        if self._pose_problem and self._settings.values.world_frame and now - self._posed_at > _SECONDS_WITHOUT_POSE:
            return DiagnosticStatus.WARN, f"{_NO_MAP}: {self._pose_problem}"
        return DiagnosticStatus.OK, "segmenting" if record.recent("output") else "waiting for a cloud"

    def _receive(self, message: PointCloud2) -> None:
        self._heard_at = now = time.monotonic()
        self.record.note("input")
        stamp, rate = nanoseconds(message.header.stamp), self._settings.values.max_rate
        if 0 < stamp < self._last_stamp - _JUMP_NANOSECONDS:
            self._poses.time_went_back()
        self._last_stamp, period = stamp, 1 / rate if rate else 0
        self._due = min(self._due, now + period)
        if now < self._due:
            self.record.drop("over max_rate")
            return
        self._due = max(self._due, now - period / 2) + period
        if self._hand_over(self, message):
            self.record.drop("superseded")

    def segment(self, message: PointCloud2, stream: Stream) -> None:
        self._busy_since = time.monotonic()
        try:
            self._fault = self._answer(message, stream)
        except (InputError, torch.cuda.OutOfMemoryError, MemoryError) as error:
            is_input = isinstance(error, InputError)
            self.record.drop("bad cloud" if is_input else "out of memory")
            advice = "" if is_input else ". Memory ran out: lower max_range, or free some"
            self._fault = f"dropped a cloud: {first_line(error)}{advice}"
        self._busy_since = None
        if self._fault:
            self._warn(self._fault, self.name)

    def _answer(self, message: PointCloud2, stream: Stream) -> str:
        """Gives what is wrong with the cloud, if anything."""
        settings, header = self._settings.values, message.header
        if (count := message.width * message.height) > settings.max_points:
            raise InputError(f"it has {count:,} points, and max_points is {settings.max_points:,}")
        cloud, within = decode(message), (settings.min_range, settings.max_range)
        options = Options(settings.up, within, settings.check_axes, settings.classes)
        result = stream.process(cloud, header.frame_id, lambda: self._poses.find(header), options)
        self._note_sources(stream)

        began, self._last_header = time.perf_counter(), header
        removed = settings.removed_classes(result.class_names)
        for output, publisher in self._publishers.items():
            if publisher.get_subscription_count():
                make = Messages(self._kits[output], header)
                self._publish(publisher, make.of_frame(output, cloud, result, removed, settings.marker_lifetime))
        for stage, seconds in (result.seconds | {"publish": time.perf_counter() - began}).items():
            self.record.note(f"{stage} (ms)", 1000 * seconds)
        self.record.note("output")
        self.record.note(
            "output age (ms)", (self._node.get_clock().now().nanoseconds - nanoseconds(header.stamp)) / 1e6
        )
        silence = f"none of the cloud's {count} points is {within[0]:g} to {within[1]:g} m away"
        return "" if len(result.voxel_xyz) else f"{silence}: is the camera covered, or not in metres?"

    def _publish(self, publisher: Any, message: Any) -> None:
        if message is None:
            self._warn(f"{publisher.topic_name} needs an organised cloud, and this camera's is flat", self.name)
        else:
            publisher.publish(message)

    def _note_sources(self, stream: Stream) -> None:
        self._pose_problem = stream.fix.problem
        if not self._pose_problem or not self._posed_at:
            self._posed_at = time.monotonic()
        if stream.up_source != self._up_source:
            self._up_source = stream.up_source
            self._warn(f"up comes from {stream.up_source}", self.name, is_fault=False)
