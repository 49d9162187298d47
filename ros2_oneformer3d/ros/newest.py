"""A hand-over between threads in which the newest item wins."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Newest(Generic[T]):
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[T] = []
        self._is_closed = False

    def put(self, item: T) -> None:
        with self._changed:
            self._waiting = [item]
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[T]:
        """Waits for each item, and ends when closed."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._is_closed)
                if self._is_closed:
                    return
                item = self._waiting.pop()
            yield item
