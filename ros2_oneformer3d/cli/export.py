"""`oneformer3d export`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .common import console


def export(
    model: Annotated[
        str, typer.Argument(help="A model's name, or the path of a checkpoint such as the authors' .pth.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .safetensors file to write.")],
    half: Annotated[bool, typer.Option(help="Store matrices as float16, at half the size.")] = False,
) -> None:
    """Write a model in this package's own format."""
    from ..checkpoints import load_checkpoint, save_checkpoint

    if output.suffix.lower() != ".safetensors" or output.exists():
        raise InputError(f"{output} must be a new file whose name ends in .safetensors")
    checkpoint = load_checkpoint(model)
    save_checkpoint(output, checkpoint, half)
    console.print(f"wrote {output}. Its licence: {checkpoint.licence}")
