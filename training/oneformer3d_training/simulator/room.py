"""A room's shell, and the free space in it."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..dice import Dice
from . import paint
from .mesh import Group, Mesh, Piece, Span, around, bounds, box, join, move

_CELL = 0.05
_LAYER = 0.1  # Each floor cell has one bit for each layer of this height.


@dataclass
class Wall:
    """Its own axes are those of the standard pose: x along it from its start, y into the room."""

    start: np.ndarray
    yaw: float
    length: float
    holes: list[tuple[Span, Span]] = field(default_factory=list)

    def pose(self, along: float, gap: float = 0) -> tuple[float, float, float]:
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        return self.start[0] + along * cos - gap * sin, self.start[1] + along * sin + gap * cos, self.yaw


class Room:
    def __init__(self, dice: Dice, width: float, depth: float) -> None:
        self.dice, self.size = dice, np.array([width, depth])
        self.height, self.wall_thickness = dice.uniform(2.3, dice.pick([2.7, 3.0, 3.8])), dice.uniform(0.1, 0.3)
        self.plaster = paint.plaster(dice)
        self.pieces: Group = []
        self._taken = np.zeros(np.ceil(self.size / _CELL).astype(int), np.int64)
        outline = [(0.0, 0.0), (width, 0.0), (width, depth), (0.0, depth)]
        if min(width, depth) > 2.4 and dice.chance(0.55):
            x, y = self.size - dice.uniform(0.25, 0.42 * self.size)
            outline[2:3] = [(width, y), (x, y), (x, depth)]
            self._taken[int(x / _CELL) + 1 :, int(y / _CELL) + 1 :] = -1
        self.walls = [
            Wall(a, float(np.arctan2(b[1] - a[1], b[0] - a[0])), float(np.linalg.norm(b - a)))
            for a, b in pairwise(np.array([*outline, outline[0]]))
        ]

    def put(self, group: Group, x: float, y: float, yaw: float, claim: np.ndarray | None = None) -> bool:
        """Add the group if its pieces' boxes are free. `claim`, a (2, 3) box, stands in for those."""
        claims = []
        for low, high in [piece.mesh.bounds for piece in group] if claim is None else [claim]:
            margin = np.minimum(0.05, (high - low) / 2)
            u, v = np.meshgrid(*(np.arange(low[i] + margin[i], high[i] - margin[i] + 0.01, 0.035) for i in (0, 1)))
            cos, sin = np.cos(yaw), np.sin(yaw)
            cells = np.floor(np.stack([x + u * cos - v * sin, y + u * sin + v * cos]).reshape(2, -1) / _CELL).astype(
                int
            )
            if cells.min() < 0 or (cells.max(1) >= self._taken.shape).any() or high[2] > self.height + 0.01:
                return False
            layers = (1 << int(np.ceil(high[2] / _LAYER))) - (1 << max(int(low[2] / _LAYER), 0))
            if (self._taken[cells[0], cells[1]] & layers).any():
                return False
            claims.append((cells, layers))
        for cells, layers in claims:
            self._taken[cells[0], cells[1]] |= layers
        self.pieces += move(group, x, y, yaw=yaw)
        return True

    def put_on_wall(
        self, group: Group, gap: float = 0, claim: np.ndarray | None = None, hole: tuple[float, Span] | None = None
    ) -> bool:
        """Set the group's back to some wall. `hole` is the width and height span to cut behind it."""
        low, high = bounds(group) if claim is None else claim
        walls = [wall for wall in self.walls if wall.length > high[0] - low[0]]
        for _ in range(14 if walls else 0):
            wall = self.dice.pick(walls, [wall.length for wall in walls])
            # Draws beyond the ends are clipped, because real furniture gathers in corners.
            along = -low[0] + (wall.length - high[0] + low[0]) * float(np.clip(self.dice.uniform(-0.2, 1.2), 0, 1))
            if self.put(group, *wall.pose(along, gap), claim):
                if hole:
                    wall.holes.append((around(hole[0], along), hole[1]))
                return True
        return False

    def put_anywhere(self, group: Group) -> bool:
        for _ in range(14):
            x, y = self.dice.uniform(0, self.size)
            skew = self.dice.uniform(0, np.pi) if self.dice.chance(0.25) else self.dice.normal(0, 0.04)
            if self.put(group, x, y, self.dice.count(0, 3) * np.pi / 2 + skew):
                return True
        return False

    def is_clear(self, positions: np.ndarray) -> np.ndarray:
        """Whether a camera could be at each of these (N, 3) positions, with nothing at or just under it."""
        cells = np.floor(positions[:, :2] / _CELL).astype(int)
        inside = ((positions[:, :2] > 0.2) & (positions[:, :2] < self.size - 0.2)).all(1)
        cells[~inside] = 0
        layers = 0b1111 << np.maximum(positions[:, 2] / _LAYER - 2, 0).astype(int)
        return inside & (self._taken[cells[:, 0], cells[:, 1]] & layers == 0)

    def shell(self) -> Group:
        """Floor, ceiling and walls, with a corridor all round for open doors to look onto."""
        dice, margin = self.dice, self.dice.uniform(1.2, 2.5)
        x, y = (-margin, self.size[0] + margin), (-margin, self.size[1] + margin)
        plaster = self.plaster
        floor = [box(x, y, (-0.1, 0), paint.flooring(dice))]
        for rug in range(dice.pick([0, 0, 1, 2])):
            size, centre = dice.uniform(0.15, 0.5, 2) * self.size, dice.uniform(0.25, 0.75, 2) * self.size
            weave = paint.textured(dice, paint.fabric(dice), paint.TextureKind.RUG, repaint=dice.chance(0.4))
            floor.append(box(around(size[0], centre[0]), around(size[1], centre[1]), (0, 0.008 + 0.002 * rug), weave))
        walls = [box(x, y, (-0.2, self.height + 0.2), plaster)]
        skirting = (
            dice.pick([paint.pale(dice), paint.board(dice), plaster]),
            dice.pick([0.08, 0.08, 0.12, 0.12, 0.12, 0.95]),
        )
        for wall in self.walls:
            finish = plaster if dice.chance(0.85) else paint.plaster(dice)
            start_x, start_y, yaw = wall.pose(0)
            walls.append(self._masonry(wall, finish, *skirting).moved(start_x, start_y, yaw=yaw))
        kind = dice.pick([paint.TextureKind.NONE, paint.TextureKind.CEILING], [3, 1])
        overhead = paint.textured(dice, paint.changed(paint.pale(dice), paint.GLOSS, 0), kind, repaint=True)
        ceiling = box(x, y, (self.height, self.height + 0.1), overhead)
        return [Piece("floor", join(floor)), Piece("wall", join(walls)), Piece("ceiling", ceiling)]

    def _masonry(self, wall: Wall, finish: paint.Paint, skirting: paint.Paint, skirting_height: float) -> Mesh:
        blocks = []
        for x in pairwise(sorted({0.0, wall.length, *(edge for span, _ in wall.holes for edge in span)})):
            gaps = sorted(z for span, z in wall.holes if span[0] < sum(x) / 2 < span[1])
            edges = [0.0, *(edge for gap in gaps for edge in gap), self.height]
            for z in zip(edges[::2], edges[1::2], strict=True):
                if z[1] > z[0]:
                    blocks.append(box(x, (-self.wall_thickness, 0), z, finish))
                    if z[0] == 0:
                        blocks.append(box(x, (0, 0.012), (0, min(skirting_height, z[1])), skirting))
        return join(blocks)
