"""Settings for a whole process that runs the model. Our own executables apply them; an import never does."""

import ctypes
import os
import sys
from contextlib import suppress

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_numpy() -> None:
    """Make NumPy's idle threads sleep at once. Call it before NumPy is imported, which reads the environment once."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # They spin for 2**4 cycles, the least that OpenBLAS allows.


def tune_process() -> None:
    """Set up threads and the allocator for inference. Call it before torch is imported, for the same reason."""
    if "torch" in sys.modules:
        return
    tune_numpy()
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # A spinning thread takes the core of the one it waits for.
    # Every frame frees buffers of megabytes, and mapping them afresh costs more than filling them.
    with suppress(AttributeError):  # not glibc
        for setting, value in ((_MMAP_THRESHOLD, 32 << 20), (_TRIM_THRESHOLD, 128 << 20), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(setting, value)
