"""The `oneformer3d_node` executable."""

import signal
import sys
import threading
import time

from ..errors import InputError

_WATCH_SECONDS = 0.2


def main() -> int:
    # Set before the slow imports, so that Ctrl-C is clean at any moment, and however often it comes.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        return _run(stop)
    except InputError as error:
        print(f"oneformer3d_node: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(f"oneformer3d_node: {sys.executable} cannot import {error.name}: see docs/install.md", file=sys.stderr)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    return 1


def _run(stop: threading.Event) -> int:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from .node import SegmentationNode

    # rclpy's handlers would end the context while the worker still publishes.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, executor = SegmentationNode(), SingleThreadedExecutor()
        executor.add_node(node)
        while not stop.is_set() and node.is_working():
            node.watch()
            until = time.monotonic() + _WATCH_SECONDS
            while (left := until - time.monotonic()) > 0:
                executor.spin_once(timeout_sec=left)
        node.finish()
        executor.shutdown()
        node.destroy_node()
    finally:
        rclpy.try_shutdown()
    return 0 if stop.is_set() else 1


if __name__ == "__main__":
    sys.exit(main())
