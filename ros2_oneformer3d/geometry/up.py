"""Which way is up: as the user names it, or from the cloud itself."""

import re
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .patches import Patches

Up = str | ArrayLike

_, _Y, _Z = np.eye(3)
_HIGHEST_ROOM, _HIGHEST_HALL = 3.6, 6.0  # metres
# Rows: a camera's right, top and forward directions, for the two conventions of REP 103.
OPTICAL = np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, 1]])
BODY = np.array([[0.0, -1, 0], [0, 0, 1], [1, 0, 0]])
_USUAL_PITCH = (-12.0, 62.0)  # degrees below the horizon
_FLOOR_BONUS = 0.5


def parse_up(up: Up) -> np.ndarray | None:
    """A unit vector, or None for "auto"."""
    if isinstance(up, str):
        text = up.strip().lower()
        if text == "auto":
            return None
        if re.fullmatch("[+-]?[xyz]", text):
            return np.eye(3)["xyz".index(text[-1])] * (-1 if text[0] == "-" else 1)
    try:
        vector = np.asarray(up.strip("[]() ").split(",") if isinstance(up, str) else up, np.float64).reshape(3)
    except (ValueError, TypeError):
        vector = np.zeros(3)
    if not 0 < np.linalg.norm(vector) < np.inf:
        raise InputError(f"up must be 'auto', an axis such as 'z' or '-y', or a non-zero vector x,y,z; got {up!r}")
    return vector / np.linalg.norm(vector)


def scan_ups(xyz: np.ndarray) -> list[np.ndarray]:
    """Scanners save z up, and phones y up. Gives those that the scan's extent allows, z first."""
    low, high = np.percentile(xyz, [1, 99], axis=0)
    _, along_y, along_z = high - low
    if (along_y > _HIGHEST_ROOM and along_z < along_y) or along_y > _HIGHEST_HALL:
        return [_Z]
    return [_Y] if along_z > 2 * _HIGHEST_HALL and along_y < _HIGHEST_ROOM else [_Z, _Y]


def camera_up(patches: Patches, viewpoint: np.ndarray, is_inverted: bool = False) -> np.ndarray | None:
    """The likeliest of the directions that a frame's planes offer. None if the cloud is no camera's frame."""
    axes = camera_axes(patches.occupied - viewpoint)
    if axes is None:
        return None
    axes = axes * [[-1], [-1], [1]] if is_inverted else axes
    planes = _main_normals(patches)
    # A plane is level, or it is a wall: then a second wall, or the lack of roll, fixes the rest.
    guesses = [axes[1], *planes, *(np.cross(a, b) for a, b in combinations([axes[0], *planes], 2))]
    units = np.array([guess / length for guess in guesses if (length := np.linalg.norm(guess)) > 0.4])
    settled = patches.settle(units, 8)
    level, upright = (share.sum(1) / max(share.shape[1], 1) for share in patches.agreement(settled, 6))
    ups = np.stack([settled, -settled], 1).reshape(-1, 3)
    scores = (4 * level + 3 * upright).repeat(2) - unusualness(ups, axes)
    for rival in np.flatnonzero(scores >= scores.max() - _FLOOR_BONUS):  # Finding a floor is the slow part.
        scores[rival] += _FLOOR_BONUS * (patches.floor(ups[rival], viewpoint) is not None)
    return ups[scores.argmax()]


def camera_axes(rays: np.ndarray) -> np.ndarray | None:
    """The convention under which the cloud lies close ahead in one cone and does not hide itself."""
    for axes in (OPTICAL, BODY):
        right, top, depth = axes @ rays.T
        ahead = np.maximum(np.abs(right), np.abs(top)) < 2.2 * depth
        if ahead.mean() < 0.98 or depth.min() > 5:
            continue
        column, row = (np.stack([right, top])[:, ahead] / depth[ahead] * 40 + 90).astype(int)
        nearest = np.full((180, 180), np.inf)
        np.minimum.at(nearest, (column, row), depth[ahead])
        if np.mean(depth[ahead] < 1.15 * nearest[column, row] + 0.1) > 0.8:
            return axes
    return None


def _main_normals(patches: Patches) -> list[np.ndarray]:
    normals = patches.normals[:: 1 + len(patches.normals) // 400]
    alike = np.abs(normals @ normals.T)
    support = (alike > np.cos(np.radians(8))).sum(1)
    main: list[np.ndarray] = []
    while len(main) < 4 and support.max(initial=0) > 2:
        best = support.argmax()
        main.append(normals[best])
        support[alike[best] > np.cos(np.radians(25))] = 0
    return main


def unusualness(ups: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Of a camera with these axes and each of these ups: 0 if it has no roll and a usual pitch."""
    right, top, forward = axes @ ups.T
    roll, pitch = np.degrees(np.arcsin(np.clip(right, -1, 1))), np.degrees(np.arctan2(-forward, top))
    return (roll / 20) ** 2 + np.abs(pitch - pitch.clip(*_USUAL_PITCH)) / 6
