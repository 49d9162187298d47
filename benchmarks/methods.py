"""Each method, cut down to one small size, for an equal number of steps.

python benchmarks/methods.py compare TRAINING_FOLDER VALIDATION_FOLDER STEPS [NAME...]
python benchmarks/methods.py overfit SCENE.npz STEPS [NAME...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from oneformer3d_training.evaluate import evaluate
from oneformer3d_training.processes import Process
from oneformer3d_training.recipe_files import load_recipe
from oneformer3d_training.scenes import find_scenes, load_scene, save_scene
from oneformer3d_training.train import Job, runs
from ros2_oneformer3d import Segmenter
from ros2_oneformer3d.classes import ROBOT_CLASSES
from ros2_oneformer3d.devices import choose_device

SMALL = [
    "model.classes=robot",
    "model.backbone.widths=[16, 32, 32, 48]",
    "model.backbone.blocks=1",
    "model.decoder.width=64",
    "model.decoder.heads=2",
    "model.decoder.layers=2",
    "model.decoder.feed_forward_width=128",
    "stages=[{steps: 1, learning_rate: 0.005}]",
    "denoising.pairs=16",
    "precision=float32",
]
ROOMS = [
    "model.input={features: surface, voxel_size: 0.08, pooling: cells}",
    "batches={voxels: 4000, voxels_per_crop: [1000, 1000]}",
]
ONE_SCENE = [
    "model.input={voxel_size: 0.05, pooling: superpoints}",
    "batches={kind: scenes, scenes: 1, purity: 0.5}",
    "batches.augmentation={flips: [], rotation: 0, scale: 0, shift: 0, elastic: 0}",
]

DENOISING, LEARNED = "model.decoder.denoising=true", "model.queries.count=48"
PATTERNS = "model.queries={selection: farthest, count: 24, patterns: 2}"
METHODS = {
    "robot": ["robot"],
    "released": ["scannet"],
    "paper": ["paper"],
    "paper+denoising": ["paper", DENOISING],
    "paper+patterns": ["paper", PATTERNS],
    "spformer": ["spformer", LEARNED],
    "spformer+denoising": ["spformer", LEARNED, DENOISING],
    "maft": ["maft", LEARNED],
    "maft+denoising": ["maft", LEARNED, DENOISING],
    "maft+patterns": ["maft", PATTERNS],
    "madformer": ["madformer", PATTERNS],
}


def measure(name: str, setting: list[str], scenes: list[Path], validation: list[Path], steps: int, seed: int) -> None:
    source, *overrides = METHODS[name]
    recipe = load_recipe(source, [*SMALL, *setting, *overrides, f"stages.0.seed={seed}"])
    with tempfile.TemporaryDirectory() as folder:
        (run,) = runs(Job(recipe, scenes, Process(choose_device("auto"))), Path(folder), steps=steps)
        began = time.process_time()
        for _ in run.train():
            pass
        seconds = time.process_time() - began
    scores = evaluate(Segmenter(run.model), validation).means()
    cells = (f"{measure} {scores[measure]:5.1f}" for measure in ("AP25", "AP50", "AP", "IoU") if measure in scores)
    print(f"{name:20} seed {seed} {seconds:5.0f} s", *cells, sep="  ", flush=True)


def compare(training: str, validation: str, steps: str, *names: str) -> None:
    for seed in range(2):
        for name in names or METHODS:
            measure(name, ROOMS, find_scenes(Path(training)), find_scenes(Path(validation)), int(steps), seed)


def overfit(path: str, steps: str, *names: str) -> None:
    """On the quarter of the scene that lies nearest its origin."""
    scene = load_scene(Path(path), [c.name for c in ROBOT_CLASSES])
    reach = scene.xyz[:, :2].max(1)
    with tempfile.TemporaryDirectory() as folder:
        crop = Path(folder, "crop.npz")
        save_scene(crop, scene.select(np.flatnonzero(reach < np.quantile(reach, 0.25))))
        for name in names or METHODS:
            measure(name, ONE_SCENE, [crop], [crop], int(steps), seed=0)


if __name__ == "__main__":
    {"compare": compare, "overfit": overfit}[sys.argv[1]](*sys.argv[2:])
