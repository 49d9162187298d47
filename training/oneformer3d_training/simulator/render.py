"""Ray casting: from a room and a pose to labelled points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ros2_oneformer3d.classes import ObjectClass

from ..cells import merge_by_cell
from ..dice import Dice
from ..scenes import Scene
from .camera import Pose, Sensor
from .drawn_textures import drawn_textures
from .lighting import GAMMA, Lighting
from .paint import GLOW, LOSS, PATTERN
from .photography import ColourCamera
from .room import Room
from .surfaces import Hits, Surfaces
from .textures import Textures

_LEAST_INCIDENCE = 0.06
"""The cosine of the most grazing angle at which a sensor still measures depth."""


class Renderer:
    def __init__(
        self, dice: Dice, room: Room, classes: Sequence[ObjectClass], textures: Textures | None = None
    ) -> None:
        """`textures` must be the library that the room's catalogue was loaded into, if it has one."""
        self._dice = dice
        self._names = tuple(c.name for c in classes)
        self._surfaces = Surfaces(room.shell() + room.pieces, classes, textures or drawn_textures())
        self._lighting = Lighting(dice, room, self._surfaces)
        self._look_seed = dice.count(0, 2**31)  # Stains and holes must not change from view to view.

    def frame(self, pose: Pose, sensor: Sensor, colour_camera: ColourCamera | None = None) -> Scene:
        """One point a pixel, row by row, in the room's frame; NaN where the sensor saw nothing."""
        shape = sensor.height, sensor.width
        rays, hits, points = self._cast(pose, sensor)
        pixel_angle = 2 * np.tan(sensor.field_of_view / 2) / sensor.width
        incidence = self._incidence(hits, rays)
        colours, normals = self._surfaces.look_up(hits, pixel_angle * hits.distance / np.sqrt(incidence + 0.02))
        albedo = self._stained(colours, points, hits.face) ** np.float32(GAMMA)
        images = (values.reshape(*shape, 3) for values in (points, normals, rays, albedo))
        radiance = self._lighting.radiance(self._dice, hits.face.reshape(shape), *images)
        rgb = (colour_camera or ColourCamera()).expose(self._dice, radiance)

        true_depth = np.where(self._returns_depth(hits, incidence, points), hits.distance, np.nan)
        depth = sensor.measure(self._dice, true_depth.reshape(shape)).reshape(-1, 1)
        return self._scene_of(pose.position + rays * depth, rgb.reshape(-1, 3), hits.face, pose.position)

    def scan(self, poses: Sequence[Pose], max_depth: float, drift: float, spacing: float, blur: int) -> Scene:
        """The views fused into one point for each cell of `spacing`, each misplaced by about `drift` metres.

        Fusion rounds edges off and runs colours together, as an average over `blur` neighbours does here.
        """
        sensor = Sensor(96, 72, np.radians(62))
        seen_points, seen_hits = [], []
        for pose in poses:
            rays, hits, points = self._cast(pose, sensor)
            is_seen = self._returns_depth(hits, self._incidence(hits, rays), points) & (hits.distance < max_depth)
            seen_points.append(points[is_seen] + self._dice.normal(0, drift, 3))
            seen_hits.append((hits.face[is_seen], hits.barycentric[:, is_seen]))
        fused, first, _ = merge_by_cell(np.concatenate(seen_points), spacing)
        fused = fused.astype(np.float32)
        face, barycentric = (np.concatenate(part, -1)[..., first] for part in zip(*seen_hits, strict=True))

        hits = Hits(face, np.zeros(len(face)), np.ascontiguousarray(barycentric))
        colours, normals = self._surfaces.look_up(hits, np.full(len(face), spacing))
        light = self._lighting.unshadowed(fused, normals)
        light = light / light.mean() + self._surfaces.paint[face, GLOW, None]
        look = Dice(self._look_seed, 2)
        shadows = look.uniform(0.05, 0.25) * look.waves(fused, 2.0) + look.uniform(0, 0.08) * look.waves(fused, 0.5)
        rgb = 255 * (0.9 * self._stained(colours, fused, face) * light ** (1 / GAMMA) * np.exp(shadows)).clip(0, 1)

        near = KDTree(fused, balanced_tree=False).query(fused, range(1, blur + 1), distance_upper_bound=3 * spacing)[1]
        near = np.where(near < len(fused), near, near[:, :1]).T
        scene = self._scene_of(fused, rgb[near].mean(0).astype(np.uint8), face, None)
        return replace(scene, xyz=scene.xyz[near].mean(0))

    def variety(self, pose: Pose) -> float:
        """How much there is to learn from a view: the entropy of its classes, less if something near blocks it."""
        _, hits, _ = self._cast(pose, Sensor(24, 18, np.radians(60)))
        shares = np.bincount(self._surfaces.label[hits.face]) / len(hits.face)
        return float(-shares @ np.log(shares + 1e-9) * np.mean(np.minimum(hits.distance / 1.8, 1)) ** 2)

    def _cast(self, pose: Pose, sensor: Sensor) -> tuple[np.ndarray, Hits, np.ndarray]:
        """The rays, their hits, and the (N, 3) points that they hit."""
        rays = sensor.rays().reshape(-1, 3) @ pose.rotation.T.astype(np.float32)
        hits = self._surfaces.cast(pose.position, rays)
        return rays, hits, pose.position.astype(np.float32) + rays * hits.distance[:, None]

    def _incidence(self, hits: Hits, rays: np.ndarray) -> np.ndarray:
        return np.abs(np.einsum("ni,ni->n", self._surfaces.face_normals.take(hits.face, 0), rays))

    def _returns_depth(self, hits: Hits, incidence: np.ndarray, points: np.ndarray) -> np.ndarray:
        # Dark and shiny surfaces fail in the same patches from every side.
        patches = Dice(self._look_seed, 0).waves(points, 0.5)[:, 0]
        is_lost = (np.tanh(patches) + 1) / 2 < self._surfaces.paint[hits.face, LOSS]
        return (hits.face >= 0) & ~is_lost & (incidence >= _LEAST_INCIDENCE)

    def _stained(self, colours: np.ndarray, points: np.ndarray, face: np.ndarray) -> np.ndarray:
        stains = Dice(self._look_seed, 1).waves(points, 0.25)
        return colours * np.exp(0.6 * self._surfaces.paint[face, PATTERN, None] * stains)

    def _scene_of(self, xyz: np.ndarray, rgb: np.ndarray, face: np.ndarray, viewpoint: np.ndarray | None) -> Scene:
        label, instance = self._surfaces.label[face], self._surfaces.instance[face]
        return Scene(xyz.astype(np.float32), rgb, label, instance, self._names, viewpoint, up=np.array([0.0, 0.0, 1.0]))
