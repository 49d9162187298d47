"""Kinds of room, and how each is furnished."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..dice import Dice
from . import groups, paint
from .catalogue import Catalogue
from .mesh import Group, Piece, Span, around, box, decal, join, move
from .own_meshes import OwnClass
from .room import Room
from .shapes import clutter, fixtures, hard, on_walls
from .store import Store

# How often each kind of thing hangs on a wall.
_HANGINGS = {
    "picture": 6,
    "panel": 0.9,
    "mirror": 0.4,
    "wall fitting": 3,
    "garment": 1,
    "shelf": 0.4,
    "cabinet": 0.5,
    "wall screen": 0.5,
    "wall lamp": 0.3,
}
# Things to a square metre on top of each class, in the messiest room.
_CROWDING = {
    "table": 6,
    "desk": 10,
    "counter": 9,
    "cabinet": 7,
    "refrigerator": 4,
    "bed": 0.7,
    "sofa": 0.6,
    "chair": 0.5,
}
_ON_FURNITURE = {"small item": 14, "flat clutter": 4, "small plant": 0.6, "table lamp": 0.5, "box": 0.7}


class Furnisher:
    def __init__(self, room: Room, store: Store) -> None:
        self.room, self.store, self.dice = room, store, room.dice
        self._set_down_at: list[tuple[float, float, float, float]] = []
        """x, y, z and the radius of each thing that stands on furniture."""

    def place(self, group: Group, by_wall: float = 1.0) -> bool:
        """Whether the group found room. `by_wall` is how often such a group has its back to a wall."""
        gap = self.dice.uniform(0.02, 0.08) if self.dice.chance(0.8) else self.dice.uniform(0.08, 0.25)
        is_placed = self.dice.chance(by_wall) and self.room.put_on_wall(group, gap)
        return is_placed or (by_wall < 1 and self.room.put_anywhere(group))

    def scatter(self, least: int, most: int, *roles: str, by_wall: float = 1.0) -> None:
        for _ in range(self.dice.count(least, most)):
            self.place([self.store.get(*roles)], by_wall)

    def repeat(self, least: int, most: int, make: Callable[[Store], Group], by_wall: float = 1.0) -> None:
        for _ in range(self.dice.count(least, most)):
            if not self.place(make(self.store), by_wall):
                self.place(make(self.store), by_wall)  # Another may be smaller.

    def living_room(self) -> None:
        self.repeat(1, 2, groups.lounge, by_wall=0.65)
        self.repeat(0, 1, groups.television)
        self.repeat(0, 1, lambda store: groups.dining(store, "table"), by_wall=0.2)
        self.scatter(1, 3, "armchair", "armchair", "chair", "ottoman", by_wall=0.5)
        self.scatter(1, 3, "cabinet", "bookshelf", "tall cabinet", "side table", "otherfurniture", "desk")

    def bedroom(self) -> None:
        self.repeat(1, self.dice.pick([1, 1, 2]), groups.sleeping)
        self.repeat(0, 1, groups.workplace)
        self.repeat(0, 1, groups.television)
        self.scatter(1, 3, "cabinet", "cabinet", "tall cabinet", "fitted cupboard", "bookshelf", "refrigerator")
        self.scatter(0, 2, "armchair", "chair", "ottoman", "side table", "sofa", by_wall=0.8)

    def kitchen(self) -> None:
        dice, finish = self.dice, paint.board(self.dice)
        for run in range(dice.count(1, 3)):
            for share in (1.0, 0.75, 0.5):
                length = max(1.0, min(share * dice.uniform(0.6, 1) * self.room.size.max(), 4.5))
                if self.room.put_on_wall(groups.kitchen_run(self.store, length, finish, has_sink=run == 0)):
                    break
        if dice.chance(0.3):
            x = around(dice.uniform(1, 2.2))
            self.room.put_anywhere(fixtures.worktop(dice, x, dice.uniform(0.6, 0.9), 0.92, finish, dice.chance(0.3)))
        if not any(piece.name == "refrigerator" for piece in self.room.pieces):
            self.scatter(1, 1, "refrigerator")
        self.repeat(0, 1, lambda store: groups.dining(store, "table", "table", "bar table"), by_wall=0.3)

    def bathroom(self) -> None:
        if self.room.size.prod() < 10 and self.dice.chance(0.5):
            self.room.plaster = paint.tiles(self.dice)
        if self.dice.chance(0.75):
            self.room.put_on_wall(groups.bath(self.store))
        self.scatter(1, 1, "toilet")
        self.room.put_on_wall(groups.vanity(self.store))
        self.scatter(0, 1, "nightstand", "bin")

    def office(self) -> None:
        self.repeat(1, 4, groups.workplace, by_wall=0.8)
        self.repeat(0, 1, lambda store: groups.dining(store, "table"), by_wall=0.4)
        self.repeat(0, 1, lambda store: groups.row(store, "bookshelf", "cabinet", "tall cabinet"))
        self.scatter(1, 4, "cabinet", "bookshelf", "tall cabinet", "fitted cupboard", "nightstand", "table")
        self.scatter(0, 2, "office chair", "chair", "armchair", "sofa", by_wall=0.5)

    def meeting_room(self) -> None:
        group = groups.dining(self.store, "long table", "table")
        for _ in range(self.dice.count(1, 4)):
            self.place(group, by_wall=0.2)
        self.repeat(0, 2, lambda store: groups.row(store, "chair", "office chair"), by_wall=0.7)
        self.scatter(0, 2, "cabinet", "table", "bookshelf", "otherfurniture")

    def lobby(self) -> None:
        self.repeat(0, 2, groups.lounge, by_wall=0.5)
        self.repeat(2, 4, lambda store: groups.row(store, "armchair", "armchair", "armchair", "chair"), by_wall=0.5)
        self.repeat(0, 2, lambda store: groups.dining(store, "table", "bar table"), by_wall=0.3)
        self.scatter(1, 4, "low table", "side table", "ottoman", "sofa", "armchair", by_wall=0.3)

    def corridor(self) -> None:
        self.doors()
        self.repeat(0, 2, lambda store: groups.row(store, "armchair", "chair"))
        self.repeat(0, 1, lambda store: groups.dining(store, "table"))
        self.scatter(0, 3, "bench", "sofa", "armchair", "side table", "fitted cupboard", "otherfurniture")

    def stairwell(self) -> None:
        for _ in range(4):
            flight = [Piece("stairs", fixtures.stairs(self.dice, self.room.height))]
            along_wall = move(flight, y=flight[0].mesh.size[0] / 2, yaw=np.pi / 2)
            if self.room.put_on_wall(self.dice.pick([flight, along_wall])):
                break
        self.scatter(0, 2, "bench", "side table", "plant", "cabinet")

    def storeroom(self) -> None:
        self.repeat(2, 5, groups.stack, by_wall=0.6)
        self.scatter(1, 3, "bookshelf", "tall cabinet", "table", "otherfurniture")
        self.scatter(1, 4, "large item", by_wall=0.5)

    def canteen(self) -> None:
        self.repeat(1, 2, groups.booth)
        self.repeat(1, 4, lambda store: groups.dining(store, "table", "table", "bar table"), by_wall=0.2)

    def library(self) -> None:
        shelves = groups.row(self.store, "bookshelf")
        self.repeat(1, 2, lambda store: shelves)
        self.repeat(1, 3, lambda store: groups.back_to_back(shelves), by_wall=0)
        self.repeat(1, 2, lambda store: groups.dining(store, "table", "long table"), by_wall=0.3)

    def studio(self) -> None:
        self.kitchen()
        self.repeat(1, 1, groups.sleeping)
        self.living_room()
        if self.dice.chance(0.4):
            self.bathroom()

    def doors(self) -> None:
        dice, finish = self.dice, self.dice.pick([paint.board, paint.pale])(self.dice)
        for _ in range(min(dice.pick([1, 1, 2, 2, 3, 4]), 1 + int(self.room.size.prod() / 7))):
            width = dice.uniform(0.68, 1.0) if dice.chance(0.8) or self.room.size.prod() < 9 else dice.uniform(1.2, 2.1)
            height = dice.uniform(1.95, 2.15)
            door = on_walls.door(dice, width, height, self.room.wall_thickness, finish)
            if model := self.store.from_catalogue("door", "door", 0.15):
                door = model.mesh.scaled((width + 0.1, 0.14, height + 0.05) / model.mesh.size).moved(y=-0.09)
            claim = np.array([[-width / 2 - 0.12, 0, 0], [width / 2 + 0.12, max(0.5, door.bounds[1, 1]), height + 0.1]])
            self.room.put_on_wall([Piece("door", door)], claim=claim, hole=(width, (0, height)))

    def windows(self) -> None:
        dice, room = self.dice, self.room
        z = dice.pick([dice.uniform(0.7, 1.15), dice.uniform(0.08, 0.6)], [3, 1]), room.height - dice.uniform(0.15, 0.7)
        cloth = dice.pick([paint.fabric, paint.pale])(dice) if dice.chance(0.45) else None
        if cloth is not None and dice.chance(0.4):
            cloth = paint.changed(cloth, paint.GLOW, dice.uniform(0.2, 1.2))  # Daylight shines through it.
        for _ in range(dice.pick([0, 1, 1, 2, 2, 3] if room.size.prod() > 9 else [0, 0, 1])):
            width = dice.uniform(0.6, 2.0) if dice.chance(0.62) else dice.uniform(0.4, 0.88) * room.size.max()
            group, half = [Piece("window", on_walls.window(dice, width, z, room.wall_thickness))], width / 2 + 0.1
            if model := self.store.from_catalogue("window", "window", 0.25):
                frame = model.mesh.scaled((width, 0.12, z[1] - z[0]) / model.mesh.size).moved(y=-0.1, z=z[0])
                group = [Piece("window", join([frame, decal(around(width), -0.09, z, paint.view(dice))]))]
            if cloth is not None:
                half += 0.12
                drop = dice.pick([0.04, 0.04, max(z[0] - 0.15, 0.04)]), min(z[1] + 0.15, room.height)
                inner = half * dice.uniform(0.1, 0.75)
                for x in [(-half, half)] if dice.chance(0.35) else [(-half, -inner), (inner, half)]:
                    group.append(Piece("curtain", on_walls.curtain(dice, x, drop, cloth)))
            claim = np.array([[-half, 0, z[0] + 0.1], [half, 0.2, z[1]]])
            room.put_on_wall(group, claim=claim, hole=(width, z))

    def pillars(self) -> None:
        """Buttresses, free columns and partition stubs: all wall, though shaped like tall furniture."""
        dice = self.dice
        for _ in range(dice.pick([0, 0, 1, 2]) if self.room.size.min() > 2.6 else 0):
            width, depth = dice.pick([dice.uniform((0.25, 0.1), (1.2, 0.55)), dice.uniform((0.1, 0.5), (0.16, 1.5))])
            top = self.room.height if width > 0.2 or dice.chance(0.6) else dice.uniform(0.9, 1.6)
            pillar = [Piece("wall", box(around(width), (0, depth), (0, top), self.room.plaster))]
            if dice.chance(0.85):
                self.room.put_on_wall(pillar)
            else:
                self.room.put_anywhere(pillar)

    def overhead(self) -> None:
        """Beams, pipes and lamps."""
        dice, room = self.dice, self.room
        for _ in range(dice.pick([0, 0, 1, 2])):
            x, z = (
                around(dice.uniform(0.5, 0.98) * dice.pick(room.size.tolist())),
                (room.height - dice.uniform(0.15, 0.5), room.height),
            )
            beam = box(x, (0, dice.uniform(0.15, 0.7)), z, room.plaster)
            self.place([Piece("wall", beam)], by_wall=0.8)
        if dice.chance(0.2):
            self.place([Piece("other", clutter.pipe(dice, room.height))])
        for _ in range(dice.count(0, 2)):
            lamp = self.store.get("hanging lamp")
            room.put_anywhere(move([lamp], z=room.height - lamp.mesh.size[2]))

    def hangings(self) -> None:
        dice = self.dice
        for _ in range(dice.count(0, int(self.room.size.sum() * 0.9))):
            kind = dice.pick(list(_HANGINGS), list(_HANGINGS.values()))
            level = dice.uniform(1.0, 1.55)
            if kind == "panel":
                piece, level = Piece("other", on_walls.panel(dice)), level - 0.2
            elif kind == "mirror":
                piece = Piece("other", on_walls.mirror(dice, dice.uniform(0.4, 1.2)))
            elif kind == "wall fitting":
                piece, level = self.store.get(kind), dice.uniform(0.25, 1.9)
            elif kind == "garment":
                piece, level = self.store.get(kind), level - 0.5
            elif kind == "shelf":
                shelf = hard.shelves(dice, dice.uniform(0.6, 1.8), 0.26, dice.uniform(0.3, 0.9), paint.board(dice))
                piece = Piece("bookshelf", shelf)
            elif kind == "cabinet":
                x, z = around(dice.uniform(0.4, 1.8)), (0.3, dice.uniform(0.7, 1.0))
                made = Piece("cabinet", hard.cabinet(dice, x, dice.uniform(0.15, 0.38), z, paint.board(dice)))
                piece = self.store.from_catalogue("upper cabinet", "cabinet", 0.4) or made
            else:
                piece = self.store.get(kind)
            self.room.put_on_wall(move([piece], z=level))

    def clutter(self) -> None:
        dice, mess = self.dice, self.dice.random()
        self.scatter(0, 2, "bin", by_wall=0.9)
        self.scatter(0, 1, "radiator")
        self.scatter(0, 2 * (self.room.size.prod() > 10), "floor lamp", "floor lamp", "plant")
        self.repeat(0, dice.pick([0, 0, 1, 2]) * (self.room.size.prod() > 10), groups.crowd, by_wall=0)
        self.repeat(0, int(2 * mess), groups.stack, by_wall=0.8)
        self.scatter(0, int(mess * self.room.size.sum()), "large item", "small item", "small item", "box", by_wall=0.55)
        if dice.chance(0.25):
            things = [move([self.store.get("small item")], 0.35 * place, dice.uniform(0, 0.4))[0] for place in range(3)]
            self.room.put_anywhere(things)
        for piece in [piece for piece in self.room.pieces if piece.name in _CROWDING]:
            corners, area = _top_of(piece)
            for _ in range(min(dice.poisson(_CROWDING[piece.name] * mess * min(area.sum(), 2)), 12)):
                self._set_down(
                    corners, area, self.store.get(dice.pick(list(_ON_FURNITURE), list(_ON_FURNITURE.values())))
                )

    def exhibit(self, own: OwnClass) -> None:
        """A few of the user's objects: on the floor or, if they are small, on furniture too."""
        tops = [_top_of(piece) for piece in self.room.pieces if piece.name in ("table", "desk", "counter")]
        tops = [(corners, area) for corners, area in tops if area.any()]
        for piece in [own.piece(self.dice) for _ in range(self.dice.count(1, 3))]:
            if tops and piece.mesh.size.max() < 0.5 and self.dice.chance(0.5):
                self._set_down(*self.dice.pick(tops), piece)
            else:
                self.place([piece], by_wall=0.4)

    def _set_down(self, corners: np.ndarray, area: np.ndarray, thing: Piece) -> None:
        """Stand a thing on one of the given faces, unless no place is found that is clear of those set down before."""
        radius = thing.mesh.size[:2].mean() / 2
        for _ in range(4):
            x, y, z = self.dice.dirichlet((2, 2, 2)) @ corners[self.dice.choice(len(area), p=area / area.sum())]
            if all(math.dist((x, y, z), other[:3]) > radius + other[3] for other in self._set_down_at):
                self._set_down_at.append((x, y, z, radius))
                yaw = self.dice.uniform(0, 2 * np.pi)
                self.room.pieces.append(Piece(thing.name, thing.mesh.centred().moved(x, y, z, yaw)))
                return


