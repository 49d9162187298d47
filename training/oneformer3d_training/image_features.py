"""The frozen encoder's features of training images. On a CPU they cost more than a step, so they are kept on disk."""

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ros2_oneformer3d.checkpoints.encoder import load_encoder, named_folder
from ros2_oneformer3d.io.atomic import replacing
from ros2_oneformer3d.model.image_encoder import ImageEncoder


class ImageFeatures:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._folder = folder
        self._device = device

    @cached_property
    def _encoder(self) -> ImageEncoder:
        """Loaded at the first image, so that training on scans needs no encoder."""
        return load_encoder(named_folder(None)).to(self._device)

    def __call__(self, image: Tensor) -> Tensor:
        """Give an (H, W, 3) uint8 image its (H / 14, W / 14, 384) features, on the device."""
        pixels = image.cpu().numpy()
        path = self._folder / f"{hashlib.sha256(pixels.tobytes()).hexdigest()[:32]}_{pixels.shape[1]}.npy"
        if path.exists():
            return torch.from_numpy(np.load(path)).to(self._device).float()
        with torch.no_grad():
            # Rounded as they are stored, so that a resumed run repeats an unbroken one exactly.
            features = self._encoder(image.to(self._device)).half()
        with replacing(path) as file:
            np.save(file, features.cpu().numpy())
        return features.float()
