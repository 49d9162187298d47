"""Where labelled frames go. An output's kind follows from its name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ...io import object_list
from ...io.files import WRITABLE, write_labelled
from ...io.messages import FRAME_OUTPUTS
from ...io.picture import PICTURE_SUFFIXES, draw_result, save_picture
from ...scene.world import World
from .frames import Frame

if TYPE_CHECKING:
    from ...io.bags.reader import Bag

BAG_SUFFIXES = (".mcap", ".db3")
SUFFIXES = (*WRITABLE, *object_list.SUFFIXES, *BAG_SUFFIXES, *PICTURE_SUFFIXES)
_MARKER_SECONDS = 2.0

Sink = Callable[[Frame], None]


def check_output(path: Path, source: Path) -> None:
    """A name without a suffix is a folder."""
    if path.suffix and path.suffix.lower() not in SUFFIXES and not path.is_dir():
        raise InputError(f"{path}: an output's name must end in one of {', '.join(SUFFIXES)}, or be a folder's")
    if path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"{path} is the input: choose another name for the output")
    is_taken = path.is_file() or (path.is_dir() and any(path.iterdir()))
    if is_taken and source.resolve() in path.resolve().parents:
        raise InputError(f"{path} is already a part of the input {source}: choose another name for the output")


def write_frame(path: Path, frame: Frame) -> None:
    suffix = path.suffix.lower()
    if suffix in PICTURE_SUFFIXES:
        save_picture(path, draw_result(frame.cloud, frame.result))
    elif suffix in object_list.SUFFIXES:
        object_list.write_objects(path, records_of(frame))
    elif suffix in BAG_SUFFIXES:
        with bag_sink(path) as add:
            add(frame)
    else:
        write_labelled(path, frame.cloud, frame.result)


def records_of(frame: Frame) -> list[dict[str, Any]]:
    return [object_list.record_of(item, **frame.context) for item in frame.result.instances]


@contextmanager
def bag_sink(path: Path, source: "Bag | None" = None, world: World | None = None) -> Iterator[Sink]:
    """What the node would publish, with the source's TF so that RViz can play it alone."""
    from ...io.bags.writer import writing_bag

    if path.is_dir() and any(path.iterdir()):
        raise InputError(
            f"{path} is a folder with files in it: a bag needs a new one. For a file a frame, give --format"
        )
    with writing_bag(path) as bag:
        times: list[tuple[int, int]] = []

        def add(frame: Frame) -> None:
            make = bag.messages(frame.frame_id, frame.stamp)
            if not times:
                bag.write(
                    "/oneformer3d/labels", frame.recorded_at, make.labels(frame.result.classes, 0), is_latched=True
                )
            times[:] = [(frame.stamp, frame.recorded_at)]
            for topic in FRAME_OUTPUTS:
                if topic != "filtered" and (
                    message := make.of_frame(topic, frame.cloud, frame.result, (), _MARKER_SECONDS)
                ):
                    bag.write(f"/oneformer3d/{topic}", frame.recorded_at, message)

        for time, is_static, transforms in source.tf() if source else ():
            bag.write_tf(time, is_static, transforms)
        yield add
        if world and world.version and times:
            (stamp, time), objects = times[0], world.objects()
            make = bag.messages(world.frame, stamp)
            bag.write("/oneformer3d/objects", time, make.detections(objects), is_latched=True)
            bag.write("/oneformer3d/map", time, make.map(world.points(objects), world.classes), is_latched=True)
