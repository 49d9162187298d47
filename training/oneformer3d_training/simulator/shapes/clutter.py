"""Small things, lamps, plants, screens and people."""

from dataclasses import replace

import numpy as np

from ...dice import Dice
from .. import paint
from ..mesh import Mesh, around, box, cushion, cylinder, decal, join, lathe, sheet


def oddment(dice: Dice, size: float) -> Mesh:
    """A packet, a vessel, or something soft such as a bag, of about `size` metres."""
    width, depth, height = size * dice.uniform(0.4, 1, 3)
    x, y, finish = around(width), (0, depth), dice.pick([paint.vivid, paint.printed, paint.fabric])(dice)
    kind = dice.pick(["box", "turned", "soft"])
    if kind == "box":
        return box(x, y, (0, height * dice.pick([0.4, 1.0])), finish)
    if kind == "turned":
        heights = [0, *sorted(dice.uniform(0, size, 3)), size, size]
        return lathe(around(width * 0.7), (0, width * 0.7), [*dice.uniform(0.15, 1, 5), 0], heights, finish)
    return _crumpled(dice, cushion(x, y, (0, height), finish, dice.uniform(0.4, 1)), size)


def _crumpled(dice: Dice, mesh: Mesh, size: float) -> Mesh:
    return replace(mesh, vertices=mesh.vertices + 0.06 * size * dice.waves(mesh.vertices, size, 3)).standardised()


def container(dice: Dice) -> Mesh:
    """A bottle, a mug, a can or a drinks carton."""
    finish = dice.pick([paint.vivid, paint.printed, paint.porcelain])(dice)
    kind = dice.pick(["bottle", "mug", "can", "carton"])
    if kind == "mug":
        girth, top = dice.uniform(0.075, 0.1), dice.uniform(0.085, 0.13)
        cup = lathe(around(girth), (0, girth), [0.9, 1, 0.92, 0.85, 0], [0, top, top, 0.01, 0.01], finish)
        handle = [
            box((girth / 2, girth / 2 + 0.03), around(0.012, girth / 2), around(0.01, z), finish) for z in (0.025, 0.07)
        ]
        return join(
            [cup, *handle, box(around(0.01, girth / 2 + 0.03), around(0.012, girth / 2), (0.02, 0.075), finish)]
        )
    girth = dice.uniform(0.06, 0.16)
    top = min(girth * dice.uniform(1.2, 3.5), 0.36)
    x, y = around(girth), (0, girth * dice.pick([0.6, 1, 1]))
    if kind == "can":
        return cylinder(x, y, (0, top), finish)
    if kind == "carton":
        return lathe(x, y, [1, 1, 0.3, 0], [0, 0.85 * top, top, top], finish, 0.1)
    body = lathe(x, y, [1, 1, 0.3, 0.3], np.array([0, dice.uniform(0.5, 0.75), 0.85, 0.9]) * top, finish)
    return join([body, lathe(x, y, [0.36, 0.36, 0], np.array([0.9, 1, 1]) * top, paint.vivid(dice))])


def shipping_box(dice: Dice) -> Mesh:
    """Taped shut and labelled, or open."""
    width, depth, height = dice.uniform(0.22, 0.65) * dice.uniform((0.9, 0.6, 0.45), (1.1, 0.9, 1))
    finish = dice.pick([paint.cardboard, paint.pale, paint.printed], [5, 1, 1.5])(dice)
    x = around(width)
    label = paint.textured(dice, finish, paint.TextureKind.PRINT, repaint=dice.chance(0.6))
    parts = [decal(around(0.6 * width), depth + 0.001, around(0.5 * height, height / 2), label)]
    if dice.chance(0.7):
        tape = paint.shaded(finish, dice.uniform(0.75, 1.15))
        parts.append(box(x, (0, depth), (0, height), finish))
        parts.append(box(around(width + 0.002), around(0.05, depth / 2), (0.7 * height, height + 0.001), tape))
    else:
        corners = np.array([[x[0], 0], [x[1], 0], [x[1], depth], [x[0], depth], [x[0], 0]])
        parts.append(sheet(corners[:, 0], corners[:, 1], [[0], [height]], finish))
        for edge, outwards in ((0, -1), (depth, 1)):
            reach, lift = 0.4 * depth * dice.uniform((0.2, -0.6), (0.9, 0.8))
            parts.append(sheet(np.array(x), [[edge], [edge + outwards * reach]], [[height], [height + lift]], finish))
    return join(parts).standardised()


