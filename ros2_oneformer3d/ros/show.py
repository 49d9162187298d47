"""The demo's side of the conversation with the node."""

import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import MarkerArray

from ..checkpoints import load_checkpoint
from ..classes import census
from ..io.cloud import Cloud
from ..io.picture import Outline, draw
from ..io.pointcloud2 import columns
from .probe import FRAME, Probe

_CAMERA_HZ = 10


def rviz_command() -> list[str]:
    return ["rviz2", "-d", str(Path(__file__).with_name("oneformer3d.rviz")), "-f", FRAME]


def snapshot(probe: Probe, cloud: Cloud, model: str) -> Image.Image:
    """Drawn from the messages that came back, as any other program would see them."""
    probe.round_trips(cloud, 1)
    outlines = []
    markers = probe.latest["markers"].markers
    for box, caption in zip(markers[1::2], markers[2::2], strict=True):
        turn, shift = box.pose.orientation, box.pose.position
        ends = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply([(end.x, end.y, end.z) for end in box.points])
        colour = round(255 * box.color.r), round(255 * box.color.g), round(255 * box.color.b)
        outlines.append(Outline(ends + np.array([shift.x, shift.y, shift.z]), colour, caption.text.replace("\n", " ")))
    classes = load_checkpoint(model).model.config.classes
    return draw(cloud, columns(probe.latest["cloud"])["label"], classes, outlines, up=np.eye(3)[2])


def play(probe: Probe, frames: Sequence[Cloud]) -> Iterator[str]:
    """Send the frames to and fro for ever, and yield a line about each second."""
    messages = [probe.message(frame) for frame in frames]
    stream = itertools.cycle(messages + messages[-2:0:-1])
    while True:
        began, answers = time.monotonic(), probe.answers
        for tick, message in enumerate(itertools.islice(stream, _CAMERA_HZ), start=1):
            probe.send(message)
            probe.spin(began + tick / _CAMERA_HZ - time.monotonic())
        rate = (probe.answers - answers) / (time.monotonic() - began)
        yield f"{rate:4.1f} of {_CAMERA_HZ} Hz  {census(_names(probe.latest['markers']))}"


def _names(message: MarkerArray) -> list[str]:
    return [marker.text.rpartition("\n")[0] for marker in message.markers if marker.text]
