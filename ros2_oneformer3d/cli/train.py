"""`oneformer3d train`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import Device, LabelledWith, console, with_progress

if TYPE_CHECKING:
    from oneformer3d_training.train import Run

_STEPS_TO_A_LINE = 100


def train(
    data: Annotated[
        list[Path], typer.Argument(help="Folders of labelled PLY, PCD or npz scenes. One given twice counts twice.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. Give it again to resume.")],
    start: Annotated[str | None, typer.Option(help="Weights to start from: a model's name, or a checkpoint.")] = None,
    recipe: Annotated[
        str | None, typer.Option(help="A recipe's name or path; by default robot, or finetune with --start.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(help="A file with a class on each line, in place of the model's.")
    ] = None,
    add_class: Annotated[list[str] | None, typer.Option(help="A class to append, as name or name,#rrggbb.")] = None,
    labelled_with: LabelledWith = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", help="Change the recipe, as in model.decoder.layers=2.")
    ] = None,
    validation: Annotated[Path | None, typer.Option(help="Scenes on which to choose best.safetensors.")] = None,
    stage: Annotated[int | None, typer.Option(min=1, help="Run only this stage of the recipe.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="The steps of each stage, in place of the recipe's.")] = None,
    device: Device = "auto",
    engine: Annotated[str, typer.Option(help="Of sparse convolution: torch, or on a GPU triton.")] = "torch",
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare batches.")] = 1,
    threads: Annotated[int, typer.Option(min=0, help="CPU threads; 0 takes the cores that the workers leave.")] = 0,
    feature_cache: Annotated[
        Path | None, typer.Option(help="A folder for the images' features, which runs can share.")
    ] = None,
    save_seconds: Annotated[float, typer.Option(min=0, help="Time between saves.")] = 60,
) -> None:
    """Train a model, or fine-tune one. Under torchrun, every process takes part."""
    import torch

    from oneformer3d_training.processes import joining
    from oneformer3d_training.recipe_files import load_recipe
    from oneformer3d_training.scenes import find_scenes
    from oneformer3d_training.train import Job, runs

    from ..devices import choose_device

    torch.set_num_threads(threads or max(torch.get_num_threads() - workers, 1))
    plan = load_recipe(
        recipe or ("finetune" if start else "robot"), overrides or (), start, classes, add_class or (), labelled_with
    )
    scenes, held_out = find_scenes(*data), find_scenes(validation) if validation else []
    with joining(choose_device(device)) as process:
        for run in runs(
            Job(plan, scenes, process, held_out, workers, save_seconds, engine, feature_cache),
            output,
            start,
            stage,
            steps,
        ):
            if process.rank == 0:
                _follow(run)
            else:
                for _ in run.train():
                    pass


def _follow(run: "Run") -> None:
    from tensorboardX import SummaryWriter

    console.print(f"{run.folder}: at step {run.step} of {run.steps}, on {run.job.process.device}")
    totals, since = Counter[str](), run.step
    with SummaryWriter(str(run.folder.resolve()), purge_step=run.step + 1) as board:
        for report in with_progress(run.train(), "Training", run.steps - run.step):
            totals.update(report.losses)
            for group, values in (("loss", report.losses), ("validation", report.scores)):
                for name, value in values.items():
                    board.add_scalar(f"{group}/{name.replace(' ', '_')}", value, run.step)
            if run.step % _STEPS_TO_A_LINE == 0 or run.step == run.steps:
                console.print(
                    f"step {run.step}",
                    *(f"{name} {total / (run.step - since):.3f}" for name, total in totals.items()),
                    sep="  ",
                )
                totals, since = Counter[str](), run.step
            if report.scores:
                console.print("validation", *(f"{name} {value:.1f}" for name, value in report.scores.items()), sep="  ")
    console.print(f"weights: {run.weights_path}")