def _top_of(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """Each face's corners, and its area if something could stand on it."""
    normals, corners = piece.mesh.face_normals(), piece.mesh.vertices[piece.mesh.faces]
    top = piece.mesh.bounds[1, 2] if piece.name in ("cabinet", "refrigerator", "table") else 0.38
    is_level = np.abs(normals[:, 2]) > 0.95 * np.linalg.norm(normals, axis=1)
    return corners, np.abs(normals[:, 2]) / 2 * is_level * (corners[:, 0, 2] > top - 0.015)


# Kind: how it is furnished, how common it is, and its least and greatest sides in metres.
KINDS: dict[str, tuple[Callable[[Furnisher], None], float, Span, Span]] = {
    "living room": (Furnisher.living_room, 3, (3.4, 3.4), (6.5, 6.5)),
    "bedroom": (Furnisher.bedroom, 3, (3.0, 3.0), (5.5, 5.5)),
    "kitchen": (Furnisher.kitchen, 3, (2.2, 2.6), (4.5, 5.5)),
    "bathroom": (Furnisher.bathroom, 2.5, (1.6, 2.0), (2.8, 3.4)),
    "office": (Furnisher.office, 3, (2.8, 3.5), (6.0, 7.0)),
    "meeting room": (Furnisher.meeting_room, 1.5, (3.5, 3.5), (7.0, 8.0)),
    "lobby": (Furnisher.lobby, 1.2, (4.0, 4.0), (8.0, 8.0)),
    "corridor": (Furnisher.corridor, 1, (1.6, 5.0), (3.2, 10.0)),
    "stairwell": (Furnisher.stairwell, 0.8, (2.4, 4.5), (5.0, 7.0)),
    "storeroom": (Furnisher.storeroom, 0.4, (2.8, 3.5), (6.0, 7.0)),
    "canteen": (Furnisher.canteen, 0.5, (3.5, 3.5), (6.5, 6.5)),
    "library": (Furnisher.library, 0.6, (4.5, 4.5), (7.0, 7.0)),
    "studio": (Furnisher.studio, 1, (5.0, 5.0), (7.5, 7.5)),
}


def furnished_room(
    dice: Dice, catalogue: Catalogue, kind: str | None = None, own_classes: Sequence[OwnClass] = ()
) -> Room:
    furnish, _, least, most = KINDS[kind or dice.pick(list(KINDS), [share for _, share, *_ in KINDS.values()])]
    room = Room(dice, *dice.uniform(least, most))
    furnisher = Furnisher(room, Store(dice, catalogue))
    furnisher.doors()
    furnisher.pillars()
    # Whichever comes first gets the best walls.
    windows_first = room.size.prod() > 10 and dice.chance(0.6)
    for step in (Furnisher.windows, furnish) if windows_first else (furnish, Furnisher.windows):
        step(furnisher)
    for own in own_classes:
        furnisher.exhibit(own)
    furnisher.overhead()
    furnisher.hangings()
    furnisher.clutter()
    return room
