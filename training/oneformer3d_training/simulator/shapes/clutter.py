"""Odds and ends, which are all `other`."""

from dataclasses import replace

from ...dice import Dice
from .. import paint
from ..mesh import Mesh, around, box, cushion, cylinder, join, lathe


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
    return _crumpled(dice, cushion(x, y, (0, height), finish, dice.uniform(0.4, 1)), size)


def _crumpled(dice: Dice, mesh: Mesh, size: float) -> Mesh:
    return replace(mesh, vertices=mesh.vertices + 0.06 * size * dice.waves(mesh.vertices, size, 3)).standardised()


def heap(dice: Dice) -> Mesh:
    """Boxes and bags, stacked side by side."""
    parts = []
    for stack in range(dice.count(1, 4)):
        top = 0.0
        for _ in range(dice.count(1, 3)):
            item = oddment(dice, dice.uniform(0.3, 0.65)).centred()
            parts.append(
                item.moved(0.35 * stack + dice.normal(0, 0.06), dice.normal(0, 0.07), top, dice.normal(0, 0.4))
            )
            top += 0.9 * item.size[2]
    return join(parts).standardised()


def garments(dice: Dice) -> Mesh:
    """Coats or towels that hang side by side."""
    parts = []
    for hook in range(dice.pick([1, 1, 2, 4])):
        y, z = (0, dice.uniform(0.06, 0.3)), (-dice.uniform(0.45, 1.0), 0)
        parts.append(cushion(around(dice.uniform(0.25, 0.5), 0.25 * hook), y, z, paint.fabric(dice), 0.6))
    return _crumpled(dice, join(parts), 0.35)


def person(dice: Dice) -> Mesh:
    """Standing, or in mid-stride."""
    shirt, trousers, skin, stride = paint.fabric(dice), paint.fabric(dice), paint.wood(dice), dice.uniform(0, 0.3)
    girth = dice.uniform(0.2, 0.32)
    parts = [
        cushion(around(girth + 0.14), around(girth), (0.8, 1.5), shirt, 0.7),
        cushion(around(0.17), around(0.21), (1.48, 1.74), skin, 1),
    ]
    for side in (1, -1):
        leg = cushion(around(0.17, side * 0.1), around(0.18), (0, 0.95), trousers, 0.6)
        arm = cushion(around(0.1, side * (girth / 2 + 0.11)), around(0.11), (0.78, 1.46), shirt, 0.7)
        for limb, slope in ((leg, side * stride), (arm, dice.normal(0.1, 0.3))):
            parts.append(limb.leaned(slope).moved(y=slope * limb.size[2]))
    return join(parts).scaled(dice.uniform(0.75, 1.1)).standardised()


def pipe(dice: Dice, length: float) -> Mesh:
    girth = dice.uniform(0.04, 0.18)
    return cylinder(around(girth), (0.02, 0.02 + girth), (0, length), dice.pick([paint.pale, paint.metal])(dice))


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
