"""A file or a bag as labelled frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import KDTree

from ...errors import InputError, UnitError, naming
from ...geometry.boxes import Box
from ...geometry.up import Up
from ...io.cloud import NEAREST_READING, Cloud, Hints
from ...io.files import read_cloud
from ...io.frames import frame_name
from ...io.messages import nanoseconds
from ...io.pointcloud2 import decode
from ...result import Result
from ...scene.poses import POSE_TOLERANCE, CloudHeader, Fix, base_by_tf, fix_by_tf
from ...scene.problems import Cause, Problem
from ...scene.stream import MAX_RANGE, Options, Stream
from ...scene.world import World
from ...segmenter import Segmenter

if TYPE_CHECKING:
    from ...io.bags.reader import Bag

_WIDEST_SPACING = 0.25  # metres between neighbouring points
_UNIT_ADVICE = "Give its unit, as in --unit mm"


@dataclass(frozen=True)
class Job:
    segmenter: Segmenter
    hints: Hints
    up: Up
    max_range: float | None
    topic: str | None
    world_frame: str


@dataclass(frozen=True)
class Frame:
    cloud: Cloud
    result: Result
    """In the cloud's own unit."""
    frame_id: str = "map"
    stamp: int = 0
    recorded_at: int = 0
    context: dict[str, Any] = field(default_factory=dict)
    """What tells it from the other frames of its input."""


def file_frame(job: Job, path: Path, progress: Callable[[float], None]) -> Frame:
    cloud = read_cloud(path, job.hints)
    unit, up = cloud.unit or job.hints.unit, cloud.arrays.get("up", "auto") if job.up == "auto" else job.up
    metric = _in_metres(cloud, unit)
    is_camera = cloud.viewpoint is not None
    within = (NEAREST_READING * is_camera, job.max_range or np.inf) if is_camera or job.max_range else None
    with naming(path):
        try:
            if not unit and (spacing := _spacing(cloud.xyz)) > _WIDEST_SPACING:
                raise UnitError(f"its points are {spacing:.3g} m apart: is it in millimetres or centimetres?")
            superpoints = cloud.arrays.get("superpoints")
            result = job.segmenter.segment(
                metric.xyz, cloud.rgb, up, metric.viewpoint, superpoints, within=within, progress=progress
            )
        except UnitError as error:
            raise InputError(f"{error} {_UNIT_ADVICE}") from error
        if not len(result.voxel_xyz):
            raise InputError(f"none of its {len(cloud.xyz)} points is valid")
    return Frame(cloud, _in_unit(result, unit))


def bag_frames(job: Job, bag: "Bag", world: World, say: Callable[[str], None]) -> Iterator[Frame | InputError]:
    """Yields every frame as the node would treat it, or its error, and says what the node would report."""
    stream = Stream(job.segmenter, world)
    unit = job.hints.unit
    options = Options(job.up, (NEAREST_READING, job.max_range or MAX_RANGE))
    said_causes: set[Cause] = set()
    said_sources: set[str] = set()
    for number, (recorded_at, message) in enumerate(bag.clouds()):
        stamp = nanoseconds(message.header.stamp)
        header = CloudHeader(frame_name(message.header.frame_id), stamp, recorded_at, bag.is_latched)
        try:
            cloud = decode(message)
            tracked = stream.process(_in_metres(cloud, unit), header, partial(_locate, job, bag), options)
        except InputError as error:
            yield InputError(f"frame {number}: {error} {_UNIT_ADVICE if isinstance(error, UnitError) else ''}".strip())
            continue
        if tracked.up_source not in said_sources:
            said_sources.add(tracked.up_source)
            say(f"up comes from {tracked.up_source}")
        if tracked.jump:
            say(f"frame {number}: {tracked.jump.text}")
            said_causes.add(tracked.jump.cause)
        for problem in filter(None, [tracked.fix.problem, *world.problems()]):
            if problem.cause not in said_causes:
                said_causes.add(problem.cause)
                say(f"frame {number}: {'no map, as ' if problem is tracked.fix.problem else ''}{problem.text}")
        context = {"frame": number, "stamp": f"{stamp // 10**9}.{stamp % 10**9:09}", "frame_id": header.frame}
        yield Frame(cloud, _in_unit(tracked.result, unit), header.frame, stamp, recorded_at, context)


def _locate(job: Job, bag: "Bag", header: CloudHeader) -> Fix:
    if job.up != "auto":  # An `up` that the user gives is not to be overruled by the bag.
        return Fix(job.world_frame, problem=Problem(Cause.NO_POSE, "--up sets the bag's TF aside"), is_exact=True)
    look_up = partial(bag.transforms.look_up, header.frame, header.stamp, header.received_at)
    fix = fix_by_tf(look_up, header.frame, job.world_frame, POSE_TOLERANCE)
    return replace(fix, on_base=base_by_tf(look_up, header.frame, job.world_frame), is_exact=True)


def _in_metres(cloud: Cloud, unit: float | None) -> Cloud:
    if unit in (None, 1):
        return cloud
    viewpoint = None if cloud.viewpoint is None else cloud.viewpoint * unit
    return replace(cloud, xyz=cloud.xyz * np.float64(unit), viewpoint=viewpoint)


def _in_unit(result: Result, unit: float | None) -> Result:
    if not unit or unit == 1:
        return result
    found = [
        replace(item, box=Box(item.box.center / unit, item.box.size / unit, item.box.rotation))
        for item in result.instances
    ]
    return replace(result, instances=found, voxel_xyz=result.voxel_xyz / unit)


def _spacing(xyz: np.ndarray) -> float:
    """The usual distance to a point's nearest neighbour, in a slab through the middle. 0 for too few points to tell."""
    x = xyz[:, 0]
    if len(sample := np.unique(x[:: 1 + len(x) // 10_000])) < 100:
        return 0
    share = min(20_000 / len(x), 0.5)
    low, high = np.quantile(sample[np.isfinite(sample)], [0.5 - share, 0.5 + share])
    slab = xyz[(x >= low) & (x <= high)][:100_000]
    slab = np.unique(slab[np.isfinite(slab).all(1)], axis=0)
    return float(np.median(KDTree(slab).query(slab[:: 1 + len(slab) // 500], 2)[0][:, 1])) if len(slab) > 1000 else 0
