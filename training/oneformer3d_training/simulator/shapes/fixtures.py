"""Kitchen and bathroom fittings, and small furniture."""

import numpy as np

from ...dice import Dice
from .. import paint
from ..mesh import Group, Mesh, Piece, Span, around, box, cushion, cylinder, join, lathe, sheet
from .hard import cabinet


def refrigerator(dice: Dice) -> Mesh:
    small = dice.chance(0.2)
    width, depth = (0.5, 0.52) if small else (dice.uniform(0.6, 0.92), dice.uniform(0.65, 0.82))
    height = dice.uniform(0.65, 1.1) if small else dice.uniform(1.5, 1.85)
    finish = paint.with_depth(dice.pick([paint.pale, paint.porcelain, paint.metal, paint.dark])(dice))
    x, seam, front = around(width), height * dice.pick([0.35, 0.68]), (depth - 0.09, depth)
    parts = [box(x, (0, depth - 0.07), (0.02, height), finish)]
    for low, high in [(0.05, height)] if small else [(0.07, seam), (seam + 0.02, height)]:
        parts.append(cushion(x, front, (low, high), finish, 0.08))
    grip = around(0.03, dice.pick([x[0] + 0.06, 0.0, x[1] - 0.06]))
    parts.append(box(grip, (depth, depth + 0.05), (height * 0.45, height * 0.85), finish))
    for _ in range(dice.pick([0, 0, 3, 8])):
        spot = around(dice.uniform(0.05, 0.2), dice.uniform(-0.3, 0.3) * width)
        level = around(dice.uniform(0.05, 0.2), height * dice.uniform(0.55, 0.88))
        parts.append(box(spot, (depth, depth + 0.003), level, paint.printed(dice)))
    return join(parts)


def _tap(dice: Dice, x: float, z: float) -> Mesh:
    finish, top = paint.metal(dice), z + dice.uniform(0.08, 0.28)
    return join(
        [
            box(around(0.04, x), (0.04, 0.08), (z, top), finish),
            box(around(0.03, x), (0.04, 0.22), (top - 0.03, top), finish),
        ]
    )


def worktop(dice: Dice, x: Span, depth: float, height: float, finish: paint.Paint, has_sink: bool) -> Group:
    """A counter on its cabinets. With a sink, both are cut around the bowl."""
    surface = dice.pick([paint.stone, paint.board])(dice)
    slab = (height - dice.uniform(0.03, 0.06), height)
    y = (0, depth + 0.03)
    counter = [box(x, (0, 0.02), (height, height + 0.1), surface)] if dice.chance(0.5) else []
    if not has_sink:
        body = cabinet(dice, x, depth, (0, slab[0]), finish)
        return [Piece("cabinet", body), Piece("counter", join([*counter, box(x, y, slab, surface)]))]
    width = min(dice.uniform(0.42, 0.85), x[1] - x[0] - 0.12)
    centre = dice.uniform(x[0] + width / 2 + 0.05, x[1] - width / 2 - 0.05)
    hole_x, hole_y = around(width, centre), (0.1, depth - 0.05)
    counter += [box(span, y, slab, surface) for span in ((x[0], hole_x[0]), (hole_x[1], x[1]))]
    counter += [box(hole_x, span, slab, surface) for span in ((0, hole_y[0]), (hole_y[1], y[1]))]
    porcelain = paint.with_depth(dice.pick([paint.porcelain, paint.metal])(dice))
    bottom, roundness = height - dice.uniform(0.12, 0.2), dice.pick([0.2, 0.3, 0.9])
    bowl = lathe(hole_x, hole_y, [0, 0.7, 0.9, 1.02], [bottom, bottom, height, height + 0.008], porcelain, roundness)
    surround = lathe(hole_x, hole_y, [1, 1], [height, height], surface, 0.01)
    surround.vertices[:17, :2] = bowl.vertices[-17:, :2]  # fills the corners between the bowl and its square hole
    body = cabinet(dice, x, depth, (0, slab[0]), finish)
    has_no_lid = ~(body.vertices[body.faces, 2] > slab[0] - 1e-4).all(1)
    return [
        Piece("cabinet", Mesh(body.vertices, body.faces[has_no_lid], body.paint[has_no_lid])),
        Piece("counter", join([*counter, surround])),
        Piece("sink", join([bowl, _tap(dice, centre, height)])),
    ]


def stove(dice: Dice, x: Span, height: float) -> Mesh:
    finish, black = paint.with_depth(dice.pick([paint.pale, paint.metal, paint.dark])(dice)), paint.dark(dice)
    inner = (x[0] + 0.06, x[1] - 0.06)
    parts = [
        box(x, (0, 0.66), (0, height), finish),
        box(x, (0, 0.09), (height, height + dice.uniform(0.05, 0.25)), finish),
        box(inner, (0.66, 0.665), (0.35, 0.65), black),
        box(inner, (0.69, 0.72), (0.72, 0.75), finish),
    ]
    hobs = [(left, back) for left in (x[0] + 0.17, x[1] - 0.17) for back in (0.22, 0.5)]
    return join(parts + [cylinder(around(0.2, a), around(0.2, b), (height, height + 0.025), black) for a, b in hobs])


