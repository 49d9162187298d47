"""`oneformer3d evaluate`."""

import json
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer
from rich.table import Column, Table

from .common import Device, Model, console, with_progress


def evaluate(
    data: Annotated[Path, typer.Argument(help="A folder of labelled npz scenes.")],
    model: Model = "robot",
    device: Device = "auto",
    colour: Annotated[bool, typer.Option(help="Whether the model sees the scenes' colours.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Score a model, in percent, over the classes that are present."""
    from oneformer3d_training import evaluate as evaluation
    from oneformer3d_training.scenes import find_scenes

    from ..segmenter import Segmenter

    paths = find_scenes(data)
    scenes = with_progress(paths, "Evaluating", len(paths))
    per_class = evaluation.evaluate(Segmenter.load(model, device), scenes, colour).table()
    means = {measure: fmean(values.values()) for measure, values in per_class.items() if values}
    if as_json:
        print(json.dumps({"scenes": len(paths), "mean": means, "per_class": per_class}, indent=2))
        return
    table = Table(f"{len(paths)} scenes", *(Column(measure, justify="right") for measure in means), box=None)
    for name in per_class["IoU"]:
        table.add_row(
            name, *(f"{per_class[measure][name]:.1f}" if name in per_class[measure] else "" for measure in means)
        )
    table.add_row("mean", *(f"{value:.1f}" for value in means.values()), style="bold")
    console.print(table)
