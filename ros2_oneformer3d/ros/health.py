"""What the node says about itself: throttled log lines, and figures for /diagnostics."""

import threading
import time
from collections import Counter, deque
from statistics import median
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

_SECONDS_BETWEEN_REPEATS = 30.0
_WINDOW_SECONDS = 5.0


def gist(line: str) -> str:
    """Lines that differ only in numbers tell of one fault."""
    return "".join(filter(str.isalpha, line))


class Warnings:
    """One fault must not flood the log, nor hide a different one."""

    def __init__(self, logger: Any) -> None:
        self._logger, self._said_at = logger, dict[str, float]()

    def __call__(self, line: str, about: str = "", is_fault: bool = True) -> None:
        fault, now = about + gist(line), time.monotonic()
        recent = {said: at for said, at in self._said_at.items() if now - at < _SECONDS_BETWEEN_REPEATS}
        if fault not in recent:
            self._said_at = recent | {fault: now}  # Never changed in place: both threads come here.
            if is_fault:  # rclpy allows one severity at each place that logs.
                self._logger.warning(f"{about}: {line}" if about else line)
            else:
                self._logger.info(f"{about}: {line}" if about else line)


class Record:
    """One camera's recent frames. Times are the machine's own, which go on when a simulation's clock stops."""

    def __init__(self) -> None:
        self._turn, self._counts = threading.Lock(), Counter[str]()
        self._events: dict[str, deque[tuple[float, float]]] = {}

    def note(self, name: str, value: float = 1) -> None:
        with self._turn:
            self._events.setdefault(name, deque(maxlen=1000)).append((time.monotonic(), value))

    def drop(self, reason: str, count: int = 1) -> None:
        self.note(reason, count)
        with self._turn:
            self._counts[reason] += count

    def recent(self, name: str) -> list[float]:
        since = time.monotonic() - _WINDOW_SECONDS
        with self._turn:
            return [value for at, value in self._events.get(name, ()) if at > since]

    def figures(self) -> dict[str, str]:
        with self._turn:
            names, drops = list(self._events), dict(self._counts)
        return {
            **{f"{name} rate (Hz)": f"{len(self.recent(name)) / _WINDOW_SECONDS:.1f}" for name in ("input", "output")},
            **{
                name: f"{median(values):.1f}"
                for name in names
                if name.endswith("(ms)") and (values := self.recent(name))
            },
            **{f"dropped: {reason}": str(count) for reason, count in drops.items()},
        }


def status(name: str, hardware: str, level: bytes, message: str, values: dict[str, str]) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
    return DiagnosticStatus(name=name, hardware_id=hardware, level=level, message=message, values=pairs)
