"""Real frames that show a floor, each with a reference plane that owes nothing to the code under test."""

import numpy as np
from raycast import Shot
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.io.files import read_cloud

BARE_FLOOR = {
    "office1": np.s_[400:465, 260:410],
    "region_growing_rgb_tutorial": np.s_[300:460, 40:590],
    "milk_cartoon_all_small_clorox": np.s_[300:450, 200:580],
    "capture0001": np.s_[450:470, 40:440],
    "five_people": np.s_[340:470, 255:345],
}
"""The rows and columns of each 640x480 image that show only floor."""

_FLOOR_THICKNESS = 0.02


def real_shot(folder, name):
    """The frame as a `Shot` whose heights are measured from the reference plane, and its colours."""
    cloud = read_cloud(folder / f"{name}.pcd")
    patch = cloud.xyz.reshape(480, 640, 3)[BARE_FLOOR[name]].reshape(-1, 3).astype(np.float64)
    patch = patch[np.isfinite(patch).all(1)]
    # The plane is p . x = -1, so p is the upward normal over the camera's height.
    start = np.linalg.lstsq(patch, -np.ones(len(patch)), rcond=None)[0]
    plane = least_squares(lambda p: patch @ p + 1, start, loss="cauchy", f_scale=0.005).x
    height = 1 / np.linalg.norm(plane)
    up = plane * height
    heights = cloud.xyz @ up + height
    heights[np.abs(heights) < _FLOOR_THICKNESS] = 0
    rotation = Rotation.align_vectors([[0, 0, 1]], [up])[0].as_matrix()
    return Shot(cloud.xyz, heights, Pose(rotation, np.array([0, 0, height]))), cloud.rgb
