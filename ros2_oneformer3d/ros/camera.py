"""A subscription to clouds whose quality of service follows the publisher's."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"


class CameraSubscription:
    """Best effort matches every camera, but on stock DDS it loses nearly every large message.

    So this is reliable whenever all the publishers are, and takes a latched cloud when all of them latch.
    """

    def __init__(self, node: Node, topic: str, receive: Callable[[PointCloud2], None]) -> None:
        self._node, self._topic, self._receive = node, topic, receive
        self._subscribe(QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE))
        self._offers: list[QoSProfile] = []

    @property
    def name(self) -> str:
        return self._subscription.topic_name

    def follow(self, reliability: str) -> None:
        """Look at the publishers again. `reliability` is auto, reliable or best_effort."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        self._offers = [info.qos_profile for info in publishers if info.topic_type == CLOUD_TYPE]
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
            topics = [name for name, types in self._node.get_topic_names_and_types() if CLOUD_TYPE in types]
            ours = self._node.get_fully_qualified_name() + "/"
            others = [name for name in topics if not name.startswith(ours) and self._node.count_publishers(name)]
            choice = (
                f"launch with topic:= one of {', '.join(others)}"
                if others
                else "nor on any other topic: start the camera"
            )
            return f"nobody publishes clouds on {self.name}; {choice}"
        if self._qos.reliability == ReliabilityPolicy.BEST_EFFORT:
            return (
                f"no cloud arrives on {self.name}, which is best effort: stock DDS drops such large messages. "
                "Start the camera with the profile config/large_clouds.xml, or make it reliable"
            )
        if not self._all_reliable():
            return f"{self.name} is best effort, which a reliable subscriber cannot match: set reliability to auto"
        return f"{self.name} has a publisher, but no cloud arrives: check that the camera is streaming"

    def _all_reliable(self) -> bool:
        return all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in self._offers)

    def _subscribe(self, qos: QoSProfile) -> None:
        # rclpy's own warning about a mismatch would be out of date a moment later.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._qos = qos
        self._subscription = self._node.create_subscription(
            PointCloud2, self._topic, self._receive, qos, event_callbacks=quiet
        )
