"""Kinds of room, and how each is furnished."""

from collections.abc import Callable

import numpy as np

from ..dice import Dice
from . import groups, paint
from .catalogue import Catalogue
from .mesh import Group, Piece, around, box, move
from .room import Room
from .shapes import fixtures, hard, on_walls
from .store import Store


class Furnisher:
    def __init__(self, room: Room, store: Store) -> None:
        self.room, self.store, self.dice = room, store, room.dice

    def place(self, group: Group, by_wall: float = 1.0) -> None:
        """`by_wall` is how often such a group has its back to a wall."""
        gap = self.dice.uniform(0.02, 0.08) if self.dice.chance(0.8) else self.dice.uniform(0.08, 0.25)
        if not (self.dice.chance(by_wall) and self.room.put_on_wall(group, gap)) and by_wall < 1:
            self.room.put_anywhere(group)

    def scatter(self, least: int, most: int, *roles: str, by_wall: float = 1.0) -> None:
        for _ in range(self.dice.count(least, most)):
            self.place([self.store.get(*roles)], by_wall)

    def repeat(self, least: int, most: int, make: Callable[[Store], Group], by_wall: float = 1.0) -> None:
        for _ in range(self.dice.count(least, most)):
            self.place(make(self.store), by_wall)

    def living_room(self) -> None:
        self.repeat(1, 2, groups.lounge, by_wall=0.65)
        self.repeat(0, 1, groups.television)
        self.repeat(0, 1, lambda store: groups.dining(store, "table"), by_wall=0.2)
        self.scatter(0, 2, "armchair", "armchair", "chair", "ottoman", by_wall=0.5)
        self.scatter(1, 3, "cabinet", "bookshelf", "tall cabinet", "side table", "otherfurniture", "desk")

    def bedroom(self) -> None:
        self.repeat(1, self.dice.pick([1, 1, 2]), groups.sleeping)
        self.repeat(0, 1, groups.workplace)
        self.repeat(0, 1, groups.television)
        self.scatter(1, 3, "cabinet", "tall cabinet", "tall cabinet", "bookshelf", "refrigerator")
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
        if self.dice.chance(0.75):
            self.room.put_on_wall(groups.bath(self.store))
        self.room.put_on_wall(groups.vanity(self.store))
        self.scatter(1, 1, "toilet")
        self.scatter(0, 1, "nightstand", "bin")

    def office(self) -> None:
        self.repeat(1, 4, groups.workplace, by_wall=0.8)
        self.repeat(0, 1, lambda store: groups.dining(store, "table"), by_wall=0.4)
        self.repeat(0, 1, lambda store: groups.row(store, "bookshelf", "cabinet", "tall cabinet"))
        self.scatter(1, 4, "cabinet", "bookshelf", "tall cabinet", "nightstand", "table")
        self.scatter(0, 2, "office chair", "chair", "armchair", "sofa", by_wall=0.5)

    def meeting_room(self) -> None:
        group = groups.dining(self.store, "long table", "table")
        for _ in range(self.dice.count(1, 4)):
            self.place(group, by_wall=0.2)
        self.repeat(0, 2, lambda store: groups.row(store, "chair", "office chair"), by_wall=0.7)
        self.scatter(0, 2, "cabinet", "table", "bookshelf", "otherfurniture")

    def lobby(self) -> None:
        self.repeat(0, 2, groups.lounge, by_wall=0.5)
        self.repeat(1, 3, lambda store: groups.row(store, "armchair", "armchair", "chair"), by_wall=0.5)
        self.repeat(0, 2, lambda store: groups.dining(store, "table", "bar table"), by_wall=0.3)
        self.scatter(1, 4, "low table", "side table", "ottoman", "sofa", "armchair", by_wall=0.3)

    def studio(self) -> None:
        self.kitchen()
        self.repeat(1, 1, groups.sleeping)
        self.living_room()
        if self.dice.chance(0.4):
            self.bathroom()

    def doors(self) -> None:
        dice, finish = self.dice, paint.board(self.dice)
        for _ in range(dice.pick([1, 1, 2, 2, 3, 4])):
            width = dice.uniform(0.68, 1.0) if dice.chance(0.8) else dice.uniform(1.2, 1.8)
            height = dice.uniform(1.95, 2.15)
            door = on_walls.door(dice, width, height, self.room.wall_thickness, finish)
            claim = np.array([[-width / 2 - 0.12, 0, 0], [width / 2 + 0.12, max(0.5, door.bounds[1, 1]), height + 0.1]])
            self.room.put_on_wall([Piece("door", door)], claim=claim, hole=(width, (0, height)))

    def windows(self) -> None:
        dice, room = self.dice, self.room
        z = dice.pick([dice.uniform(0.7, 1.15), dice.uniform(0.08, 0.6)], [3, 1]), room.height - dice.uniform(0.15, 0.7)
        cloth = dice.pick([paint.fabric, paint.pale])(dice) if dice.chance(0.4) else None
        for _ in range(dice.pick([0, 1, 1, 2, 2, 3])):
            width = dice.uniform(0.6, 2.0) if dice.chance(0.7) else dice.uniform(0.4, 0.85) * room.size.max()
            group, half = [Piece("window", on_walls.window(dice, width, z, room.wall_thickness))], width / 2 + 0.1
            if cloth is not None:
                half += 0.12
                drop = dice.pick([0.04, 0.04, max(z[0] - 0.15, 0.04)]), min(z[1] + 0.15, room.height)
                inner = half * dice.uniform(0.1, 0.75)
                for x in [(-half, half)] if dice.chance(0.4) else [(-half, -inner), (inner, half)]:
                    group.append(Piece("curtain", on_walls.curtain(dice, x, drop, cloth)))
            claim = np.array([[-half, 0, z[0] + 0.1], [half, 0.2, z[1]]])
            room.put_on_wall(group, claim=claim, hole=(width, z))

    def pillars(self) -> None:
        """Buttresses, free columns and partition stubs: all wall, though shaped like tall furniture."""
        dice = self.dice
        for _ in range(dice.pick([0, 0, 1, 2]) if self.room.size.min() > 2.6 else 0):
            width, depth = dice.pick([dice.uniform((0.25, 0.1), (1.2, 0.55)), dice.uniform((0.1, 0.5), (0.16, 1.5))])
            pillar = [Piece("wall", box(around(width), (0, depth), (0, self.room.height), self.room.plaster))]
            if dice.chance(0.85):
                self.room.put_on_wall(pillar)
            else:
                self.room.put_anywhere(pillar)

    def hangings(self) -> None:
        dice = self.dice
        for _ in range(dice.count(0, int(self.room.size.sum() * 0.9))):
            kind = dice.pick(["picture", "panel", "clutter", "shelf", "cabinet"], [5, 2, 3, 0.6, 0.5])
            level = dice.uniform(1.0, 1.55)
            if kind == "picture":
                piece = Piece("picture", on_walls.picture(dice))
            elif kind == "panel":
                piece, level = Piece("other", on_walls.panel(dice)), level - 0.2
            elif kind == "clutter":
                piece, level = Piece("other", self.store.get("small clutter").mesh.scaled((1, 0.5, 1.3))), dice.uniform(0.5, 2)
            elif kind == "shelf":
                shelf = hard.shelves(dice, dice.uniform(0.6, 1.8), 0.26, dice.uniform(0.3, 0.9), paint.board(dice))
                piece = Piece("bookshelf", shelf)
            else:
                x, z = around(dice.uniform(0.4, 1.8)), (0.3, dice.uniform(0.7, 1.0))
                piece = Piece("cabinet", hard.cabinet(dice, x, dice.uniform(0.15, 0.38), z, paint.board(dice)))
            self.room.put_on_wall(move([piece], z=level))

    def clutter(self) -> None:
        dice, mess = self.dice, self.dice.random()
        self.scatter(0, 2, "bin", by_wall=0.9)
        self.scatter(0, 1, "radiator")
        self.scatter(0, int(mess * self.room.size.sum() * 0.8), "large clutter", "small clutter", by_wall=0.65)
        crowding = {"table": 3, "desk": 7, "counter": 6, "cabinet": 4, "refrigerator": 2, "bed": 0.8, "sofa": 0.5}
        for piece in [piece for piece in self.room.pieces if piece.name in crowding]:
            normals, corners = piece.mesh.face_normals(), piece.mesh.vertices[piece.mesh.faces]
            top = piece.mesh.bounds[1, 2] if piece.name in ("cabinet", "refrigerator", "table") else 0.38
            is_level = np.abs(normals[:, 2]) > 0.95 * np.linalg.norm(normals, axis=1)
            area = np.abs(normals[:, 2]) / 2 * is_level * (corners[:, 0, 2] > top - 0.015)
            for _ in range(min(dice.poisson(crowding[piece.name] * mess * min(area.sum(), 2)), 8)):
                x, y, z = dice.dirichlet((2, 2, 2)) @ corners[dice.choice(len(area), p=area / area.sum())]
                item = self.store.get("small clutter").mesh.centred()
                self.room.pieces.append(Piece("other", item.moved(x, y, z, dice.uniform(0, np.pi))))


