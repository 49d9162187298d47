"""`oneformer3d download`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import console


def download(
    model: Annotated[str, typer.Argument(help="A model's name, or the path of a checkpoint.")] = "robot",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder to copy the image encoder to, for another machine.")
    ] = None,
) -> None:
    """Fetch all that a model needs, so that it also runs offline."""
    from ..checkpoints import load_checkpoint
    from ..checkpoints.encoder import download_encoder
    from ..checkpoints.sources import find_weights

    needs_encoder = load_checkpoint(model).model.config.image is not None
    console.print(f"the weights are at {find_weights(model)}")
    if needs_encoder:
        console.print(f"the image encoder is at {download_encoder(output)}")
