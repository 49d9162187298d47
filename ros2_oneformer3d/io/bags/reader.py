"""The clouds and transforms in a bag."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection, ConnectionExtRosbag1, QosDurability
from rosbags.typesys import Stores, get_typestore

from ...errors import InputError, first_line
from ..messages import CLOUD
from . import plainly_named
from .transforms import Transforms

_TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


class Bag:
    def __init__(self, reader: AnyReader, topic: str | None) -> None:
        self._reader, clouds = reader, [one for one in reader.connections if one.msgtype == CLOUD and one.msgcount]
        topics = sorted({one.topic for one in clouds})
        if not topics:
            raise InputError(f"it has no PointCloud2 message, only: {', '.join(reader.topics) or 'nothing'}")
        wanted = [name for name in topics if topic is None or name.lstrip("/") == topic.lstrip("/")]
        if len(wanted) != 1:
            raise InputError(f"choose its clouds with --topic, from: {', '.join(topics)}")
        self._clouds = [one for one in clouds if one.topic == wanted[0]]
        self.count, self.transforms = sum(one.msgcount for one in self._clouds), Transforms()
        self.is_latched = all(map(_is_latched, self._clouds))
        for recorded_at, is_static, transforms in self.tf():
            for transform in transforms:
                self.transforms.add(transform, recorded_at, is_static)

    def clouds(self) -> Iterator[tuple[int, Any]]:
        """Each with the time at which it was recorded."""
        return ((time, message) for _, time, message in self._messages(self._clouds))

    def tf(self) -> Iterator[tuple[int, bool, list[Any]]]:
        """The time of recording, whether they are static, and the transforms."""
        for topic, time, message in self._messages(
            [one for one in self._reader.connections if one.msgtype in _TF_TYPES]
        ):
            yield time, topic.endswith("tf_static"), message.transforms

    def _messages(self, connections: list[Any]) -> Iterator[tuple[str, int, Any]]:
        with _unreadable_as_input_error():
            for connection, time, data in self._reader.messages(connections) if connections else ():
                yield connection.topic, time, self._reader.deserialize(data, connection.msgtype)


def _is_latched(connection: Connection) -> bool:
    if isinstance(connection.ext, ConnectionExtRosbag1):
        return bool(connection.ext.latching)
    return {offer.durability for offer in connection.ext.offered_qos_profiles} == {QosDurability.TRANSIENT_LOCAL}


@contextmanager
def open_bag(path: Path, topic: str | None) -> Iterator[Bag]:
    path.stat()  # for the usual error, if it is missing
    with plainly_named(path) as link:
        with _unreadable_as_input_error():
            # Bags from before Iron do not carry their message definitions.
            reader = AnyReader([link], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
            reader.open()
        with closing(reader):
            yield Bag(reader, topic)


@contextmanager
def _unreadable_as_input_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rosbags passes on whatever SQLite, struct or a decompressor raises.
        advice = "for a recording that was interrupted, run `ros2 bag reindex` or `rosbag reindex`"
        raise InputError(f"it is cut off, or is no bag ({first_line(error).rstrip('.')}); {advice}") from error
