"""The one thread that segments. Each sender's newest job wins, and senders take turns."""

import threading
from collections.abc import Callable, Hashable

Job = Callable[[], None]


class Worker:
    """It lasts as long as the process, so that no two jobs ever run at once, however the node is switched."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, Job] = {}  # A sender keeps its place in line when its job is replaced.
        self._is_busy = False
        self._thread = threading.Thread(target=self._run, name="segmenter", daemon=True)
        self._thread.start()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def submit(self, sender: Hashable, job: Job) -> bool:
        """Queues a job, and tells whether it replaced one that was still waiting."""
        with self._changed:
            was_waiting = sender in self._waiting
            self._waiting[sender] = job
            self._changed.notify_all()
        return was_waiting

    def drop_waiting(self) -> None:
        with self._changed:
            self._waiting.clear()

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_busy, seconds)

    def _run(self) -> None:
        while True:
            self._next_job()()  # No name holds on to a finished job, or to the model that it refers to.

    def _next_job(self) -> Job:
        with self._changed:
            self._is_busy = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting)
            self._is_busy = True
            return self._waiting.pop(next(iter(self._waiting)))
