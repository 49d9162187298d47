"""Surface materials. A paint is a row of numbers, so that a mesh can hold one for each face."""

import colorsys
from enum import IntEnum

import numpy as np

from ..dice import Dice

Paint = np.ndarray

# The first three columns are the sRGB colour, from 0 to 1.
PATTERN = 3
"""The strength of smooth stains."""
LOSS = 4
"""The share of the surface that returns no depth."""
TEXTURE_KIND = 5
TEXTURE_CHOICE = 6
"""Which texture of that kind. It wraps around, so a paint can be mixed without knowing the library."""
REPAINT = 7
"""At 1 the texture only varies the paint's colour. At 0 it keeps its own colours."""
GLOSS = 8
"""The share of light that is mirrored when seen head-on."""
GLOW = 9
"""The light that the surface gives off, in units of the room's ambient light."""
PILLOW = 10
"""On a bed or a sofa, the number of the loose pillow that the face belongs to, or 0."""
COLUMNS = 11


class TextureKind(IntEnum):
    NONE = 0
    OWN = 1
    """A model's own texture. The choice is then its index in the library."""
    WOOD = 2
    FABRIC = 3
    FLOORING = 4
    RUG = 5
    PLASTER = 6
    MASONRY = 7
    WALLPAPER = 8
    TILES = 9
    STONE = 10
    CEILING = 11
    PICTURE = 12
    OUTDOORS = 13
    BOOK_SPINES = 14
    PRINT = 15
    HANDWRITING = 16


def plain(rgb: tuple[float, ...] | np.ndarray) -> Paint:
    finish = np.zeros(COLUMNS, np.float32)
    finish[:3] = rgb
    return finish


def changed(finish: Paint, column: int, value: float) -> Paint:
    finish = finish.copy()
    finish[..., column] = value
    return finish


def textured(dice: Dice, finish: Paint, kind: TextureKind, repaint: bool = False) -> Paint:
    finish = finish.copy()
    finish[[TEXTURE_KIND, TEXTURE_CHOICE, REPAINT]] = kind, dice.count(0, 1 << 16), repaint
    return finish


def shaded(finish: Paint, brightness: float) -> Paint:
    finish = finish.copy()
    finish[:3] *= brightness
    return finish


def with_depth(finish: Paint) -> Paint:
    """The same paint for a large surface, of which a sensor loses less."""
    return changed(finish, LOSS, 0.3 * finish[LOSS])


def _mix(
    dice: Dice, hue: float, saturation: float, value: float, pattern: float, loss: float = 0, gloss: float = 0
) -> Paint:
    finish = plain(colorsys.hsv_to_rgb(hue % 1, saturation, value))
    finish[[PATTERN, LOSS, GLOSS]] = pattern * dice.random() ** 2, loss, gloss * dice.random()
    return finish


def _usual_hue(dice: Dice) -> float:
    """Furnishings are mostly brown, red or blue."""
    return dice.pick(
        [dice.normal(0.08, 0.03), dice.normal(0, 0.03), dice.normal(0.6, 0.04), dice.random()], [4, 1, 2, 2]
    )


def pale(dice: Dice) -> Paint:
    hue = dice.normal(0.11, 0.03) if dice.chance(0.7) else dice.random()
    return _mix(dice, hue, 0.3 * dice.random() ** 2, dice.uniform(0.72, 0.95), 0.04, gloss=0.04)


def porcelain(dice: Dice) -> Paint:
    finish = _mix(dice, dice.normal(0.12, 0.05), 0.15 * dice.random() ** 3, dice.uniform(0.85, 0.97), 0)
    return changed(finish, GLOSS, dice.uniform(0.05, 0.12))


def dark(dice: Dice) -> Paint:
    loss = dice.uniform(0, 0.5) if dice.chance(0.3) else 0.0
    return _mix(dice, dice.random(), dice.uniform(0, 0.3), dice.uniform(0.06, 0.3), 0.1, loss, gloss=0.05)


def wood(dice: Dice) -> Paint:
    hue = dice.uniform(0.03, 0.11)
    finish = _mix(dice, hue, dice.uniform(0.3, 0.75), dice.uniform(0.2, 0.85), 0.1, gloss=0.06)
    return textured(dice, finish, TextureKind.WOOD, repaint=dice.chance(0.75))


