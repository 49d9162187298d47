"""A library of textures, stored as one array of mipmaps for the renderer."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from PIL import Image

from .paint import TEXTURE_CHOICE, TEXTURE_KIND, TextureKind

SIDE = 256
MIP_LEVELS = 9
"""From 256 texels a side down to one, which is the texture's mean colour."""


class Textures:
    """Fill it with `add` before the first rendering."""

    def __init__(self) -> None:
        self._mipmaps: list[np.ndarray] = []
        self._sizes: list[tuple[float, float]] = []
        self._kinds: list[TextureKind] = []

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, kind: TextureKind, image: Image.Image, size: tuple[float, float] = (1, 1)) -> int:
        """Add an image that covers `size` metres before it repeats, and return its index."""
        image = image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=2)
        levels = [np.asarray(image.reduce(1 << level)).reshape(-1, 3) for level in range(MIP_LEVELS)]
        self._kinds.append(kind)
        self._mipmaps.append(np.concatenate(levels))
        self._sizes.append(size)
        return len(self) - 1

    def entries(self) -> Iterator[tuple[TextureKind, Image.Image, tuple[float, float]]]:
        """What was added, in its order."""
        for kind, mipmaps, size in zip(self._kinds, self._mipmaps, self._sizes, strict=True):
            yield kind, Image.fromarray(mipmaps[: SIDE**2].reshape(SIDE, SIDE, 3)), size

    def images(self, kind: TextureKind) -> list[Image.Image]:
        return [image for own_kind, image, _ in self.entries() if own_kind == kind]

    @cached_property
    def texels(self) -> np.ndarray:
        """(textures, texels, 3) uint8: each texture's levels in a row, finest first."""
        return np.stack(self._mipmaps)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array(self._sizes, np.float32)

    def resolve(self, paints: np.ndarray) -> np.ndarray:
        """Each paint's texture as an index, or -1 for none."""
        kinds = paints[:, TEXTURE_KIND].astype(np.int32)
        choices = paints[:, TEXTURE_CHOICE].astype(np.int32)
        indices = np.where(kinds == TextureKind.OWN, choices, -1)
        for kind in set(self._kinds) - {TextureKind.OWN}:
            of_kind = np.flatnonzero(np.equal(self._kinds, kind))
            faces = np.flatnonzero(kinds == kind)
            indices[faces] = of_kind[choices[faces] % len(of_kind)]
        return indices
