"""Messages for rclpy."""

import array
from functools import cache
from importlib import import_module
from typing import Any

from ..io.messages import Messages


@cache
def message_class(kind: str) -> Any:
    """Raises ImportError if its package is not installed, or is too old to have it."""
    package, _, name = kind.rpartition("/")
    if not hasattr(module := import_module(package.replace("/", ".")), name):
        raise ImportError(f"{package} has no {name}")
    return getattr(module, name)


def is_installed(*kinds: str) -> bool:
    try:
        return all(map(message_class, kinds))
    except ImportError:
        return False


class RclpyKit:
    def new(self, kind: str, /, **fields: Any) -> Any:
        # A constructor would copy `data`.
        message, data = message_class(kind)(**{k: v for k, v in fields.items() if k != "data"}), fields.get("data")
        if data is not None:
            message.data = data
        return message

    def blank(self, size: int) -> Any:
        return array.array("B", [0]) * size  # rclpy would check any other type byte by byte.


class ReusingKit(RclpyKit):
    """For one topic's messages, each of which is published before the next is made."""

    def __init__(self) -> None:
        self._last = array.array("B")

    def blank(self, size: int) -> Any:
        if len(self._last) != size:
            self._last = super().blank(size)
        return self._last


def messages(header: Any) -> Messages:
    return Messages(RclpyKit(), header)
