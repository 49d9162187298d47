"""Fill a folder with scenes: in parallel, going on where it stopped, and past a source that cannot be read."""

import json
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ros2_oneformer3d.errors import InputError
from ros2_oneformer3d.io.atomic import replacing

from .scenes import Scene, save_scene

Maker = Callable[[Any], Iterable[tuple[str, Scene]]]
"""From one source to its scenes, each with what is added to the source's name for its file."""

_maker: list[Maker] = []  # Sent to each worker once, because it may be large.


@dataclass(frozen=True)
class Outcome:
    name: str
    was_there: bool = False
    problem: str = ""


def write_scenes(
    folder: Path, make: Maker, sources: Mapping[str, Any], options: Mapping[str, Any], jobs: int | None
) -> Iterator[Outcome]:
    """`options` is whatever else decides the scenes: a folder never mixes two sets of them."""
    record, record_path = json.dumps(options, sort_keys=True), folder / ".done" / "options.json"
    if record_path.exists() and (earlier := record_path.read_text()) != record:
        raise InputError(f"{folder} was filled with other options, {earlier}: choose another folder")
    waiting = {name: source for name, source in sources.items() if not _is_done(folder, name)}
    yield from (Outcome(name, was_there=True) for name in sources if name not in waiting)
    pool = ProcessPoolExecutor(jobs or len(os.sched_getaffinity(0)), get_context("spawn"), _start_worker, (make,))
    try:
        for task in as_completed(pool.submit(_write, folder, name, source) for name, source in waiting.items()):
            if not task.result().problem and not record_path.exists():
                with replacing(record_path) as file:
                    file.write(record.encode())
            yield task.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _is_done(folder: Path, name: str) -> bool:
    receipt = folder / ".done" / f"{name}.json"
    return receipt.exists() and all((folder / file).exists() for file in json.loads(receipt.read_bytes()))


def _start_worker(make: Maker) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    os.environ["OMP_NUM_THREADS"] = "1"  # for what is imported later
    threadpool_limits(1)
    _maker.append(make)


def _write(folder: Path, name: str, source: Any) -> Outcome:
    files = []
    try:
        for suffix, scene in _maker[0](source):
            files.append(f"{name}{suffix}.npz")
            save_scene(folder / files[-1], scene)
    except Exception as error:  # A damaged file can fail in any way, in any of several libraries.
        return Outcome(
            name, problem=str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
        )
    with replacing(folder / ".done" / f"{name}.json") as file:
        file.write(json.dumps(files).encode())
    return Outcome(name)
