"""The training loop. A run lives in one folder, and carries on from wherever it stopped."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from ros2_oneformer3d import Segmenter
from ros2_oneformer3d.checkpoints import Checkpoint, save_checkpoint
from ros2_oneformer3d.devices import has_fast_bfloat16
from ros2_oneformer3d.errors import InputError
from ros2_oneformer3d.io.atomic import replacing
from ros2_oneformer3d.model.batch import Batch
from ros2_oneformer3d.model.network import OneFormer3D
from ros2_oneformer3d.sparse.engines import find_engine

from .denoising import make_hints
from .evaluate import Protocol, evaluate
from .image_features import ImageFeatures
from .losses import Criterion, Terms, balanced_cross_entropy
from .optimisers import learning_rate, make_optimisers
from .processes import Process
from .recipe import Recipe, Stage
from .sampling.crops import Crops
from .sampling.patches import LabelledPatches, PatchBatches
from .sampling.samples import Sample, Samples
from .sampling.whole_scenes import WholeScenes
from .targets import Targets
from .transfer import start_from

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    scenes: list[Path]
    process: Process
    validation_scenes: Sequence[Path] = ()
    workers: int = 0
    seconds_between_saves: float = 60
    engine: str = "torch"
    feature_cache: Path | None = None
    """Where the images' features are kept; by default, beside the stages' folders."""


@dataclass(frozen=True)
class Report:
    losses: dict[str, float]
    scores: dict[str, float]
    """Empty, except after a validation."""


class Run:
    """One stage. Its folder holds `state.pt` to resume from, `last.safetensors`, and perhaps `best.safetensors`."""

    def __init__(self, job: Job, stage: Stage, folder: Path, start: str | Path | None) -> None:
        self.job, self.stage, self.folder, self.step, self._best = job, stage, folder, 0, -1.0
        self.weights_path, self._state_path = folder / "last.safetensors", folder / "state.pt"
        recipe, device = job.recipe, job.process.device
        self._engine = find_engine(job.engine, device, for_training=True)
        self._image_features = ImageFeatures(job.feature_cache or folder.parent / "image_features", device)
        self._batches_per_step = recipe.batches.accumulate * job.process.count
        self.steps = stage.steps or math.ceil(
            (stage.epochs or 1) * len(job.scenes) / (recipe.batches.scenes * self._batches_per_step)
        )
        self._is_mixed = recipe.precision == "bfloat16" or (recipe.precision == "auto" and has_fast_bfloat16(device))
        torch.manual_seed(stage.seed)
        self.model, self._licence = OneFormer3D(recipe.model), recipe.licence
        if start is not None and (inherited := start_from(self.model, start)) != recipe.licence:
            self._licence = f"{recipe.licence}; trained from weights under: {inherited}"
        self._identity = {
            "recipe": recipe.model_dump_json(exclude={"stages", "licence", "provenance"}) + stage.model_dump_json(),
            "data": [(path.name, path.stat().st_size) for path in job.scenes],
            "number of processes": job.process.count,
            "starting weights": math.fsum(weight.flatten()[0].item() for weight in self.model.parameters()),
        }
        self._optimisers = make_optimisers(self.model.to(device), stage)
        if self._state_path.exists():
            self._resume()
        elif self.weights_path.exists():
            raise InputError(f"{self.weights_path} exists with no state.pt to resume from: choose another folder")

    def train(self) -> Iterator[Report]:
        """Takes the remaining steps, and reports each."""
        job, process, saved = self.job, self.job.process, time.monotonic()
        if self.step == self.steps:
            return
        samples = self._dataset()
        if isinstance(samples, PatchBatches) and samples.is_empty:  # Scans alone leave the classifier as it is.
            self.step = self.steps
            self.save()
        numbers = range(
            self.step * self._batches_per_step + process.rank, self.steps * self._batches_per_step, process.count
        )
        batches = zip(numbers, DataLoader(samples, None, sampler=numbers, num_workers=job.workers), strict=True)
        # A batch with no object leaves some heads unused.
        network = DistributedDataParallel(self.model, find_unused_parameters=True) if process.count > 1 else self.model
        while self.step < self.steps:
            taken = list(islice(batches, job.recipe.batches.accumulate))
            with _without_denormals():
                losses = self.learn(network.train(), taken)
            self.step += 1
            is_due = (self.steps - self.step) % math.ceil(self.steps / self.stage.validations) == 0
            scores = self._validate() if is_due and job.validation_scenes and process.rank == 0 else {}
            if scores or self.step == self.steps or time.monotonic() - saved > job.seconds_between_saves:
                self.save()
                saved = time.monotonic()
            yield Report(losses, scores)
        process.wait_for_all()

    def _dataset(self) -> Samples | PatchBatches:
        job, seed = self.job, self.stage.seed
        if self.stage.trains == "image_classifier":
            return PatchBatches(job.scenes, job.recipe, seed, self._image_features)
        return (Crops if job.recipe.batches.kind == "crops" else WholeScenes)(job.scenes, job.recipe, seed)

    def learn(self, network: torch.nn.Module, batches: list[tuple[int, list[Any] | InputError]]) -> dict[str, float]:
        self.model.zero_grad()
        totals = Counter[str]()
        for number, samples in batches:
            if isinstance(samples, InputError):
                raise samples
            torch.manual_seed(self.stage.seed * 1_000_003 + number)  # A CPU's generator reads only 32 bits.
            is_shared_later = isinstance(network, DistributedDataParallel) and number != batches[-1][0]
            with network.no_sync() if is_shared_later else nullcontext():  # type: ignore[operator]
                moved = [_moved(sample, self.job.process.device) for sample in samples]
                is_whole_model = self.stage.trains == "everything"
                terms = self._losses(network, moved) if is_whole_model else self._classifier_loss(*moved)
                values = torch.stack(list(terms.values())) / len(batches)
                values.sum().backward()
            totals.update(dict(zip(terms, values.tolist(), strict=True)))
        norm = torch.nn.utils.clip_grad_norm_(
            self.model.parameters(), self.stage.max_gradient_norm or math.inf, foreach=True
        )
        if not norm.isfinite():
            culprit = next((f"{name} loss" for name, value in totals.items() if not math.isfinite(value)), "gradient")
            raise InputError(
                f"the {culprit} is not finite at step {self.step + 1}: lower learning_rate. The last save is intact"
            )
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate(self.stage, self.step, self.steps) * group.get("factor", 1)
            optimiser.step()
        return dict(totals)

    def _losses(self, network: torch.nn.Module, samples: list[Sample]) -> Terms:
        recipe = self.job.recipe
        scenes = [
            sample.voxels
            if sample.image is None
            else replace(sample.voxels, patches=self._image_features(sample.image))
            for sample in samples
        ]
        batch = Batch.of(scenes, recipe.model.backbone, self._engine)
        targets, hinted = Targets.of(samples, batch.is_token, recipe), None
        if recipe.model.decoder.denoising and any(targets.counts):
            hinted = make_hints(targets, batch.pool(batch.centroids), recipe.denoising)
        with torch.autocast(self.job.process.device.type, torch.bfloat16, enabled=self._is_mixed):
            output = network(batch, hinted[0] if hinted else None)
        return Criterion(recipe)(output, targets, hinted)

    def _classifier_loss(self, patches: LabelledPatches) -> Terms:
        return {
            "image_classes": balanced_cross_entropy(self.model.image_head.classify(patches.features), patches.label)
        }

    def _validate(self) -> dict[str, float]:
        segmenter = Segmenter(self.model, str(self.job.process.device), engine=self.job.engine)
        scores = evaluate(
            segmenter, self.job.validation_scenes, Protocol(label_names=self.job.recipe.batches.label_names)
        ).means()
        if (score := scores.get("AP", 0) + scores.get("IoU", 0)) > self._best:
            self._best = score
            self._save_weights(self.folder / "best.safetensors")
        return scores

    def save(self) -> None:
        if self.job.process.rank:
            return
        state = {
            "identity": self._identity,
            "step": self.step,
            "best": self._best,
            "model": self.model.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        with replacing(self._state_path) as file:
            torch.save(state, file)
        self._save_weights(self.weights_path)

    def _save_weights(self, path: Path) -> None:
        recipe = self.job.recipe
        save_checkpoint(path, Checkpoint(self.model, self._licence, recipe.provenance), recipe.saves_half)

    def _resume(self) -> None:
        state = torch.load(self._state_path, map_location=self.job.process.device, weights_only=True)
        if changed := [part for part, value in self._identity.items() if state["identity"][part] != value]:
            raise InputError(f"{self.folder} holds a run that differs in its {changed[0]}: choose another folder")
        self.step, self._best = state["step"], state["best"]
        self.model.load_state_dict(state["model"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        if self.job.process.rank == 0:  # A kill may have come between the two files.
            self._save_weights(self.weights_path)


def runs(
    job: Job, folder: Path, start: str | Path | None = None, only_stage: int | None = None, steps: int | None = None
) -> Iterator[Run]:
    """A run for each stage. Each starts from the weights of the one before, so train it before taking the next."""
    stages = job.recipe.stages
    if only_stage and only_stage > len(stages):
        raise InputError(f"there is no stage {only_stage}: the recipe has {len(stages)}")
    if only_stage and only_stage > 1 and start is None:
        raise InputError(f"stage {only_stage} needs weights to start from: give --start")
    for number, stage in enumerate(stages, start=1):
        if only_stage in (None, number):
            run = Run(job, stage.model_copy(update={"steps": steps or stage.steps}), folder / f"stage{number}", start)
            yield run
            start = run.weights_path


@contextmanager
def _without_denormals() -> Iterator[None]:
    """A confident model gives many, and a CPU is slow on them. Readers need them: a PCD's packed colour can be one."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _moved(value: T, device: torch.device) -> T:
    moved: Any = value
    if isinstance(value, torch.Tensor):
        moved = value.to(device)
    elif is_dataclass(value) and not isinstance(value, type):
        moved = replace(value, **{field.name: _moved(getattr(value, field.name), device) for field in fields(value)})
    return moved
