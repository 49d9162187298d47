"""Average precision of axis-aligned boxes, by the convention of mmdetection3d."""

from collections.abc import Sequence

import numpy as np

from .verdicts import Verdicts


def bounds_by(xyz: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """(groups, 2, 3): the least and greatest corner of each group's valid points."""
    bounds = np.tile(np.array([np.inf, -np.inf])[:, None, None], (1, 3, groups))
    for axis, values in enumerate(xyz.T.astype(np.float64)):
        np.fmin.at(bounds[0, axis], group, values)
        np.fmax.at(bounds[1, axis], group, values)
    return bounds.transpose(2, 0, 1)


class BoxMatches:
    def __init__(self, classes: int, thresholds: Sequence[float]) -> None:
        self._verdicts = {threshold: Verdicts(classes) for threshold in thresholds}

    def add(
        self, true: np.ndarray, true_labels: np.ndarray, boxes: np.ndarray, labels: np.ndarray, scores: np.ndarray
    ) -> None:
        """Boxes are (n, 2, 3), and the predicted ones come best first."""
        low, high = np.maximum(boxes[:, None, 0], true[:, 0]), np.minimum(boxes[:, None, 1], true[:, 1])
        shared = (high - low).clip(0).prod(2) * (labels[:, None] == true_labels)
        volumes, true_volumes = ((corners[:, 1] - corners[:, 0]).prod(1) for corners in (boxes, true))
        iou = np.pad(shared / (volumes[:, None] + true_volumes - shared).clip(1e-12), ((0, 0), (0, 1)))
        for threshold, verdicts in self._verdicts.items():
            fitting = np.flatnonzero(iou.max(1) > threshold)
            is_right = np.isin(np.arange(len(boxes)), fitting[np.unique(iou[fitting].argmax(1), return_index=True)[1]])
            for label in np.union1d(labels, true_labels).tolist():
                of_class = labels == label
                verdicts.add(
                    label, scores[of_class & is_right], scores[of_class & ~is_right], int((true_labels == label).sum())
                )

    def average_precision(self, threshold: float) -> np.ndarray:
        """For each class, the area under the envelope of its precision."""
        return self._verdicts[threshold].per_class(
            lambda precision, recall: -np.diff(recall) @ np.maximum.accumulate(precision)[:-1]
        )
