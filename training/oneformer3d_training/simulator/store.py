"""Furniture by role: from the catalogue where it has some, otherwise generated."""

from collections.abc import Callable

import numpy as np

from ..dice import Dice
from . import paint
from .catalogue import Catalogue
from .mesh import Mesh, Piece, around
from .shapes import clutter, fixtures, hard, soft


def _cabinet(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    return hard.cabinet(dice, around(width), depth, (0, height), paint.board(dice))


def _table(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    return hard.table(dice, max(width, depth), depth, height)


def _bookshelf(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    return hard.shelves(dice, width, depth, height, paint.board(dice))


def _sized(
    make: Callable[[Dice, float, float, float], Mesh], least: tuple[float, ...], most: tuple[float, ...]
) -> Callable[[Dice], Mesh]:
    return lambda dice: make(dice, *dice.uniform(least, most))


# Role: its class, the share taken from the catalogue, and its generator.
_ROLES: dict[str, tuple[str, float, Callable[[Dice], Mesh]]] = {
    "chair": ("chair", 0.6, soft.chair),
    "office chair": ("chair", 0, lambda dice: soft.chair(dice, swivel=True)),
    "armchair": ("chair", 0.35, lambda dice: soft.sofa(dice, 1)),
    "stool": ("chair", 1, soft.chair),
    "sofa": ("sofa", 0.45, lambda dice: soft.sofa(dice, dice.pick([2, 2, 3, 3, 4]))),
    "bed": ("bed", 0.3, soft.bed),
    "table": ("table", 0.35, _sized(_table, (0.6, 0.6, 0.7), (2.0, 1.15, 0.8))),
    "long table": ("table", 0, _sized(_table, (1.8, 0.6, 0.7), (4.0, 1.4, 0.78))),
    "low table": ("table", 0.3, _sized(_table, (0.6, 0.45, 0.35), (1.4, 0.8, 0.52))),
    "side table": ("table", 0, _sized(_table, (0.4, 0.38, 0.42), (0.7, 0.65, 0.68))),
    "bar table": ("table", 0, _sized(_table, (0.6, 0.4, 0.85), (2.0, 0.75, 1.1))),
    "desk": ("desk", 0.25, hard.desk),
    "nightstand": ("cabinet", 0.2, _sized(_cabinet, (0.38, 0.35, 0.45), (0.6, 0.55, 0.75))),
    "cabinet": ("cabinet", 0.35, _sized(_cabinet, (0.4, 0.35, 0.6), (1.8, 0.65, 1.4))),
    "tall cabinet": ("cabinet", 0, _sized(_cabinet, (0.45, 0.38, 1.3), (2.2, 0.65, 2.25))),
    "fitted cupboard": ("cabinet", 0, _sized(_cabinet, (1.2, 0.4, 2.0), (3.4, 0.65, 2.3))),
    "bookshelf": ("bookshelf", 0.15, _sized(_bookshelf, (0.55, 0.24, 0.8), (2.4, 0.4, 2.25))),
    "refrigerator": ("refrigerator", 0.2, fixtures.refrigerator),
    "toilet": ("toilet", 0.45, fixtures.toilet),
    "washbasin": ("sink", 0, fixtures.washbasin),
    "bathtub": ("bathtub", 0.15, lambda dice: fixtures.bathtub(dice, dice.uniform(1.4, 1.75))),
    "bin": ("otherfurniture", 0, fixtures.waste_bin),
    "ottoman": ("otherfurniture", 0, soft.ottoman),
    "bench": ("otherfurniture", 0, soft.bench),
    "radiator": ("otherfurniture", 0, fixtures.radiator),
    "otherfurniture": ("otherfurniture", 1, soft.ottoman),
    "small clutter": ("other", 0.5, lambda dice: clutter.oddment(dice, dice.uniform(0.12, 0.42))),
    "heap": ("other", 0, clutter.heap),
    "person": ("other", 0, clutter.person),
    "large clutter": ("other", 0.55, lambda dice: clutter.oddment(dice, dice.uniform(0.35, 0.75))),
}


class Store:
    def __init__(self, dice: Dice, catalogue: Catalogue) -> None:
        self.dice, self.catalogue = dice, catalogue

    def get(self, *roles: str) -> Piece:
        """A new piece for one of the roles, in the standard pose."""
        dice = self.dice
        role = dice.pick(roles)
        name, share, generate = _ROLES[role]
        if role not in self.catalogue or not dice.chance(share):
            return Piece(name, generate(dice))
        model = dice.pick(self.catalogue[role])
        finish = {"chair": paint.upholstery, "sofa": paint.upholstery, "toilet": paint.pale, "other": paint.vivid}
        main = finish.get(name, paint.board)(dice)
        paints = np.stack([main if dice.chance(0.6) else paint.board(dice) for _ in range(8)])
        stretch = dice.uniform((0.88, 0.88, 0.93), (1.12, 1.12, 1.07)) * (dice.pick([-1, 1]), 1, 1)
        return Piece(name, Mesh(model.vertices * stretch, model.faces, paints[model.parts % 8]))
