"""`oneformer3d simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .common import console, with_progress


def simulate(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill; rooms already in it are kept.")],
    rooms: Annotated[int, typer.Option(min=1)] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The first room's number. A number always gives the same room.")] = 0,
    frames: Annotated[
        int, typer.Option(min=0, help="Unrelated camera frames of each room, beside its fused scan.")
    ] = 4,
    path_frames: Annotated[int, typer.Option(min=0, help="Frames of a camera that moves through each room.")] = 0,
    furniture: Annotated[
        Path | None, typer.Option(help="A folder of Sweet Home 3D libraries (.sh3f), to use beside generated shapes.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes; by default, one for each core.")] = None,
) -> None:
    """Make labelled scans and camera frames of random furnished rooms."""
    from oneformer3d_training.simulator.catalogue import load_catalogue
    from oneformer3d_training.simulator.generate import Shots, write_rooms

    if output.is_file():
        raise InputError(f"{output} is a file: the output must be a folder")
    catalogue = load_catalogue(furniture) if furniture else {}
    done = write_rooms(output, range(seed, seed + rooms), catalogue, Shots(frames, path_frames), jobs)
    written = sum(with_progress(done, "Simulating", rooms))
    console.print(f"{output}: {written} rooms written, {rooms - written} already there")
