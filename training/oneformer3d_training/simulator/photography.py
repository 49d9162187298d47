"""From light to the pixels of a cheap colour camera."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from ..dice import Dice
from .lighting import GAMMA


@dataclass(frozen=True)
class ColourCamera:
    brightness: float = 0.3
    """The mean linear value that automatic exposure aims for."""
    white_balance: tuple[float, ...] = (1, 1, 1)
    contrast: float = 1
    saturation: float = 1
    vignetting: float = 0.1
    blur: float = 0.5
    """Pixels."""
    noise: float = 1
    """Grey levels."""
    jpeg_quality: int = 92

    @classmethod
    def random(cls, dice: Dice) -> "ColourCamera":
        tint = dice.normal(0.04, 0.12) * np.array([1, 0, -1]) + dice.normal(0, 0.025, 3)
        return cls(
            brightness=float(np.exp(dice.normal(-1.45, 0.35))),
            white_balance=tuple(np.exp(tint)),
            contrast=dice.uniform(0.9, 1.35),
            saturation=dice.uniform(0.65, 1.2),
            vignetting=dice.uniform(0, 0.5),
            blur=dice.uniform(0.3, 0.9),
            noise=dice.uniform(0.3, 3),
            jpeg_quality=dice.count(60, 95),
        )

    def expose(self, dice: Dice, radiance: np.ndarray) -> np.ndarray:
        """Turn (H, W, 3) linear light into uint8 sRGB."""
        height, width, _ = radiance.shape
        off_axis = np.linspace(-1, 1, height)[:, None] ** 2 + np.linspace(-1, 1, width) ** 2
        light = radiance * (1 - self.vignetting * off_axis / 2)[..., None].astype(np.float32)
        # A meter that let one window set the exposure would leave the room black.
        metered = np.minimum(light[::8, ::8], 3).mean()
        light *= np.array(self.white_balance, np.float32) / np.float32(metered + 1e-3)
        rgb = (np.float32(self.brightness) ** np.float32(1 / GAMMA)) * light.clip(0) ** np.float32(
            self.contrast / GAMMA
        )
        rgb = np.where(rgb > 0.75, 0.75 + 0.25 * np.tanh(4 * rgb - 3), rgb)  # Highlights roll off.
        mixing = self.saturation * np.eye(3) + (1 - self.saturation) / 3
        rgb = rgb @ (255 * mixing).astype(np.float32) + self.noise * 2 * dice.standard_normal(
            (height, width, 1), np.float32
        )
        image = Image.fromarray(rgb.clip(0, 255).astype(np.uint8)).filter(ImageFilter.GaussianBlur(self.blur))
        image.save(compressed := io.BytesIO(), "JPEG", quality=self.jpeg_quality)
        return np.array(Image.open(compressed))
