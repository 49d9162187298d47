"""Simulated scans and camera frames of one room."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ros2_oneformer3d.classes import ROBOT_CLASSES, parse_class

from ..dice import Dice
from ..scenes import Scene
from .camera import Sensor, glances, walk
from .catalogue import Catalogue
from .layouts import furnished_room
from .own_meshes import OwnClass
from .render import Renderer

_SPACING = 0.028
_LEAST_POINTS = 500


@dataclass(frozen=True)
class Simulation:
    frames: int = 4
    """From unrelated poses, each by a different camera."""
    path_frames: int = 0
    """By one camera on its way through the room."""
    catalogue: Catalogue = field(default_factory=dict)
    own_classes: Sequence[OwnClass] = ()

    def __call__(self, seed: int) -> Iterator[tuple[str, Scene]]:
        """Single frames of one room, then its fused scan, all in the room's coordinates."""
        dice, known = Dice(seed), [c.name for c in ROBOT_CLASSES]
        added = [parse_class([own.name], len(known)) for own in self.own_classes if own.name not in known]
        room = furnished_room(dice, self.catalogue, own_classes=self.own_classes)
        renderer = Renderer(dice, room, [*ROBOT_CLASSES, *added])
        for index, pose in enumerate(glances(dice, room, self.frames, heights=(0.2, 1.8), at_objects=0.8)):
            if (
                len((frame := renderer.frame(pose, Sensor.random(dice, 320, 240)).thinned(_SPACING)).xyz)
                >= _LEAST_POINTS
            ):
                yield f"_frame{index}", frame
        if self.path_frames:
            sensor = Sensor.random(dice, 320, 240)
            for index, pose in enumerate(walk(dice, room, self.path_frames)):
                if len((frame := renderer.frame(pose, sensor).thinned(_SPACING)).xyz) >= _LEAST_POINTS:
                    yield f"_path{index:04}", frame
        views = int(room.size.prod() * dice.uniform(0.9, 2.5)) + 20
        poses = glances(dice, room, views, heights=(1.0, 1.8), at_objects=0.65)
        drift, blur = 0.012 * dice.random() ** 2, dice.pick([1, 6, 10, 16])
        yield "_scan", renderer.scan(poses, dice.uniform(2.5, 4.5), drift, _SPACING, blur)
