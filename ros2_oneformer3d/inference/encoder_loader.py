"""The image encoder on a device, loaded when it is first needed."""

import logging
import threading
from pathlib import Path

import torch

from ..checkpoints.encoder import EncoderUnavailableError, find_encoder, load_encoder, named_folder
from ..model.image_encoder import ImageEncoder

_log = logging.getLogger("ros2_oneformer3d")


class EncoderLoader:
    """Without the encoder, frames are segmented by shape alone, and `problem` says what to run."""

    def __init__(self, folder: str | Path | None, device: torch.device) -> None:
        self.problem = ""
        """A line for the user on why there is no encoder. Empty if there is one, or if none was needed yet."""
        self._folder = named_folder(folder)
        self._device = device
        self._encoder: ImageEncoder | None = None
        self._was_tried = False
        if self._folder:  # A mistake in a folder that the user named must not pass for being offline.
            find_encoder(self._folder)

    def get(self) -> ImageEncoder | None:
        """The encoder. The first call downloads it if need be."""
        if not self._was_tried:
            self._load(may_download=True)
            if self.problem:
                _log.warning(self.problem)
        return self._encoder

    def load_without_waiting(self) -> None:
        """Load it if it is on this machine. Otherwise download it in the background, for later frames."""
        self._load(may_download=False)
        if self.problem:
            threading.Thread(target=self._load, args=(True,), name="encoder download", daemon=True).start()

    def _load(self, may_download: bool) -> None:
        try:
            encoder = load_encoder(self._folder, may_download)
        except EncoderUnavailableError as error:
            self.problem = f"segmenting by shape alone, which is less accurate, because {error}"
        else:
            self._encoder = encoder.to(self._device, torch.float16 if self._device.type == "cuda" else torch.float32)
            self.problem = ""
        self._was_tried = True