def paper(dice: Dice) -> Mesh:
    """A sheet or a magazine, lying flat."""
    finish = paint.textured(dice, paint.pale(dice), dice.pick([paint.TextureKind.PRINT, paint.TextureKind.PICTURE]))
    return box(around(0.21), (0, 0.29), (0, dice.uniform(0.002, 0.02)), finish)


def lamp(dice: Dice, height: float) -> Mesh:
    """A shade on a turned foot or on a pole. Some are lit."""
    shade_width, shade_height = dice.uniform(0.22, 0.45), min(dice.uniform(0.16, 0.3), 0.5 * height)
    x = y = around(shade_width)
    neck = height - shade_height
    if height < 1:
        radii, heights = [0.45, *dice.uniform(0.08, 0.55, 3), 0.06], np.linspace(0, neck + 0.02, 5)
    else:
        radii, heights = [0.7, 0.7, 0.07, 0.07], np.array([0, 0.02, 0.04, neck + 0.02])
    foot = lathe(x, y, radii, heights, dice.pick([paint.board, paint.metal, paint.porcelain])(dice))
    cloth = paint.changed(dice.pick([paint.pale, paint.fabric], [4, 1])(dice), paint.GLOW, dice.pick([0, 0, 1, 3]))
    taper = [0.15, 1] if height > 1 and dice.chance(0.35) else [1, dice.uniform(0.45, 1)]
    return join([foot, lathe(x, y, taper, [neck, height], cloth)]).standardised()


def plant(dice: Dice, height: float) -> Mesh:
    """Arching leaves in a pot."""
    pot = height * dice.uniform(0.2, 0.3)
    parts = [lathe(around(pot), around(pot), [0.7, 1, 0], [0, pot, 0.9 * pot], paint.board(dice))]
    along = np.linspace(0, 1, 6)[:, None]
    for _ in range(dice.count(12, 30)):
        green = paint.plain(dice.uniform((0.1, 0.25, 0.05), (0.3, 0.5, 0.2)))
        reach, top = height * dice.uniform(0.1, 0.45), (height - pot) * dice.uniform(0.4, 1)
        blade = height * 0.05 * np.sin(np.pi * along**1.5) * np.array([-1, 1])
        leaf = sheet(blade, reach * along**1.5, pot + top * np.sin(1.9 * along), green)
        parts.append(leaf.moved(yaw=dice.uniform(0, 2 * np.pi)))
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


def screen(dice: Dice, width: float, has_foot: bool = True) -> Mesh:
    """A monitor or a television, dark or showing something. One with a foot may have a deep, old-fashioned case."""
    case = dice.pick([paint.dark, paint.metal], [5, 1])(dice)
    is_deep = has_foot and width < 0.85 and dice.chance(0.2)
    lift = dice.uniform(0.05, 0.16) if has_foot and not is_deep else 0.0
    height = width * (0.8 if is_deep else 0.6)
    front, bezel = (0.4, 0.05) if is_deep else (0.12 if has_foot else 0.06, dice.uniform(0.01, 0.045))
    display = paint.changed(paint.shaded(paint.dark(dice), 0.6), paint.GLOSS, dice.uniform(0.02, 0.08))
    if dice.chance(0.25):
        kind = dice.pick([paint.TextureKind.PICTURE, paint.TextureKind.PRINT])
        display = paint.changed(paint.textured(dice, display, kind), paint.GLOW, dice.uniform(0.2, 1.2))
    parts = [
        box(around(width), (0 if is_deep else front - 0.05, front), (lift, lift + height), case),
        decal(around(width - 2 * bezel), front + 0.001, (lift + bezel, lift + height - bezel), display),
    ]
    if lift:
        parts += [
            box(around(0.07), (0.03, 0.07), (0, lift + 0.15), case),
            box(around(width * 0.45), (0, 0.2), (0, 0.02), case),
        ]
    return join(parts)
