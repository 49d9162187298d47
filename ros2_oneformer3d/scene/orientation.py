"""Two mistakes about a camera that only its data shows: TF in the other axes, and a camera upside down with no TF."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from ..geometry.ground import MAX_CLEARANCE
from ..geometry.patches import Patches
from ..geometry.points import Points
from ..geometry.pose import Pose
from ..geometry.up import BODY, OPTICAL, Up, camera_axes, camera_up, unusualness
from ..io.cloud import Cloud, readings
from ..result import Result
from .poses import Fix

_FIRST_TRIALS = 3
_MOST_TRIALS = 40
_FRAMES_BETWEEN_TRIALS = 25
"""A trial segments a frame twice, so after the first few they are rare, and they end."""
_CONCLUSIVE_LEAD = 3
_GAIN_TO_VOTE = 0.25
_CLASS_GAIN_TO_VOTE = 0.03
_CLEAR_SCORES = (0.7, 0.5)
"""A frame votes for the way in which the model is so much surer, both in all and of the classes, and finds two objects
with such scores. One is not enough, because a bare corner on its side can pass for a cupboard."""
_GAIN_TO_DOUBT = 0.1

_USUAL = 2.0
_RATHER_UNUSUAL = 5.0
"""On the scale of `unusualness`, which is 2 for a roll of 28 degrees, and just under 5 for looking straight down."""
_UNDERGROUND_SHARE = 0.1
_STRAY_SHARE = 0.01
_FLOOR_DEPTHS = (-0.05, 0.25)
"""Metres under the robot's base between which a floor supports a correction: a mount's error, and a large wheel."""
_PLANE_SAMPLES = 60_000
_AXES_SAMPLES = 2000
_LEAST_AXES_SAMPLES = 100


def sensor_axes(cloud: Cloud) -> np.ndarray | None:
    """Returns OPTICAL or BODY if the cloud is what a camera at its origin would see, and otherwise None."""
    rays = _sample(cloud, _AXES_SAMPLES).xyz
    return camera_axes(rays.numpy()) if len(rays) >= _LEAST_AXES_SAMPLES else None


class _Trial:
    """Lets a few frames vote on a correction. It is made only while it leads, so never for want of evidence."""

    def __init__(self) -> None:
        self.is_doubtful = False
        self._lead = 0
        self._trials = 0
        self._frames = 0

    @property
    def corrects(self) -> bool:
        return self._lead > 0

    def run(
        self,
        plain: Callable[[], Result],
        corrected: Callable[[], Result],
        geometry_vote: Callable[[], int] = lambda: 0,
    ) -> Result:
        """Segments a frame in the way that leads. A vote is 1 for the correction, -1 against it, or 0."""
        self._frames += 1
        is_open = self._trials < _MOST_TRIALS and abs(self._lead) < _CONCLUSIVE_LEAD
        is_due = self._trials < _FIRST_TRIALS or self._frames % _FRAMES_BETWEEN_TRIALS == 0
        if is_open and is_due:
            self._trials += 1
            vote = geometry_vote()
            if not vote:
                return self._ask_model(plain(), corrected())
            self._lead += vote
        return corrected() if self.corrects else plain()

    def _ask_model(self, plain: Result, corrected: Result) -> Result:
        self.is_doubtful = _is_surer(corrected, plain, _GAIN_TO_DOUBT)
        self._lead += _is_surer(corrected, plain, _GAIN_TO_VOTE) - _is_surer(plain, corrected, _GAIN_TO_VOTE)
        return corrected if self.corrects else plain


class Orientation:
    """Checks the frames of one camera."""

    def __init__(self) -> None:
        self._axes: np.ndarray | None = None
        self._swap = _Trial()
        self._invert = _Trial()

    @property
    def is_swapped(self) -> bool:
        return self._swap.corrects

    def corrected(self, fix: Fix) -> Fix:
        """Returns the fix in the axes that the data was found to have."""
        return fix.turned(self._swap_pose()) if self.is_swapped else fix

    def note(self, has_pose: bool) -> str:
        """Says what was found, as the end of a sentence on where up comes from."""
        if has_pose:
            kind = "optical axes" if self._axes is OPTICAL else "x forward"
            reason = f"turned by a right angle, because the data has {kind} and the pose has not"
            return reason if self.is_swapped else ""
        if self._invert.corrects:
            return "with the camera upside down"
        return "though the camera may be upside down: if so, give TF or up" if self._invert.is_doubtful else ""

    def with_pose(self, segment: Callable[[Fix], Result], cloud: Cloud, frame: str, fix: Fix) -> Result:
        """Segments a cloud whose `fix` tells which way is up, either as given or in the other axes."""
        assert fix.upright
        if not self._knows_axes(cloud):
            return segment(fix)
        swapped = fix.turned(self._swap_pose())
        if not self.is_swapped and not self._is_suspect(frame, fix.upright.pose):
            return segment(fix)
        return self._swap.run(
            partial(segment, fix), partial(segment, swapped), partial(_ground_vote, cloud, fix, swapped)
        )

    def without_pose(self, segment: Callable[[Up], Result], cloud: Cloud) -> Result:
        """Segments a cloud with up taken from its planes, for a camera that is upright or upside down."""

        def inverted() -> Result:
            points = _sample(cloud, _PLANE_SAMPLES)
            up = camera_up(Patches.of(points.xyz), -points.origin, is_inverted=True) if len(points.xyz) else None
            return segment("auto" if up is None else up)

        return self._invert.run(partial(segment, "auto"), inverted) if self._knows_axes(cloud) else segment("auto")

    def _knows_axes(self, cloud: Cloud) -> bool:
        if self._axes is None:
            self._axes = sensor_axes(cloud)
        return self._axes is not None

    def _swap_pose(self) -> Pose:
        return Pose(BODY.T @ OPTICAL if self._axes is OPTICAL else OPTICAL.T @ BODY)

    def _is_suspect(self, frame: str, pose: Pose) -> bool:
        """Tells whether the camera would be mounted in a far more usual way if its pose were in the other axes."""
        assert self._axes is not None
        as_given, as_swapped = unusualness(np.stack([pose.up, (pose @ self._swap_pose()).up]), self._axes)
        name_fits = ("optical" in frame) == (self._axes is OPTICAL)
        return as_swapped <= (_USUAL if name_fits else _RATHER_UNUSUAL) and as_given >= as_swapped + _USUAL


def _is_surer(result: Result, other: Result, gain: float) -> bool:
    """Tells whether the model knows what it sees in one result, and is surer of it than in the other by `gain`."""
    scores = sorted((item.score for item in result.instances), reverse=True)[: len(_CLEAR_SCORES)]
    if len(scores) < len(_CLEAR_SCORES) or not np.greater(scores, _CLEAR_SCORES).all():
        return False
    class_gain = _class_confidence(result) - _class_confidence(other)
    return result.sureness - other.sureness > gain and class_gain > _CLASS_GAIN_TO_VOTE


def _class_confidence(result: Result) -> float:
    return float(result.tokens.probabilities.max(1)[result.voxel_token].mean())


def _ground_vote(cloud: Cloud, given: Fix, swapped: Fix) -> int:
    """Votes against the mount that puts the scene under the robot, and for a swap that also puts a floor there."""
    points = _sample(cloud, _PLANE_SAMPLES)
    if not given.mount or not swapped.mount or not len(points.xyz):
        return 0
    mount = swapped.mount
    xyz = points.xyz.numpy()
    under_given = np.mean(given.mount.apply(xyz)[:, 2] < -MAX_CLEARANCE)
    under_swapped = np.mean(mount.apply(xyz)[:, 2] < -MAX_CLEARANCE)
    if under_swapped > _UNDERGROUND_SHARE and under_given < _STRAY_SHARE:
        return -1
    if under_given < _UNDERGROUND_SHARE or under_swapped > _STRAY_SHARE:
        return 0
    floor = Patches.of(points.xyz).floor(mount.up, np.zeros(3))
    return int(floor is not None and _FLOOR_DEPTHS[0] < -floor.height - mount.position[2] < _FLOOR_DEPTHS[1])


def _sample(cloud: Cloud, count: int) -> Points:
    step = len(cloud.xyz) // count | 1  # An odd step does not keep to a few columns of an image.
    return Points.valid_among(cloud.xyz[::step], None, torch.device("cpu"), within=readings(cloud.viewpoint))
