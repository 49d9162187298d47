"""Options and output that several subcommands share."""

from collections.abc import Iterable
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import track

T = TypeVar("T")

Model = Annotated[str, typer.Option(help="robot, scannet, scannet200, s3dis, or the path of a checkpoint.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Engine = Annotated[str, typer.Option(help="Of sparse convolution: auto, numba, triton, spconv or torch.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes; by default, one for each core.")]

# Paths and class names are the user's text, never markup.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def with_progress(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    errors = Console(stderr=True)
    return track(items, description, total, console=errors, transient=True, disable=not errors.is_terminal)
