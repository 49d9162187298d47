"""Where cameras stand and look, and how they err."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, uniform_filter, zoom

from ros2_oneformer3d.io.clip import pinhole_rays

from ..dice import Dice
from .room import Room


@dataclass(frozen=True)
class Pose:
    position: np.ndarray
    rotation: np.ndarray
    """Columns: the optical x, y and z axes in the room's frame."""

    @classmethod
    def looking(cls, position: np.ndarray, yaw: float, pitch: float, roll: float = 0) -> "Pose":
        """A positive pitch looks up."""
        ahead = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
        right = np.array([np.sin(yaw), -np.cos(yaw), 0])
        right = right * np.cos(roll) + np.cross(ahead, right) * np.sin(roll)
        return cls(position, np.stack([right, np.cross(ahead, right), ahead], 1))


@dataclass(frozen=True)
class Sensor:
    width: int
    height: int
    field_of_view: float = np.radians(70)
    """Horizontal."""
    max_depth: float = 6.0
    noise: float = 0.0015
    """Deviation of depth at 1 m; it grows with the square of the depth."""
    is_stereo: bool = False
    smear: float = 0
    """Pixels over which a driver's filters blur the edges in depth, leaving flying pixels between two surfaces."""

    @classmethod
    def random(cls, dice: Dice, width: int, height: int) -> "Sensor":
        stereo = dice.chance(0.4)
        field_of_view = np.radians(55 + 35 * dice.random() ** 2)
        noise = dice.uniform(0.0004, 0.0024 + 0.002 * stereo)
        smear = dice.uniform(0.001, 0.004) * width if dice.chance(0.4) else 0
        return cls(width, height, field_of_view, dice.uniform(5, 10), noise, stereo, smear)

    def rays(self) -> np.ndarray:
        return pinhole_rays(self.width, self.height, self.field_of_view)

    def measure(self, dice: Dice, depth: np.ndarray) -> np.ndarray:
        """What the sensor reports for a true depth image. NaN, in or out, is no return."""
        missing = np.isnan(depth)
        disparity = 1 / np.where(missing, self.max_depth, depth)
        if self.smear:
            disparity = 1 / gaussian_filter(1 / disparity, self.smear)
        blurred = uniform_filter(disparity, 3)
        on_edge = (np.abs(blurred / disparity - 1) > 0.03) & (not self.smear)
        # Stereo matching errs in blobs and smears edges; structured light errs by pixel, in steps, and drops edges.
        coarse = dice.normal(0, 1, (self.height // 8 + 2, self.width // 8 + 2))
        blobs = zoom(coarse, 8, order=1)[: self.height, : self.width]
        grain = dice.normal(0, 1, depth.shape)
        disparity = np.where(
            on_edge & (dice.random(depth.shape) < (0.4 if self.is_stereo else 0.03)), blurred, disparity
        )
        disparity += self.noise * (blobs + 0.3 * grain if self.is_stereo else 0.5 * blobs + 0.6 * grain)
        if not self.is_stereo:
            disparity += dice.normal(0, 0.4 * self.noise, self.width)[
                np.arange(self.width) // dice.count(4, 24)
            ]  # bands
            disparity = np.round(disparity / (2 * self.noise)) * 2 * self.noise
            missing |= on_edge & (blobs > 0)
        return np.where(missing | (disparity < 1 / self.max_depth) | (disparity > 4), np.nan, 1 / disparity.clip(1e-3))


def _free_positions(dice: Dice, room: Room, heights: tuple[float, float]) -> np.ndarray:
    candidates = dice.uniform((0, 0, heights[0]), (*room.size, heights[1]), (400, 3))
    return candidates[room.is_clear(candidates)]


def glances(dice: Dice, room: Room, count: int, heights: tuple[float, float], at_objects: float) -> list[Pose]:
    """Unrelated poses; a share `at_objects` look at a piece of furniture, the rest anywhere."""
    positions = _free_positions(dice, room, heights)
    targets = [piece.mesh.bounds for piece in room.pieces if piece.name not in ("other", "item") or dice.chance(0.1)]
    poses = []
    for position in dice.choice(positions, count):
        yaw, pitch = dice.uniform(0, 2 * np.pi), dice.normal(-0.3 * position[2] + 0.1, 0.25)
        if targets and dice.chance(at_objects):
            target = dice.uniform(*dice.pick(targets))
            spots, distance = dice.choice(positions, 6), dice.pick([0.8, 1.5, 2.2, 2.2, 3.0, 5.0])
            position = spots[np.abs(np.linalg.norm(spots - target, axis=1) - distance).argmin()]
            x, y, z = target - position
            yaw, pitch = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)) - 0.1
        poses.append(Pose.looking(position, yaw, float(np.clip(pitch, -1.1, 0.35)), dice.normal(0, 0.04)))
    return poses


def close_up(dice: Dice, room: Room) -> Pose | None:
    """A look down at a small thing from within an arm's reach or two. None if there is none to be reached."""
    things = [piece for piece in room.pieces if piece.name == "item" and piece.mesh.bounds[0, 2] < 1.1]
    if not things:
        return None
    target = dice.pick(things).mesh.bounds.mean(0)
    yaw, pitch = dice.uniform(0, 2 * np.pi, 30), -dice.uniform(0.25, 1.2, 30)
    ahead = np.stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)], 1)
    positions = target - ahead * dice.uniform(0.55, 1.4, (30, 1))
    for index in np.flatnonzero(room.is_clear(positions)):
        return Pose.looking(positions[index], *dice.normal((yaw[index], pitch[index], 0), (0.15, 0.1, 0.04)))
    return None


def walk(dice: Dice, room: Room, count: int) -> list[Pose]:
    """A smooth path at one height through free space, with the camera turned to the room's middle."""
    height = dice.uniform(1.1, 1.5)
    positions = _free_positions(dice, room, (height, height))
    middle = np.array([*room.size / 2, 0.5])
    path = [positions[np.linalg.norm(positions - middle, axis=1).argmax()]]
    heading = dice.uniform(0, 2 * np.pi)
    while len(path) < count:
        headings = heading + np.append(dice.normal(0, 0.1), np.arange(1, 12) * np.pi / 6)
        steps = np.stack([np.cos(headings), np.sin(headings), 0 * headings], 1)
        clear = room.is_clear(path[-1] + 0.04 * steps)
        heading = headings[clear.argmax()]
        path.append(path[-1] + 0.04 * steps[clear.argmax()] * clear.any())
    gaze = middle - np.array(path)
    sway = 0.35 * np.sin(np.arange(count) / 8)
    yaws = gaussian_filter1d(np.unwrap(np.arctan2(gaze[:, 1], gaze[:, 0])), 4) + sway
    return [Pose.looking(position, yaw, -0.3) for position, yaw in zip(path, yaws, strict=True)]
