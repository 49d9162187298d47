"""Furniture by role: from the catalogue where it has some, otherwise generated."""

from collections.abc import Callable

import numpy as np

from ..dice import Dice
from . import paint
from .catalogue import Catalogue
from .mesh import Mesh, Piece, around
from .models import Model
from .shapes import clutter, fixtures, hard, on_walls, soft


def _cabinet(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    return hard.cabinet(dice, around(width), depth, (0, height), paint.board(dice))


def _table(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    return hard.table(dice, max(width, depth), depth, height)


def _bookshelf(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    return hard.shelves(dice, width, depth, height, paint.board(dice))


def _small_item(dice: Dice) -> Mesh:
    return clutter.container(dice) if dice.chance(0.6) else clutter.oddment(dice, dice.uniform(0.14, 0.4))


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
    "small item": ("item", 0.6, _small_item),
    "large item": ("item", 0.6, lambda dice: clutter.oddment(dice, dice.uniform(0.3, 0.6))),
    "flat clutter": ("other", 0.4, clutter.paper),
    "wall fitting": ("other", 0.9, lambda dice: clutter.oddment(dice, dice.uniform(0.1, 0.2))),
    "garment": ("other", 0.5, lambda dice: clutter.garments(dice).standardised()),
    "box": ("box", 0.15, clutter.shipping_box),
    "person": ("person", 0.92, clutter.person),
    "screen": ("screen", 0.3, lambda dice: clutter.screen(dice, dice.uniform(0.4, 0.6))),
    "wall screen": ("screen", 0.15, lambda dice: clutter.screen(dice, dice.uniform(0.7, 1.5), has_foot=False)),
    "table lamp": ("lamp", 0.4, lambda dice: clutter.lamp(dice, dice.uniform(0.4, 0.8))),
    "floor lamp": ("lamp", 0.3, lambda dice: clutter.lamp(dice, dice.uniform(1.4, 1.85))),
    "hanging lamp": ("lamp", 0.8, lambda dice: clutter.lamp(dice, 0.5).scaled((1, 1, -1)).standardised()),
    "wall lamp": ("lamp", 1, lambda dice: clutter.lamp(dice, 0.3)),
    "plant": ("plant", 0.85, lambda dice: clutter.plant(dice, dice.uniform(0.7, 1.6))),
    "small plant": ("plant", 0.85, lambda dice: clutter.plant(dice, dice.uniform(0.25, 0.6))),
    "picture": ("picture", 0.04, on_walls.picture),
}

# What a repainted copy of each class is mostly made of. Classes that are not listed keep their makers' colours.
_FINISHES: dict[str, Callable[[Dice], paint.Paint]] = {
    **dict.fromkeys(["chair", "sofa"], paint.upholstery),
    **dict.fromkeys(["bed", "curtain"], paint.fabric),
    **dict.fromkeys(["table", "desk", "cabinet", "otherfurniture", "door"], paint.board),
}
_SHARE_REPAINTED = 0.65


class Store:
    def __init__(self, dice: Dice, catalogue: Catalogue) -> None:
        self.dice, self.catalogue = dice, catalogue

    def get(self, *roles: str) -> Piece:
        """A new piece for one of the roles, in the standard pose."""
        role = self.dice.pick(roles)
        name, share, generate = _ROLES[role]
        return self.from_catalogue(role, name, share) or Piece(name, generate(self.dice))

    def from_catalogue(self, role: str, name: str, chance: float = 1) -> Piece | None:
        """With the given chance, and if the catalogue has any, a stretched copy of a model as the class `name`."""
        dice = self.dice
        if role not in self.catalogue or not dice.chance(chance):
            return None
        model = dice.pick(self.catalogue[role])
        paints = self._paints_for(model, name)[model.parts]
        if model.pillows is not None:
            paints[:, paint.PILLOW] = model.pillows
        stretch = dice.uniform((0.88, 0.88, 0.93), (1.12, 1.12, 1.07)) * (dice.pick([-1, 1]), 1, 1)
        is_own_texture = paints[:, paint.TEXTURE_KIND, None, None] == paint.TextureKind.OWN
        uv = None if model.uv is None else np.where(is_own_texture, model.uv, np.nan)
        return Piece(name, Mesh(model.vertices * stretch, model.faces, paints, uv))

    def _paints_for(self, model: Model, name: str) -> np.ndarray:
        """One for each of the model's materials."""
        dice, count = self.dice, int(model.parts.max()) + 1
        if model.paints is None or (name in _FINISHES and dice.chance(_SHARE_REPAINTED)):
            main = _FINISHES.get(name, paint.vivid)(dice)
            paints = np.stack([main if dice.chance(0.6) else paint.board(dice) for _ in range(8)])
            return paints[np.arange(count) % 8]
        paints = model.paints.copy()
        if name in ("person", "item"):
            for row in paints:
                red, green, blue = row[:3]
                is_skin = name == "person" and red > green > blue and red > 1.2 * blue
                if not is_skin and dice.chance(0.6 if name == "person" else 0.25):
                    row[:3], row[paint.REPAINT] = (
                        dice.pick([paint.fabric, paint.dark, paint.pale], [4, 1, 1])(dice)[:3],
                        1,
                    )
        return paints