def laminate(dice: Dice) -> Paint:
    return _mix(dice, _usual_hue(dice), 0.6 * dice.random() ** 2, dice.uniform(0.25, 0.85), 0.05, gloss=0.05)


def fabric(dice: Dice) -> Paint:
    finish = _mix(dice, _usual_hue(dice), 0.75 * dice.random() ** 1.5, dice.uniform(0.12, 0.85), 0.15)
    kind = dice.pick([TextureKind.NONE, TextureKind.FABRIC, TextureKind.WALLPAPER], [3, 5, 1.2])
    return textured(dice, finish, kind, repaint=dice.chance(0.7))


def vivid(dice: Dice) -> Paint:
    return _mix(dice, dice.random(), 0.9 * dice.random(), dice.uniform(0.15, 0.95), 0.3, gloss=0.06)


def printed(dice: Dice) -> Paint:
    """Packaging, covers and posters."""
    return textured(dice, vivid(dice), dice.pick([TextureKind.PRINT, TextureKind.PICTURE]), repaint=dice.chance(0.5))


def cardboard(dice: Dice) -> Paint:
    return _mix(dice, dice.uniform(0.07, 0.1), dice.uniform(0.3, 0.55), dice.uniform(0.5, 0.8), 0.1)


def metal(dice: Dice) -> Paint:
    loss = dice.pick([0.0, 0.3, 0.6, 0.9])
    return _mix(dice, dice.random(), dice.uniform(0, 0.1), dice.uniform(0.2, 0.75), 0.2, loss, gloss=0.5)


def glass(dice: Dice) -> Paint:
    """Many panes return no depth. Some return patches, and some drivers fill them in."""
    loss = dice.pick([1.0, dice.uniform(0.2, 0.9), 0.0])
    return _mix(dice, dice.random(), dice.uniform(0, 0.2), dice.uniform(0.1, 1), 0.3, loss, gloss=0.3)


def view(dice: Dice) -> Paint:
    """What a pane shows: the outdoors, often blown out, or the night."""
    if dice.chance(0.12):
        return changed(shaded(glass(dice), 0.15), GLOSS, 0.15)
    finish = textured(dice, changed(glass(dice), GLOSS, 0.03), TextureKind.OUTDOORS)
    return changed(finish, GLOW, np.exp(dice.uniform(0.5, 3)))


def stone(dice: Dice) -> Paint:
    finish = changed(dice.pick([pale, dark, wood])(dice), GLOSS, dice.uniform(0.02, 0.1))
    return with_depth(textured(dice, finish, TextureKind.STONE, repaint=dice.chance(0.6)))


def tiles(dice: Dice) -> Paint:
    finish = changed(pale(dice), GLOSS, dice.uniform(0.02, 0.1))
    return textured(dice, finish, TextureKind.TILES, repaint=dice.chance(0.6))


def plaster(dice: Dice) -> Paint:
    kinds = [TextureKind.NONE, TextureKind.PLASTER, TextureKind.WALLPAPER, TextureKind.MASONRY, TextureKind.WOOD]
    kind = dice.pick(kinds, [18, 2, 1, 1, 0.5])
    finish = changed(dice.pick([pale, laminate], [5, 1])(dice), GLOSS, 0)
    return textured(dice, finish, kind, repaint=kind == TextureKind.PLASTER or dice.chance(0.5))


def flooring(dice: Dice) -> Paint:
    finish = with_depth(dice.pick([wood, fabric, pale, laminate])(dice))
    kind = dice.pick([TextureKind.FLOORING, TextureKind.TILES, TextureKind.STONE], [6, 1, 1.5])
    return textured(dice, finish, kind, repaint=kind == TextureKind.STONE or dice.chance(0.3))


def board(dice: Dice) -> Paint:
    """What hard furniture is made of."""
    return dice.pick([wood, pale, dark, laminate], [5, 3, 1.3, 0.8])(dice)


def upholstery(dice: Dice) -> Paint:
    return dice.pick([fabric, dark, laminate, pale], [5, 2, 1, 1])(dice)
