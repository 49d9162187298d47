"""`oneformer3d prepare`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..errors import InputError
from .common import Jobs, console
from .filling import fill


def prepare(
    data_set: Annotated[Literal["scannet", "scannet200", "s3dis", "structured3d"], typer.Argument()],
    source: Annotated[Path, typer.Argument(help="Its folder, as downloaded.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill; scenes already in it are kept.")],
    layout: Annotated[
        Literal["raw", "sens", "25k", "mmdet"],
        typer.Option(
            help="The scans as downloaded, ScanNet's frames from .sens or the 25k subset, or mmdetection3d's folder."
        ),
    ] = "raw",
    split: Annotated[
        Path | None, typer.Option(help="A list of the scans to take, such as scannetv2_train.txt.")
    ] = None,
    every: Annotated[int, typer.Option(min=1, help="Take one .sens frame in so many.")] = 100,
    label_table: Annotated[
        Path | None, typer.Option(help="scannetv2-labels.combined.tsv, if it is not beside the scans.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Turn a public data set into scenes for `train` and `evaluate`."""
    from oneformer3d_training.datasets.layouts import open_data_set

    make, sources = open_data_set(data_set, layout, source, label_table, every)
    if split:
        wanted = split.read_text("utf-8-sig", errors="replace").split()
        missing = [name for name in wanted if name not in sources]
        sources = {name: sources[name] for name in wanted if name in sources}
        if not sources:
            raise InputError(f"{source} has none of the scans in {split}")
        if missing:
            console.print(f"{len(missing)} of the scans in {split} are not in {source}: {' '.join(missing)}")
    fill(output, make, sources, {"data_set": data_set, "layout": layout, "every": every}, jobs)
