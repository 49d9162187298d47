"""Depth frames of scenes made of boxes, with the true height of every point. The ground is the plane z = 0."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ros2_oneformer3d import GroundHint, GroundMemory
from ros2_oneformer3d.geometry.pose import Pose

JUDGED_RANGE = 3.0
OBSTACLE_HEIGHT = 0.05
KINECT_NOISE = 0.0015
STEREO_NOISE = 0.0035
"""The deviation of depth at 1 m, in metres. It grows with the square of the depth."""

_FOCAL_LENGTH = 0.82  # In widths of the image: a field of view of 63 degrees.
_FARTHEST = 8.0
_OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True)
class Block:
    """A box, whose frame may be pitched about its low corner so that it rises along x."""

    low: tuple
    high: tuple
    degrees: float = 0.0

    def hit(self, origin, rays):
        """The multiple of each ray at which it enters the box, or infinity, by the slab method."""
        axes = Rotation.from_euler("y", -self.degrees, degrees=True).as_matrix()
        start = (origin - self.low) @ axes
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = np.stack([-start, np.subtract(self.high, self.low) - start])[:, None] / (rays @ axes)
        entry = crossings.min(0).max(1)
        return np.where((entry > 0) & (entry <= crossings.max(0).min(1)), entry, np.inf)


def floor(until=5.0):
    return Block((-3, -4, -3), (until, 4, 0))


def table(near):
    legs = [Block((x, y, 0), (x + 0.05, y + 0.05, 0.7)) for x in (near + 0.05, near + 1.1) for y in (-0.9, 0.85)]
    return [Block((near, -1, 0.7), (near + 1.2, 1, 0.74)), *legs]


def stairs(near, rise):
    return [Block((near + 0.28 * step, -4, -3), (near + 0.28 * (step + 1), 4, rise * (step + 1))) for step in range(8)]


WALL = Block((5, -4, -3), (5.1, 4, 3))
SCENES = {
    "bare floor": lambda near: [floor(), WALL],
    "foot of a wall": lambda near: [floor(), Block((near + 0.4, -4, 0), (near + 0.5, 4, 3))],
    "pallet, 6 cm": lambda near: [floor(), WALL, Block((near, -0.6, 0), (near + 1, 0.6, 0.06))],
    "pallet, 14 cm": lambda near: [floor(), WALL, Block((near, -0.4, 0), (near + 1.2, 0.4, 0.144))],
    "platform, 6 cm": lambda near: [floor(), WALL, Block((near, -4, 0), (5, 4, 0.06))],
    "kerb": lambda near: [floor(), WALL, Block((near, -4, 0), (5, 4, 0.12))],
    "step, 20 cm": lambda near: [floor(), WALL, Block((near, -4, 0), (5, 4, 0.2))],
    "box below the camera": lambda near: [floor(), WALL, Block((near - 0.6, -0.2, 0), (near - 0.1, 0.2, 0.14))],
    "stairs up": lambda near: [floor(), WALL, *stairs(near, 0.17)],
    "stairs down": lambda near: [floor(near), WALL, *stairs(near, -0.17), Block((near, -4, -3), (5, 4, -1.53))],
    "ramp": lambda near: [floor(), WALL, Block((near, -1, -0.2), (near + 4, 1, 0), degrees=5)],
    "table": lambda near: [floor(), WALL, *table(near - 0.5)],
}
"""Each takes the distance from the robot at which its obstacle begins."""


@dataclass(frozen=True)
class Shot:
    xyz: np.ndarray
    """(N, 3) in optical axes, with noise, and with NaN where nothing was hit."""
    heights: np.ndarray
    """(N,) without noise."""
    mount: Pose
    """The camera's pose on the ground, as the robot believes it to be."""

    def base(self, clearance=0.0):
        """The camera's believed pose in a base that is so far above the ground."""
        return Pose(self.mount.rotation, self.mount.position - (0, 0, clearance))

    def tally(self, is_removed):
        """Within the judged range: obstacle points kept, obstacle points, ground points removed, ground points."""
        is_near = np.linalg.norm(self.xyz, axis=1) < JUDGED_RANGE
        is_obstacle = is_near & (np.abs(self.heights) > OBSTACLE_HEIGHT)
        is_ground = is_near & (np.abs(self.heights) < 1e-4)
        return np.array([is_obstacle & ~is_removed, is_obstacle, is_ground & is_removed, is_ground]).sum(1)


def shoot(blocks, height, pitch, seed=0, *, yaw=0.0, noise=KINECT_NOISE, mount_error=(0.0, 0.0), width=160):
    """A frame from a camera `height` above the origin, which looks along x and `pitch` degrees down.

    The believed mount is off by up to `mount_error`: degrees of pitch and roll, and metres of height.
    """
    random = np.random.default_rng(seed)
    rotation = Rotation.from_euler("ZY", [yaw, pitch], degrees=True).as_matrix() @ _OPTICAL_AXES
    position = np.array([0, 0, height])
    rows = width * 3 // 4
    row, column = np.indices((rows, width)).reshape(2, -1) + 0.5
    rays = np.column_stack([column - width / 2, row - rows / 2, np.full(len(row), _FOCAL_LENGTH * width)])
    rays /= _FOCAL_LENGTH * width
    world_rays = rays @ rotation.T
    depth = np.min([block.hit(position, world_rays) for block in blocks], axis=0)
    depth[depth > _FARTHEST] = np.nan
    measured = depth + noise * depth**2 * random.normal(size=len(depth))

    degrees, metres = mount_error
    tilt = Rotation.from_euler("xy", random.uniform(-degrees, degrees, 2), degrees=True).as_matrix()
    mount = Pose(tilt @ rotation, position + np.array([0, 0, random.uniform(-metres, metres)]))
    return Shot((rays * measured[:, None]).astype(np.float32), height + depth * world_rays[:, 2], mount)


VIEWS = ((0.25, 5), (0.4, 30), (0.7, 20), (0.9, 55), (1.2, 35), (1.5, 45))
"""The heights and pitches of robots' cameras."""


def trial(scene, view, seed, width=160):
    """A seeded frame of a named scene, with a random distance, heading and sensor, and a mount that is a little off."""
    random = np.random.default_rng([seed, list(SCENES).index(scene), VIEWS.index(view)])
    height, pitch = view
    nearest_seen = height / np.tan(np.radians(pitch + 24))
    blocks = SCENES[scene](max(nearest_seen + random.uniform(0.35, 0.9), 0.7))
    noise = random.choice([KINECT_NOISE, STEREO_NOISE])
    yaw = random.uniform(-20, 20)
    return shoot(blocks, height, pitch, random, yaw=yaw, noise=noise, mount_error=(3, 0.025), width=width)


HINTS = {
    "base_footprint": lambda shot: GroundMemory().hint(None, shot.base(), is_base_on_ground=True),
    "base_link on the ground": lambda shot: GroundMemory().hint(None, shot.base()),
    "base_link 15 cm up": lambda shot: GroundMemory().hint(None, shot.base(0.15)),
    "nothing": lambda shot: GroundHint(),
}
"""What may be known in a first frame."""
