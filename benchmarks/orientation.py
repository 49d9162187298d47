"""How often one frame makes the node turn a camera: `python benchmarks/orientation.py FOLDER`.

FOLDER holds Kinect frames as for `kinect_frames.py`. Each frame votes alone, with no base.
"""

from pathlib import Path

import numpy as np
import typer

from ros2_oneformer3d import Segmenter
from ros2_oneformer3d.geometry.level import upright
from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.geometry.up import BODY, OPTICAL
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.scene.poses import CloudHeader, Fix, Placement
from ros2_oneformer3d.scene.stream import Options, Stream
from ros2_oneformer3d.scene.world import World

AS_IT_IS = np.eye(3)
ROLLED = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
# Each case: the rotation of the data, that which the pose believes in (None for no pose), and the frame's name.
CASES = {
    "Rolled by 90 degrees, with a right pose and a misleading name": (ROLLED, ROLLED, "rgb_camera_link"),
    "Upright, with no pose": (AS_IT_IS, None, "camera_optical"),
    "Gazebo's axes": (BODY.T @ OPTICAL, AS_IT_IS, "camera_optical"),
    "Upside down, with no pose": (ROLLED @ ROLLED, None, "camera_optical"),
}


def is_turned(segmenter: Segmenter, path: Path, data: np.ndarray, believed: np.ndarray | None, name: str) -> bool:
    with np.load(path) as frame:
        cloud = Cloud(frame["xyz"].reshape(-1, 3) @ data.T, frame["rgb"].reshape(-1, 3), viewpoint=np.zeros(3))
        pose = None if believed is None else Placement(Pose(upright(frame["up"]) @ believed.T), "odom", "TF")
    stream = Stream(segmenter, World(segmenter.config.classes, "odom", 10**6))
    source = stream.process(cloud, CloudHeader(name), lambda _: Fix("odom", pose, is_exact=True), Options()).up_source
    return "turned by" in source or "with the camera upside down" in source


def main(folder: Path, every: int = 20, model: str = "robot") -> None:
    segmenter = Segmenter.load(model)
    paths = sorted(folder.glob("*.npz"))[::every]
    for case, settings in CASES.items():
        print(
            f"| {case} | {sum(is_turned(segmenter, path, *settings) for path in paths)} of {len(paths)} |", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
