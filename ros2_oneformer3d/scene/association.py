"""Which of a frame's objects are which of the map's."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..result import Instance
from .objects import Remembered

_LEAST_AFFINITY = 0.05
_OTHER_CLASS = 0.4  # what is left of an affinity when the classes differ
_SIGHTINGS_TO_STAND = 10
_BOX_MARGIN, _FARTHEST_SIDE, _FARTHEST_MOVE = 0.15, 2.5, 0.8  # metres
_LEAST_BOX_SHARE = 0.35
_LEAST_PART = 0.25  # of a mask, for it to go to another object


@dataclass(frozen=True)
class Overlaps:
    ids: np.ndarray  # (O,) the map's objects that lie under the frame
    shared: np.ndarray  # (I, O) voxels, each divided among its candidates by their votes
    in_view: np.ndarray  # (O,) how many of the frame's voxels lie on each
    mapped: np.ndarray  # (I,) how many of each instance's voxels were in the map at all

    @classmethod
    def of(cls, instance: np.ndarray, instances: int, candidates: np.ndarray, votes: np.ndarray) -> "Overlaps":
        """For the frame's voxels that are in the map: their instance, from 1, and (V, 3) candidates and votes."""
        voxel, place = np.nonzero(votes > 0)
        share = votes[voxel, place] / np.bincount(voxel, votes[voxel, place], len(votes))[voxel]
        ids, column = np.unique(candidates[voxel, place], return_inverse=True)
        shared = np.bincount(instance[voxel] * len(ids) + column, share, (instances + 1) * len(ids))
        shared = shared.reshape(instances + 1, len(ids))
        return cls(ids, shared[1:], shared.sum(0), np.bincount(instance, minlength=instances + 1)[1:])

    def match(self, instances: list[Instance], objects: Mapping[int, Remembered]) -> dict[int, int]:
        """From an instance's place in the list to an object's id, one to one."""
        affinity = self.shared / (self.mapped[:, None] + self.in_view - self.shared).clip(1)
        for column, number in enumerate(self.ids.tolist()):
            if known := objects.get(number):
                agreement = np.array([known.share_of(item.label) for item in instances])
                # Of two that fit, the one with the longer record should keep the place.
                standing = 0.5 + 0.5 * known.sightings / (known.sightings + _SIGHTINGS_TO_STAND)
                affinity[:, column] *= (_OTHER_CLASS + (1 - _OTHER_CLASS) * agreement) * standing
            else:
                affinity[:, column] = 0
        affinity[affinity < _LEAST_AFFINITY] = 0
        pairs = zip(*linear_sum_assignment(affinity, maximize=True), strict=True)
        return {int(row): int(self.ids[column]) for row, column in pairs if affinity[row, column]}


def by_place(item: Instance, xyz: np.ndarray, free: Mapping[int, Remembered], seen_through: Counter[int]) -> int | None:
    """For an instance whose voxels, `xyz` in the world, matched none: one of the `free` objects, if any fits."""
    if not len(xyz):
        return None
    gaps = {number: math.dist(known.box.center, xyz.mean(0)) for number, known in free.items()}
    # Another side of an object, or a distant and noisy view of it, shares its box but no voxel.
    shares = {
        number: known.box.holds(xyz, _BOX_MARGIN).mean() * (0.7 + 0.3 * known.share_of(item.label))
        for number, known in free.items()
        if gaps[number] < _FARTHEST_SIDE
    }
    if shares and max(shares.values()) > _LEAST_BOX_SHARE:
        return max(shares, key=shares.__getitem__)
    # One that has just left a place nearby has moved here, or the pose has slipped.
    left = [n for n, known in free.items() if known.label == item.label and seen_through[n] > 0.2 * known.owned]
    return min((number for number in left if gaps[number] < _FARTHEST_MOVE), key=gaps.__getitem__, default=None)


def settle(token: np.ndarray, owner: np.ndarray, objects: Mapping[int, Remembered]) -> tuple[np.ndarray, np.ndarray]:
    """For the voxels of one mask and their leading objects in the map: its tokens, and the object of each."""
    numbers, counts = np.unique(owner, return_counts=True)
    parts = [
        n
        for n, count in zip(numbers.tolist(), counts, strict=True)
        if n in objects and count >= _LEAST_PART * len(owner)
    ]
    if not parts:
        return token[:0], owner[:0]
    tokens, place = np.unique(token, return_inverse=True)
    votes = [np.bincount(place, owner == part, len(tokens)) + np.mean(owner == part) for part in parts]
    return tokens, np.take(parts, np.argmax(votes, 0))
