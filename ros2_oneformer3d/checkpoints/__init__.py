"""Our checkpoint format, and the bundled weights."""

from .format import Checkpoint, load_checkpoint, save_checkpoint

__all__ = ["Checkpoint", "load_checkpoint", "save_checkpoint"]
