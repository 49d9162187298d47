"""Surface finishes. A paint is five numbers: r, g, b in 0..1, pattern strength, share of depth lost."""

import colorsys

import numpy as np

from ..dice import Dice

Paint = np.ndarray
PATTERN, LOSS = 3, 4


def _mix(dice: Dice, hue: float, saturation: float, value: float, pattern: float, loss: float = 0.0) -> Paint:
    rgb = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return np.array([*rgb, pattern * dice.random() ** 2, loss], np.float32)


def pale(dice: Dice) -> Paint:
    hue = dice.normal(0.11, 0.03) if dice.chance(0.7) else dice.random()
    return _mix(dice, hue, 0.3 * dice.random() ** 2, dice.uniform(0.65, 0.95), 0.04)


def dark(dice: Dice) -> Paint:
    loss = dice.uniform(0, 0.5) if dice.chance(0.3) else 0.0
    return _mix(dice, dice.random(), dice.uniform(0, 0.3), dice.uniform(0.06, 0.3), 0.1, loss)


def wood(dice: Dice) -> Paint:
    return _mix(dice, dice.uniform(0.03, 0.11), dice.uniform(0.3, 0.75), dice.uniform(0.2, 0.85), 0.15)


def fabric(dice: Dice) -> Paint:
    return _mix(dice, dice.random(), 0.7 * dice.random() ** 1.5, dice.uniform(0.12, 0.85), 0.22)


def vivid(dice: Dice) -> Paint:
    return _mix(dice, dice.random(), 0.8 * dice.random() ** 1.5, dice.uniform(0.15, 0.95), 0.5)


def metal(dice: Dice) -> Paint:
    loss = dice.pick([0.0, 0.3, 0.6, 0.9])
    return _mix(dice, dice.random(), dice.uniform(0, 0.1), dice.uniform(0.2, 0.8), 0.2, loss)


def glass(dice: Dice) -> Paint:
    """Most panes return no depth; some return patches."""
    loss = 1.0 if dice.chance(0.5) else dice.uniform(0.2, 0.9)
    return _mix(dice, dice.random(), dice.uniform(0, 0.2), dice.uniform(0.1, 1), 0.5, loss)


def board(dice: Dice) -> Paint:
    """What hard furniture is made of."""
    return dice.pick([wood, pale, dark, fabric], [5, 3, 1.5, 1])(dice)


def upholstery(dice: Dice) -> Paint:
    return dice.pick([fabric, dark, wood, pale], [5, 2, 1.5, 1])(dice)
