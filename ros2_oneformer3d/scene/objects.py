"""What is remembered of an object."""

from collections import Counter
from dataclasses import dataclass, field

from ..geometry.boxes import Box
from ..result import Instance

_SCORES_AVERAGED = 30


@dataclass
class Ids:
    """Shared by all memories, so that no two objects get one id."""

    last: int = 0

    def new(self) -> int:
        self.last += 1
        return self.last


@dataclass
class Remembered:
    box: Box
    class_votes: dict[int, float] = field(default_factory=dict)
    score: float = 0
    sightings: int = 0
    seen_at: int = 0
    owned: int = 0
    """Voxels in which it is the leading object."""
    shown: int = 0
    """Those of them in which it also has enough of the votes."""
    cleared: int = 0
    """Voxels that were seen to be empty since its last sighting."""
    one_with: Counter[int] = field(default_factory=Counter)
    """For younger objects nearby: frames that showed the two as one, less those that showed them apart."""

    @property
    def label(self) -> int:
        return max(self.class_votes, key=self.class_votes.__getitem__)

    def share_of(self, label: int) -> float:
        return self.class_votes.get(label, 0) / sum(self.class_votes.values())

    def see(self, item: Instance, weight: float, now: int) -> None:
        self.class_votes[item.label] = self.class_votes.get(item.label, 0) + item.score * weight + 1e-6
        self.sightings, self.seen_at, self.cleared = self.sightings + 1, now, 0
        self.score += (item.score - self.score) / min(self.sightings, _SCORES_AVERAGED)

    def absorb(self, other: "Remembered") -> None:
        for label, votes in other.class_votes.items():
            self.class_votes[label] = self.class_votes.get(label, 0) + votes
        self.sightings, self.seen_at, self.cleared = (
            self.sightings + other.sightings,
            max(self.seen_at, other.seen_at),
            0,
        )
