"""Chairs, sofas and beds."""

from itertools import pairwise

import numpy as np

from ...dice import Dice
from .. import paint
from ..mesh import Mesh, around, box, cushion, cylinder, join, legs, sheet


def chair(dice: Dice, swivel: bool = False) -> Mesh:
    width, depth, seat = dice.uniform(0.4, 0.56), dice.uniform(0.42, 0.54), dice.uniform(0.42, 0.53)
    cover, frame = paint.upholstery(dice), dice.pick([paint.wood, paint.metal, paint.dark])(dice)
    x, top = around(width), seat + dice.uniform(0.32, 0.7 if swivel else 0.52)
    soft = dice.uniform(0.2, 0.7)
    back_start = seat + dice.pick([0.0, 0.05, 0.12, 0.2])
    back = [cushion(around(width * dice.uniform(0.8, 1)), (0, dice.uniform(0.03, 0.1)), (back_start, top), cover, soft)]
    parts = [cushion(x, (0, depth), (seat - dice.uniform(0.03, 0.11), seat), cover, soft)]
    if swivel:
        back.append(box(around(0.07), (0, 0.03), (seat - 0.05, top - 0.1), frame))
        spoke = box(around(0.04), (0, 0.32), (0.04, 0.1), frame)
        parts += [spoke.moved(y=depth / 2, yaw=yaw) for yaw in dice.random() + np.arange(5) * 2 * np.pi / 5]
        parts.append(cylinder(around(0.06), around(0.06, depth / 2), (0.08, seat - 0.03), frame))
    else:
        thickness = dice.uniform(0.02, 0.045)
        posts = np.linspace(x[0] + 0.02, x[1] - 0.02, dice.pick([2, 2, 4, 5]))
        back += [box(around(thickness, post), (0, thickness), (seat, top - 0.05), frame) for post in posts]
        parts.append(legs(x, (0.02, depth - 0.02), seat - 0.02, thickness, frame))
    parts.append(join(back).leaned(dice.uniform(0.02, 0.3)))
    if dice.chance(0.7 if swivel else 0.3):
        rest, support = seat + dice.uniform(0.16, 0.24), depth * dice.uniform(0.4, 0.8)
        for side in (x[0] - 0.02, x[1] + 0.02):
            parts.append(box(around(0.055, side), (0.05, depth * 0.85), (rest - 0.03, rest), frame))
            parts.append(box(around(0.03, side), around(0.04, support), (seat - 0.04, rest), frame))
    return join(parts).standardised()


def pillow(dice: Dice, width: float, height: float, lean: float, cover: paint.Paint) -> Mesh:
    """Plump in the middle and pinched at the seams. It leans back by `lean` radians."""
    across, along = np.meshgrid(*[np.sin(np.linspace(-np.pi / 2, np.pi / 2, 11))] * 2)
    bulge = dice.uniform(0.06, 0.1) * ((1 - across**2) * (1 - along**2)) ** 0.45
    x = across * width / 2 * (0.92 + 0.08 * along**2)
    z = along * height / 2 * (0.92 + 0.08 * across**2)
    folds = 0.008 * dice.waves(np.stack([x, z, z], -1).reshape(-1, 3), 0.25).reshape(x.shape)
    cos, sin = np.cos(lean), np.sin(lean)
    sides = [sheet(x, y * cos - z * sin, y * sin + z * cos, cover) for y in (folds + bulge, folds - bulge)]
    return join(sides).standardised()


def sofa(dice: Dice, seats: int) -> Mesh:
    """With one seat, an armchair."""
    cover, soft = paint.upholstery(dice), dice.uniform(0.1, 0.5)
    inner = seats * dice.uniform(0.48, 0.68)
    depth = dice.uniform(0.62, 0.95) if seats == 1 else dice.uniform(0.75, 1.02)
    lift, seat, top = dice.pick([0.02, 0.08, 0.14, 0.25]), dice.uniform(0.38, 0.5), dice.uniform(0.68, 1.0)
    arm, thick = dice.uniform(0.05, 0.25) * dice.chance(0.88), dice.uniform(0.1, 0.25)
    arm_top = top if dice.chance(0.25) else dice.uniform(0.54, 0.7)
    x = around(inner + 2 * arm)
    parts = [
        cushion(x, (0, depth - 0.02), (lift, seat - 0.08), cover, 0.12),
        cushion(x, (0, thick), (lift, top), cover, soft).leaned(dice.uniform(0, 0.15)),
        legs(x, (0.03, depth - 0.05), lift + 0.03, 0.05, paint.board(dice)),
    ]
    loose_backs, back_top = dice.chance(0.6), top + dice.uniform(-0.05, 0.08)
    for span in pairwise(np.linspace(-inner / 2, inner / 2, dice.pick([1, seats, seats]) + 1).tolist()):
        parts.append(cushion(span, (thick / 2, depth), (seat - 0.16, seat), cover, soft))
        if loose_backs:
            parts.append(cushion(span, (thick - 0.02, thick + 0.18), (seat - 0.04, back_top), cover, 0.45).leaned(0.25))
    if arm and seats == 1 and dice.chance(0.3):  # open arms on a frame
        frame = paint.board(dice)
        for span in ((x[0], x[0] + 0.06), (x[1] - 0.06, x[1])):
            parts += [
                box(span, (0, depth), (arm_top - 0.04, arm_top), frame),
                legs(span, (0, depth), arm_top, 0.05, frame),
            ]
    elif arm:
        arm_cover = cover if dice.chance(0.8) else paint.wood(dice)
        for span in ((x[0], x[0] + arm), (x[1] - arm, x[1])):
            parts.append(cushion(span, (0, depth - 0.03), (lift, arm_top), arm_cover, soft))
    if seats > 2 and dice.chance(0.45):
        reach = depth + dice.uniform(0.5, 1.5)
        parts.append(cushion((x[0], x[0] + depth), (depth - 0.1, reach), (lift, seat), cover, 0.2))
        if dice.chance(0.65):
            parts.append(cushion((x[0], x[0] + thick + 0.1), (0, reach), (lift, top), cover, soft))
    places = dice.permutation(np.linspace(-1, 1, seats + 1) * (inner / 2 - 0.2))
    for number, place in enumerate(places[: dice.pick([0, 1, 2, seats]) if seats > 1 else dice.pick([0, 0, 1])]):
        side = dice.uniform(0.35, 0.52)
        loose = pillow(dice, side, side * dice.uniform(0.75, 1), dice.uniform(0.2, 0.6), paint.fabric(dice))
        parts.append(
            loose.moved(place, thick + 0.12 * loose_backs, seat - 0.02, 0.7 * place / inner).as_pillow(number + 1)
        )
    return join(parts).scaled((dice.pick([-1, 1]), 1, 1)).standardised()


