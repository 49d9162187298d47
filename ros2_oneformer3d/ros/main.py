"""The `oneformer3d_node` executable."""

import signal
import sys
import threading
from contextlib import nullcontext
from typing import Any

from ..errors import InputError
from ..tuning import tune_process
from .dds import large_shared_memory, reason_to_keep_transports

_WATCH_SECONDS = 0.2


def main() -> int:
    # Set before the slow imports, so that Ctrl-C is clean at any moment, and however often it comes.
    stop = threading.Event()
    _on_signal(lambda *_: stop.set())
    tune_process()
    try:
        transport_note = reason_to_keep_transports()
        with nullcontext() if transport_note else large_shared_memory():
            return _run(stop, transport_note)
    except KeyboardInterrupt:
        return 0
    except InputError as error:
        print(f"oneformer3d_node: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(f"oneformer3d_node: {sys.executable} cannot import {error.name}: see docs/install.md", file=sys.stderr)
    finally:
        _on_signal(signal.SIG_IGN)
    return 1


def _on_signal(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    _on_signal(signal.SIG_IGN)
    raise KeyboardInterrupt


def _run(stop: threading.Event, transport_note: str | None) -> int:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from .node import SegmentationNode
    from .spinning import spin_for

    # rclpy's handlers would end the context while the worker still publishes.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        if stop.is_set():
            return 0
        _on_signal(_interrupt)  # Loading a model may mean a long download.
        node = SegmentationNode()
        _on_signal(lambda *_: stop.set())
        if transport_note and rclpy.get_rmw_implementation_identifier().startswith("rmw_fast"):
            node.get_logger().info(
                f"{transport_note}, so the node does not enlarge Fast DDS's shared memory, "
                "and best-effort subscribers may lose clouds: see docs/cameras.md"
            )
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not stop.is_set() and not node.has_failed():
                node.watch()
                spin_for(executor, _WATCH_SECONDS)
            if node.has_failed():
                node.get_logger().fatal("the worker died of the error above, so the node stops")
        finally:
            node.pause()
        executor.shutdown()
        node.destroy_node()
    finally:
        rclpy.try_shutdown()
    return 0 if stop.is_set() else 1


if __name__ == "__main__":
    sys.exit(main())
