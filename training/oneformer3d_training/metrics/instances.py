"""Average precision of masks, by the protocol of the ScanNet benchmark."""

from collections.abc import Sequence

import numpy as np

from .overlaps import Overlaps
from .verdicts import Verdicts

LEAST_POINTS = 100
"""A smaller true object need not be found."""


class InstanceMatches:
    def __init__(
        self,
        classes: int,
        thresholds: Sequence[float],
        least_predicted_points: int = LEAST_POINTS,
        excuses_class_0: bool = False,
    ) -> None:
        """The official code takes objects of a class with the id 0, such as S3DIS's ceilings, for ones to excuse."""
        self._least_predicted_points, self._excuses_class_0 = least_predicted_points, excuses_class_0
        self.verdicts = {threshold: Verdicts(classes) for threshold in thresholds}

    def add(self, truth: Overlaps, masks: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> None:
        shared, true_sizes = truth.with_masks(masks), truth.sizes
        sizes = shared.sum(0)
        iou = shared / (true_sizes[:, None] + sizes - shared)
        for label in np.union1d(labels, truth.label[truth.is_object]).tolist():
            objects = truth.is_object & (truth.label == label)
            wanted = objects & (true_sizes >= LEAST_POINTS)
            offered = (labels == label) & (sizes >= self._least_predicted_points)
            excused = ~truth.is_object | (objects & (~wanted | (self._excuses_class_0 and label == 0)))
            excusable = shared[excused][:, offered].sum(0) / sizes[offered]
            best_iou = iou[objects][:, offered].max(0, initial=0)
            for threshold, verdicts in self.verdicts.items():
                right, duplicates = _claim(iou[wanted][:, offered] > threshold, scores[offered])
                strays = scores[offered][(best_iou <= threshold) & (excusable <= threshold)]
                verdicts.add(label, right, [*duplicates, *strays.tolist()], int(wanted.sum()))

    def average_precision(self, threshold: float) -> np.ndarray:
        """For each class, by the trapezoid rule; NaN for one with no true object."""
        return self.verdicts[threshold].per_class(
            lambda precision, recall: precision @ (np.append(recall[0], recall[:-1]) - np.append(recall[1:], 0)) / 2
        )

    def precision_and_recall(self, threshold: float, at_best_f1: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Of all the predictions; or of those above the score that suits each class best on these very scenes."""

        def place(precision: np.ndarray, recall: np.ndarray) -> int:
            return int(np.argmax(precision * recall / (precision + recall + 1e-4))) if at_best_f1 else 0

        verdicts = self.verdicts[threshold]
        return (
            verdicts.per_class(lambda precision, recall: precision[place(precision, recall)] * (len(precision) > 1)),
            verdicts.per_class(lambda precision, recall: recall[place(precision, recall)]),
        )


def _claim(fits: np.ndarray, scores: np.ndarray) -> tuple[list[float], list[float]]:
    """Each object claims its first free fit and is credited with its best score. Its other fits are wrong."""
    is_free, right, wrong = np.ones(len(scores), bool), [], []
    for row in fits:
        candidates = np.flatnonzero(row & is_free)
        is_free[candidates[:1]] = False
        ranked = sorted(scores[candidates].tolist(), reverse=True)
        right += ranked[:1]
        wrong += ranked[1:]
    return right, wrong
