"""Score a model on labelled Kinect frames: `python benchmarks/kinect_frames.py FOLDER`.

FOLDER holds NYU Depth v2's training frames as npz files: `xyz` (H, W, 3) in optical axes, `rgb` (H, W, 3), `label`
(H, W) as NYU40 ids with 0 for none, and `up` (3,). Each is segmented as a flat cloud of its valid pixels.
"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ros2_oneformer3d import Result, Segmenter
from ros2_oneformer3d.classes import class_rows, load_classes

NYU40_IDS = {row[0]: int(row[3]) for row in class_rows("robot") if row[3]}
SCANNET_CLASSES = [c.name for c in load_classes("scannet")]
FURTHER_CLASSES = ["person", "screen", "lamp", "pillow", "box"]
SCANNET_IDS = [NYU40_IDS[name] for name in SCANNET_CLASSES]


class Scores:
    def __init__(self) -> None:
        self.confusion = np.zeros((41, 41), np.int64)
        """Pixels by true and predicted NYU40 id. A class with no id is predicted as 0."""
        self.objects = Counter[bool]()
        """The shown objects, by whether they are named right."""

    def add(self, truth: np.ndarray, result: Result) -> None:
        predicted = np.array([NYU40_IDS.get(name, 0) for name in result.class_names])[result.semantic]
        self.confusion += np.bincount(truth * 41 + predicted, minlength=41 * 41).reshape(41, 41)
        pairs = result.instance.astype(np.int64) * 41 + truth
        overlaps = np.bincount(pairs, minlength=41 * (len(result.instances) + 1)).reshape(-1, 41)
        for item in result.instances:
            commonest = overlaps[item.id, 1:].argmax() + 1 if overlaps[item.id, 1:].any() else 0
            if item.name in SCANNET_CLASSES and item.name != "otherfurniture" and commonest in SCANNET_IDS:
                self.objects[bool(commonest == NYU40_IDS[item.name])] += 1

    def iou(self, name: str) -> float:
        """ScanNet's classes are scored on their own pixels, and a further class on all labelled ones."""
        scored = self.confusion[SCANNET_IDS] if name in SCANNET_CLASSES else self.confusion[1:]
        own = NYU40_IDS[name]
        hits = self.confusion[own, own]
        return 100 * hits / max(self.confusion[own].sum() + scored[:, own].sum() - hits, 1)

    def __str__(self) -> str:
        shown = self.objects.total()
        return (
            f"mIoU {np.mean([self.iou(name) for name in SCANNET_CLASSES]):.1f}; "
            f"{100 * self.objects[True] / max(shown, 1):.1f}% of {shown} shown objects named right\n"
            + ", ".join(f"{name} {self.iou(name):.0f}" for name in SCANNET_CLASSES + FURTHER_CLASSES)
        )


def main(
    folder: Path,
    model: str = "robot",
    every: Annotated[int, typer.Option(help="Score one frame in so many.")] = 1,
    colour: bool = True,
    exposure: Annotated[float, typer.Option(help="A factor on the colours, to darken them or blow them out.")] = 1,
) -> None:
    segmenter = Segmenter.load(model)
    scores = Scores()
    for path in sorted(folder.glob("*.npz"))[::every]:
        with np.load(path) as frame:
            xyz = frame["xyz"]
            is_valid = np.isfinite(xyz).all(2)
            rgb = (frame["rgb"][is_valid] * np.float32(exposure)).clip(0, 255).astype(np.uint8)
            result = segmenter.segment(xyz[is_valid], rgb if colour else None, frame["up"], viewpoint=np.zeros(3))
            scores.add(frame["label"][is_valid].astype(np.int64), result)
    print(scores)


if __name__ == "__main__":
    typer.run(main)