# Kind: how it is furnished, how common it is, and the range of its sides in metres.
KINDS: dict[str, tuple[Callable[[Furnisher], None], float, tuple[float, float]]] = {
    "living room": (Furnisher.living_room, 3, (3.4, 6.5)),
    "bedroom": (Furnisher.bedroom, 3, (3.0, 5.5)),
    "kitchen": (Furnisher.kitchen, 3, (2.4, 5.0)),
    "bathroom": (Furnisher.bathroom, 2, (1.8, 3.2)),
    "office": (Furnisher.office, 3, (2.8, 6.0)),
    "meeting room": (Furnisher.meeting_room, 1.5, (3.5, 7.5)),
    "lobby": (Furnisher.lobby, 1.5, (4.0, 8.0)),
    "studio": (Furnisher.studio, 1, (5.0, 7.5)),
}


def furnished_room(dice: Dice, catalogue: Catalogue, kind: str | None = None) -> Room:
    furnish, _, sides = KINDS[kind or dice.pick(list(KINDS), [share for _, share, _ in KINDS.values()])]
    room = Room(dice, *dice.uniform(*sides, 2))
    furnisher = Furnisher(room, Store(dice, catalogue))
    furnisher.doors()
    furnisher.pillars()
    # Whichever comes first gets the best walls.
    for step in dice.pick([(furnish, Furnisher.windows), (Furnisher.windows, furnish)]):
        step(furnisher)
    furnisher.hangings()
    furnisher.clutter()
    return room
