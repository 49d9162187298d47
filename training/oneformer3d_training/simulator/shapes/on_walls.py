"""What is set in or hung on a wall. The wall's face is y = 0, and its thickness lies behind."""

from itertools import pairwise

import numpy as np

from ...dice import Dice
from .. import paint
from ..mesh import Mesh, Span, around, box, decal, join, rim, sheet
from .clutter import oddment


def door(dice: Dice, width: float, height: float, wall: float, finish: paint.Paint) -> Mesh:
    """A frame with one or two leaves, shut, ajar, open or absent."""
    casing = dice.pick([finish, finish, paint.pale(dice), paint.board(dice)])
    x, trim, y = around(width), dice.uniform(0.04, 0.11), (-wall - 0.02, dice.uniform(0.005, 0.035))
    parts = [box(side, y, (0, height), casing) for side in ((x[0] - trim, x[0] + 0.02), (x[1] - 0.02, x[1] + trim))]
    parts.append(box(around(width + 2 * trim), y, (height - 0.02, height + trim), casing))
    if dice.chance(0.1):
        return join(parts)
    leaves = 1 if width < 1.15 else 2
    span = width / leaves
    leaf = [box((0, span - 0.028), (-0.04, 0), (0.015, height - 0.028), finish)]
    leaf.append(
        box(
            (span - dice.pick([0.12, 0.2]), span - 0.07),
            (-0.1, 0.06),
            around(0.04, dice.uniform(0.9, 1.1)),
            paint.metal(dice),
        )
    )
    if dice.chance(0.45):
        shade = paint.shaded(finish, 0.82)
        columns = list(pairwise(np.linspace(0.06, span - 0.06, dice.count(2, 3))))
        for z in pairwise(np.linspace(0.1, height - 0.05, dice.count(2, 4))):
            inner_z = (z[0] + 0.06, z[1] - 0.06)
            leaf += [rim((a + 0.05, b - 0.05), (-0.048, 0.008), inner_z, 0.022, shade) for a, b in columns]
    elif dice.chance(0.25):
        leaf.append(box((span * dice.uniform(0.2, 0.6), span * 0.8), (-0.042, 0.002), (1.1, 1.8), paint.glass(dice)))
    angle = 0.0 if dice.chance(0.8 if leaves == 2 else 0.55) else dice.uniform(0.2, 2.2) * dice.pick([1, 1, -0.7])
    recess = dice.pick([0.0, dice.uniform(0, min(wall, 0.15))]) if angle <= 0 else -0.03
    hung = join(leaf).moved(x[0], -recess, yaw=angle)
    parts += [hung, hung.scaled((-1, 1, 1))][:leaves]
    return join(parts).scaled((dice.pick([-1, 1]), 1, 1))


def window(dice: Dice, width: float, z: Span, wall: float) -> Mesh:
    """Reveal, sill, frame and panes, often behind a blind."""
    finish, x = dice.pick([paint.pale, paint.pale, paint.wood, paint.dark])(dice), around(width)
    back, bar = -wall * dice.uniform(0.3, 1), dice.uniform(0.03, 0.08)
    parts = [
        rim(x, (back - 0.02, 0.002), z, 0.01, finish),
        box(around(width + 0.08), (back, dice.uniform(0.01, 0.1)), (z[0] - 0.03, z[0] + 0.012), finish),
    ]
    if dice.chance(0.5):
        parts.append(rim(around(width + 0.14), (0, 0.02), (z[0] - 0.07, z[1] + 0.07), 0.08, finish))
    rows = [z[0], *([z[0] + (z[1] - z[0]) * dice.uniform(0.25, 0.75)] if dice.chance(0.6) else []), z[1]]
    depth = (back - 0.02, back + dice.uniform(0.02, 0.1))
    for span in pairwise(np.linspace(*x, max(1, round(width / dice.uniform(0.5, 1.4))) + 1)):
        parts += [rim(span, depth, row, bar, finish) for row in pairwise(rows)]
    scraps = dice.pick([0, 0, 0, 0, 0, 0, 8])  # of false depth, which glass reflects or lets through
    for _ in range(scraps):
        scrap = oddment(dice, dice.uniform(0.1, 0.4))
        parts.append(
            scrap.moved(dice.uniform(*x), back - scrap.size[1] - 0.45 * dice.random() ** 2, dice.uniform(*z) - 0.1)
        )
    behind = back - (0.9 if scraps else 0.02)
    pane = paint.view(dice)
    pane[paint.LOSS] += scraps  # Such a pane returns nothing itself.
    parts.append(decal(around(width + bool(scraps)), behind, z, pane))
    if dice.chance(0.35):
        slats = np.arange(z[1], z[1] - (z[1] - z[0]) * min(dice.uniform(0.2, 1.4), 1), -0.045)
        backlit = paint.changed(paint.pale(dice), paint.GLOW, dice.uniform(0, 1))
        y, drop = back * dice.uniform(0, 0.5), dice.uniform(0.015, 0.055)
        parts += [sheet(np.array(x), [[y], [y + 0.025]], [[top], [top - drop]], backlit) for top in slats]
    return join(parts)


