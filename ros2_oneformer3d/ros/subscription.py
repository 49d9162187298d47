"""A subscription to clouds whose quality of service follows the publisher's."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from ..io.frames import frame_name
from ..io.messages import CLOUD, nanoseconds
from ..scene.poses import CloudHeader

try:
    from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks, UnsupportedEventTypeError

_PROFILE_ADVICE = "Start the camera with the profile config/large_clouds.xml, or make it reliable"
_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_SECONDS_BETWEEN_SEARCHES = 5.0
"""Listing a robot's whole graph is slow, and its cameras seldom change."""


class CameraSubscription:
    """Best effort matches every camera, but on stock DDS it loses nearly every large message.

    So this is reliable whenever all the publishers are, and takes a latched cloud when all of them latch.
    """

    def __init__(
        self, node: Node, topic: str, receive: Callable[[PointCloud2, CloudHeader], None], lose: Callable[[int], None]
    ) -> None:
        """`lose` is told how many clouds were sent but never came."""
        self._node = node
        self._topic = topic
        self._receive = receive
        self._lose = lose
        self._offers: list[QoSProfile] = []
        self._other_types: set[str] = set()
        self._other_topics: list[str] = []
        self._next_search = 0.0
        self._subscribe(QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE))

    @property
    def name(self) -> str:
        return self._subscription.topic_name

    def follow(self, reliability: str) -> None:
        """Look at the publishers again. `reliability` is auto, reliable or best_effort."""
        publishers = self._node.get_publishers_info_by_topic(self.name)
        self._offers = [info.qos_profile for info in publishers if info.topic_type == CLOUD]
        self._other_types = {info.topic_type for info in publishers} - {CLOUD}
        is_reliable = self._all_reliable() if reliability == "auto" else reliability == "reliable"
        is_latched = {offer.durability for offer in self._offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        qos = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
        )
        if qos != self._qos:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(qos)
            self._node.get_logger().info(f"subscribed to {self.name} as {'reliable' if is_reliable else 'best effort'}")

    def why_silent(self) -> str:
        if not self._offers:
            return self._why_no_publisher()
        if self._qos.reliability == ReliabilityPolicy.BEST_EFFORT:
            return (
                f"no cloud arrives on {self.name}, which is best effort: stock DDS drops such large messages. "
                + _PROFILE_ADVICE
            )
        if not self._all_reliable():
            return f"{self.name} is best effort, which a reliable subscriber cannot match: set reliability to auto"
        return f"{self.name} has a publisher, but no cloud arrives: check that the camera is streaming"

    def why_lossy(self) -> str:
        is_reliable = self._qos.reliability == ReliabilityPolicy.RELIABLE
        advice = (
            "Lower the camera's rate or resolution, or run the node on its machine" if is_reliable else _PROFILE_ADVICE
        )
        return f"most clouds on {self.name} are lost in transport. {advice}"

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _why_no_publisher(self) -> str:
        if time.monotonic() >= self._next_search:
            self._next_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES
            ours = self._node.get_fully_qualified_name() + "/"
            self._other_topics = [name for name in cloud_topics(self._node) if not name.startswith(ours)]
        others = [name for name in self._other_topics if name != self.name]
        choice = f"launch with topic:= one of {', '.join(others)}"
        if self._other_types.intersection(_IMAGE_TYPES):
            remedy = "turn on the driver's point cloud, or make one from the depth image with depth_image_proc"
            return f"{self.name} is an image, and not a PointCloud2: {remedy}" + (f"; or {choice}" if others else "")
        if self._other_types:
            cause = f"{self.name} has {min(self._other_types)}, and not PointCloud2"
            return f"{cause}: {choice}" if others else cause
        remedy = choice if others else "nor on any other topic: start the camera"
        return f"nobody publishes clouds on {self.name}; {remedy}"

    def _hand_on(self, message: PointCloud2) -> None:
        frame = frame_name(message.header.frame_id)
        is_latched = self._qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        header = CloudHeader(frame, nanoseconds(message.header.stamp), time.monotonic_ns(), is_latched)
        self._receive(message, header)

    def _count_lost(self, event: Any) -> None:
        self._lose(event.total_count_change)

    def _all_reliable(self) -> bool:
        return all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in self._offers)

    def _subscribe(self, qos: QoSProfile) -> None:
        # rclpy's own warning about a mismatch would be out of date a moment later.
        events = SubscriptionEventCallbacks(message_lost=self._count_lost, use_default_callbacks=False)
        subscribe = partial(self._node.create_subscription, PointCloud2, self._topic, self._hand_on, qos)
        self._qos = qos
        try:
            self._subscription = subscribe(event_callbacks=events)
        except UnsupportedEventTypeError:
            self._subscription = subscribe(event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False))


def cloud_topics(node: Node) -> list[str]:
    """Returns the topics on which somebody publishes clouds. A subscriber alone also gives a topic its type."""
    candidates = [name for name, types in node.get_topic_names_and_types() if CLOUD in types]
    return [
        name for name in candidates if any(info.topic_type == CLOUD for info in node.get_publishers_info_by_topic(name))
    ]
