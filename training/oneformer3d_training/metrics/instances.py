"""Average precision of masks, by the protocol of the ScanNet benchmark."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from .overlaps import Overlaps

LEAST_POINTS = 100
"""A smaller true object need not be found."""


class InstanceMatches:
    def __init__(self, classes: int, thresholds: Sequence[float], least_predicted_points: int = LEAST_POINTS) -> None:
        self._classes, self._thresholds, self._least_predicted_points = classes, thresholds, least_predicted_points
        self._verdicts: dict[tuple[float, int], list[tuple[float, bool]]] = defaultdict(list)
        self._objects: Counter[int] = Counter()

    def add(self, truth: Overlaps, masks: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> None:
        shared, true_sizes = truth.with_masks(masks), truth.sizes
        sizes = shared.sum(0)
        iou = shared / (true_sizes[:, None] + sizes - shared)
        for label in np.union1d(labels, truth.label[truth.is_object]).tolist():
            objects = truth.is_object & (truth.label == label)
            wanted = objects & (true_sizes >= LEAST_POINTS)
            offered = (labels == label) & (sizes >= self._least_predicted_points)
            excusable = shared[~truth.is_object | (objects & ~wanted)][:, offered].sum(0) / sizes[offered]
            best_iou = iou[objects][:, offered].max(0, initial=0)
            self._objects[label] += int(wanted.sum())
            for threshold in self._thresholds:
                strays = scores[offered][(best_iou <= threshold) & (excusable <= threshold)]
                verdicts = self._verdicts[threshold, label]
                verdicts += _claim(iou[wanted][:, offered] > threshold, scores[offered])
                verdicts += [(score, False) for score in strays.tolist()]

    def average_precision(self, threshold: float) -> np.ndarray:
        """For each class; NaN for one with no true object."""
        values = np.full(self._classes, np.nan)
        for label, objects in (+self._objects).items():
            scores, is_right = np.array(sorted(self._verdicts[threshold, label])).reshape(-1, 2).T
            cuts = np.unique(scores, return_index=True)[1]
            right = is_right[::-1].cumsum()[::-1][cuts]
            precision, recall = np.append(right / (len(scores) - cuts), 1), np.append(right / objects, 0)
            values[label] = precision @ (np.append(recall[0], recall[:-1]) - np.append(recall[1:], 0)) / 2
        return values

    def counts(self, threshold: float) -> np.ndarray:
        """(3, classes): right predictions, all judged predictions, and true objects."""
        verdicts = [self._verdicts[threshold, label] for label in range(self._classes)]
        right = [sum(is_right for _, is_right in of_class) for of_class in verdicts]
        return np.array([right, list(map(len, verdicts)), [self._objects[label] for label in range(self._classes)]])


def _claim(fits: np.ndarray, scores: np.ndarray) -> list[tuple[float, bool]]:
    """Each object claims its first free fit and is credited with its best score. Its other fits are wrong."""
    is_free, verdicts = np.ones(len(scores), bool), []
    for row in fits:
        candidates = np.flatnonzero(row & is_free)
        is_free[candidates[:1]] = False
        verdicts += [(score, rank == 0) for rank, score in enumerate(sorted(scores[candidates].tolist(), reverse=True))]
    return verdicts
