"""What is set in or hung on a wall. The wall's face is y = 0, and its thickness lies behind."""

from itertools import pairwise

import numpy as np

from ...dice import Dice
from .. import paint
from ..mesh import Mesh, Span, around, box, join, rim, sheet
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
    leaf = [box((0, span - 0.005), (-0.04, 0), (0.01, height), finish)]
    leaf.append(box((span - 0.16, span - 0.05), (-0.1, 0.06), around(0.05, dice.uniform(0.9, 1.1)), paint.metal(dice)))
    if dice.chance(0.45):
        shade = finish * (0.88, 0.88, 0.88, 1, 1)
        for z in pairwise(np.linspace(0.1, height - 0.05, dice.count(2, 4))):
            leaf.append(rim((0.1, span - 0.1), (-0.046, 0.006), (z[0] + 0.06, z[1] - 0.06), 0.03, shade))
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
    scraps = dice.pick([0, 0, 0, 6, 14])  # of false depth, which glass reflects or lets through
    for _ in range(scraps):
        scrap = oddment(dice, dice.uniform(0.1, 0.4))
        parts.append(
            scrap.moved(dice.uniform(*x), back - scrap.size[1] - 0.45 * dice.random() ** 2, dice.uniform(*z) - 0.1)
        )
    behind = back - (0.9 if scraps else 0.02)
    pane = paint.glass(dice)
    pane[paint.LOSS] += scraps  # Such a pane returns nothing itself.
    parts.append(box(around(width + bool(scraps)), (behind - 0.01, behind), z, pane))
    if dice.chance(0.4):
        slats = np.arange(z[1], z[1] - (z[1] - z[0]) * min(dice.uniform(0.3, 1.5), 1), -0.03)[:, None]
        ripple = dice.pick([0.0, 0.012, 0.025]) * (np.arange(len(slats))[:, None] % 2)
        parts.append(sheet(np.array(x), back * dice.uniform(0, 0.5) + ripple, slats, paint.pale(dice)))
    return join(parts)


def curtain(dice: Dice, x: Span, z: Span, finish: paint.Paint) -> Mesh:
    along, height = np.meshgrid(np.linspace(*x, int((x[1] - x[0]) / 0.02) + 2), np.linspace(*z, 7))
    drift = dice.waves(np.stack([along, along * 0, height * 0.15], -1).reshape(-1, 3), 0.6).reshape(along.shape)
    folds = np.sin(along * 2 * np.pi / dice.uniform(0.12, 0.35) + 1.5 * drift) * dice.uniform(0.008, 0.06)
    return sheet(
        along, 0.13 + folds * np.linspace(1.1, 0.6, 7)[:, None] + dice.uniform(0.005, 0.025) * drift, height, finish
    )


def picture(dice: Dice) -> Mesh:
    width = dice.uniform(0.25, dice.pick([0.6, 1.3]))
    height, depth = float(np.clip(width * dice.uniform(0.6, 1.4), 0.22, 1.05)), dice.uniform(0.008, 0.05)
    x, z = around(width), (0, height)
    parts = [box(x, (0, depth), z, dice.pick([paint.pale, paint.vivid])(dice))]
    if dice.chance(0.7):
        parts.append(rim(x, (0, depth + 0.01), z, dice.uniform(0.015, 0.07), dice.pick([paint.dark, paint.wood])(dice)))
    for layer in range(1, dice.count(4, 9)):
        share = dice.uniform(0.2, 0.8, 2)
        centre = dice.uniform(-0.45, 0.45, 2) * (1 - share)
        patch_x, patch_z = (
            around(width * share[0], width * centre[0]),
            around(height * share[1], height * (0.5 + centre[1])),
        )
        parts.append(box(patch_x, (0, depth + 0.0003 * layer), patch_z, paint.vivid(dice)))
    return join(parts)


def panel(dice: Dice) -> Mesh:
    """A flat thing that is no picture: a television, whiteboard or mirror."""
    face = dice.pick([paint.dark, paint.pale, paint.glass], [3, 3, 1])(dice)
    width = dice.uniform(0.6, 2.4 if face[0] > 0.5 else 1.4)
    x, z, y = around(width), (0, min(width * 0.6, 1.2)), (0, dice.uniform(0.02, 0.03 if face[0] > 0.5 else 0.14))
    return join([box(x, y, z, face), rim(x, (0, y[1] + 0.005), z, 0.02, paint.dark(dice))])
