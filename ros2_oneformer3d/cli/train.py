"""`oneformer3d train`."""

import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from .common import Device, console

_STEPS_TO_A_LINE = 100


def train(
    data: Annotated[Path, typer.Argument(help="A folder of labelled npz scenes.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. Give it again to resume.")],
    recipe: Annotated[str, typer.Option(help="robot, or the path of a YAML recipe.")] = "robot",
    start: Annotated[str | None, typer.Option(help="Weights to start from: robot, or a checkpoint.")] = None,
    stage: Annotated[int | None, typer.Option(min=1, help="Run only this stage of the recipe.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="The steps of each stage, in place of the recipe's.")] = None,
    device: Device = "auto",
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare batches.")] = 1,
) -> None:
    """Train a model. Its state is saved every minute."""
    from oneformer3d_training.recipe import load_recipe
    from oneformer3d_training.train import runs

    from ..devices import choose_device

    for run in runs(load_recipe(recipe), data, output, start, choose_device(device), stage, steps):
        console.print(f"{run.weights_path.parent}: at step {run.step} of {run.stage.steps}, on {run.device}")
        totals, since, began = Counter[str](), run.step, time.monotonic()
        for losses in run.train(workers):
            totals.update(losses)
            if run.step % _STEPS_TO_A_LINE == 0 or run.step == run.stage.steps:
                count = run.step - since
                left = (time.monotonic() - began) / count * (run.stage.steps - run.step) / 60
                terms = "  ".join(f"{name} {total / count:.3f}" for name, total in totals.items())
                console.print(f"step {run.step}  {terms}  {left:.0f} min left")
                totals, since, began = Counter[str](), run.step, time.monotonic()
        console.print(f"weights: {run.weights_path}")
