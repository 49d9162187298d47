"""Panoptic quality."""

from collections.abc import Sequence

import numpy as np

from ros2_oneformer3d.classes import NO_LABEL

from ..scenes import find_segments
from .overlaps import Overlaps


class PanopticQuality:
    def __init__(self, classes: int, things: Sequence[int]) -> None:
        self._things = things
        self._iou, self._true, self._predicted = np.zeros((3, classes))

    def add(self, truth: Overlaps, token_class: np.ndarray, token_instance: np.ndarray) -> None:
        """Points that have a thing's class but are in no object belong to no segment."""
        labels, is_object, token_segment = find_segments(token_class, token_instance, self._things)
        is_true = self._is_segment(truth.label, truth.is_object)
        shared = truth.with_masks(token_segment == np.arange(len(labels))[:, None])[is_true]
        is_predicted = self._is_segment(labels, is_object) & shared.any(0)
        true_labels, true_sizes = truth.label[is_true], shared.sum(1, keepdims=True)
        iou = shared / (true_sizes + shared.sum(0) - shared)
        matched = (iou > 0.5) & (true_labels[:, None] == labels) & is_predicted
        np.add.at(self._iou, true_labels, (iou * matched).sum(1))
        np.add.at(self._true, true_labels, 1)
        np.add.at(self._predicted, labels[is_predicted], 1)

    def per_class(self) -> np.ndarray:
        """NaN for a class with no true segment."""
        return 2 * self._iou / np.where(self._true > 0, self._true + self._predicted, np.nan)

    def _is_segment(self, labels: np.ndarray, is_object: np.ndarray) -> np.ndarray:
        return (labels != NO_LABEL) & (is_object | ~np.isin(labels, self._things))
