"""The neighbourhoods that a U-Net runs on."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from ..geometry.grid import unpack
from .links import Engine, Links
from .tables import ABSENT, halve, neighbour_table

SCENE_SPACING = 1 << 14
"""Cells along x from one scene of a batch to the next, so that they stay apart at every level."""
_LEAST_EXTENT = 128


@dataclass(frozen=True)
class Pyramid:
    stem: Links
    """For the first layer, which may be wider than the rest."""
    within: list[Links]
    """For each level, finest first: the 3x3x3 neighbourhoods."""
    down: list[Links]
    """From each level to the next; transposed, they lead back up."""
    parents: list[Tensor]

    @classmethod
    def build(
        cls, engine: Engine, keys: Tensor, table: Tensor, levels: int, drops_odd_edge: bool = False, stem_edge: int = 3
    ) -> "Pyramid":
        """`table` is that of the finest level. Dropping the odd edge needs each scene's cells to count from 0."""
        finest = engine(table, len(keys), keys)
        stem = finest if stem_edge == 3 else engine(neighbour_table(keys, stem_edge), len(keys), keys)
        pyramid = cls(stem, [finest], [], [])
        extent = ((unpack(keys) % SCENE_SPACING).amax(0) + 1).clamp(min=_LEAST_EXTENT) if drops_odd_edge else None
        for level in range(1, levels):
            is_kept = (
                None if extent is None else ((unpack(keys) >> 1) % (SCENE_SPACING >> level) < extent >> level).all(1)
            )
            coarse_keys, parent, children = halve(keys, is_kept)
            pyramid.parents.append(parent)
            pyramid.down.append(engine(children, len(keys)))
            keys = coarse_keys
            pyramid.within.append(engine(neighbour_table(keys), len(keys), keys))
        return pyramid

    @property
    def sizes(self) -> list[int]:
        return [links.input_count for links in self.within]

    def padded(self, sizes: Sequence[int]) -> "Pyramid":
        """A copy with so many voxels on each level. The added ones have no neighbours, and are nobody's."""

        def pad(links: Links, inputs: int, outputs: int) -> Links:
            return type(links)(functional.pad(links.table, (0, outputs - links.table.shape[1]), value=ABSENT), inputs)

        within = list(map(pad, self.within, sizes, sizes))
        return Pyramid(
            within[0] if self.stem is self.within[0] else pad(self.stem, sizes[0], sizes[0]),
            within,
            list(map(pad, self.down, sizes, sizes[1:])),
            [functional.pad(parent, (0, sizes[level] - len(parent))) for level, parent in enumerate(self.parents)],
        )

    def tensors(self) -> list[Tensor]:
        return [links.table for links in dict.fromkeys([self.stem, *self.within, *self.down])] + self.parents
