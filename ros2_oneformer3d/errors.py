"""The one exception for faults that the user can mend."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A cloud, file or setting cannot be used. The message is one line that names the cause."""


class UnitError(InputError):
    """The coordinates do not look like metres."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Begin the message of any InputError with where the input came from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def first_problem(error: "ValidationError") -> str:
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ")
    # Under a union, the last step of the location is the member that was tried.
    place = ".".join(str(step) for step in problem["loc"] if not re.match(r"constrained-|literal\[", str(step)))
    return f"{place}: {message}" if place else message


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def describe(error: BaseException) -> str:
    """One line for the user."""
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else first_line(error)
