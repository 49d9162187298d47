"""What the node says about itself: throttled log lines, and figures for /diagnostics."""

import threading
import time
from collections import Counter, deque
from dataclasses import dataclass
from statistics import median
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

_SECONDS_BETWEEN_REPEATS = 30.0
_WINDOW_SECONDS = 5.0


def _gist(line: str) -> str:
    """Lines that differ only in numbers tell of one fault."""
    return "".join(filter(str.isalpha, line))


class Warnings:
    """One fault must not flood the log, nor hide a different one."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._said_at: dict[str, float] = {}

    def __call__(self, line: str, about: str = "", is_fault: bool = True) -> None:
        fault = about + _gist(line)
        now = time.monotonic()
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
        self._turn = threading.Lock()
        self._counts = Counter[str]()
        self._measured: dict[str, None] = {}  # As a set that keeps its order.
        self._events: dict[str, deque[tuple[float, float]]] = {}

    def note(self, name: str, value: float = 1) -> None:
        with self._turn:
            self._events.setdefault(name, deque(maxlen=1000)).append((time.monotonic(), value))

    def measure(self, name: str, value: float) -> None:
        """Notes a value whose recent median is one of the figures."""
        self.note(name, value)
        with self._turn:
            self._measured[name] = None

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
            names = list(self._measured)
            drops = dict(self._counts)
        return {
            **{f"{name} rate (Hz)": f"{len(self.recent(name)) / _WINDOW_SECONDS:.1f}" for name in ("input", "output")},
            **{name: f"{median(values):.1f}" for name in names if (values := self.recent(name))},
            **{f"dropped: {reason}": str(count) for reason, count in drops.items()},
        }


@dataclass(frozen=True)
class Finding:
    level: bytes
    """One of DiagnosticStatus's."""
    text: str


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    values: dict[str, str]
    activity: str = ""
    """What is said when nothing is wrong."""

    def status(self, name: str, hardware: str) -> DiagnosticStatus:
        """Returns a status with every finding, the worst first, so that no fault hides another."""
        findings = sorted(self.findings, key=lambda finding: finding.level, reverse=True)
        return DiagnosticStatus(
            name=name,
            hardware_id=hardware,
            level=findings[0].level if findings else DiagnosticStatus.OK,
            message="; ".join(finding.text for finding in findings) or self.activity,
            values=[KeyValue(key=key, value=value) for key, value in self.values.items()],
        )
