"""Ray casting: from a room and a pose to labelled points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from scipy.spatial import KDTree

from ros2_oneformer3d.classes import ObjectClass

from ..cells import merge_by_cell
from ..dice import Dice
from ..scenes import Scene
from .camera import Pose, Sensor
from .mesh import join
from .paint import LOSS, PATTERN
from .room import Room


class Renderer:
    def __init__(self, dice: Dice, room: Room, classes: Sequence[ObjectClass]) -> None:
        self._dice, self._names = dice, tuple(c.name for c in classes)
        pieces = room.shell() + room.pieces
        mesh = join(piece.mesh for piece in pieces)
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, mesh.vertices.astype(np.float32), mesh.faces.astype(np.int32))
        normals = mesh.face_normals().astype(np.float32)
        self._normals = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
        self._paint = mesh.paint.astype(np.float32)
        labels = np.array([self._names.index(piece.name) for piece in pieces])
        instances = np.arange(len(pieces)) * np.array([classes[label].is_thing for label in labels])
        face_counts = [len(piece.mesh.faces) for piece in pieces]
        self._label, self._instance = np.repeat(labels, face_counts), np.repeat(instances, face_counts)
        self._lamps = dice.uniform((0, 0, 1.4), (*room.size, room.height), (2, 3)).astype(np.float32)
        self._look_seed = dice.count(0, 2**31)  # Patterns and shadows must not change from view to view.

    def frame(self, pose: Pose, sensor: Sensor) -> Scene:
        """One point a pixel, row by row, in the room's frame; NaN where the sensor saw nothing."""
        rays = (sensor.rays().reshape(-1, 3) @ pose.rotation.T).astype(np.float32)
        depth, face = self._cast(pose, rays)
        truth = pose.position + rays * np.nan_to_num(depth)[:, None]
        depth = sensor.measure(self._dice, depth.reshape(sensor.height, sensor.width)).reshape(-1, 1)
        return self._scene_of(pose.position + rays * depth, truth, face, pose.position)

    def scan(self, poses: Sequence[Pose], max_depth: float, drift: float, spacing: float, blur: int) -> Scene:
        """The views fused into one point for each cell of `spacing`, each misplaced by about `drift` metres.

        Fusion rounds edges off and runs colours together, as an average over `blur` neighbours does here.
        """
        dice, points, faces = self._dice, [], []
        sensor = Sensor(96, 72, np.radians(62))
        for pose in poses:
            rays = (sensor.rays().reshape(-1, 3) @ pose.rotation.T).astype(np.float32)
            depth, face = self._cast(pose, rays)
            seen = depth < max_depth
            points.append(pose.position + dice.normal(0, drift, 3) + rays[seen] * depth[seen, None])
            faces.append(face[seen])
        fused, first, _ = merge_by_cell(np.concatenate(points), spacing)
        scene = self._scene_of(fused, fused, np.concatenate(faces)[first], None)
        near = KDTree(fused, balanced_tree=False).query(fused, range(1, blur + 1), distance_upper_bound=3 * spacing)[1]
        near = np.where(near < len(fused), near, near[:, :1]).T
        assert scene.rgb is not None
        return replace(scene, xyz=scene.xyz[near].mean(0), rgb=scene.rgb[near].mean(0).astype(np.uint8))

    def _cast(self, pose: Pose, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        origins = np.tile(pose.position.astype(np.float32), (len(rays), 1))
        hits = self._scene.run(origins, rays, output=True)
        face = hits["primID"]
        depth = np.where(face < 0, np.nan, hits["tfar"])
        incidence = np.abs(np.einsum("ni,ni->n", self._normals[face], rays))
        # Dark and shiny surfaces fail in the same patches from every side.
        patches = Dice(self._look_seed, 0).waves(origins + rays * np.nan_to_num(depth)[:, None], 0.5)[:, 0]
        lost = (np.tanh(patches) + 1) / 2 < self._paint[face, LOSS]
        return np.where(lost | (incidence < 0.1), np.nan, depth), face

    def _scene_of(self, xyz: np.ndarray, surface: np.ndarray, face: np.ndarray, viewpoint: np.ndarray | None) -> Scene:
        look, surface = Dice(self._look_seed, 1), surface.astype(np.float32)
        paint, normals = self._paint[face], self._normals[face]
        light = np.full(len(face), look.uniform(0.4, 0.75), np.float32)
        for lamp in self._lamps:
            to_lamp = lamp - surface
            distance = np.sqrt(np.einsum("ni,ni->n", to_lamp, to_lamp)) + 0.1
            light += (
                look.uniform(0.1, 0.6) * np.abs(np.einsum("ni,ni->n", normals, to_lamp)) / distance / (1 + distance / 4)
            )
        shadows = look.uniform(0.05, 0.25) * look.waves(surface, 2.0) + look.uniform(0, 0.08) * look.waves(surface, 0.5)
        pattern = paint[:, PATTERN, None] * (
            0.6 * look.waves(surface, 0.07) + 0.6 * look.waves(surface, 0.3) + 0.3 * look.waves(surface, 0.2, 3)
        )
        rgb = paint[:, :3] * light[:, None] * np.exp(shadows + pattern)
        return Scene(
            xyz.astype(np.float32),
            (rgb.clip(0, 1) * 255).astype(np.uint8),
            self._label[face].astype(np.uint16),
            self._instance[face].astype(np.uint32),
            self._names,
            viewpoint,
            up=np.array([0.0, 0.0, 1.0]),
        )
