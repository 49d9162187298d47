"""The map's topics and services, and its account in the diagnostics."""

from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from ..io.atomic import superseding
from ..io.formats.ply import write_table
from ..io.formats.tables import map_table
from ..io.messages import CLOUD, DETECTIONS, LABELS, Messages
from ..io.pointcloud2 import needs_float64
from ..result import Instance
from ..scene.problems import Cause
from ..scene.world import World
from .health import Finding
from .kit import is_installed, messages
from .latched import LatchedTopic
from .parameters import LiveParameters
from .services import create_trigger


class Mapping:
    def __init__(self, node: Node, world: World, settings: LiveParameters) -> None:
        self.world = world
        self._node = node
        self._settings = settings
        self._logged_causes: set[Cause] = set()
        self._logged_frame = world.frame
        self._topics = [LatchedTopic(node, "~/map", CLOUD, self._map_message)]
        self._labels: LatchedTopic | None = None
        if is_installed(DETECTIONS):
            self._topics.append(LatchedTopic(node, "~/objects", DETECTIONS, self._objects_message))
        if is_installed(LABELS):
            self._labels = LatchedTopic(node, "~/labels", LABELS, self._labels_message, is_lazy=False)
        services: dict[str, Callable[[], str]] = {
            "reset_map": self._reset,
            "save_map": self._save,
            "load_map": partial(self._load, is_forced=False),
            "force_load_map": partial(self._load, is_forced=True),
            "export_map": self._export,
        }
        for name, action in services.items():
            create_trigger(node, name, action)
        settings.on_change = self._follow_world_frame

    def publish(self, is_urgent: bool = False) -> None:
        """Publishes whatever has changed and has a listener."""
        if self.world.frame != self._logged_frame:
            self._logged_frame = self.world.frame
            self._node.get_logger().info(f"the map is now that of {self.world.frame}; the earlier one is kept")
        if self._labels:
            self._labels.update(self._settings.min_score)
        for topic in self._topics:
            topic.update((self._settings.min_score, self._settings.values.classes, self.world.version), is_urgent)

    def findings(self) -> list[Finding]:
        """Returns what is wrong with the map, and logs what is new."""
        problems = self.world.problems()
        for problem in problems:
            if problem.cause not in self._logged_causes:
                self._node.get_logger().warning(problem.text)
        self._logged_causes = {problem.cause for problem in problems}
        levels = {Cause.MAP_LOST: DiagnosticStatus.ERROR}
        return [Finding(levels.get(problem.cause, DiagnosticStatus.WARN), problem.text) for problem in problems]

    def _follow_world_frame(self) -> None:
        self.world.want_frame(self._settings.values.world_frame)

    def _messages(self, frame: str) -> Messages:
        return messages(Header(frame_id=frame, stamp=self._node.get_clock().now().to_msg()))

    def _labels_message(self) -> Any:
        return self._messages(self.world.frame).labels(self.world.classes, self._settings.min_score)

    def _objects_message(self) -> Any:
        with self.world.frozen():
            frame = self.world.frame
            objects = self._objects()
        return self._messages(frame).detections(objects)

    def _map_message(self) -> Any:
        with self.world.frozen():
            frame = self.world.frame
            points = self.world.points(self._objects())
        if needs_float64(points.xyz):
            line = f"~/map has float64 positions, which RViz does not draw, as it is far from the origin of {frame}"
            self._node.get_logger().info(line, once=True)
        return self._messages(frame).map(points, self.world.classes)

    def _objects(self) -> list[Instance]:
        return self.world.objects(self._settings.values.classes, self._settings.min_score)

    def _reset(self) -> str:
        self.world.reset()
        self.publish(is_urgent=True)
        return "the map is empty"

    def _save(self) -> str:
        path = self._settings.values.map_path
        self.world.save(path)
        return f"saved {path}, in the frame {self.world.frame}"

    def _load(self, is_forced: bool) -> str:
        path = self._settings.values.map_path
        self.world.load(path, is_forced)
        self.publish(is_urgent=True)
        return f"loaded {path}, with {len(self.world.objects())} objects"

    def _export(self) -> str:
        path = self._settings.values.map_path.with_suffix(".ply")
        points = self.world.points(self._objects())
        with superseding(path) as file:
            write_table(file, map_table(points, self.world.classes))
        return f"wrote {path}"
