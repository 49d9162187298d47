"""How a camera moved between two frames, from their voxels alone: enough to carry ids over, not to map by."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..geometry.pose import Pose
from ..result import Result

_SAMPLES, _MOST_TARGETS = 160, 2500
_REACHES = (0.6, 0.6, 0.4, 0.3, 0.2, 0.15)
_CLASS_GAP = 10.0  # metres along a fourth axis, so that an object's voxels are paired only with an object's


def motion(before: Result, after: Result, guess: Pose) -> Pose:
    """The later frame's pose in the earlier one's, by iterated closest points."""
    if min(len(before.voxel_xyz), len(after.voxel_xyz)) < _SAMPLES:
        return Pose()
    tree = KDTree(_with_classes(before, np.s_[:: 1 + len(before.voxel_xyz) // _MOST_TARGETS]), balanced_tree=False)
    # Walls and floors let a frame slide along them, so objects get as many samples as all the rest.
    in_objects, everywhere = np.flatnonzero(after.tokens.instance[after.voxel_token]), np.arange(len(after.voxel_xyz))
    source = _with_classes(
        after, np.concatenate([rows[:: 1 + 2 * len(rows) // _SAMPLES] for rows in (in_objects, everywhere)])
    )
    for reach in _REACHES:
        moved = np.column_stack([guess.apply(source[:, :3]), source[:, 3]])
        gaps, nearest = tree.query(moved, distance_upper_bound=reach)
        if (is_paired := np.isfinite(gaps)).sum() < _SAMPLES // 8:
            return Pose()
        guess = _step(moved[is_paired, :3], tree.data[nearest[is_paired], :3]) @ guess
    return guess


def _with_classes(result: Result, rows: np.ndarray | slice) -> np.ndarray:
    is_object = result.tokens.instance[result.voxel_token[rows]] > 0
    return np.column_stack([result.voxel_xyz[rows], _CLASS_GAP * is_object])


def _step(source: np.ndarray, target: np.ndarray) -> Pose:
    """The small motion that best takes one to the other. Damping holds what the points leave free."""
    middle = source.mean(0)
    arms, shifts = source - middle, target - source
    inertia = (np.sum(arms**2) + 1) * np.eye(3) - arms.T @ arms
    turn = Rotation.from_rotvec(np.linalg.solve(inertia, np.cross(arms, shifts).sum(0))).as_matrix()
    return Pose(turn, middle + shifts.mean(0) - turn @ middle)
