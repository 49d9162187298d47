"""`oneformer3d benchmark`."""

import time
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from rich.table import Column, Table

from ..io.cloud import Cloud
from .common import Device, Model, console

if TYPE_CHECKING:
    from ..segmenter import Segmenter

_WARM_UP_FRAMES = 3


def benchmark(
    clouds: Annotated[list[Path] | None, typer.Argument(help="Cloud files; by default, a frame of the demo.")] = None,
    frames: Annotated[int, typer.Option(min=1, help="Timed runs of each cloud.")] = 30,
    node: Annotated[bool, typer.Option(help="Also time the node over DDS, which needs ROS.")] = True,
    threads: Annotated[int, typer.Option(min=0, help="CPU threads; 0 is the node's default.")] = 0,
    model: Model = "robot",
    device: Device = "auto",
) -> None:
    """Time each stage, and the round trip from sending a cloud to receiving ~/cloud and ~/markers."""
    import torch

    from ..devices import describe_device, thread_count
    from ..io.clip import demo_clip
    from ..io.files import read_cloud
    from ..segmenter import Segmenter

    inputs = {str(path): read_cloud(path) for path in clouds} if clouds else {"demo frame": demo_clip()[0]}
    torch.set_num_threads(thread_count(threads))
    segmenter = Segmenter.load(model, device)
    console.print(f"{describe_device(segmenter.device)}, torch {torch.__version__}, {frames} runs")
    trips = _round_trips(inputs, frames, model=model, device=device, threads=threads) if node else {}
    for name, cloud in inputs.items():
        seconds, voxels, flops = _stages(segmenter, cloud, frames)
        if node:
            seconds["node, round trip"] = trips[name]
        console.print(f"\n{name}: {len(cloud.xyz):,} points, {voxels:,} voxels, {flops / 1e9:.1f} GFLOP")
        table = Table("ms", Column("median", justify="right"), Column("p99", justify="right"), box=None)
        for stage, values in seconds.items():
            table.add_row(stage, *(f"{1000 * value:.1f}" for value in np.percentile(values, [50, 99])))
        console.print(table)


def _stages(segmenter: "Segmenter", cloud: Cloud, frames: int) -> tuple[dict[str, list[float]], int, int]:
    from ..model.cost import count_flops

    xyz, seconds = cloud.within().xyz, defaultdict(list)
    for _ in range(_WARM_UP_FRAMES + frames):
        began = time.perf_counter()
        result = segmenter.segment(xyz, cloud.rgb, viewpoint=cloud.viewpoint)
        for stage, value in (result.seconds | {"Segmenter.segment": time.perf_counter() - began}).items():
            seconds[stage].append(value)
    flops = count_flops(lambda: segmenter.segment(xyz, cloud.rgb, viewpoint=cloud.viewpoint))
    return {stage: values[_WARM_UP_FRAMES:] for stage, values in seconds.items()}, len(result.voxel_xyz), flops


def _round_trips(inputs: dict[str, Cloud], frames: int, **parameters: object) -> dict[str, list[float]]:
    from ..ros import sandbox
    from ..ros.probe import probing

    sandbox.go_private()
    with sandbox.running(sandbox.node_command("/", **parameters)) as node, probing(node) as probe:
        probe.connect()
        return {
            name: probe.round_trips(cloud, _WARM_UP_FRAMES + frames)[_WARM_UP_FRAMES:] for name, cloud in inputs.items()
        }