def curtain(dice: Dice, x: Span, z: Span, finish: paint.Paint) -> Mesh:
    along, height = np.meshgrid(np.linspace(*x, int((x[1] - x[0]) / 0.015) + 2), np.linspace(*z, 7))
    drift = dice.waves(np.stack([along, along * 0, height * 0.15], -1).reshape(-1, 3), 0.6).reshape(along.shape)
    folds = np.sin(along * 2 * np.pi / dice.uniform(0.12, 0.35) + 1.5 * drift) * dice.uniform(0.015, 0.06)
    return sheet(
        along, 0.13 + folds * np.linspace(1.1, 0.6, 7)[:, None] + dice.uniform(0.005, 0.025) * drift, height, finish
    )


def picture(dice: Dice) -> Mesh:
    """A poster, a canvas, or a framed picture with or without a mount."""
    width = dice.uniform(0.2, dice.pick([0.55, 1.3]))
    height, depth = float(np.clip(width * dice.uniform(0.6, 1.4), 0.2, 1.05)), dice.uniform(0.004, 0.04)
    x, z = around(width), (0, height)
    parts = [box(x, (0, depth), z, paint.pale(dice))]
    margin = 0.0
    if dice.chance(0.7):
        margin = dice.uniform(0.012, 0.06)
        parts.append(rim(x, (0, depth + 0.01), z, margin, dice.pick([paint.dark, paint.wood, paint.pale])(dice)))
        margin += dice.pick([0, 0.14]) * min(width, height)
    kind = dice.pick([paint.TextureKind.PICTURE, paint.TextureKind.PRINT], [9, 1])
    image = paint.textured(dice, paint.vivid(dice), kind, repaint=dice.chance(0.15))
    return join([*parts, decal(around(width - 2 * margin), depth + 0.001, (margin, height - margin), image)])


def panel(dice: Dice) -> Mesh:
    """A flat thing that is no picture: a whiteboard or a pinboard."""
    whiteboard = paint.textured(dice, paint.porcelain(dice), paint.TextureKind.HANDWRITING)
    cork = paint.cardboard(dice)
    face = dice.pick([whiteboard, cork])
    width = dice.uniform(0.6, 2.4 if face is whiteboard else 1.3)
    x, z = around(width), (0, min(width * dice.uniform(0.6, 1), 1.2))
    parts = [decal(x, 0.015, z, face), rim(x, (0, 0.025), z, 0.02, dice.pick([paint.metal, paint.wood])(dice))]
    for note in range(dice.count(2, 9) if face is cork else 0):
        note_x = around(0.2, dice.uniform(x[0] + 0.12, x[1] - 0.12))
        note_z = around(0.26, dice.uniform(0.15, z[1] - 0.15))
        parts.append(decal(note_x, 0.016 + 0.0005 * note, note_z, paint.printed(dice)))
    return join(parts)


def mirror(dice: Dice, width: float) -> Mesh:
    x, z = around(width), (0, dice.uniform(0.6, 1.0))
    silver = paint.changed(paint.shaded(paint.glass(dice), 0.2), paint.GLOSS, 0.9)
    return join([decal(x, 0.015, z, silver), rim(x, (0, 0.025), z, dice.uniform(0.005, 0.05), paint.board(dice))])
