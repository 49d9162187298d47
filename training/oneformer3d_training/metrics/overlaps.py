"""How a scene's true segments lie on a result's tokens: all that the measures need of the points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ..scenes import Scene, find_segments


@dataclass(frozen=True)
class Overlaps:
    points: csr_matrix  # (segments, tokens)
    label: np.ndarray  # (segments,) a class, or NO_LABEL
    is_object: np.ndarray  # (segments,)
    point_segment: np.ndarray

    @classmethod
    def of(cls, scene: Scene, things: Sequence[int], point_token: np.ndarray, tokens: int) -> "Overlaps":
        label, is_object, segment = find_segments(scene.label, scene.instance, things)
        points = csr_matrix((np.ones(len(segment), np.int64), (segment, point_token)), shape=(len(label), tokens))
        return cls(points, label, is_object, segment)

    @property
    def sizes(self) -> np.ndarray:
        return np.asarray(self.points.sum(1)).ravel()

    def with_masks(self, masks: np.ndarray) -> np.ndarray:
        """(segments, P) shared points, for (P, tokens) masks."""
        return self.points @ masks.T
