"""Which engine to use: each is tried on a small scene, against plain torch."""

import logging
import math
import time
from dataclasses import dataclass, replace

import torch

from ..devices import wait_for
from ..errors import InputError, first_line
from ..geometry.voxels import Voxels, describe, find_voxels
from ..model.config import ModelConfig
from ..model.image_encoder import FEATURE_WIDTH
from ..model.network import OneFormer3D
from ..sparse.engines import installed_engines
from .runner import Runner

_log = logging.getLogger("ros2_oneformer3d")

_TOLERANCE = 0.02  # of the features' norm: float16 stays far below it, and a wrong kernel far above
_TRIAL_EDGE = {"cpu": 24, "cuda": 80}
_WARM_UP_EDGES = (20, 36, 50, 72, 100)
_TIMED_RUNS, _TIMED_SECONDS = 3, 0.1


@dataclass(frozen=True)
class Choice:
    runner: Runner
    trials: dict[str, str]
    """For each engine that was tried, its time or its fault."""

    def __str__(self) -> str:
        tried = ", ".join(f"{name} {outcome}" for name, outcome in self.trials.items())
        return f"the {self.runner.engine} engine" + (f" (on a trial scene: {tried})" if tried else "")


@torch.inference_mode()
def choose_runner(model: OneFormer3D, device: torch.device, engine: str) -> Choice:
    """For auto, the fastest that agrees with torch. One that is named must agree too."""
    names = [name for name in installed_engines(device) if _is_candidate(name, device)]
    names, runners = names if engine == "auto" else [engine], {"torch": Runner(model, device, "torch")}
    if engine != "auto":
        runners[engine] = Runner(model, device, engine)
    if engine == "torch":
        return Choice(runners["torch"], {})
    scene = trial_scene(model.config, _TRIAL_EDGE[device.type], 1, device)
    expected = runners["torch"].run(runners["torch"].prepare(scene)).tokens
    seconds, trials = {}, {}
    for name in names:
        try:
            runner = runners[name] = runners.get(name) or Runner(model, device, name)
            if runner.replays:  # Recorded on one scene and judged on another, a graph shows that it reads its inputs.
                runner.run(runner.prepare(trial_scene(model.config, _TRIAL_EDGE[device.type], 0, device)))
            if name != "torch":
                _compare(runner, scene, expected)
            seconds[name] = _time(runner, scene, device)
            trials[name] = f"{1000 * seconds[name]:.1f} ms"
        except Exception as error:  # Compilers and drivers fail in many ways, and torch still serves.
            trials[name] = f"failed: {first_line(error)}"
            if engine != "auto" or name == "torch":
                raise InputError(f"the {name} engine {trials[name]}") from error
            _log.warning("the %s engine %s", name, trials[name])
    choice = Choice(runners[min(seconds, key=seconds.__getitem__)], trials)
    for edge in _WARM_UP_EDGES if choice.runner.replays else ():
        scene = trial_scene(model.config, edge, 0, device)
        for variant in (scene, replace(scene, patches=None)):  # Frames with and without an image have their own graphs.
            choice.runner.run(choice.runner.prepare(variant))
    _log.info("using %s", choice)
    return choice


def trial_scene(model: ModelConfig, edge: int, phase: float, device: torch.device) -> Voxels:
    """Rolling ground and a wall, each `edge` voxels across, or as much less as the model needs."""
    config = model.input
    u, v = torch.cartesian_prod(*[torch.arange(edge, device=device) + 0.5] * 2).T
    wave = 3 + 2 * torch.sin(u / 5 + phase) * torch.cos(v / 7)
    xyz = torch.cat([torch.stack([u, v, wave], 1), torch.stack([u, wave, v], 1)]) * config.voxel_size
    rgb = (xyz / config.voxel_size * 37 % 256).to(torch.uint8)
    groups = (
        (torch.cat([u, u + edge]) // 6 * edge + v.repeat(2) // 6).long() if config.pooling == "superpoints" else None
    )
    scene = describe(*find_voxels(xyz, config, is_limited=False), xyz, rgb, config, True, groups)[0]
    if model.image:
        scene = _with_trial_image(scene, model.image.patches, phase)
    is_too_large = model.queries.selection == "all" and scene.tokens.count > model.queries.count
    return trial_scene(model, edge // 2, phase, device) if is_too_large and edge > 1 else scene


def _with_trial_image(scene: Voxels, patches: int, phase: float) -> Voxels:
    """One row of made-up features, which the voxels sample along their x."""
    features = torch.arange(patches * FEATURE_WIDTH, device=scene.keys.device).add(phase).sin()
    return replace(scene, pixels=scene.centroids.sin(), patches=features.view(1, patches, FEATURE_WIDTH))


def _is_candidate(name: str, device: torch.device) -> bool:
    # spconv's makers call its CPU build a debugging aid, and spconv_triton is only a peer.
    return name != "spconv_triton" and (name, device.type) != ("spconv", "cpu")


def _compare(runner: Runner, scene: Voxels, expected: torch.Tensor) -> None:
    output = runner.run(runner.prepare(scene))
    if not all(part.isfinite().all() for part in (output.depths[-1].masks, output.depths[-1].classes)):
        raise ArithmeticError("its results are not finite")
    if not (error := (output.tokens - expected).norm()) <= _TOLERANCE * expected.norm():
        raise ArithmeticError(f"its features differ from torch's by {error / expected.norm():.0%}")


def _time(runner: Runner, scene: Voxels, device: torch.device) -> float:
    # On a CPU, what follows the backbone is the same for every engine, and would only add noise.
    work = runner.backbone if device.type == "cpu" else lambda voxels: runner.run(runner.prepare(voxels))
    best, deadline = math.inf, time.perf_counter() + _TIMED_SECONDS
    for _ in range(_TIMED_RUNS):
        began = time.perf_counter()
        work(scene)
        wait_for(device)
        best = min(best, time.perf_counter() - began)
        if time.perf_counter() > deadline:
            break
    return best
