"""Semantic, instance and panoptic segmentation of point clouds with OneFormer3D."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import InputError

if TYPE_CHECKING:
    from .geometry.ground import GroundHint, GroundMemory, GroundPlane
    from .result import Box, Instance, Result
    from .segmenter import Segmenter

__all__ = ["Box", "GroundHint", "GroundMemory", "GroundPlane", "InputError", "Instance", "Result", "Segmenter"]
__version__ = "0.2.0"

# These load on first use. The executables must set the environment before NumPy and torch read it, and the launch file
# runs on a Python that may have neither.
_MODULES = {
    "Box": ".result",
    "GroundHint": ".geometry.ground",
    "GroundMemory": ".geometry.ground",
    "GroundPlane": ".geometry.ground",
    "Instance": ".result",
    "Result": ".result",
    "Segmenter": ".segmenter",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
