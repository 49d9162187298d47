"""How the CPU's cores are used. `torch.set_num_threads` is the limit for all of it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_MOST_THREADS = 8
_WAITS_PASSIVELY = os.environ.get("OMP_WAIT_POLICY", "").upper() == "PASSIVE"
_allowed = threading.local()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if count == before:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """torch's threads wait for one another at every step. If they spin, one busy core stalls all: they get half."""
    _allowed.count = count = torch.get_num_threads()
    try:
        with torch_threads(min(count if _WAITS_PASSIVELY else max(count // 2, 1), _MOST_THREADS)):
            yield
    finally:
        del _allowed.count


def independent_threads() -> int:
    """How many threads may take on work in which none waits for another."""
    return min(getattr(_allowed, "count", torch.get_num_threads()), _MOST_THREADS)
