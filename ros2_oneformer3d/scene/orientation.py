"""Two mistakes about a camera that only its data shows: TF in the other axes, and a camera upside down with no TF."""

from collections.abc import Callable

import numpy as np
import torch

from ..geometry.patches import Patches
from ..geometry.points import Points
from ..geometry.pose import Pose
from ..geometry.up import BODY, OPTICAL, Up, camera_axes, camera_up, unusualness
from ..io.cloud import Cloud, readings
from ..result import Result

_FIRST_TRIALS, _MOST_TRIALS, _FRAMES_BETWEEN_TRIALS, _CONCLUSIVE = 3, 20, 50, 3.0
# How much surer the model must be under the correction, on average.
_TO_INVERT, _TO_SWAP, _TO_SWAP_AGAINST_THE_NAME = 0.3, 0.25, -0.3
_TO_DOUBT, _CLEAR_SCORE = 0.1, 0.7

Segment = Callable[[Up], Result]


class _Trial:
    """Segments a few frames both ways, and keeps to the way of which the model is surer."""

    def __init__(self) -> None:
        self.corrects, self._gains, self._frames = False, list[float](), 0

    @property
    def gain(self) -> float:
        return sum(self._gains) / max(len(self._gains), 1)

    def run(self, plain: Callable[[], Result], corrected: Callable[[], Result], threshold: float) -> Result:
        self._frames += 1
        is_open = len(self._gains) < _MOST_TRIALS and abs(sum(self._gains) - threshold * len(self._gains)) < _CONCLUSIVE
        if not is_open or (len(self._gains) >= _FIRST_TRIALS and self._frames % _FRAMES_BETWEEN_TRIALS):
            return corrected() if self.corrects else plain()
        results = plain(), corrected()
        gain = results[1].sureness - results[0].sureness
        # Among bare walls and floors, one false object would tip the scale.
        self._gains.append(gain if any(item.score > _CLEAR_SCORE for item in results[gain > 0].instances) else 0.0)
        self.corrects = self.gain > threshold
        return results[self.corrects]


class Orientation:
    """Of one camera's frame."""

    def __init__(self, frame_id: str) -> None:
        self.frame_id, self.correction = frame_id, Pose()
        """To be applied inside the camera's pose."""
        self.note = ""
        self._axes: np.ndarray | None = None
        self._swap, self._invert = _Trial(), _Trial()

    def with_pose(self, segment: Segment, cloud: Cloud, pose: Pose) -> Result:
        self.correction, self.note = Pose(), ""
        if (axes := self._axes_of(cloud)) is None:
            return segment(pose.up)
        swap = Pose((BODY if axes is OPTICAL else OPTICAL).T @ axes)
        name_fits = ("optical" in self.frame_id) == (axes is OPTICAL)
        as_given, as_swapped = unusualness(np.stack([pose.up, (pose @ swap).up]), axes)
        if not self._swap.corrects and (as_swapped > (2 if name_fits else 5) or as_given < as_swapped + 2):
            return segment(pose.up)
        threshold = _TO_SWAP if name_fits else _TO_SWAP_AGAINST_THE_NAME
        result = self._swap.run(lambda: segment(pose.up), lambda: segment((pose @ swap).up), threshold)
        if self._swap.corrects:
            kind = "optical axes" if axes is OPTICAL else "x forward"
            self.correction, self.note = (
                swap,
                f"turned by a right angle, because the data has {kind} and the pose has not",
            )
        return result

    def without_pose(self, segment: Segment, cloud: Cloud) -> Result:
        def inverted() -> Result:
            points = _sample(cloud, 60_000)
            up = camera_up(Patches.of(points.xyz), -points.origin, is_inverted=True) if len(points.xyz) else None
            return segment("auto" if up is None else up)

        if self._axes_of(cloud) is None:
            return segment("auto")
        result = self._invert.run(lambda: segment("auto"), inverted, _TO_INVERT)
        doubt = "though the camera may be upside down: if so, give TF or up" if self._invert.gain > _TO_DOUBT else ""
        self.note = "with the camera upside down" if self._invert.corrects else doubt
        return result

    def _axes_of(self, cloud: Cloud) -> np.ndarray | None:
        if self._axes is None and len(rays := _sample(cloud, 2000).xyz) >= 100:
            self._axes = camera_axes(rays.numpy())
        return self._axes


def _sample(cloud: Cloud, count: int) -> Points:
    step = len(cloud.xyz) // count | 1  # An odd step does not keep to a few columns of an image.
    return Points.valid_among(cloud.xyz[::step], None, torch.device("cpu"), within=readings(cloud.viewpoint))
