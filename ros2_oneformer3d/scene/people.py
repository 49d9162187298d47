"""Lasting ids for people, who walk about and so are followed from frame to frame instead of being mapped."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..geometry.pose import Pose
from ..result import Instance
from .objects import Ids

_CENTRE_NOISE = 0.5
"""Metres by which the centre of a person's box shifts as more or less of them is in view."""
_BRISK_WALK = 2.0
"""Metres a second by which a person may stray from their predicted path."""
_WIDEST_GATE = 2.5
"""Metres. Whoever appears farther than this from where a person was expected is somebody else."""
_SECONDS_OF_GRACE = 2.0
_FRAMES_OF_GRACE = 3
"""A hidden person is waited for until both of these have passed, so that a slow machine also bridges a miss."""
_VELOCITY_SECONDS = 0.3
"""The time constant that smooths a velocity. It is about one step of a walker."""


@dataclass
class _Track:
    id: int
    position: np.ndarray
    """Where the person is expected, in the frame of the latest cloud."""
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))
    sightings: int = 0
    seconds_unseen: float = 0
    frames_unseen: int = 0

    @property
    def gate(self) -> float:
        return min(_CENTRE_NOISE + _BRISK_WALK * self.seconds_unseen, _WIDEST_GATE)

    @property
    def is_lost(self) -> bool:
        return self.seconds_unseen > _SECONDS_OF_GRACE and self.frames_unseen > _FRAMES_OF_GRACE

    def predict(self, old_to_new: Pose, seconds: float) -> None:
        self.position = old_to_new.apply(self.position + self.velocity * seconds)
        self.velocity = old_to_new.rotation @ self.velocity
        self.seconds_unseen += seconds
        self.frames_unseen += 1

    def correct(self, position: np.ndarray) -> None:
        memory = _VELOCITY_SECONDS * min(self.sightings - 1, 1)  # The first velocity has nothing to be averaged with.
        if self.sightings and self.seconds_unseen:
            self.velocity = self.velocity + (position - self.position) / (self.seconds_unseen + memory)
        self.position = position
        self.sightings += 1
        self.seconds_unseen = 0
        self.frames_unseen = 0


class PeopleTracker:
    """A constant-velocity tracker with Hungarian matching, for one camera."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []

    def identify(self, people: list[Instance], camera_motion: Pose, seconds: float, ids: Ids) -> list[int]:
        """Returns each person's id. `camera_motion` is this cloud's pose in the last one's, `seconds` earlier."""
        for track in self._tracks:
            track.predict(camera_motion.inverse(), seconds)
        self._tracks = [track for track in self._tracks if not track.is_lost]
        matches = self._match(people)
        for row, person in enumerate(people):
            if row not in matches:
                matches[row] = _Track(ids.new(), person.box.center)
                self._tracks.append(matches[row])
            matches[row].correct(person.box.center)
        return [matches[row].id for row in range(len(people))]

    def _match(self, people: list[Instance]) -> dict[int, _Track]:
        if not people or not self._tracks:
            return {}
        gaps = cdist([person.box.center for person in people], [track.position for track in self._tracks])
        is_near = gaps < [track.gate for track in self._tracks]
        # With squares, people who walk in file do not swap places.
        rows, columns = linear_sum_assignment(np.where(is_near, gaps, _WIDEST_GATE) ** 2)
        pairs = zip(rows.tolist(), columns.tolist(), strict=True)
        return {row: self._tracks[column] for row, column in pairs if is_near[row, column]}
