"""Semantic, instance and panoptic segmentation of point clouds with OneFormer3D."""

from typing import TYPE_CHECKING

from .errors import InputError
from .result import Box, Instance, Result

if TYPE_CHECKING:
    from .segmenter import Segmenter

__all__ = ["Box", "InputError", "Instance", "Result", "Segmenter"]
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    # torch takes a second to import, which `--help` and the simulator need not wait for.
    if name == "Segmenter":
        from .segmenter import Segmenter

        return Segmenter
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
