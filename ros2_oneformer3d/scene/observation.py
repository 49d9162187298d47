"""What one frame shows of the things that stay where they are: its voxels and objects, without the people."""

from dataclasses import dataclass

import numpy as np

from ..classes import ObjectClass
from ..result import Instance, Result

PERSON = "person"
_LEVEL_CLASSES = ("floor", "ceiling")
_HALF_WEIGHT_RANGE = 3.0
"""Metres. A depth camera's noise grows with the square of the range, so a voxel this far away gets half a vote."""


@dataclass(frozen=True)
class Observation:
    """Positions and boxes are in the cloud's frame."""

    classes: tuple[ObjectClass, ...]
    xyz: np.ndarray  # (V, 3)
    label: np.ndarray  # (V,)
    token: np.ndarray  # (V,)
    instances: list[Instance]
    token_instance: np.ndarray
    """(tokens + 1,) the place of each token's object in `instances`, counted from 1, or 0."""
    ray_ends: np.ndarray | None
    """(R, 3) every voxel that the sensor saw, people included. It is None for a cloud that is no sensor's."""

    @classmethod
    def of(cls, result: Result, is_from_sensor: bool = True) -> "Observation":
        """`result` is as the segmenter gave it, with ids that count from 1."""
        label = result.tokens.label[result.voxel_token]
        is_still = ~_has_name(label, result.classes, (PERSON,))
        instances = [item for item in result.instances if item.name != PERSON]
        place_of_id = np.zeros(len(result.instances) + 1, np.int64)
        place_of_id[[item.id for item in instances]] = np.arange(1, len(instances) + 1)
        return cls(
            classes=result.classes,
            xyz=result.voxel_xyz[is_still],
            label=label[is_still],
            token=result.voxel_token[is_still],
            instances=instances,
            token_instance=place_of_id[result.tokens.instance],
            ray_ends=result.voxel_xyz if is_from_sensor else None,
        )

    @property
    def instance(self) -> np.ndarray:
        """(V,) the place of each voxel's object in `instances`, counted from 1, or 0."""
        return self.token_instance[self.token]

    @property
    def votes(self) -> np.ndarray:
        """(V,) how far each voxel is to be trusted, from 0 to 1."""
        if self.ray_ends is None:
            return np.ones(len(self.xyz))
        return 1 / (1 + np.einsum("ni,ni->n", self.xyz, self.xyz) / _HALF_WEIGHT_RANGE**2)

    @property
    def is_landmark(self) -> np.ndarray:
        """(V,) whether a voxel tells places apart. A floor or a ceiling looks the same from everywhere."""
        return ~_has_name(self.label, self.classes, _LEVEL_CLASSES)


def _has_name(label: np.ndarray, classes: tuple[ObjectClass, ...], names: tuple[str, ...]) -> np.ndarray:
    return np.isin(label, [index for index, kind in enumerate(classes) if kind.name in names])
