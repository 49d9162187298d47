"""A ROS 2 bag with the node's topics."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import numpy as np
from rosbags.interfaces import Nodetype, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ..messages import Messages, nanoseconds
from . import plainly_named
from .vision_types import VISION_TYPES

_VERSION: Final = 8  # Humble cannot read the QoS of later ones.
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    """It is also the `Kit` for its messages."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._store, self._connections = writer, get_typestore(Stores.ROS2_JAZZY), dict[str, Any]()
        types: dict[str, Any] = {}
        for name, fields in VISION_TYPES.items():
            types |= get_types_from_msg("\n".join(fields), f"vision_msgs/msg/{name}")
        self._store.register(types)

    def new(self, kind: str, /, **fields: Any) -> Any:
        defaults = {name: self._default(*form) for name, form in self._store.fielddefs[kind][1] if name not in fields}
        if kind == "geometry_msgs/msg/Quaternion" and not fields:
            defaults["w"] = 1.0
        return self._store.types[kind](**defaults, **fields)

    def blank(self, size: int) -> np.ndarray:
        return np.empty(size, np.uint8)

    def messages(self, frame_id: str, stamp: int) -> Messages:
        return Messages(self, self._header(frame_id, stamp))

    def write(self, topic: str, time: int, message: Any, is_latched: bool = False) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            qos = [_LATCHED] if is_latched else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store, offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], time, self._store.serialize_cdr(message, kind))

    def write_tf(self, time: int, is_static: bool, transforms: list[Any]) -> None:
        """A ROS 1 header has a field more, so each is made anew."""
        copies = [
            self.new(
                "geometry_msgs/msg/TransformStamped",
                header=self._header(one.header.frame_id, nanoseconds(one.header.stamp)),
                child_frame_id=one.child_frame_id.lstrip("/"),
                transform=one.transform,
            )
            for one in transforms
        ]
        self.write(
            "/tf_static" if is_static else "/tf", time, self.new("tf2_msgs/msg/TFMessage", transforms=copies), is_static
        )

    def _header(self, frame_id: str, stamp: int) -> Any:
        time = self.new("builtin_interfaces/msg/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)
        return self.new("std_msgs/msg/Header", stamp=time, frame_id=frame_id.lstrip("/"))

    def _default(self, form: Nodetype, details: Any) -> Any:
        if form == Nodetype.BASE:
            return "" if details[0] == "string" else 0
        if form == Nodetype.NAME:
            return self.new(details)
        (inner_form, inner), count = details
        return np.zeros(count * (form == Nodetype.ARRAY), inner[0]) if inner_form == Nodetype.BASE else []


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    """A single .mcap or .db3 file, or else a bag's folder, in MCAP."""
    storage = StoragePlugin.SQLITE3 if path.suffix.lower() == ".db3" else StoragePlugin.MCAP
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".part", f".{path.name}.", path.parent) as drafts, plainly_named(Path(drafts)) as link:
        with Writer(
            folder := link / ("bag" if path.suffix else path.name), version=_VERSION, storage_plugin=storage
        ) as writer:
            yield BagWriter(writer)
        (next(folder.glob(f"*{path.suffix.lower()}")) if path.suffix else folder).replace(path)
