"""Options and output that several subcommands share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")

Model = Annotated[str, typer.Option(help="robot, scannet, scannet200, s3dis, or the path of a checkpoint.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Engine = Annotated[str, typer.Option(help="Of sparse convolution: auto, numba, triton, spconv or torch.")]
LabelledWith = Annotated[
    str | None,
    typer.Option(help="The classes by which PLY and PCD files are numbered: robot, robot-0.2, or a list's path."),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes; by default, one for each core.")]

# Paths and class names are the user's text, never markup.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def requiring_torch(version: str, command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a subcommand so that it refuses, in one line, to run on a torch older than `version`."""

    @wraps(command)
    def checked(**options: Any) -> None:
        from ..devices import require_torch

        require_torch(version, command.__name__)
        command(**options)

    return checked


@contextmanager
def progress_bar(description: str, is_shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share that is done. Only a terminal sees the bar."""
    errors = Console(stderr=True)
    with Progress(
        console=errors,
        transient=True,
        redirect_stdout=console.is_terminal,
        disable=not (is_shown and errors.is_terminal),
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)


def with_progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with progress_bar(description) as progress:
        for done, item in enumerate(items, start=1):
            yield item
            progress(done / max(total, 1))
