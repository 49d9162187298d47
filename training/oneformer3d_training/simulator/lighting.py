"""Light in a room: lamps and windows with soft shadows, ambient occlusion, one bounce, and reflections.

Secondary rays leave only every fourth pixel each way. A joint bilateral filter spreads what they find.
"""

import numpy as np

from ros2_oneformer3d.jit import compiled

from ..dice import Dice
from .paint import GLOSS, GLOW
from .room import Room
from .surfaces import Surfaces

GAMMA = 2.2
_STRIDE = 4
_AMBIENT_RAYS = 5
_OCCLUSION_REACH = 0.9
"""Metres. A nearer surface takes away some of the ambient light."""
_LIGHTS = 3


class Lighting:
    def __init__(self, dice: Dice, room: Room, surfaces: Surfaces) -> None:
        self._surfaces = surfaces
        below_ceiling = dice.uniform((0, 0, room.height - 0.9), (*room.size, room.height - 0.3), (60, 3))
        lamps = [(place, 0.12) for place in below_ceiling[np.argsort(~room.is_clear(below_ceiling))][:_LIGHTS]]
        windows = [
            (np.array([*wall.pose(sum(x) / 2, 0.35)[:2], sum(z) / 2]), 0.25)
            for wall in room.walls
            for x, z in wall.holes
            if z[0] > 0
        ]
        positions, radii = zip(*[*windows[: dice.count(0, 2)], *lamps][:_LIGHTS], strict=True)
        self._positions = np.array(positions, np.float32)
        self._radii = np.array(radii, np.float32)
        warmth = dice.normal(0, 0.12, (_LIGHTS, 1)) * (1, 0, -1)
        self._powers = (dice.uniform(0.1, 2.5, (_LIGHTS, 1)) * np.exp(warmth)).astype(np.float32)
        self._ambient = dice.uniform(0.35, 1.0)

    def unshadowed(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """The (N, 3) light at some points, as if nothing cast a shadow."""
        return self._ambient + np.abs(self._direct(points, normals)) @ self._powers

    def radiance(
        self,
        dice: Dice,
        face: np.ndarray,
        points: np.ndarray,
        normals: np.ndarray,
        rays: np.ndarray,
        albedo: np.ndarray,
    ) -> np.ndarray:
        """The linear light that comes back along each ray. `face` is (H, W), and the others are (H, W, 3)."""
        directions = rays / np.linalg.norm(rays, axis=2, keepdims=True)
        facing = np.einsum("hwi,hwi->hw", normals, directions)[..., None]
        normals = np.where(facing > 0, -normals, normals)
        some = np.s_[_STRIDE // 2 :: _STRIDE, _STRIDE // 2 :: _STRIDE]
        row, column = np.indices(face[some].shape).reshape(2, -1)
        samples = (values[some].reshape(-1, 3) for values in (points, normals, directions))
        gathered = self._gather(dice, row % 2 * 2 + column % 2, *samples)
        spread = np.zeros((*face.shape, gathered.shape[1]), np.float32)
        _upsample(gathered.reshape(*face[some].shape, -1), points, normals, spread)
        ambient, mirrored, visibility = spread[..., :3], spread[..., 3:6], spread[..., 6:]

        direct = self._direct(points.reshape(-1, 3), normals.reshape(-1, 3)).clip(0).reshape(visibility.shape)
        light = ambient + (direct * visibility) @ self._powers + self._surfaces.paint[face, GLOW, None]
        gloss = self._surfaces.paint[face, GLOSS, None]
        reflectance = gloss + np.minimum(5 * gloss, 0.5 * (1 - gloss)) * (1 - np.abs(facing)) ** 4  # Schlick's
        return albedo * light * (1 - reflectance) + mirrored * reflectance

    def _direct(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """(N, lights): the cosine of incidence times a fall-off that is gentler than the inverse square."""
        towards = normals @ self._positions.T - np.einsum("ni,ni->n", normals, points)[:, None]
        squares = np.einsum("ni,ni->n", points, points)[:, None] - 2 * points @ self._positions.T
        squares = (squares + np.square(self._positions).sum(1)).clip(0.01)
        return towards / np.sqrt(squares) / (0.7 + squares / 5)

    def _gather(
        self, dice: Dice, phase: np.ndarray, points: np.ndarray, normals: np.ndarray, directions: np.ndarray
    ) -> np.ndarray:
        """(N, 6 + lights): the ambient light, the mirrored light, and whether each light is visible.

        Samples of one `phase` share their random numbers (interleaved sampling), so the filter leaves no grain.
        """
        origins = points + 0.004 * normals
        ambient = np.zeros_like(points)
        for _ in range(_AMBIENT_RAYS):
            scatter = dice.standard_normal((4, 3), np.float32)[phase]
            rays = normals + 0.98 * scatter / np.linalg.norm(scatter, axis=1, keepdims=True)  # cosine-weighted
            hits = self._surfaces.cast(origins, rays / np.linalg.norm(rays, axis=1, keepdims=True))
            openness = 0.25 + 0.75 * np.minimum(hits.distance / _OCCLUSION_REACH, 1)[:, None]
            ambient += openness * (0.65 + 0.8 * self._surfaces.paint[hits.face, :3] ** 2)

        rays = directions - 2 * np.einsum("ni,ni->n", directions, normals)[:, None] * normals
        hits = self._surfaces.cast(origins, rays + 0.03 * dice.standard_normal((4, 3), np.float32)[phase])
        colours = self._surfaces.look_up(hits, 0.02 * hits.distance)[0]
        mirrored = colours**GAMMA * (self._ambient + 0.7 + self._surfaces.paint[hits.face, GLOW, None])

        visibility = []
        for position, radius in zip(self._positions, self._radii, strict=True):
            targets = position + radius * dice.uniform(-1, 1, (4, 3))[phase]
            hits = self._surfaces.cast(origins, targets - origins)
            visibility.append((hits.face < 0) | (hits.distance > 0.9))
        return np.column_stack([ambient * (self._ambient / _AMBIENT_RAYS), mirrored, *visibility]).astype(np.float32)


@compiled()
def _upsample(coarse: np.ndarray, points: np.ndarray, normals: np.ndarray, fine: np.ndarray) -> None:
    """Joint bilateral upsampling (Kopf et al., 2007): a sample counts if it lies in the pixel's own plane."""
    reach = np.float32(2 * _STRIDE + 0.5)
    for row in range(fine.shape[0]):
        first_row = (row - _STRIDE // 2) // _STRIDE - 1
        for column in range(fine.shape[1]):
            first_column = (column - _STRIDE // 2) // _STRIDE - 1
            total = np.float32(0)
            for i in range(max(first_row, 0), min(first_row + 4, coarse.shape[0])):
                other_row = i * _STRIDE + _STRIDE // 2
                for j in range(max(first_column, 0), min(first_column + 4, coarse.shape[1])):
                    other_column = j * _STRIDE + _STRIDE // 2
                    cosine = height = np.float32(0)
                    for axis in range(3):
                        normal = normals[row, column, axis]
                        cosine += normal * normals[other_row, other_column, axis]
                        height += normal * (points[other_row, other_column, axis] - points[row, column, axis])
                    weight = (reach - abs(other_row - row)) * (reach - abs(other_column - column))
                    weight *= (np.maximum(cosine, 0) ** 4 + 0.01) / (1 + (50 * height) ** 2)
                    total += weight
                    for channel in range(coarse.shape[2]):
                        fine[row, column, channel] += weight * coarse[i, j, channel]
            for channel in range(coarse.shape[2]):
                fine[row, column, channel] /= total + 1e-12
