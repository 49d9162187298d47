"""A hand-over between threads in which each sender's newest item wins, and senders take turns."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

K = TypeVar("K")
T = TypeVar("T")


class Newest(Generic[K, T]):
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[K, T] = {}  # A key keeps its place in line when its item is replaced.
        self._is_closed = False

    def put(self, sender: K, item: T) -> bool:
        """True if it replaced an item that was still waiting."""
        with self._changed:
            was_waiting, self._waiting[sender] = sender in self._waiting, item
            self._changed.notify()
            return was_waiting

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[tuple[K, T]]:
        """Waits for each item, and ends when closed."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._is_closed)
                if self._is_closed:
                    return
                sender = next(iter(self._waiting))
                item = self._waiting.pop(sender)
            yield sender, item
