"""Odds and ends, which are all `other`."""

from dataclasses import replace

from ...dice import Dice
from .. import paint
from ..mesh import Mesh, around, box, cushion, join, lathe


def oddment(dice: Dice, size: float) -> Mesh:
    """A box, a vessel or lamp, or something soft such as a bag, of about `size` metres."""
    width, depth, height = size * dice.uniform(0.4, 1, 3)
    x, y, finish = around(width), (0, depth), dice.pick([paint.vivid, paint.board])(dice)
    kind = dice.pick(["box", "turned", "soft"])
    if kind == "box":
        return box(x, y, (0, height * dice.pick([0.2, 1.0])), finish)
    if kind == "turned":
        heights = [0, *sorted(dice.uniform(0, size, 3)), size, size]
        return lathe(around(width * 0.7), (0, width * 0.7), [*dice.uniform(0.15, 1, 5), 0], heights, finish)
    lump = cushion(x, y, (0, height), finish, dice.uniform(0.4, 1))
    return replace(lump, vertices=lump.vertices + 0.06 * size * dice.waves(lump.vertices, size, 3)).standardised()


def screen(dice: Dice, width: float) -> Mesh:
    """A monitor or television on its foot."""
    finish, lift = paint.dark(dice), dice.uniform(0.05, 0.18)
    return join(
        [
            box(around(width), (0.07, 0.12), (lift, lift + width * 0.6), finish),
            box(around(0.07), (0.03, 0.07), (0, lift + 0.15), finish),
            box(around(width * 0.45), (0, 0.2), (0, 0.02), finish),
        ]
    )
