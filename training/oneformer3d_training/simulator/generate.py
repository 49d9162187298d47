"""Simulated scans and camera frames of one room."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ros2_oneformer3d.classes import ROBOT_CLASSES, parse_class

from ..dice import Dice
from ..frames import with_camera_view
from ..scenes import Scene
from .assets import Assets
from .camera import Pose, Sensor, close_up, glances, walk
from .layouts import furnished_room
from .own_meshes import OwnClass
from .photography import ColourCamera
from .render import Renderer
from .room import Room

_SPACING = 0.028
_CLOSE_UP_SPACING = 0.014
_LEAST_POINTS = 500
_RESOLUTION = 424, 318
"""Somewhat finer than the encoder's image, which is rebuilt from the points."""
_SHARE_OF_CLOSE_UPS = 0.12
_CANDIDATE_VIEWS = 4


@dataclass(frozen=True)
class Simulation:
    frames: int = 4
    """From unrelated poses, each by a different camera."""
    path_frames: int = 0
    """By one camera on its way through the room."""
    assets: Assets = field(default_factory=Assets)
    own_classes: Sequence[OwnClass] = ()

    def __call__(self, seed: int) -> Iterator[tuple[str, Scene]]:
        """Single frames of one room, then its fused scan, all in the room's coordinates."""
        dice, known = Dice(seed), [c.name for c in ROBOT_CLASSES]
        added = [parse_class([own.name], len(known)) for own in self.own_classes if own.name not in known]
        room = furnished_room(dice, self.assets.catalogue, own_classes=self.own_classes)
        renderer = Renderer(dice, room, [*ROBOT_CLASSES, *added], self.assets.textures)
        for name, frame, spacing in self._frames(dice, room, renderer):
            if len((frame := with_camera_view(frame).thinned(spacing)).xyz) >= _LEAST_POINTS:
                yield name, frame
        views = int(room.size.prod() * dice.uniform(0.9, 2.5)) + 20
        poses = glances(dice, room, views, heights=(1.0, 1.8), at_objects=0.65)
        drift, blur = 0.012 * dice.random() ** 2, dice.pick([1, 6, 10, 16])
        yield "_scan", renderer.scan(poses, dice.uniform(2.5, 4.5), drift, _SPACING, blur)

    def _frames(self, dice: Dice, room: Room, renderer: Renderer) -> Iterator[tuple[str, Scene, float]]:
        """Each frame's name, the frame at full resolution, and the spacing to thin it to."""
        for index in range(self.frames):
            near_pose = close_up(dice, room) if dice.chance(_SHARE_OF_CLOSE_UPS) else None
            pose = near_pose or _varied_view(dice, room, renderer)
            frame = renderer.frame(pose, Sensor.random(dice, *_RESOLUTION), ColourCamera.random(dice))
            yield f"_frame{index}", frame, _CLOSE_UP_SPACING if near_pose else _SPACING
        if self.path_frames:
            cameras = Sensor.random(dice, *_RESOLUTION), ColourCamera.random(dice)
            for index, pose in enumerate(walk(dice, room, self.path_frames)):
                yield f"_path{index:04}", renderer.frame(pose, *cameras), _SPACING


def _varied_view(dice: Dice, room: Room, renderer: Renderer) -> Pose:
    """The best of a few views, from the height of a small robot or of a person's hands."""
    heights = dice.pick([(0.2, 1.8), (1.1, 1.7), (1.1, 1.7)])
    return max(glances(dice, room, _CANDIDATE_VIEWS, heights, at_objects=0.85), key=renderer.variety)
