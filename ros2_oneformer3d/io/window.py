"""A labelled cloud in an Open3D window."""

import os
import sys
from itertools import cycle
from typing import Any

import numpy as np

from ..classes import NO_LABEL, palette
from ..errors import InputError, first_line
from ..geometry.boxes import Box
from ..result import Result
from .cloud import Cloud


def check_window() -> Any:
    """Gives Open3D."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("--show needs a display, and there is none: use --picture")
    try:
        import open3d
    except ImportError as error:
        raise InputError(f"--show needs Open3D, from this package's [show] extra ({first_line(error)})") from error
    return open3d


def show(cloud: Cloud, result: Result, title: str) -> None:
    """Returns when the window is closed."""
    open3d, valid, colours = check_window(), result.label != NO_LABEL, palette(result.classes) / 255
    vectors, middle = open3d.utility.Vector3dVector, np.median(result.voxel_xyz, axis=0)  # OpenGL has only float32.
    points = open3d.geometry.PointCloud(vectors(cloud.xyz[valid].astype(np.float64) - middle))
    points.colors = vectors(colours[result.label[valid]])
    looks = cycle(
        [np.full((valid.sum(), 3), 0.5) if cloud.rgb is None else cloud.rgb[valid] / 255, np.array(points.colors)]
    )

    def change_look(_: Any) -> bool:
        points.colors = vectors(next(looks))
        return True

    window = open3d.visualization.VisualizerWithKeyCallback()
    if not window.create_window(f"{title} (space: colours or labels)", 1280, 800):
        raise InputError("Open3D could not open a window: use --picture")
    window.add_geometry(points)
    for item in result.instances:
        lines = open3d.geometry.LineSet(vectors(item.box.corners - middle), open3d.utility.Vector2iVector(Box.EDGES))
        window.add_geometry(lines.paint_uniform_color(0.7 * colours[item.label]))
    back = np.cross(result.up, (0.9, 0.4, 0.1)) + result.up if cloud.viewpoint is None else cloud.viewpoint - middle
    window.get_view_control().set_front(back)
    window.get_view_control().set_up(result.up)
    window.register_key_callback(ord(" "), change_look)
    window.run()
    window.destroy_window()
