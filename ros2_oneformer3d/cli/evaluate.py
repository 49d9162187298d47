"""`oneformer3d evaluate`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from ..errors import InputError
from ..tuning import tune_process
from .common import Device, Engine, LabelledWith, console, with_progress


def evaluate(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled scenes, which are scored as one.")],
    model: Annotated[
        list[str] | None,
        typer.Option(help="A name or a checkpoint; robot by default. For cross-validation, one for each folder."),
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A class whose points count as unlabelled.")] = None,
    labelled_with: LabelledWith = None,
    as_authors: Annotated[
        bool, typer.Option("--as-authors", help="Follow the OneFormer3D code's protocol, quirks included.")
    ] = False,
    colour: Annotated[bool, typer.Option(help="Whether the model sees the scenes' colours.")] = True,
    given_superpoints: Annotated[
        bool, typer.Option(help="Use the scenes' superpoints, or compute them as for a live cloud.")
    ] = True,
    submission: Annotated[Path | None, typer.Option(help="A folder for the ScanNet benchmark's files.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    device: Device = "auto",
    engine: Engine = "auto",
) -> None:
    """Score a model, in percent, over the classes that are present."""
    tune_process()
    from oneformer3d_training.evaluate import Evaluation, Protocol, predictions
    from oneformer3d_training.scenes import find_scenes, label_names
    from oneformer3d_training.submission import write_submission

    from ..segmenter import Segmenter

    models, protocol = model or ["robot"], Protocol(as_authors, ignore or (), colour, given_superpoints)
    if len(models) not in (1, len(data)):
        raise InputError(f"give one model, or one for each of the {len(data)} folders; got {len(models)}")
    folds = [find_scenes(*data)] if len(models) == 1 else [find_scenes(folder) for folder in data]
    evaluation = None
    for name, paths in zip(models, folds, strict=True):
        segmenter = Segmenter.load(name, device, engine=engine)
        if labelled_with:
            protocol = replace(protocol, label_names=label_names(labelled_with, segmenter.config.class_names))
        evaluation = evaluation or Evaluation(segmenter.config, protocol)
        if segmenter.config.classes != evaluation.config.classes:
            raise InputError(f"{name} has other classes than {models[0]}")
        for path, scene, result in with_progress(predictions(segmenter, paths, protocol), "Evaluating", len(paths)):
            evaluation.add(scene, result)
            if submission:
                write_submission(submission, path.stem, result)
    assert evaluation
    per_class, scenes = evaluation.table(), sum(map(len, folds))
    means = evaluation.means(per_class)
    if as_json:
        print(json.dumps({"scenes": scenes, "mean": means, "per_class": per_class}, indent=2))
        return
    measures = [measure for measure, values in per_class.items() if values]
    table = Table(
        f"{scenes} scenes", *(Column(measure, justify="right") for measure in measures), box=None, padding=(0, 1, 0, 0)
    )
    for name in evaluation.config.class_names:
        if any(name in values for values in per_class.values()):
            table.add_row(
                name, *(f"{per_class[measure][name]:.1f}" if name in per_class[measure] else "" for measure in measures)
            )
    table.add_row("mean", *(f"{means[measure]:.1f}" for measure in measures), style="bold")
    console.width = max(console.width, 120)  # A narrower table would cut digits off.
    console.print(table if measures else f"none of the {scenes} scenes has labels")
    console.print(*(f"{measure} {value:.1f}" for measure, value in means.items() if measure not in measures), sep=", ")
