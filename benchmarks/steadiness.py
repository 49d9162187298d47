"""How steady the labels are on real frames: `python benchmarks/steadiness.py FRAME...`.

A still camera is made by adding fresh noise to a frame again and again. The frames take the node's own path, with
and without a pose, but not through ROS. Each frame is also segmented in other axes and at survey coordinates.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import typer

from ros2_oneformer3d import Segmenter
from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.geometry.level import upright
from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.io.files import read_cloud
from ros2_oneformer3d.scene.poses import CloudHeader, Fix, Placement
from ros2_oneformer3d.scene.stream import Options, Stream
from ros2_oneformer3d.scene.world import World

DEPTH_NOISE = 0.0015
"""Metres at a range of 1 m, as of a Kinect. It grows with the square of the range."""
COLOUR_NOISE = 3
OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
SURVEY_OFFSET = np.array([500_000.0, 4_000_000, 30])


def noisy_frames(cloud: Cloud, count: int) -> Iterator[Cloud]:
    random = np.random.default_rng(0)
    for _ in range(count):
        stretch = 1 + DEPTH_NOISE * cloud.xyz[:, 2:] * random.standard_normal((len(cloud.xyz), 1), np.float32)
        rgb = None
        if cloud.rgb is not None:
            rgb = random.normal(cloud.rgb, COLOUR_NOISE).clip(0, 255).astype(np.uint8)
        yield replace(cloud, xyz=cloud.xyz * stretch, rgb=rgb)


def percent_changed(labels: list[np.ndarray]) -> float:
    """Of the valid points, from each frame to the next."""
    return 100 * np.mean([np.mean((a != b)[(a != NO_LABEL) & (b != NO_LABEL)]) for a, b in pairwise(labels)])


def through_the_node(segmenter: Segmenter, frames: list[Cloud], pose: Pose | None) -> list[np.ndarray]:
    stream = Stream(segmenter, World(segmenter.config.classes, "odom", 10**6))
    fix = Fix("odom", pose and Placement(pose, "odom", "a fixed pose"), is_exact=True)
    headers = (CloudHeader("camera", stamp=(number + 1) * 10**8) for number in range(len(frames)))
    return [
        stream.process(frame, header, lambda _: fix, Options()).result.label
        for frame, header in zip(frames, headers, strict=True)
    ]


def main(paths: list[Path], frames: int = 10, model: str = "robot") -> None:
    segmenter = Segmenter.load(model)
    print("| Labels that differ, % | Single frames | The node, no pose | With a pose | x forward | Far away |")
    for path in paths:
        cloud = read_cloud(path)
        still = list(noisy_frames(cloud, frames))
        first = segmenter.segment(cloud.xyz, cloud.rgb, viewpoint=np.zeros(3))
        turned = segmenter.segment(cloud.xyz @ OPTICAL_TO_BODY.T, cloud.rgb, viewpoint=np.zeros(3))
        moved = segmenter.segment(cloud.xyz + SURVEY_OFFSET, cloud.rgb, viewpoint=SURVEY_OFFSET)
        sequences = (
            [segmenter.segment(frame.xyz, frame.rgb, viewpoint=np.zeros(3)).label for frame in still],
            through_the_node(segmenter, still, None),
            through_the_node(segmenter, still, Pose(upright(first.up))),
            [first.label, turned.label],
            [first.label, moved.label],
        )
        print(f"| `{path.stem}` |", *(f"{percent_changed(labels):.1f} |" for labels in sequences), flush=True)


if __name__ == "__main__":
    typer.run(main)
