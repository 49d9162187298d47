"""One camera's output topics."""

import threading

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header

from ..io.cloud import Cloud
from ..io.messages import FRAME_OUTPUTS, Messages
from ..result import Result
from .health import Warnings
from .kit import ReusingKit, is_installed, message_class, messages
from .parameters import Parameters


class CameraOutputs:
    """An output is built only while someone listens to it."""

    def __init__(self, node: Node, camera: str, warn: Warnings) -> None:
        prefix = f"~/{camera}" if camera else "~"
        self._camera = camera
        self._warn = warn
        self._publishers = {
            output: node.create_publisher(message_class(kind), f"{prefix}/{output}", 1)
            for output, kind in FRAME_OUTPUTS.items()
            if is_installed(kind)
        }
        self._kits = {output: ReusingKit() for output in self._publishers}
        self._lock = threading.Lock()
        self._is_open = False
        self._last_header: Header | None = None

    def open(self) -> None:
        self._is_open = True

    def close(self) -> None:
        """Clears the markers. A frame that is still being segmented will not be published."""
        with self._lock:
            self._is_open = False
            header = self._last_header
            self._last_header = None
        if header is not None:
            self._publishers["markers"].publish(messages(header).markers())
            self._publishers["markers"].wait_for_all_acked(Duration(seconds=1))  # Or it might die with its publisher.

    def publish(self, header: Header, cloud: Cloud, result: Result, settings: Parameters) -> None:
        removed = settings.removed_classes(result.class_names)
        with self._lock:
            if not self._is_open:
                return
            self._last_header = header
            for output, publisher in self._publishers.items():
                if not publisher.get_subscription_count():
                    continue
                make = Messages(self._kits[output], header)
                message = make.of_frame(output, cloud, result, removed, settings.marker_lifetime)
                if message is None:
                    self._warn(f"{publisher.topic_name} needs an organised cloud, and this one is flat", self._camera)
                else:
                    publisher.publish(message)