def bed(dice: Dice) -> Mesh:
    width, length, top = dice.pick([0.95, 1.0, 1.4, 1.55, 1.9]), dice.uniform(1.9, 2.15), dice.uniform(0.38, 0.78)
    frame, linen = paint.board(dice), dice.pick([paint.pale, paint.fabric])(dice)
    x, lift = around(width), dice.uniform(0.02, top - 0.3)
    parts = [
        box(x, (0, length), (lift, top - 0.2), frame),
        legs(x, (0, length), lift, 0.06, frame),
        cushion(x, (0.03, length), (top - 0.26, top), linen, 0.15),
    ]
    if dice.chance(0.75):
        parts.append(
            box(around(width + dice.uniform(0, 0.2)), (-0.06, 0), (0.1, top + dice.uniform(0.15, 0.75)), frame)
        )
    if dice.chance(0.25):
        parts.append(box(x, (length, length + 0.04), (0.1, top + dice.uniform(-0.1, 0.25)), frame))
    if dice.chance(0.85):
        # A duvet: flat where the mattress bears it, hanging beyond, and crumpled everywhere.
        hang = dice.uniform(0.1, top - 0.05)
        u, v = np.meshgrid(
            np.linspace(x[0] - hang, x[1] + hang, 48), np.linspace(dice.uniform(0.3, 0.9), length + hang, 48)
        )
        drop = np.maximum(np.maximum(np.abs(u) - width / 2, v - length), 0)
        cloth = np.stack([u.clip(x[0] - 0.04, x[1] + 0.04), np.minimum(v, length + 0.04), top + 0.04 - drop], -1)
        folds = dice.waves(cloth.reshape(-1, 3), dice.uniform(0.3, 0.9), 3).reshape(cloth.shape)
        folds += 0.3 * dice.waves(cloth.reshape(-1, 3), 0.2, 3).reshape(cloth.shape)
        folds[..., 2] = 2 * np.abs(folds[..., 2])
        cloth += folds * dice.uniform(0.003, 0.035)
        parts.append(sheet(cloth[..., 0], cloth[..., 1], cloth[..., 2], dice.pick([linen, paint.fabric(dice)])))
    lean = dice.uniform(0.3, 1.45)
    for row in range(dice.pick([0, 1, 1, 1, 2, 3])):
        case = dice.pick([linen, paint.pale(dice), paint.fabric(dice)])
        for centre in [0.0] if width < 1.2 or row == 2 else [-width / 4, width / 4]:
            loose = pillow(dice, dice.uniform(0.55, 0.75) - 0.1 * row, dice.uniform(0.4, 0.5), lean, case)
            placed = loose.moved(centre + dice.normal(0, 0.04), 0.03 + 0.2 * row, top, dice.normal(0, 0.1))
            parts.append(placed.as_pillow(len(parts)))
        lean = min(lean, 0.7)
    return join(parts).standardised()


def ottoman(dice: Dice) -> Mesh:
    """With a greater width, a bench."""
    width, depth = dice.uniform(0.4, dice.pick([0.7, 1.4])), dice.uniform(0.38, 0.65)
    lift, x = dice.pick([0.02, 0.1, 0.3]), around(width)
    top = cushion(x, (0, depth), (lift, dice.uniform(0.36, 0.48)), paint.upholstery(dice), dice.uniform(0.15, 0.5))
    return join([top, legs(x, (0, depth), lift + 0.03, 0.05, paint.board(dice))])


def bench(dice: Dice) -> Mesh:
    """Long and hard, often boxed in or with a back, as in a canteen."""
    x, depth, finish = around(dice.uniform(1.0, 3.2)), dice.uniform(0.35, 0.6), paint.board(dice)
    seat = dice.uniform(0.42, 0.5)
    parts = [box(x, (0, depth), (seat - 0.05, seat), finish)]
    parts.append(
        box(x, (0, depth - 0.06), (0, seat), finish) if dice.chance(0.5) else legs(x, (0, depth), seat, 0.06, finish)
    )
    if dice.chance(0.5):
        parts.append(box(x, (0, 0.05), (seat, dice.uniform(0.8, 1.2)), finish).leaned(dice.uniform(0, 0.15)))
    return join(parts).standardised()
