"""The optimisers of a stage, and their learning rate."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from ros2_oneformer3d.devices import has_fast_bfloat16
from ros2_oneformer3d.model.network import OneFormer3D

from .recipe import Stage
from .transfer import class_names_of_rows


class _WithoutBfloat16(TorchFunctionMode):
    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        return arguments[0].clone() if function is torch.Tensor.bfloat16 else function(*arguments, **options or {})


class _Muon(torch.optim.Muon):
    """torch's always works in bfloat16. Where that is emulated, it takes longer than all the rest of a step."""

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        with nullcontext() if has_fast_bfloat16(self.param_groups[0]["params"][0].device) else _WithoutBfloat16():
            super().step()


def make_optimisers(model: OneFormer3D, stage: Stage) -> list[torch.optim.Optimizer]:
    """The papers' AdamW; or Muon for the hidden matrices and AdamW for the rest."""
    of_classes, matrices, others = list[nn.Parameter](), list[nn.Parameter](), list[nn.Parameter]()
    for name, weight in model.named_parameters():
        is_hidden_matrix = weight.ndim == 2 and min(weight.shape) >= 32 and not name.endswith("contents")
        if class_names_of_rows(name, model.config):
            of_classes.append(weight)
        else:
            (matrices if is_hidden_matrix and stage.optimiser == "muon" else others).append(weight)
    groups: list[dict[str, Any]] = [{"params": others}, {"params": of_classes, "factor": stage.class_rate_factor}]
    if stage.optimiser == "adamw":
        return [torch.optim.AdamW(groups, weight_decay=stage.weight_decay, fused=True)]
    return [
        _Muon([{"params": matrices}], weight_decay=stage.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def learning_rate(stage: Stage, step: int, steps: int) -> float:
    """The papers' polynomial fall; or a short warm-up, a plateau, and a straight fall over the last 70%."""
    if stage.optimiser == "adamw":
        return stage.learning_rate * (1 - step / steps) ** 0.9
    return stage.learning_rate * min((step + 1) / min(100, steps / 10), 1.0, (steps - step) / (0.7 * steps))
