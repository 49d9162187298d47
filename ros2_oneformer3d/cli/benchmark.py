"""`oneformer3d benchmark`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.table import Column, Table

from ..io.cloud import Cloud
from ..tuning import tune_process
from .common import Device, Engine, Model, console


def benchmark(
    clouds: Annotated[list[Path] | None, typer.Argument(help="Cloud files; by default, a frame of the demo.")] = None,
    frames: Annotated[int, typer.Option(min=1, help="Timed runs of each cloud.")] = 30,
    node: Annotated[bool, typer.Option(help="Also time the node over DDS, which needs ROS.")] = True,
    peers: Annotated[bool, typer.Option(help="Also time the U-Net on every other installed engine.")] = True,
    threads: Annotated[int, typer.Option(min=0, help="The most CPU threads; 0 is one for each core.")] = 0,
    model: Model = "robot",
    device: Device = "auto",
    engine: Engine = "auto",
) -> None:
    """Time each stage, the round trip through the node, the arithmetic floor and the other engines."""
    tune_process()
    import torch

    from ..devices import describe_device
    from ..inference import measure
    from ..io.clip import demo_clip
    from ..io.files import read_cloud
    from ..segmenter import Segmenter

    inputs = {str(path): read_cloud(path) for path in clouds} if clouds else {"demo frame": demo_clip()[0]}
    if threads:
        torch.set_num_threads(threads)
    segmenter = Segmenter.load(model, device, engine=engine)
    console.print(f"{describe_device(segmenter.device)}, torch {torch.__version__}, {frames} runs")
    console.print(f"using {segmenter.engine}")
    stages = {name: measure.stage_seconds(segmenter, cloud, frames) for name, cloud in inputs.items()}
    memory = ", ".join(f"{size / 1e6:,.0f} MB {place}" for place, size in measure.peak_bytes(segmenter.device).items())
    rate = measure.product_rate(segmenter)
    console.print(f"peak memory {memory}; a large matrix product runs at {rate / 1e9:,.0f} GFLOP/s")
    trips = _round_trips(inputs, frames, model=model, device=device, threads=threads, engine=engine) if node else {}
    for name, cloud in inputs.items():
        seconds, (voxels, flops) = stages[name], measure.size_of_work(segmenter, cloud)
        console.print(f"\n{name}: {len(cloud.xyz):,} points, {voxels:,} voxels, {flops / 1e9:.1f} GFLOP")
        table = Table("ms", Column("median", justify="right"), Column("p99", justify="right"), "", box=None)
        for stage, values in (seconds | ({"node, round trip": trips[name]} if node else {})).items():
            table.add_row(stage, *_milliseconds(values))
        table.add_row("arithmetic floor", f"{1000 * flops / rate:.1f}")
        backbones = measure.backbone_seconds(segmenter, cloud, frames) if peers else {}
        for peer, outcome in backbones.items():
            if isinstance(outcome, str):
                table.add_row(f"U-Net, {peer}", "", "", outcome)
            else:
                ratio = np.median(outcome) / np.median(np.asarray(backbones[segmenter.engine.runner.engine]))
                table.add_row(f"U-Net, {peer}", *_milliseconds(outcome), f"{ratio:.2f}x")
        console.print(table)


def _milliseconds(seconds: list[float]) -> list[str]:
    return [f"{1000 * value:.1f}" for value in np.percentile(seconds, [50, 99])]


def _round_trips(inputs: dict[str, Cloud], frames: int, **parameters: object) -> dict[str, list[float]]:
    from ..inference.measure import WARM_UP_RUNS
    from ..ros import sandbox
    from ..ros.probe import probing

    sandbox.go_private()
    with sandbox.running(sandbox.node_command("/", **parameters)) as node, probing(node) as probe:
        probe.connect()
        return {name: probe.round_trips(cloud, WARM_UP_RUNS + frames)[WARM_UP_RUNS:] for name, cloud in inputs.items()}
