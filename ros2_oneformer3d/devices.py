"""Where the model runs, and timing it there."""

import os
import platform
import time
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch

from .errors import InputError

LOOP_DEVICES = ("cpu",)


def require_torch(version: str, purpose: str) -> None:
    """Refuse a torch that is older than `version`. A pre-release of it will do, as NVIDIA's builds are such."""
    if torch.__version__ < f"{version}.dev0":  # torch compares this as a version, not as text.
        raise InputError(f"{purpose} needs torch {version} or later, and this is {torch.__version__}")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdigit():
        raise InputError(f"device must be auto, cpu, cuda or cuda:N; got {name!r}")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(f"there is no {name}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA devices")
    return torch.device(kind, int(number)) if number else torch.device(kind)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Without the instructions for it, bfloat16 is emulated, and far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def has_loops(device: torch.device) -> bool:
    """Whether the compiled loops of `geometry.loops` can reach this device's memory."""
    return device.type in LOOP_DEVICES


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{platform.machine()} CPU, {torch.get_num_threads()} of {os.cpu_count()} threads"


def in_full_precision(device: torch.device) -> AbstractContextManager[object]:
    return torch.autocast(device.type, enabled=False) if torch.amp.is_autocast_available(device.type) else nullcontext()


def on_host(values: np.ndarray | torch.Tensor) -> np.ndarray:
    return values.cpu().numpy() if isinstance(values, torch.Tensor) else values


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


class Stopwatch:
    def __init__(self, device: torch.device) -> None:
        self.seconds: dict[str, float] = {}
        self._device, self._last = device, time.perf_counter()

    def lap(self, stage: str) -> None:
        wait_for(self._device)
        now = time.perf_counter()
        self.seconds[stage], self._last = self.seconds.get(stage, 0) + now - self._last, now
