"""Loops compiled for the CPU by Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def compiled(*signatures: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compiled once and kept on disk. With no signature, that happens at the first call."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop = numba.njit(nogil=True, error_model="numpy")(function)
        with suppress(RuntimeError):  # In some containers there is no folder to write to.
            loop.enable_caching()
        for signature in signatures:
            loop.compile(signature)
        if signatures:
            loop.disable_compile()
        return loop

    return decorate


def any_rows(dtype: numba.types.Number) -> numba.types.Array:
    """The type of a matrix with any strides, such as a view into a message's bytes."""
    return numba.types.Array(dtype, 2, "A", readonly=True, aligned=False)
