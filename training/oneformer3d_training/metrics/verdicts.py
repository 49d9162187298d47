"""The scores of right and wrong predictions, pooled over scenes."""

from array import array
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike


class Verdicts:
    """Eight bytes for each prediction: an exact curve needs every score."""

    def __init__(self, classes: int) -> None:
        self._right, self._wrong = ([array("d") for _ in range(classes)] for _ in range(2))
        self._objects = np.zeros(classes, int)

    def add(self, label: int, right: Iterable[float], wrong: Iterable[float], objects: int) -> None:
        self._right[label].extend(right)
        self._wrong[label].extend(wrong)
        self._objects[label] += objects

    def per_class(self, summary: Callable[[np.ndarray, np.ndarray], ArrayLike]) -> np.ndarray:
        """A summary of precision and recall, at each distinct score from the lowest and then above all of them.

        NaN for a class with no true object.
        """
        values = np.full(len(self._objects), np.nan)
        for label in np.flatnonzero(self._objects):
            cuts = np.union1d(self._right[label], self._wrong[label])
            right, wrong = (
                len(scores[label]) - np.searchsorted(np.sort(scores[label]), cuts)
                for scores in (self._right, self._wrong)
            )
            values[label] = summary(np.append(right / (right + wrong), 1), np.append(right / self._objects[label], 0))
        return values

    def counts(self) -> np.ndarray:
        """(3, classes): right predictions, all judged predictions, and true objects."""
        right, wrong = (np.array(list(map(len, scores))) for scores in (self._right, self._wrong))
        return np.array([right, right + wrong, self._objects])
