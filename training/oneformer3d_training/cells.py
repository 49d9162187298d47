"""Merging points that share a cell of a grid."""

import numpy as np


def merge_by_cell(xyz: np.ndarray, edge: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean and the first point's index for each occupied cell, and each point's cell."""
    # Half a cell's shift keeps surfaces at zero, such as the floor, off the boundaries.
    keys = np.floor(xyz / edge + 1000.5).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    _, first, cell, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(cell, axis) for axis in xyz.T], 1) / counts[:, None], first, cell
