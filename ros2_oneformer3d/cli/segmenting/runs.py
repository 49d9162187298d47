"""The three kinds of input: a file, a bag, and a folder of these."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...classes import census
from ...errors import InputError, describe, naming
from ...io import object_list
from ...io.bags import is_bag
from ...io.files import DEPTH_IMAGES, READABLE, WRITABLE
from ...io.picture import PICTURE_SUFFIXES
from ...result import Instance
from ...scene.world import MAP_VOXELS, World
from ..common import console, progress_bar
from .frames import Frame, Job, bag_frames, file_frame
from .outputs import BAG_SUFFIXES, bag_sink, records_of, write_frame


@dataclass
class Outcome:
    first: Frame | None = None
    records: list[dict[str, Any]] = field(default_factory=list)
    failures: int = 0
    attempts: int = 0


def run_file(job: Job, source: Path, outputs: list[Path], suffix: str | None, lists_objects: bool = True) -> Outcome:
    paths = [_inside(output, Path(source.name), suffix) if _is_folder(output) else output for output in outputs]
    if any(path.exists() and source.exists() and path.samefile(source) for path in paths):
        raise InputError(f"the output would replace the input {source}: choose another folder")
    with progress_bar("Segmenting", is_shown=lists_objects) as progress:
        frame = file_frame(job, source, progress)
        for path in paths:
            write_frame(path, frame)
    objects, name = frame.result.instances, "" if lists_objects else f"{source}: "
    console.print(
        f"{name}{len(frame.cloud.xyz):,} points, up {_triple(frame.result.up)}: {census(item.name for item in objects)}"
    )
    _list(objects if lists_objects else [])
    return Outcome(frame, records_of(frame), attempts=1)


def run_bag(job: Job, source: Path, outputs: list[Path], suffix: str | None, lists_objects: bool = True) -> Outcome:
    from ...io.bags.reader import open_bag

    outcome, names = Outcome(), dict[int, str]()
    world = World(job.segmenter.config.classes, job.world_frame, MAP_VOXELS)
    with naming(source), open_bag(source, job.topic) as bag, ExitStack() as stack:
        folders = [path for path in outputs if _is_folder(path) and suffix]
        bags = [path for path in outputs if path.suffix.lower() in BAG_SUFFIXES or (_is_folder(path) and not suffix)]
        lists = [path for path in outputs if path.suffix.lower() in object_list.SUFFIXES]
        singles = [path for path in outputs if path not in (*folders, *bags, *lists)]
        if bag.count > 1 and (cloud := next((path for path in singles if path.suffix.lower() in WRITABLE), None)):
            advice = f"write a bag with -o NAME.mcap, or a file for each with -o FOLDER --format {cloud.suffix[1:]}"
            raise InputError(f"it has {bag.count} clouds, and {cloud} could hold only one: {advice}")
        sinks = [stack.enter_context(bag_sink(path, bag, world)) for path in bags]
        progress = stack.enter_context(progress_bar("Segmenting", is_shown=lists_objects))
        for frame in bag_frames(job, bag, world, console.print):
            outcome.attempts += 1
            progress(outcome.attempts / bag.count)
            if isinstance(frame, InputError):
                outcome.failures += 1
                if outcome.failures <= 5:
                    console.print(f"{source}: {frame}")
                continue
            numbered = [folder / f"{frame.context['frame']:06}{suffix}" for folder in folders]
            for path in numbered if outcome.first else numbered + singles:
                write_frame(path, frame)
            for add in sinks:
                add(frame)
            outcome.first = outcome.first or frame
            outcome.records += records_of(frame) if lists or not lists_objects else []
            names |= {item.id: item.name for item in frame.result.instances}
        if not outcome.first:
            raise InputError("none of its clouds could be used")
        for path in lists:
            object_list.write_objects(path, outcome.records)
    objects = world.objects()
    found = (
        f"in {world.frame}: {census(item.name for item in objects)}"
        if world.version
        else f"seen: {census(names.values())}"
    )
    console.print(f"{source}: {outcome.attempts - outcome.failures} frames; {found}")
    _list(objects if lists_objects else [])
    return outcome


def run_folder(job: Job, source: Path, outputs: list[Path], suffix: str | None) -> Outcome:
    folders, files = [path for path in outputs if _is_folder(path)], [path for path in outputs if not _is_folder(path)]
    if odd := [path for path in files if path.suffix.lower() not in (*object_list.SUFFIXES, *PICTURE_SUFFIXES)]:
        raise InputError(f"{odd[0]} could hold only one of the folder's clouds: give a folder as the output")
    inputs, outcome = list(_inputs(source, bool(job.hints.intrinsics))), Outcome()
    if not inputs:
        raise InputError(f"{source} holds no bag, and no file that ends in one of {', '.join(READABLE)}")
    taken = {path.resolve() for path in inputs}
    with progress_bar("Segmenting") as progress:
        for path in inputs:
            name, run = path.relative_to(source), run_bag if is_bag(path) else run_file
            try:
                if run is run_bag and suffix:  # Its frames get a folder.
                    targets = [folder / name.with_name(name.name.replace(".", "_")) for folder in folders]
                else:
                    targets = [_inside(folder, name, ".mcap" if run is run_bag else suffix) for folder in folders]
                if clash := next((target for target in targets if target.resolve() in taken), None):
                    raise InputError(f"{path}: its output {clash} is an input, or another file's output")
                taken |= {target.resolve() for target in targets}
                pictures = [] if outcome.first else [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
                done = run(job, path, targets + pictures, suffix, lists_objects=False)
            except (InputError, OSError, MemoryError) as error:
                console.print(f"failed: {describe(error)}")
                done = Outcome(failures=1)
            outcome.first, outcome.attempts = outcome.first or done.first, outcome.attempts + 1
            outcome.failures += bool(done.failures)
            outcome.records += [{"file": str(name)} | record for record in done.records]
            progress(outcome.attempts / len(inputs))
    for path in files:
        if path.suffix.lower() in object_list.SUFFIXES:
            object_list.write_objects(path, outcome.records)
    return outcome


def _inputs(folder: Path, takes_images: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        suffix = path.suffix.lower()
        if path.name.startswith("."):
            continue
        if is_bag(path):
            yield path
        elif path.is_dir():
            yield from () if path.is_symlink() else _inputs(path, takes_images)
        # Beside depth images lie colour images, and text files of poses.
        elif (
            suffix in READABLE
            and (suffix in DEPTH_IMAGES) == takes_images
            and (not takes_images or "depth" in f"{folder.name}/{path.name}".lower())
        ):
            yield path


def _is_folder(path: Path) -> bool:
    return path.is_dir() or not path.suffix


def _inside(folder: Path, name: Path, suffix: str | None) -> Path:
    """An input's whole name is kept, so that a.ply and a.xyz get different outputs."""
    suffix = suffix or (name.suffix.lower() if name.suffix.lower() in WRITABLE else ".ply")
    return folder / (name if name.suffix.lower() == suffix else name.with_name(name.name + suffix))


def _list(objects: list[Instance]) -> None:
    for item in objects:
        place = f"at {_triple(item.box.center)}, size {_triple(item.box.size)}"
        console.print(f"{item.id:4}  {item.name:15} {item.score:4.0%}  {place}")


def _triple(values: Any) -> str:
    return f"({', '.join(f'{round(value, 2) + 0.0:.2f}' for value in values.tolist())})"
