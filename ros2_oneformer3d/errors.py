"""The one exception for faults that the user can mend."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A cloud, file or setting cannot be used. The message is one line that names the cause."""


def first_problem(error: "ValidationError") -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg']}"
