"""Spinning an executor so that no message starves the others or ends the process."""

import time
import traceback
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import Executor
from rclpy.logging import get_logger
from rclpy.node import Node

_WAIT_SECONDS = 0.025
"""It never changes: on a new timeout, rclpy forgets what was ready and serves its first subscription again."""
_CLOCK_PERIOD = 0.02
"""Seconds. The clock only stamps the map and the diagnostics, and each of its messages holds up the worker."""
_SECONDS_BETWEEN_TRACEBACKS = 30.0


def spin_for(executor: Executor, seconds: float) -> None:
    """Runs callbacks for about this long. A message whose callback fails is logged and passed over."""
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        try:
            executor.spin_once(timeout_sec=_WAIT_SECONDS)
        except Exception:  # rclpy's own callbacks raise too, as on a negative time on /clock.
            if not executor.context.ok():
                raise
            log_failure("a message was passed over")


def log_failure(outcome: str) -> None:
    """Logs the exception that is being handled, with its traceback."""
    text = f"{outcome}, because of this error:\n{traceback.format_exc()}"
    get_logger("oneformer3d").error(text, throttle_duration_sec=_SECONDS_BETWEEN_TRACEBACKS)


def pace_clock(node: Node) -> None:
    """Makes the node read /clock, if it does, only now and then. A simulator sends it a thousand times a second."""
    for subscription in node.subscriptions:
        if subscription.topic_name == "/clock" and not isinstance(subscription.callback_group, _PacedGroup):
            subscription.callback_group = _PacedGroup()
            subscription.callback_group.add_entity(subscription)


class _PacedGroup(MutuallyExclusiveCallbackGroup):
    """Keeps its entities out of the executor's wait set for a while after each callback."""

    def __init__(self) -> None:
        super().__init__()
        self._due = 0.0

    def can_execute(self, entity: Any) -> bool:
        return time.monotonic() >= self._due and super().can_execute(entity)

    def ending_execution(self, entity: Any) -> None:
        self._due = time.monotonic() + _CLOCK_PERIOD
        super().ending_execution(entity)
