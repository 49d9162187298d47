"""Where a camera was when it took a cloud: from TF, or from a pose topic."""

import threading
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from std_msgs.msg import Header

from ..errors import InputError
from ..geometry.pose import Pose, PoseHistory
from ..io.messages import nanoseconds
from ..scene.stream import STALE_SECONDS, Fix, fix_from, lateness
from .kit import is_installed, message_class
from .parameters import LiveParameters

_POSE_TYPES = ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")


class Poses:
    """No method waits."""

    def __init__(self, node: Node, settings: LiveParameters) -> None:
        self._settings, self._tf = settings, _listen_to_tf(node)
        self._topic = _PoseTopic(node, settings.values.pose_topic) if settings.values.pose_topic else None

    def watch(self) -> None:
        if self._topic:
            self._topic.follow()

    def time_went_back(self) -> None:
        """TF would refuse the new transforms as old ones. It keeps those that are static."""
        if self._tf:
            self._tf.buffer.clear()

    def find(self, header: Header) -> Fix:
        settings, frame = self._settings.values, _name(header.frame_id)
        if not settings.world_frame:
            return Fix(problem="world_frame is empty")
        if self._topic:
            return self._from_topic(self._topic, header)
        if not (tf := self._tf):
            return Fix(problem="tf2_ros is not installed: set pose_topic")
        return fix_from(
            lambda outer: tf.look_up(outer, header), frame, _name(settings.world_frame), settings.pose_tolerance
        )

    def _from_topic(self, topic: "_PoseTopic", header: Header) -> Fix:
        settings, frame, found = self._settings.values, _name(header.frame_id), topic.at(nanoseconds(header.stamp))
        if not found:
            return Fix(problem=topic.problem)
        body, mount = _name(settings.pose_frame or topic.child), settings.mount_of(frame)
        if not mount and (body == frame or (not body and len(settings.cameras) < 2)):
            mount = Pose()
        if not mount and body and self._tf and (by_tf := self._tf.look_up(body, header)):
            mount = by_tf[0]
        if not mount:
            return Fix(problem=f"nothing tells where {frame} is on {body or 'the robot'}: give it in mounts, or by TF")
        problem = lateness(f"the pose on {topic.name}", found[1], settings.pose_tolerance)
        if topic.frame != _name(settings.world_frame):
            problem = f"the poses on {topic.name} are in {topic.frame!r}: set world_frame to that"
        return Fix(found[0] @ mount if found[1] <= STALE_SECONDS else None, f"the pose on {topic.name}", problem)


class _Tf:
    def __init__(self, node: Node) -> None:
        import tf2_ros

        self.buffer, self._unknown = tf2_ros.Buffer(), tf2_ros.TransformException
        self._listener = tf2_ros.TransformListener(self.buffer, node)

    def look_up(self, outer: str, header: Header) -> tuple[Pose, float] | None:
        """Also how many seconds it is off. A cloud often arrives just ahead of its transform."""
        stamp = nanoseconds(header.stamp)
        for time in (Time(nanoseconds=max(stamp, 0)), Time()):
            try:
                found = self.buffer.lookup_transform(outer, _name(header.frame_id), time)
            except self._unknown:
                continue
            found_at = nanoseconds(found.header.stamp)  # zero for a static transform
            pose = Pose.from_message(found.transform.translation, found.transform.rotation)
            return pose, abs(found_at - stamp) / 1e9 if found_at and stamp else 0
        return None


class _PoseTopic:
    def __init__(self, node: Node, topic: str) -> None:
        self._node, self.name = node, node.resolve_topic_name(topic)
        self._subscription: object = None
        self._history, self._turn = PoseHistory(most=4000), threading.Lock()
        self.frame = self.child = ""
        self.problem = f"nobody publishes Odometry or PoseStamped on {self.name}"

    def follow(self) -> None:
        """The type is known only once there is a publisher."""
        for publisher in [] if self._subscription else self._node.get_publishers_info_by_topic(self.name):
            if publisher.topic_type in _POSE_TYPES and is_installed(publisher.topic_type):
                qos = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)  # which matches any publisher
                kind, self.problem = message_class(publisher.topic_type), f"no pose has come on {self.name}"
                self._subscription = self._node.create_subscription(kind, self.name, self._receive, qos)
                return

    def at(self, stamp: int) -> tuple[Pose, float] | None:
        with self._turn:
            return self._history.at(stamp)

    def _receive(self, message: Any) -> None:
        given = getattr(message.pose, "pose", message.pose)
        try:
            pose = Pose.from_message(given.position, given.orientation)
        except InputError as error:  # Visual odometry sends such poses while it is lost.
            self.problem = f"on {self.name}, {error}"
            return
        self.frame, self.child = _name(message.header.frame_id), getattr(message, "child_frame_id", "")
        with self._turn:
            self._history.add(nanoseconds(message.header.stamp), pose)


def _listen_to_tf(node: Node) -> _Tf | None:
    try:
        return _Tf(node)
    except ImportError:
        return None


def _name(frame: str) -> str:
    """Frames from ROS 1 bags begin with a slash, which tf2 refuses."""
    return frame.lstrip("/")
