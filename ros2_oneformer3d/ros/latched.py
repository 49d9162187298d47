"""A latched topic whose message is built only while someone listens, and which never hands out a stale one."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from .kit import message_class

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LEAST_PERIOD = 1.0
_MOST_TIME_SHARE = 0.1
"""Of the executor's time. A large map is sent less often."""


class LatchedTopic:
    def __init__(self, node: Node, name: str, kind: str, make: Callable[[], Any], is_lazy: bool = True) -> None:
        self._node = node
        self._name = name
        self._kind = message_class(kind)
        self._make = make
        self._is_lazy = is_lazy
        self._publisher = node.create_publisher(self._kind, name, _LATCHED)
        self._sent: object = None
        self._readers = 0
        self._due = 0.0

    def update(self, state: object, is_urgent: bool = False) -> None:
        """Publishes if there is a new reader, or if `state`, which stands for the message's content, has changed."""
        readers = self._publisher.get_subscription_count()
        has_new_reader = readers > self._readers  # One that is volatile does not get the latched message.
        self._readers = readers
        is_stale = state != self._sent
        if self._is_lazy and not readers:
            if self._sent is not None:
                self._unlatch()
        elif has_new_reader or (is_stale and (is_urgent or time.monotonic() >= self._due)):
            self._publish(state)

    def _publish(self, state: object) -> None:
        began = time.monotonic()
        self._publisher.publish(self._make())
        self._sent = state
        self._due = began + max(_LEAST_PERIOD, (time.monotonic() - began) / _MOST_TIME_SHARE)

    def _unlatch(self) -> None:
        """Drops the last message, which DDS would give to a reader who comes much later. A new publisher has none."""
        stale = self._publisher
        self._publisher = self._node.create_publisher(self._kind, self._name, _LATCHED)
        self._node.destroy_publisher(stale)
        self._sent = None
