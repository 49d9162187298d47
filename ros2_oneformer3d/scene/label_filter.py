"""Labels that hold still while the camera does: an exponential moving average of the evidence at each place."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_matrix

from ..geometry.grid import voxelise
from ..geometry.pose import Pose
from ..result import FLOOR, Result
from .observation import PERSON

_PERSISTENCE = 0.85
"""The weight of the past. A surface that changes its class without moving takes the new one in about five frames."""
_STILL_METRES, _STILL_RADIANS = 0.04, 0.025
"""Less motion than this may be the error of an estimated pose, and counts as none."""
_MOVING_FACTOR = 2
"""After a step of so many times that, a frame is a new view, and its own labels stand."""
_MATCHING_CELL = 0.05
_LEAST_SHARE_MATCHED = 0.3
"""Of a token's voxels. With fewer, the surface was not there before."""


@dataclass(frozen=True)
class _History:
    voxel_xyz: np.ndarray  # (V, 3) in the last frame
    voxel_token: np.ndarray  # (V,)
    belief: np.ndarray  # (tokens, classes)
    instance: np.ndarray  # (tokens,)


class LabelFilter:
    """For one camera. Noise makes the network waver between two classes, and this keeps the one it mostly gives."""

    def __init__(self) -> None:
        self._history: _History | None = None

    def filter(self, result: Result, motion: Pose) -> Result:
        """Returns the result with steadied labels. `motion` is the frame's pose in the frame before."""
        tokens = result.tokens
        if not len(result.voxel_xyz) or tokens.label[:-1].max() >= len(result.classes):
            self._history = None
            return result
        belief = _evidence(result)
        step = max(motion.distance / _STILL_METRES, motion.angle / _STILL_RADIANS)
        if self._history and step < _MOVING_FACTOR:
            xyz = result.voxel_xyz if step < 1 else motion.apply(result.voxel_xyz)
            overlaps = _overlaps(self._history, xyz, result.voxel_token, len(belief))
            matched = np.asarray(overlaps.sum(1))
            sizes = np.bincount(result.voxel_token, minlength=len(belief))[:, None]
            has_past = (matched > _LEAST_SHARE_MATCHED * sizes) & _may_change(result)[:, None]
            past = overlaps @ self._history.belief / np.maximum(matched, 1)
            belief += has_past * _PERSISTENCE * (past - belief)
            former_instance = self._history.instance[np.asarray(overlaps.argmax(1)).ravel()]
            result = _relabelled(result, belief, has_past[:, 0], former_instance)
        self._history = _History(result.voxel_xyz, result.voxel_token, belief, result.tokens.instance[:-1])
        return result


def _evidence(result: Result) -> np.ndarray:
    """(tokens, classes): half for the label that a token has, and half by the probabilities."""
    evidence = 0.5 * result.tokens.probabilities[:-1]
    evidence[np.arange(len(evidence)), result.tokens.label[:-1]] += 0.5
    return evidence


def _may_change(result: Result) -> np.ndarray:
    """(tokens,) Geometry decides the ground afresh in each frame, and a person must never be late."""
    is_fixed = np.isin(result.class_names, (FLOOR, PERSON))
    return ~is_fixed[result.tokens.label[:-1]]


def _overlaps(history: _History, xyz: np.ndarray, voxel_token: np.ndarray, tokens: int) -> csr_matrix:
    """(tokens, earlier tokens): how many of each token's voxels lie where an earlier token had one."""
    both = np.concatenate([history.voxel_xyz, xyz]) - history.voxel_xyz[0].round()
    keys, cell = voxelise(torch.from_numpy(both.astype(np.float32)), _MATCHING_CELL)
    earlier_cell, own_cell = np.split(cell.numpy(), [len(history.voxel_xyz)])
    token_in_cell = np.full(len(keys), -1)
    token_in_cell[earlier_cell] = history.voxel_token
    earlier_token = token_in_cell[own_cell]
    is_matched = earlier_token >= 0
    pairs = voxel_token[is_matched], earlier_token[is_matched]
    return csr_matrix((np.ones(len(pairs[0]), np.float32), pairs), (tokens, len(history.belief)))


def _relabelled(result: Result, belief: np.ndarray, has_past: np.ndarray, former_instance: np.ndarray) -> Result:
    """Give tokens the class that they are believed to have. One that changes joins its former object, if that fits."""
    tokens = result.tokens
    allowed = np.where(np.equal(result.class_names, FLOOR), 0, belief)
    believed = allowed.argmax(1)
    changed = np.flatnonzero(has_past & (believed != tokens.label[:-1]))
    class_of = {item.id: item.label for item in result.instances}
    fits = np.array([class_of.get(number, -1) for number in former_instance[changed].tolist()]) == believed[changed]

    label, confidence, instance = tokens.label.copy(), tokens.confidence.copy(), tokens.instance.copy()
    label[changed] = believed[changed]
    confidence[changed] = allowed[changed].max(1)
    instance[changed] = former_instance[changed] * fits
    counts = {item.id: int(result.token_points[instance[:-1] == item.id].sum()) for item in result.instances}
    instances = [replace(item, point_count=counts[item.id]) for item in result.instances if counts[item.id]]
    return replace(result, tokens=replace(tokens, label=label, confidence=confidence)).with_objects(instance, instances)