def washbasin(dice: Dice) -> Mesh:
    width, depth, top = dice.uniform(0.42, 0.7), dice.uniform(0.38, 0.52), dice.uniform(0.78, 0.9)
    finish, heights = paint.porcelain(dice), top - np.array([0.13, 0.12, 0, 0, 0.06, 0.2])
    parts = [lathe(around(width), (0, depth), [0, 0.5, 0.78, 1, 1, 0.4], heights, finish, dice.uniform(0.2, 0.8))]
    if dice.chance(0.5):
        parts.append(cylinder(around(0.18), (0.08, 0.27), (0, top - 0.15), finish))
    return join([*parts, _tap(dice, 0, top)])


def toilet(dice: Dice) -> Mesh:
    finish, seat, length = paint.porcelain(dice), dice.uniform(0.38, 0.46), dice.uniform(0.64, 0.76)
    x, y, hollow = around(dice.uniform(0.35, 0.41)), (0.18, length), dice.pick([0.0, 0.18])
    heights = [0, seat * 0.45, seat * 0.85, seat, seat, seat - hollow]
    parts = [
        lathe(x, y, [0.62, 0.58, 0.97, 1, 0.65, 0], heights, finish, 0.85),
        box(around(0.22), (0.04, 0.4), (0, seat - 0.02), finish),
    ]
    if dice.chance(0.8):
        parts.append(
            cushion(around(dice.uniform(0.38, 0.5)), (0, 0.21), (seat - 0.03, dice.uniform(0.7, 0.85)), finish)
        )
    if hollow and dice.chance(0.6):
        parts.append(cushion(x, (0.21, 0.25), (seat, seat + 0.43), finish, 0.7))
    return join(parts)


def bathtub(dice: Dice, length: float) -> Mesh:
    top = dice.uniform(0.36, 0.58)
    profile = [0, 0.72, 0.86, 1, 1], [0.07, 0.08, top, top, 0]
    return lathe(
        around(length), (0, dice.uniform(0.7, 0.82)), *profile, paint.porcelain(dice), dice.uniform(0.08, 0.25)
    )


def waste_bin(dice: Dice) -> Mesh:
    width, top = dice.uniform(0.22, 0.5), dice.uniform(0.28, dice.pick([0.45, 0.9]))
    inside = top if dice.chance(0.35) else top * dice.uniform(0.1, 0.7)
    finish = dice.pick([paint.dark, paint.fabric, paint.pale])(dice)
    radii, heights = [dice.uniform(0.7, 1), 1, 0.92, 0.72, 0], [0, top, top, inside, inside]
    return lathe(around(width), (0, width * dice.uniform(0.65, 1)), radii, heights, finish, dice.pick([0.25, 0.4, 1.0]))


def radiator(dice: Dice) -> Mesh:
    """Ribbed, or a long boxed-in convector."""
    finish, z = paint.pale(dice), (dice.uniform(0, 0.15), dice.uniform(0.45, 0.85))
    if dice.chance(0.5):
        return box(around(dice.uniform(0.8, 3.0)), (0, dice.uniform(0.1, 0.35)), z, finish)
    half, depth = dice.uniform(0.3, 0.8), dice.uniform(0.1, 0.22)
    return join(box(around(0.045, rib), (0.03, depth), z, finish) for rib in np.arange(-half, half, 0.065))


def stairs(dice: Dice, ceiling: float) -> Mesh:
    """A straight flight that climbs away from +y, solid or with open risers, and often with a handrail."""
    rise, going, x = dice.uniform(0.15, 0.2), dice.uniform(0.25, 0.31), around(dice.uniform(0.8, 1.5))
    steps = dice.count(3, int((ceiling - 0.05) / rise))
    tread = dice.pick([paint.wood, paint.stone, paint.fabric])(dice)
    riser = dice.pick([tread, paint.pale(dice)])
    is_solid = dice.chance(0.75)
    has_rail = dice.chance(0.6)
    parts = []
    for step in range(steps):
        top, front = (step + 1) * rise, (steps - step) * going
        parts.append(box(x, (front - going, front + 0.02), (top - 0.04, top), tread))
        if is_solid:
            parts.append(box(x, (front - going, front), (0, top - 0.04), riser))
        if has_rail and top + 1.1 < ceiling:
            side = (x[1] - 0.04, x[1])
            parts.append(box(side, around(0.03, front - going / 2), (top, top + 0.85), riser))
            rail = np.array([[front, top + 0.85 - rise / 2], [front - going, top + 0.85 + rise / 2]])
            parts.append(sheet(x[1], rail[:, :1], rail[:, 1:] + np.array([0, 0.06]), tread))
    return join(parts)
