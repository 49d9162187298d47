"""Tables, desks and storage."""

from itertools import pairwise

import numpy as np

from ...dice import Dice
from .. import paint
from ..mesh import Mesh, Span, around, box, cylinder, join, legs, rim


def table(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    finish = paint.board(dice)
    frame = dice.pick([finish, finish, paint.metal(dice), paint.dark(dice)])
    x, y, under = around(width), (0, depth), height - dice.uniform(0.02, 0.06)
    is_round = dice.chance(0.4 if width < 1.2 * depth else 0.12)
    parts = [cylinder(x, y, (under, height), finish, dice.uniform(0.6, 1) if is_round else dice.uniform(0.02, 0.15))]
    inset = 0.16 * min(width, depth) if is_round else dice.uniform(0, 0.08)
    inner_x, inner_y = around(width * (0.68 if is_round else 1) - inset), (inset, depth - inset)
    base = dice.pick(["legs", "columns", "panels", "block"], [6, 3, 1, 1.5 if height < 0.65 else 0.1])
    if base == "legs":
        parts.append(legs(inner_x, inner_y, under, dice.uniform(0.03, 0.08), frame))
        if dice.chance(0.5):
            parts.append(box(inner_x, inner_y, (under - dice.uniform(0.04, 0.12), under), frame))
        if height < 0.65 and dice.chance(0.4):
            parts.append(box(inner_x, inner_y, (0.12, 0.15), finish))
    elif base == "columns":
        girth = dice.uniform(0.05, 0.2)
        for centre in [0.0] if width < 1.3 else [-width * 0.32, width * 0.32]:
            parts.append(cylinder(around(girth, centre), around(girth, depth / 2), (0, under), frame))
            foot = around(dice.pick([0.08, depth * 0.6]), centre)
            parts.append(cylinder(foot, around(depth * 0.65, depth / 2), (0, 0.04), frame))
    elif base == "panels":
        parts += [box(around(0.04, side), inner_y, (0, under), finish) for side in inner_x]
    else:
        parts.append(box(inner_x, inner_y, (0, under), finish))
    return join(parts)


def cabinet(dice: Dice, x: Span, depth: float, z: Span, finish: paint.Paint) -> Mesh:
    """A carcass with doors or drawers, and their handles."""
    plinth = dice.pick([0.0, 0.08, 0.11]) if z[0] == 0 else 0.0
    body = (z[0] + plinth, z[1])
    parts = [box(x, (0, depth - 0.02), body, paint.shaded(finish, 0.7))]
    if plinth:
        parts.append(box((x[0] + 0.01, x[1] - 0.01), (0, depth - 0.08), (0, plinth), paint.shaded(finish, 0.5)))
    handle, panelled = dice.pick([finish, paint.metal(dice)]), dice.chance(0.55)
    handle_length = dice.pick([0.03, 0.12, 0.12])
    columns = max(1, round((x[1] - x[0]) / dice.uniform(0.4, 0.7)))
    for column, (left, right) in enumerate(pairwise(np.linspace(*x, columns + 1))):
        rows = dice.pick([1, 1, 2, 3, 4]) if z[0] == 0 else 1
        for low, high in pairwise(np.linspace(*body, rows + 1)):
            parts.append(box((left + 0.008, right - 0.008), (depth - 0.02, depth), (low + 0.008, high - 0.008), finish))
            if panelled and high - low > 0.25:
                inner_x, inner_z = (left + 0.06, right - 0.06), (low + 0.06, high - 0.06)
                parts.append(rim(inner_x, (depth, depth + 0.006), inner_z, 0.015, paint.shaded(finish, 0.8)))
            if rows > 1:
                grip_x, grip_z = around(handle_length, (left + right) / 2), around(0.02, (low + high) / 2)
            else:
                level = low + 0.12 if z[0] > 0.2 else min(high - 0.12, 1.05)
                grip_x, grip_z = around(0.02, left + 0.05 if column % 2 else right - 0.05), around(handle_length, level)
            parts.append(box(grip_x, (depth, depth + 0.03), grip_z, handle))
    return join(parts)


def desk(dice: Dice) -> Mesh:
    width, depth, height = dice.uniform(1.0, 2.0), dice.uniform(0.55, 0.85), dice.uniform(0.71, 0.79)
    finish, x, under = paint.board(dice), around(width), height - dice.uniform(0.025, 0.05)
    frame = dice.pick([finish, finish, paint.metal(dice)])
    parts = [box(x, (0, depth), (under, height), finish)]
    if dice.chance(0.6):
        parts += [box(around(0.03, side * 0.97), (0, depth - 0.03), (0, under), finish) for side in x]
    else:
        parts.append(legs(x, (0.02, depth - 0.02), under, dice.uniform(0.03, 0.06), frame))
    for span in dice.permutation([(x[0], x[0] + 0.4), (x[1] - 0.4, x[1])])[: dice.pick([0, 1, 1, 1 + (width > 1.4)])]:
        parts.append(cabinet(dice, span, depth - 0.02, (dice.pick([0, 0, 0.35]), under), finish))
    if dice.chance(0.5):
        parts.append(box(x, (0.03, 0.05), (dice.uniform(0, 0.4), under), finish))
    if dice.chance(0.3):
        parts.append(box(x, (0.05, depth - 0.02), (under - 0.1, under), finish))
    if dice.chance(0.15):
        parts.append(shelves(dice, width, 0.26, dice.uniform(0.4, 0.9), finish).moved(z=height))
    elif dice.chance(0.15):
        wing, reach = (x[1] - 0.55, x[1]), depth + dice.uniform(0.6, 1.1)
        parts += [
            box(wing, (depth, reach), (under, height), finish),
            box(wing, (reach - 0.03, reach), (0, under), frame),
        ]
    return join(parts)


def shelves(dice: Dice, width: float, depth: float, height: float, finish: paint.Paint) -> Mesh:
    """Open shelves with their books, which count as part of them."""
    x, y = around(width), (0, depth)
    uprights = np.linspace(*x, max(1, round(width / dice.uniform(0.4, 1.0))) + 1)
    boards = np.linspace(0.05, height, max(1, round(height / dice.uniform(0.28, 0.42))) + 1)
    parts = [box(around(0.025, upright), y, (0, height), finish) for upright in uprights]
    parts += [box(x, y, (level - 0.025, level), finish) for level in boards]
    if dice.chance(0.75):
        parts.append(box(x, (0, 0.01), (0, height), finish))
    fullness = dice.uniform(0.45, 1.1)
    for low, high in pairwise(boards):
        left = x[0] + 0.02
        while (right := left + dice.uniform(0.03, 0.22)) < x[1]:
            if dice.chance(fullness):
                top = low + (high - low) * dice.uniform(0.55, 0.88)
                cover = paint.vivid(dice)
                if dice.chance(0.8):
                    cover = paint.textured(dice, cover, paint.TextureKind.BOOK_SPINES, repaint=dice.chance(0.2))
                parts.append(box((left, right), (0.02, depth * dice.uniform(0.6, 0.98)), (low, top), cover))
            left = right
    return join(parts)
