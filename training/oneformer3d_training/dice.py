"""Seeded random choices, in the words that generators and augmentations use."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Dice(np.random.Generator):
    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def count(self, least: int, most: int) -> int:
        return int(self.integers(least, most + 1))

    def pick(self, options: Sequence[T], weights: Sequence[float] | np.ndarray | None = None) -> T:
        shares = None if weights is None else np.divide(weights, np.sum(weights))
        return options[int(self.choice(len(options), p=shares))]

    def waves(self, xyz: np.ndarray, wavelength: float, channels: int = 1) -> np.ndarray:
        """A smooth random field of about unit deviation, sampled at `xyz`: (N, channels)."""
        frequencies = self.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (3, 6)).astype(np.float32)
        phases = self.uniform(0, 2 * np.pi, 6).astype(np.float32)
        gains = self.normal(0, np.sqrt(1 / 3), (6, channels)).astype(np.float32)
        return np.sin(xyz.astype(np.float32) @ frequencies + phases) @ gains
