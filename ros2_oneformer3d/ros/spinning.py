"""Spinning for a while."""

import time

from rclpy.executors import Executor


def spin_for(executor: Executor, seconds: float) -> None:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        executor.spin_once(timeout_sec=left)
