"""Where weights come from: our format, the bundled model, and the authors' files."""

from .format import Checkpoint, save_checkpoint
from .sources import load_checkpoint

__all__ = ["Checkpoint", "load_checkpoint", "save_checkpoint"]
