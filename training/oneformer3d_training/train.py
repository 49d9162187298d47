"""The training loop. A run lives in one folder, and carries on from wherever it stopped."""

import time
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from ros2_oneformer3d.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from ros2_oneformer3d.devices import has_fast_bfloat16
from ros2_oneformer3d.errors import InputError
from ros2_oneformer3d.io.atomic import replacing
from ros2_oneformer3d.model.batch import Batch
from ros2_oneformer3d.model.network import OneFormer3D

from .crops import Crop, Crops
from .losses import Criterion, Targets
from .recipe import Recipe, Stage
from .scenes import find_scenes

T = TypeVar("T")

_SECONDS_BETWEEN_SAVES = 60


class Run:
    """One stage of a recipe. Its folder holds `state.pt` to resume from, and `model.safetensors` to use."""

    def __init__(
        self, recipe: Recipe, stage: Stage, data: Path, folder: Path, start: str | Path | None, device: torch.device
    ) -> None:
        self.recipe, self.stage, self.device, self.step = recipe, stage, device, 0
        self.weights_path, self._state_path = folder / "model.safetensors", folder / "state.pt"
        self._paths = find_scenes(data)
        self._is_mixed = recipe.precision == "bfloat16" or (recipe.precision == "auto" and has_fast_bfloat16(device))
        torch.manual_seed(stage.seed)
        self.model = (OneFormer3D(recipe.model) if start is None else load_checkpoint(start).model).to(device).train()
        self._optimisers = _optimisers(self.model, stage)
        self._identity = {
            "recipe": recipe.model_dump_json(exclude={"stages", "licence", "provenance"}) + stage.model_dump_json(),
            "data": [str(path.relative_to(data)) for path in self._paths],
            "starting weights": sum(
                float(weight.detach().cpu().half().double().sum()) for weight in self.model.parameters()
            ),
        }
        if self._state_path.exists():
            self._resume()
        elif self.weights_path.exists():
            raise InputError(f"{self.weights_path} exists with no state.pt to resume from: choose another folder")

    def train(self, workers: int) -> Iterator[dict[str, float]]:
        """Takes the remaining steps, and yields the losses of each."""
        criterion, saved = Criterion(self.model.config, self.recipe), time.monotonic()
        crops = Crops(self._paths, self.model.config, self.stage)
        for batch in DataLoader(crops, None, sampler=range(self.step, self.stage.steps), num_workers=workers):
            if isinstance(batch, InputError):
                raise batch
            losses = self._learn(criterion, [_moved(crop, self.device) for crop in batch])
            self.step += 1
            if self.step == self.stage.steps or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                self.save()
                saved = time.monotonic()
            yield losses

    def _learn(self, criterion: Criterion, crops: list[Crop]) -> dict[str, float]:
        torch.manual_seed(self.stage.seed * 2**32 + self.step)
        batch = Batch.of([crop.voxels for crop in crops], len(self.model.config.widths))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._is_mixed):
            output = self.model(batch)
        losses = criterion(output, batch, Targets.of(crops, batch))
        self.model.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        if not torch.nn.utils.clip_grad_norm_(self.model.parameters(), 5.0, foreach=True).isfinite():
            raise InputError(
                f"the gradient is not finite at step {self.step}: lower learning_rate. The last save is intact"
            )
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self.stage.learning_rate * _schedule(self.step, self.stage.steps)
            optimiser.step()
        return {name: value.item() for name, value in losses.items()}

    def save(self) -> None:
        state = {
            "identity": self._identity,
            "step": self.step,
            "model": self.model.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        with replacing(self._state_path) as file:
            torch.save(state, file)
        save_checkpoint(self.weights_path, Checkpoint(self.model, self.recipe.licence, self.recipe.provenance))

    def _resume(self) -> None:
        state = torch.load(self._state_path, map_location=self.device, weights_only=True)
        if changed := [part for part, value in self._identity.items() if state["identity"][part] != value]:
            raise InputError(
                f"{self._state_path.parent} holds a run that differs in its {changed[0]}: choose another folder"
            )
        self.step = state["step"]
        self.model.load_state_dict(state["model"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)


def runs(
    recipe: Recipe,
    data: Path,
    folder: Path,
    start: str | Path | None,
    device: torch.device,
    only_stage: int | None = None,
    steps: int | None = None,
) -> Iterator[Run]:
    """A run for each stage. Each starts from the weights of the one before, so train it before taking the next."""
    if only_stage and only_stage > len(recipe.stages):
        raise InputError(f"there is no stage {only_stage}: the recipe has {len(recipe.stages)}")
    if only_stage and only_stage > 1 and start is None:
        raise InputError(f"stage {only_stage} needs weights to start from: give --start")
    for number, stage in enumerate(recipe.stages, start=1):
        if only_stage in (None, number):
            run = Run(
                recipe,
                stage.model_copy(update={"steps": steps or stage.steps}),
                data,
                folder / f"stage{number}",
                start,
                device,
            )
            yield run
            start = run.weights_path


def _optimisers(model: OneFormer3D, stage: Stage) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, where it learns several times faster than AdamW, and AdamW for the rest."""
    matrices = {weight: None for weight in model.parameters() if weight.ndim == 2 and min(weight.shape) >= 32}
    others = [weight for weight in model.parameters() if weight not in matrices]
    return [
        torch.optim.Muon(list(matrices), weight_decay=stage.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a straight fall to zero over the last 70%."""
    return min((step + 1) / min(100, steps / 10), 1.0, (steps - step) / (0.7 * steps))


def _moved(value: T, device: torch.device) -> T:
    moved: Any = value
    if isinstance(value, torch.Tensor):
        moved = value.to(device)
    elif is_dataclass(value) and not isinstance(value, type):
        moved = replace(value, **{field.name: _moved(getattr(value, field.name), device) for field in fields(value)})
    return moved
