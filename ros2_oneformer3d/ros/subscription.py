"""A subscription to clouds whose quality of service follows the publisher's."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from ..io.messages import CLOUD

try:
    from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks, UnsupportedEventTypeError

_PROFILE_ADVICE = "Start the camera with the profile config/large_clouds.xml, or make it reliable"


class CameraSubscription:
    """Best effort matches every camera, but on stock DDS it loses nearly every large message.

    So this is reliable whenever all the publishers are, and takes a latched cloud when all of them latch.
    """

    def __init__(
        self, node: Node, topic: str, receive: Callable[[PointCloud2], None], lose: Callable[[int], None]
    ) -> None:
        """`lose` is told how many clouds were sent but never came."""
        self._node, self._topic, self._receive, self._lose = node, topic, receive, lose
        self._subscribe(QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE))
        self._offers: list[QoSProfile] = []

    @property
    def name(self) -> str:
        return self._subscription.topic_name

    def follow(self, reliability: str) -> None:
        """Look at the publishers again. `reliability` is auto, reliable or best_effort."""
        publishers = self._node.get_publishers_info_by_topic(self.name)
        self._offers = [info.qos_profile for info in publishers if info.topic_type == CLOUD]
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
            ours = self._node.get_fully_qualified_name() + "/"
            others = [name for name in cloud_topics(self._node) if not name.startswith(ours)]
            choice = (
                f"launch with topic:= one of {', '.join(others)}"
                if others
                else "nor on any other topic: start the camera"
            )
            return f"nobody publishes clouds on {self.name}; {choice}"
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

    def _count_lost(self, event: Any) -> None:
        self._lose(event.total_count_change)

    def _all_reliable(self) -> bool:
        return all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in self._offers)

    def _subscribe(self, qos: QoSProfile) -> None:
        # rclpy's own warning about a mismatch would be out of date a moment later.
        events = SubscriptionEventCallbacks(message_lost=self._count_lost, use_default_callbacks=False)
        subscribe, self._qos = (
            partial(self._node.create_subscription, PointCloud2, self._topic, self._receive, qos),
            qos,
        )
        try:
            self._subscription = subscribe(event_callbacks=events)
        except UnsupportedEventTypeError:
            self._subscription = subscribe(event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False))


def cloud_topics(node: Node) -> list[str]:
    """Those that have a publisher."""
    return [name for name, types in node.get_topic_names_and_types() if CLOUD in types and node.count_publishers(name)]
