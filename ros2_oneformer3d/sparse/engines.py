"""The engines by name. Each is imported only when it is wanted."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

import torch

from ..errors import InputError
from .links import Engine


@dataclass(frozen=True)
class _Entry:
    links: str
    devices: tuple[str, ...]
    trains: bool = False


# Each is named after the package that it needs.
_ENGINES = {
    "torch": _Entry("torch_engine.TorchLinks", ("cpu", "cuda"), trains=True),
    "numba": _Entry("numba_engine.NumbaLinks", ("cpu",)),
    "triton": _Entry("triton_engine.TritonLinks", ("cuda",), trains=True),
    "spconv": _Entry("spconv_engine.SpconvLinks", ("cpu", "cuda")),
    "spconv_triton": _Entry("spconv_engine.SpconvTritonLinks", ("cuda",)),
}


def installed_engines(device: torch.device) -> list[str]:
    return [name for name, entry in _ENGINES.items() if device.type in entry.devices and find_spec(name)]


def find_engine(name: str, device: torch.device, for_training: bool = False) -> Engine:
    fitting = [key for key, entry in _ENGINES.items() if device.type in entry.devices and entry.trains >= for_training]
    if name not in fitting:
        work = "training" if for_training else "inference"
        raise InputError(f"the engine for {work} on {device.type} must be one of {', '.join(fitting)}; got {name!r}")
    if not find_spec(name):
        raise InputError(f"the engine {name} needs the package {name}, which is not installed: see docs/install.md")
    module, links = _ENGINES[name].links.split(".")
    return getattr(import_module(f"{__package__}.{module}"), links)
