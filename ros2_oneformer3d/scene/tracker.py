"""One camera's results, given lasting ids."""

from dataclasses import replace

import numpy as np

from ..geometry.pose import Pose
from ..result import Instance, Result
from .memory import Memory
from .odometry import motion

_BRIDGED_FRAMES = 15
_SHORT_MEMORY_VOXELS = 100_000
_LEAST_WEIGHT = 0.1


class Tracker:
    """With a pose it adds to the shared memory. Without, it keeps a small one of its own, and guesses its motion."""

    def __init__(self) -> None:
        self._last: Result | None = None
        self._pose, self._motion, self._frames_without_pose = Pose(), Pose(), _BRIDGED_FRAMES
        self._own: Memory | None = None
        self._shared: Memory | None = None

    def track(self, result: Result, pose: Pose | None, shared: Memory) -> Result:
        if not len(result.voxel_xyz):
            return result
        if shared is not self._shared:  # A loaded map may use the ids that the own memory gave.
            self._shared, self._own = shared, None
        last, self._last = self._last, result
        if pose is None:
            self._motion = motion(last, result, self._motion) if last else Pose()
            self._pose, self._frames_without_pose = self._pose @ self._motion, self._frames_without_pose + 1
            return self._without_pose(result, shared)
        self._motion, self._pose = self._pose.inverse() @ pose, pose
        self._own, self._frames_without_pose = None, 0
        token_id = shared.settled_ids(result, pose, shared.observe(result, pose, _novelty(self._motion)))
        instances, to_camera = [], pose.inverse()
        for number in np.unique(token_id[token_id > 0]).tolist():
            known, is_member = shared.objects[number], token_id == number
            score, points = (
                float(result.tokens.confidence[is_member].max()),
                int(result.token_points[is_member[:-1]].sum()),
            )
            name = result.classes[known.label].name
            instances.append(Instance(number, known.label, name, score, points, to_camera.move_box(known.box)))
        return result.with_objects(token_id, sorted(instances, key=lambda item: -item.score))

    def _without_pose(self, result: Result, shared: Memory) -> Result:
        """Masks and boxes stay the frame's own, because the guessed pose drifts."""
        self._own = own = self._own or Memory(shared.classes, shared.map.edge, _SHORT_MEMORY_VOXELS, shared.ids)
        found = [(number, own.objects[number].label) for number in own.observe(result, self._pose)]
        if self._frames_without_pose <= _BRIDGED_FRAMES:  # A short gap in the poses must not change the ids.
            for row, number in shared.recognise(result, self._pose).items():
                found[row] = number, shared.objects[number].label
        instances = [
            replace(item, id=number, label=label, name=result.classes[label].name)
            for item, (number, label) in zip(result.instances, found, strict=True)
        ]
        return result.with_objects(np.array([0, *(item.id for item in instances)])[result.tokens.instance], instances)


def _novelty(step: Pose) -> float:
    """Frames from one place repeat one another's errors, so they weigh less than frames from new ones."""
    angle = np.arccos(np.clip((np.trace(step.rotation) - 1) / 2, -1, 1))
    return float(np.clip(np.linalg.norm(step.position) / 0.1 + angle / 0.1, _LEAST_WEIGHT, 1))
