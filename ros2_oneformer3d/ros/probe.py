"""A camera and a viewer in one node: it sends clouds to the real node and collects what comes back."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from ..errors import InputError
from ..io.cloud import Cloud
from ..io.messages import FRAME_OUTPUTS
from ..io.pointcloud2 import camera_points
from .kit import message_class, messages

FRAME = "camera"


class Probe:
    def __init__(
        self, node: Node, peer: "subprocess.Popen[bytes]", outputs: Sequence[str], qos: QoSProfile | int
    ) -> None:
        self.node, self._peer, self._outputs = node, peer, outputs
        self.camera = node.create_publisher(PointCloud2, "points", qos)
        self.latest: dict[str, Any] = {}
        """The newest message of each output."""
        self.answers = 0
        """How many frames have come back on every output."""
        for name in outputs:
            node.create_subscription(
                message_class(FRAME_OUTPUTS[name]), f"oneformer3d/{name}", partial(self._receive, name), 5
            )
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)

    def message(self, cloud: Cloud) -> PointCloud2:
        return messages(Header(frame_id=FRAME)).cloud(camera_points(cloud), cloud.height)

    def send(self, message: PointCloud2) -> None:
        message.header.stamp = self.node.get_clock().now().to_msg()
        self.camera.publish(message)

    def has_answered(self, header: Header) -> bool:
        return [_header(message) for message in self.latest.values()] == [header] * len(self._outputs)

    def ask(self, message: PointCloud2, seconds: float = 60) -> bool:
        """Send the cloud, and wait for all its outputs."""
        self.send(message)
        return self.spin(seconds, lambda: self.has_answered(message.header))

    def round_trips(self, cloud: Cloud, count: int) -> list[float]:
        """Seconds from sending the cloud to holding all its outputs."""
        message, seconds = self.message(cloud), []
        for _ in range(count):
            began = time.perf_counter()
            if not self.ask(message):
                raise InputError("the node gave no answer to a cloud; its log says why")
            seconds.append(time.perf_counter() - began)
        return seconds

    def connect(self, seconds: float = 120) -> None:
        """Return once the node answers. Until both ends have discovered each other, messages are lost."""
        deadline = time.monotonic() + seconds
        self.spin(seconds, self.camera.get_subscription_count)
        while not self.ask(self.message(Cloud(np.ones((1, 3)))), 1):
            if time.monotonic() > deadline:
                raise InputError(f"the node gave no answer in {seconds:g} s: does a firewall block UDP on loopback?")

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            if self._peer.poll() is not None:
                raise InputError(f"the node stopped with status {self._peer.returncode}")
            self.executor.spin_once(timeout_sec=min(left, 0.1))
        return bool(until())

    def _receive(self, name: str, message: Any) -> None:
        self.latest[name] = message
        self.answers += self.has_answered(_header(message))


def _header(message: PointCloud2 | MarkerArray) -> Header:
    return message.markers[0].header if isinstance(message, MarkerArray) else message.header


@contextmanager
def probing(
    peer: "subprocess.Popen[bytes]",
    outputs: Sequence[str] = ("cloud", "markers"),
    namespace: str = "/",
    qos: QoSProfile | int = 1,
) -> Iterator[Probe]:
    """`peer` is the node's process, and `qos` the camera's."""
    context = Context()
    rclpy.init(args=[], context=context)
    node = Node("camera", namespace=namespace, context=context)
    try:
        yield Probe(node, peer, outputs, qos)
    finally:
        node.destroy_node()
        context.try_shutdown()
