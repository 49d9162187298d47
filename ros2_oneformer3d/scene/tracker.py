"""One camera's results, given lasting ids."""

from dataclasses import replace

import numpy as np

from ..geometry.pose import Pose
from ..result import Instance, Result
from .label_filter import LabelFilter
from .memory import Memory
from .observation import PERSON, Observation
from .odometry import rough_motion
from .people import PeopleTracker

_BRIDGED_FRAMES = 15
"""For so many frames without a pose, the guessed one is still good enough to recognise the map's objects."""
_SHORT_MEMORY_VOXELS = 100_000
_LEAST_WEIGHT = 0.1
_NOVEL_METRES = 0.1
_NOVEL_RADIANS = 0.1
"""After a step of either size, a frame's errors are its own."""


class Tracker:
    """With a pose it adds to the shared memory. Without, it keeps a small one of its own, and guesses its motion."""

    def __init__(self) -> None:
        self._last: Observation | None = None
        self._pose = Pose()
        self._motion = Pose()
        self._frames_without_pose = _BRIDGED_FRAMES
        self._own: Memory | None = None
        self._shared: Memory | None = None
        self._people = PeopleTracker()
        self._labels = LabelFilter()

    def track(self, result: Result, seen: Observation, pose: Pose | None, shared: Memory, seconds: float) -> Result:
        """Returns the result with lasting ids and steadied labels.

        `seen` is the result's observation, `pose` is the cloud's in the shared memory's own frame, and `seconds`
        have passed since the last frame.
        """
        if shared is not self._shared:
            self._change_memory(shared)
        self._move(seen, pose)
        if not len(seen.xyz):
            token_id = np.zeros_like(seen.token_instance)
            instances: list[Instance] = []
        elif pose is None:
            token_id, instances = self._without_pose(seen, shared)
        else:
            token_id, instances = self._with_pose(result, seen, shared)

        people = [item for item in result.instances if item.name == PERSON]
        lasting_ids = self._people.identify(people, self._motion, seconds, shared.ids)
        for person, number in zip(people, lasting_ids, strict=True):
            token_id[result.tokens.instance == person.id] = number
            instances.append(replace(person, id=number))
        tracked = result.with_objects(token_id, sorted(instances, key=lambda item: -item.score))
        return self._labels.filter(tracked, self._motion)

    def lose_pose(self) -> None:
        """Says that the next pose does not continue the earlier ones."""
        self._frames_without_pose = _BRIDGED_FRAMES

    def _change_memory(self, shared: Memory) -> None:
        self._shared = shared
        self.lose_pose()
        if shared.is_loaded:  # Its objects may have the ids that were given here.
            self._own = None
            self._people = PeopleTracker()

    def _move(self, seen: Observation, pose: Pose | None) -> None:
        """Updates the camera's pose and its motion since the last frame."""
        if pose and not self._frames_without_pose:
            self._motion = self._pose.inverse() @ pose
        else:
            self._motion = rough_motion(self._last, seen, self._motion) if self._last else Pose()
        self._last = seen
        self._pose = pose or self._pose @ self._motion
        self._frames_without_pose = 0 if pose else self._frames_without_pose + 1
        if pose:
            self._own = None

    def _with_pose(self, result: Result, seen: Observation, shared: Memory) -> tuple[np.ndarray, list[Instance]]:
        """Returns each token's id and the objects. Their masks, classes and boxes follow the map."""
        ids = shared.observe(seen, self._pose, _novelty(self._motion) if shared.frames else 1)
        token_id = shared.settled_ids(seen, self._pose, ids)
        to_camera = self._pose.inverse()
        instances = []
        for number in np.unique(token_id[token_id > 0]).tolist():
            known = shared.objects[number]
            is_member = token_id == number
            score = float(result.tokens.confidence[is_member].max())
            points = int(result.token_points[is_member[:-1]].sum())
            name = result.classes[known.label].name
            instances.append(Instance(number, known.label, name, score, points, to_camera.move_box(known.box)))
        return token_id, instances

    def _without_pose(self, seen: Observation, shared: Memory) -> tuple[np.ndarray, list[Instance]]:
        """Returns each token's id and the objects. Masks and boxes stay the frame's, as the guessed pose drifts."""
        if self._own is None:
            self._own = Memory(shared.classes, shared.map.edge, _SHORT_MEMORY_VOXELS, shared.ids)
        found = [(number, self._own.objects[number].label) for number in self._own.observe(seen, self._pose)]
        if self._frames_without_pose <= _BRIDGED_FRAMES:  # A short gap in the poses must not change the ids.
            for row, number in shared.recognise(seen, self._pose).items():
                found[row] = number, shared.objects[number].label
        instances = [
            replace(item, id=number, label=label, name=seen.classes[label].name)
            for item, (number, label) in zip(seen.instances, found, strict=True)
        ]
        return np.array([0, *(item.id for item in instances)])[seen.token_instance], instances


def _novelty(step: Pose) -> float:
    """Returns a frame's weight. Frames from one place repeat one another's errors, so they weigh less."""
    return float(np.clip(step.distance / _NOVEL_METRES + step.angle / _NOVEL_RADIANS, _LEAST_WEIGHT, 1))
