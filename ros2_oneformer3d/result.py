"""What segmenting a cloud gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .classes import NO_LABEL, ObjectClass
from .geometry.boxes import Box
from .geometry.ground import GroundPlane

if TYPE_CHECKING:  # It needs torch, which importing a result must not wait for.
    from .geometry.level import Levelling

FLOOR = "floor"
"""The name of the class that the ground is given."""


@dataclass(frozen=True)
class Instance:
    id: int
    """Its value in `Result.instance`. From `segment`, ids count from 1, best score first."""
    label: int
    name: str
    score: float
    point_count: int
    box: Box


@dataclass(frozen=True)
class Proposals:
    """Every scored mask, best first. They overlap; `masks[i][result.point_token]` is one on the points."""

    members: np.ndarray
    """The masks; or, where they do not overlap, each token's mask, counted from 1."""
    labels: np.ndarray  # (P,)
    scores: np.ndarray  # (P,)

    @classmethod
    def of_objects(cls, tokens: "TokenLabels", instances: list[Instance]) -> "Proposals":
        labels, scores = [item.label for item in instances], [item.score for item in instances]
        return cls(tokens.instance, np.array(labels, np.int64), np.array(scores, np.float32))

    @cached_property
    def masks(self) -> np.ndarray:
        """(P, tokens + 1) bool."""
        return self.members if self.members.ndim == 2 else self.members == np.arange(1, len(self.scores) + 1)[:, None]


@dataclass(frozen=True)
class TokenLabels:
    """One entry for each token, and a last one for invalid points."""

    semantic: np.ndarray
    instance: np.ndarray
    label: np.ndarray
    confidence: np.ndarray
    probabilities: np.ndarray
    """(tokens + 1, classes), as the network gave them. `semantic` is the best class that agrees with the ground."""
    is_ground: np.ndarray | None = None
    """None if the ground was not looked for, so that the labels are the network's own."""

    @classmethod
    def of(
        cls,
        semantic: np.ndarray,
        instance: np.ndarray,
        label: np.ndarray,
        confidence: np.ndarray,
        probabilities: np.ndarray,
    ) -> "TokenLabels":
        return cls(
            np.append(semantic, NO_LABEL).astype(np.uint16),
            np.append(instance, 0).astype(np.uint32),
            np.append(label, NO_LABEL).astype(np.uint16),
            np.append(confidence, 0).astype(np.float32),
            np.pad(probabilities, ((0, 1), (0, 0))),
        )


@dataclass(frozen=True)
class Result:
    """Per-point arrays follow the input's order and are built when first read."""

    classes: tuple[ObjectClass, ...]
    instances: list[Instance]
    proposals: Proposals
    tokens: TokenLabels
    point_token: np.ndarray
    """(N,) index into `tokens`."""
    token_points: np.ndarray
    """(tokens,) how many points each has."""
    voxel_xyz: np.ndarray
    """(V, 3) the mean of each voxel's points, in the input's frame."""
    voxel_token: np.ndarray
    up: np.ndarray
    """The unit vector that was taken for up, in the input's frame."""
    seconds: dict[str, float]
    """How long each stage took."""
    ground: GroundPlane | None = None
    """The ground that was used, in the input's frame. None if it was neither seen nor known."""
    levelling: "Levelling | None" = None
    """The frame of the voxel grid, in the input's."""

    @classmethod
    def empty(cls, classes: tuple[ObjectClass, ...], points: int, up: np.ndarray | None) -> "Result":
        """For a cloud with no valid point."""
        none = np.zeros(0, np.int64)
        tokens = TokenLabels.of(none, none, none, none, np.zeros((0, len(classes))))
        proposals, up = Proposals.of_objects(tokens, []), np.eye(3)[2] if up is None else up
        return cls(classes, [], proposals, tokens, np.zeros(points, np.int64), none, np.zeros((0, 3)), none, up, {})

    def with_objects(self, token_instance: np.ndarray, instances: list[Instance]) -> "Result":
        """With other objects. A token whose id is none of theirs is in no object."""
        label, instance, confidence = painted(instances, token_instance, self.tokens.label, self.tokens.confidence)
        tokens = replace(self.tokens, instance=instance, label=label, confidence=confidence)
        return replace(self, instances=instances, tokens=tokens)

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(c.name for c in self.classes)

    @property
    def sureness(self) -> float:
        """From 0 to 3. The model knows only upright rooms, so this is higher when it was given the right up."""
        if not len(self.voxel_token):
            return 0
        of_classes, of_objects = self.tokens.probabilities.max(1), self.tokens.confidence * (self.tokens.instance > 0)
        return float((of_classes + of_objects)[self.voxel_token].mean() + of_objects.max())

    @cached_property
    def semantic(self) -> np.ndarray:
        return self.tokens.semantic.take(self.point_token)

    @cached_property
    def instance(self) -> np.ndarray:
        return self.tokens.instance.take(self.point_token)

    @cached_property
    def label(self) -> np.ndarray:
        return self.tokens.label.take(self.point_token)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.tokens.confidence.take(self.point_token)

    @cached_property
    def is_ground(self) -> np.ndarray:
        """(N,) whether each point is ground. If the model has a class named floor, these are its points."""
        is_ground = self.tokens.is_ground
        if is_ground is None:
            is_ground = np.isin(self.tokens.label, [i for i, name in enumerate(self.class_names) if name == FLOOR])
        return is_ground.take(self.point_token)


@dataclass(frozen=True)
class MapPoints:
    """One for each voxel of a map, in the world's frame."""

    xyz: np.ndarray  # (V, 3) float64
    label: np.ndarray
    instance: np.ndarray
    confidence: np.ndarray


def painted(
    objects: list[Instance], owner: np.ndarray, label: np.ndarray, confidence: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Label, instance and confidence: an object's own where it is the owner, and elsewhere those given."""
    by_id = sorted(objects, key=lambda item: item.id)
    ids = np.array([0, *(item.id for item in by_id)], np.uint32)
    place = np.searchsorted(ids, owner).clip(max=len(by_id))
    place[ids[place] != owner] = 0
    labels = np.array([0, *(item.label for item in by_id)], np.uint16)[place]
    scores = np.array([0, *(item.score for item in by_id)], np.float32)[place]
    return np.where(place > 0, labels, label), ids[place], np.where(place > 0, scores, confidence)
