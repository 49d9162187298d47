"""What the benchmark measures."""

import resource
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import prod

import torch

from ..devices import wait_for
from ..errors import InputError, first_line
from ..geometry.level import level
from ..geometry.points import Points
from ..geometry.voxels import describe, find_voxels
from ..io.cloud import Cloud, readings
from ..result import Result
from ..segmenter import Segmenter
from ..sparse.engines import installed_engines
from ..threads import sharing_cores
from .runner import Runner

WARM_UP_RUNS = 2
_PRODUCT_EDGE = {"cpu": 2048, "cuda": 8192}


def stage_seconds(segmenter: Segmenter, cloud: Cloud, runs: int) -> dict[str, list[float]]:
    """`segment` runs from the cloud in host memory to each point's label in host memory."""
    seconds = defaultdict(list)
    for _ in range(WARM_UP_RUNS + runs):
        began = time.perf_counter()
        result = _segment(segmenter, cloud)
        if not len(result.label) or not len(result.voxel_xyz):
            raise InputError("a cloud has no valid point")
        for stage, value in (result.seconds | {"segment": time.perf_counter() - began}).items():
            seconds[stage].append(value)
    return {stage: values[WARM_UP_RUNS:] for stage, values in seconds.items()}


def peak_bytes(device: torch.device) -> dict[str, int]:
    on_host = {"resident": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
    return on_host | ({"on the GPU": torch.cuda.max_memory_reserved(device)} if device.type == "cuda" else {})


def product_rate(segmenter: Segmenter) -> float:
    """FLOP/s, in the engine's precision and on all threads."""
    edge = _PRODUCT_EDGE[segmenter.device.type]
    matrix = torch.rand(edge, edge, device=segmenter.device).to(segmenter.engine.runner.dtype)
    return 2 * edge**3 / min(_timed(lambda: matrix @ matrix, segmenter.device, 3))


def size_of_work(segmenter: Segmenter, cloud: Cloud) -> tuple[int, int]:
    """Voxels; and operations in matrix products and attention, as the torch engine does them."""
    from torch.utils.flop_counter import FlopCounterMode  # Imported earlier, it would add to the peak memory.

    # torch's counter knows attention on a GPU, but not on a CPU.
    attention = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    on_cpu = {attention: lambda query, key, *_, **__: 4 * prod(query) * key[-2]}
    plain = Segmenter(segmenter.model, str(segmenter.device), engine="torch")
    with FlopCounterMode(display=False, custom_mapping=on_cpu) as counter:
        voxels = len(_segment(plain, cloud).voxel_xyz)
    return voxels, counter.get_total_flops()


@torch.inference_mode()
def backbone_seconds(segmenter: Segmenter, cloud: Cloud, runs: int) -> dict[str, list[float] | str]:
    """For each installed engine, the time from level-0 neighbours to features with no CUDA graph; or its fault."""
    device, config = segmenter.device, segmenter.config.input
    points = Points.valid_among(cloud.xyz, cloud.rgb, device, None, cloud.viewpoint, readings(cloud.viewpoint))
    xyz = level(points, None, config).apply(points.xyz)
    voxels = describe(*find_voxels(xyz, config, is_limited=False), xyz, points.rgb, config)[0]
    outcomes: dict[str, list[float] | str] = {}
    for name in installed_engines(device):
        try:
            with sharing_cores():
                outcomes[name] = _timed(partial(Runner(segmenter.model, device, name).backbone, voxels), device, runs)
        except Exception as error:  # A broken peer must not cost the other figures.
            outcomes[name] = f"failed: {first_line(error)}"
    return outcomes


def _segment(segmenter: Segmenter, cloud: Cloud) -> Result:
    return segmenter.segment(cloud.xyz, cloud.rgb, viewpoint=cloud.viewpoint, within=readings(cloud.viewpoint))


def _timed(work: Callable[[], object], device: torch.device, runs: int) -> list[float]:
    seconds = []
    for _ in range(WARM_UP_RUNS + runs):
        began = time.perf_counter()
        work()
        wait_for(device)
        seconds.append(time.perf_counter() - began)
    return seconds[WARM_UP_RUNS:]
