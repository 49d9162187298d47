"""Intersection over union of each class."""

import numpy as np

from ros2_oneformer3d.classes import NO_LABEL

from .overlaps import Overlaps


class SemanticIoU:
    def __init__(self, classes: int) -> None:
        self.confusion = np.zeros((classes, classes + 1), np.int64)
        """Points by true and predicted class. The last column is for those given no class."""

    def add(self, truth: Overlaps, token_class: np.ndarray) -> None:
        cells = truth.points.tocoo()
        counted = truth.label[cells.row] != NO_LABEL
        true, predicted = truth.label[cells.row], np.minimum(token_class[cells.col], len(self.confusion))
        np.add.at(self.confusion, (true[counted], predicted[counted]), cells.data[counted])

    def per_class(self, counts_false_alarms: bool = False) -> np.ndarray:
        """NaN for a class with no true point; with `counts_false_alarms`, only if none is predicted either."""
        right, true = self.confusion.diagonal(), self.confusion.sum(1)
        union = true + self.confusion.sum(0)[:-1] - right
        return right / np.where((union if counts_false_alarms else true) > 0, union, np.nan)
