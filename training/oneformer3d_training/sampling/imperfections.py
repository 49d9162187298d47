"""The ways in which real scans differ from clean ones, applied at random to a levelled scene."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..dice import Dice
from ..scenes import Scene


def augment(dice: Dice, scene: Scene) -> Scene:
    """The scene is centred on the origin, with any floor at z = 0."""
    scene = _ghost(dice, _thin(dice, scene))
    return replace(scene, xyz=_repose(dice, _warp(dice, scene.xyz)), rgb=_recolour(dice, scene))


def _thin(dice: Dice, scene: Scene) -> Scene:
    """Sparse and uneven sampling, and holes. The point nearest the origin always stays."""
    share = np.ones(len(scene.xyz), np.float32)
    if dice.chance(0.6):
        share *= np.exp(dice.uniform(np.log(0.22), 0) + 0.25 * dice.waves(scene.xyz, 1.5)[:, 0])
    if dice.chance(0.5):
        share *= dice.waves(scene.xyz, dice.uniform(0.5, 2.5))[:, 0] < dice.uniform(0.9, 2)
    share[(np.abs(scene.xyz[:, 0]) + np.abs(scene.xyz[:, 1])).argmin()] = 1
    return scene.select(np.flatnonzero(dice.random(len(share), np.float32) < share))


def _ghost(dice: Dice, scene: Scene) -> Scene:
    """A second, shifted copy of some regions, as poor tracking leaves."""
    if not dice.chance(0.3):
        return scene
    count = len(scene.xyz)
    doubled = np.flatnonzero(dice.waves(scene.xyz, 4)[:, 0] > 0.6)
    scene = scene.select(np.concatenate([np.arange(count), doubled]))
    scene.xyz[count:] += dice.normal(0, (0.06, 0.06, 0.025))
    return scene


def _warp(dice: Dice, xyz: np.ndarray) -> np.ndarray:
    bends = dice.waves(xyz, 5.0, 3) * (0.07 * dice.random() ** 2) + dice.waves(xyz, 1.2, 3) * dice.uniform(0, 0.018)
    bumps = dice.waves(xyz, 0.3, 3) * (0.012 * dice.random() ** 2)
    return xyz + bends + bumps + dice.standard_normal(xyz.shape, np.float32) * (0.008 * dice.random() ** 2)


def _repose(dice: Dice, xyz: np.ndarray) -> np.ndarray:
    # Levelling lines walls up with the grid, but only as well as it can find them.
    yaw = dice.uniform(0, 360) if dice.chance(0.2) else 90 * dice.count(0, 3) + dice.normal(0, 3)
    rotation = Rotation.from_euler("zxy", [yaw, *dice.normal(0, dice.pick([0.5, 1, 2.5]), 2)], degrees=True).as_matrix()
    scale = dice.uniform(0.92, 1.08) * dice.uniform(0.95, 1.05, 3) * (dice.pick([-1, 1]), 1, 1)
    shift = *dice.uniform(-0.8, 0.8, 2), dice.normal(0, dice.pick([0.01, 0.02, 0.06]))
    return xyz @ (rotation * scale).T.astype(np.float32) + np.array(shift, np.float32)


def _recolour(dice: Dice, scene: Scene) -> np.ndarray | None:
    if scene.rgb is None or dice.chance(0.3 if scene.image is None else 0.2):
        return None
    rgb = (scene.rgb.astype(np.float32) / 255) ** dice.uniform(0.7, 1.4)
    grey = rgb @ np.full((3, 1), 1 / 3, np.float32)
    rgb = grey + (rgb - grey) * dice.uniform(0.4, 1.2)
    rgb *= np.exp(
        dice.normal(0.05, 0.35) + dice.normal(0.03, 0.1) * np.array([1, 0, -1]) + dice.normal(0, 0.03, 3)
    ).astype(np.float32)
    # Lamps, shadows and a camera's changing exposure and white balance.
    rgb *= np.exp(
        dice.waves(scene.xyz, 3.0) * dice.uniform(0, 0.35) + dice.waves(scene.xyz, 0.7) * dice.uniform(0, 0.18)
    )
    rgb *= np.exp(dice.waves(scene.xyz, 2.5) * dice.uniform(0, 0.08) * np.array([1, 0, -1], np.float32))
    rgb += dice.standard_normal(grey.shape, np.float32) * dice.uniform(0, 0.03)
    return (rgb.clip(0, 1) * 255).astype(np.uint8)
