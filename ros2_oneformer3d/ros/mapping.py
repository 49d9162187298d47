"""The map's topics and services."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ..errors import InputError
from ..io.atomic import superseding
from ..io.formats.ply import write_table
from ..io.formats.tables import map_table
from ..io.messages import CLOUD, DETECTIONS, LABELS
from ..result import Instance
from ..scene.world import World
from .kit import is_installed, message_class, messages
from .parameters import LiveParameters

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LEAST_PERIOD = 1.0
_MOST_TIME_SHARE = 0.1


class Mapping:
    def __init__(self, node: Node, world: World, settings: LiveParameters, model_min_score: float) -> None:
        self._node, self.world, self._settings, self._model_min_score = node, world, settings, model_min_score
        self._publishers = {
            topic: node.create_publisher(message_class(kind), f"~/{topic}", _LATCHED)
            for topic, kind in {"labels": LABELS, "objects": DETECTIONS, "map": CLOUD}.items()
            if is_installed(kind)
        }
        self._sent: dict[str, object] = {}
        self._due = dict.fromkeys(self._publishers, 0.0)
        services: dict[str, Callable[[], str]] = {
            "reset_map": self._reset,
            "save_map": self._save,
            "load_map": partial(self._load, False),
            "force_load_map": partial(self._load, True),
            "export_map": self._export,
        }
        for name, action in services.items():
            node.create_service(Trigger, f"~/{name}", partial(_serve, action))

    def publish(self) -> None:
        """Whatever has changed and has a listener. A large map is sent less often."""
        settings, world = self._settings.values, self.world
        if settings.world_frame and settings.world_frame != world.frame:
            self._node.get_logger().info(f"the map starts anew in {settings.world_frame}")
            self._reset()
        for topic, publisher in self._publishers.items():
            state = (self._min_score(),) if topic == "labels" else (self._min_score(), settings.classes, world.version)
            is_wanted = topic == "labels" or publisher.get_subscription_count()
            if is_wanted and state != self._sent.get(topic) and (began := time.monotonic()) >= self._due[topic]:
                publisher.publish(self._message(topic))
                self._sent[topic] = state
                self._due[topic] = began + max(_LEAST_PERIOD, (time.monotonic() - began) / _MOST_TIME_SHARE)

    def _message(self, topic: str) -> object:
        world = self.world
        make = messages(Header(frame_id=world.frame, stamp=self._node.get_clock().now().to_msg()))
        if topic == "labels":
            return make.labels(world.classes, self._min_score())
        if topic == "objects":
            return make.detections(self._objects())
        return make.map(world.points(self._objects()), world.classes)

    def _min_score(self) -> float:
        return self._settings.values.score_threshold(self._model_min_score)

    def _objects(self) -> list[Instance]:
        return self.world.objects(self._settings.values.classes, self._min_score())

    @property
    def _path(self) -> Path:
        return Path(self._settings.values.map_file).expanduser().absolute()

    def _reset(self) -> str:
        self.world.reset(self._settings.values.world_frame)
        return "the map is empty"

    def _save(self) -> str:
        self.world.save(self._path)
        return f"saved {self._path}, in the frame {self.world.frame}"

    def _load(self, is_forced: bool) -> str:
        self.world.load(self._path, is_forced)
        return f"loaded {self._path}, with {len(self._objects())} objects"

    def _export(self) -> str:
        path = self._path.with_suffix(".ply")
        with superseding(path) as file:
            write_table(file, map_table(self.world.points(self._objects()), self.world.classes))
        return f"wrote {path}"


def _serve(action: Callable[[], str], _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
    try:
        response.message, response.success = action(), True
    except (InputError, OSError) as error:
        response.message, response.success = str(error), False
    return response
