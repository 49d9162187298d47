"""How a camera moved between two frames, from their voxels alone, by iterated closest points (ICP)."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..geometry.pose import Pose
from .observation import Observation

_SAMPLES = 160
_MOST_TARGETS = 2500
"""With so few voxels, the rough estimate is cheap enough for every frame."""
_REACHES = (0.6, 0.6, 0.4, 0.3, 0.2, 0.15)
"""Metres within which voxels are paired, at each iteration."""
_CLASS_GAP = 10.0
"""Metres along a fourth axis, so that an object's voxels are paired only with an object's."""

_FINE_SAMPLES = 1500
_FINE_REACHES = (0.4, 0.3, 0.2, 0.2, 0.15, 0.1, 0.1, 0.07, 0.07, 0.07)
_NORMAL_NEIGHBOURS = 12
"""At 5 cm a voxel they span 20 cm, which is more than the sensor's noise and less than most faces of furniture."""
_FINE_DAMPING = 2.0
"""In pairs of voxels. It holds the directions that the surfaces leave free, such as the one along a wall."""


def rough_motion(before: Observation, after: Observation, guess: Pose) -> Pose:
    """Returns the later frame's pose in the earlier one's, well enough to carry ids over, but not to map by."""
    if min(len(before.xyz), len(after.xyz)) < _SAMPLES:
        return Pose()
    tree = KDTree(_with_classes(before, np.s_[:: 1 + len(before.xyz) // _MOST_TARGETS]), balanced_tree=False)
    # Walls and floors let a frame slide along them, so objects get as many samples as all the rest.
    groups = np.flatnonzero(after.instance), np.arange(len(after.xyz))
    source = _with_classes(after, np.concatenate([rows[:: 1 + 2 * len(rows) // _SAMPLES] for rows in groups]))
    for reach in _REACHES:
        moved = np.column_stack([guess.apply(source[:, :3]), source[:, 3]])
        gaps, nearest = tree.query(moved, distance_upper_bound=reach)
        is_paired = np.isfinite(gaps)
        if is_paired.sum() < _SAMPLES // 8:
            return Pose()
        guess = _point_to_point_step(moved[is_paired, :3], tree.data[nearest[is_paired], :3]) @ guess
    return guess


def fine_motion(before: KDTree, after: np.ndarray, guess: Pose) -> Pose:
    """Refines a motion by point-to-plane ICP, between the earlier frame's voxels and the later one's (V, 3)."""
    neighbours = before.data[before.query(before.data, min(_NORMAL_NEIGHBOURS, before.n))[1]]
    spread = neighbours - neighbours.mean(1, keepdims=True)
    normals = np.linalg.eigh(spread.transpose(0, 2, 1) @ spread)[1][..., 0]
    source = after[:: 1 + len(after) // _FINE_SAMPLES]
    for reach in _FINE_REACHES:
        moved = guess.apply(source)
        gaps, nearest = before.query(moved, distance_upper_bound=reach)
        is_paired = np.isfinite(gaps)
        paired = nearest[is_paired]
        guess = _point_to_plane_step(moved[is_paired], before.data[paired], normals[paired]) @ guess
    return guess


def _with_classes(seen: Observation, rows: np.ndarray | slice) -> np.ndarray:
    return np.column_stack([seen.xyz[rows], _CLASS_GAP * (seen.instance[rows] > 0)])


def _point_to_point_step(source: np.ndarray, target: np.ndarray) -> Pose:
    """Returns the small motion that best takes (N, 3) points to others. Damping holds what they leave free."""
    middle = source.mean(0)
    arms = source - middle
    shifts = target - source
    inertia = (np.sum(arms**2) + 1) * np.eye(3) - arms.T @ arms
    turn = Rotation.from_rotvec(np.linalg.solve(inertia, np.cross(arms, shifts).sum(0))).as_matrix()
    return Pose(turn, middle + shifts.mean(0) - turn @ middle)


def _point_to_plane_step(source: np.ndarray, target: np.ndarray, normals: np.ndarray) -> Pose:
    """Returns the small motion that best takes (N, 3) points onto the planes through others."""
    jacobian = np.hstack([np.cross(source, normals), normals])
    residuals = np.einsum("ni,ni->n", target - source, normals)
    twist = np.linalg.solve(jacobian.T @ jacobian + _FINE_DAMPING * np.eye(6), jacobian.T @ residuals)
    return Pose(Rotation.from_rotvec(twist[:3]).as_matrix(), twist[3:])
