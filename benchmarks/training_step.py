"""A training step of `robot` beside its forward pass and its loading: `python benchmarks/training_step.py ROOMS`."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from oneformer3d_training.processes import joining
from oneformer3d_training.recipe_files import load_recipe
from oneformer3d_training.sampling.crops import Crops
from oneformer3d_training.scenes import find_scenes
from oneformer3d_training.train import Job, Run

STEPS = 15


def main(rooms: Path) -> None:
    torch.set_num_threads(1)
    recipe, scenes = load_recipe("robot"), find_scenes(rooms)
    crops, loads, forwards, steps = Crops(scenes, recipe, 0), [], [], []
    with joining(torch.device("cpu")) as process, tempfile.TemporaryDirectory() as folder:
        run = Run(Job(recipe, scenes, process), recipe.stages[0], Path(folder), "robot")
        run.model.register_forward_pre_hook(lambda *_: forwards.append(time.perf_counter()))
        run.model.register_forward_hook(lambda *_: forwards.append(time.perf_counter() - forwards.pop()))
        for number in range(STEPS):
            began = time.perf_counter()
            batch = crops[number]
            loads.append(time.perf_counter() - began)
            run.learn(run.model.train(), [(number, batch)])
            steps.append(time.perf_counter() - began - loads[-1])
    load, forward, step = (1000 * np.median(seconds) for seconds in (loads, forwards, steps))
    print(f"loading {load:.0f} ms, forward pass {forward:.0f} ms, whole step {step:.0f} ms: {step / forward:.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
