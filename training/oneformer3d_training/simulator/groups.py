"""Furniture that stands together, in the standard pose."""

import numpy as np

from . import paint
from .mesh import Group, Piece, around, bounds, box, move
from .shapes import clutter, fixtures, hard, on_walls
from .store import Store


def _seat(store: Store, chair: Piece, x: float, y: float, yaw: float, disorder: float) -> Group:
    """A chair whose centre is near (x, y), left as someone got up from it, or with someone on it."""
    dx, dy = store.dice.normal(0, 0.1 * disorder, 2)
    group = [Piece(chair.name, chair.mesh.centred()), *move(_sitter(store, 0.06), y=0.1 - chair.mesh.size[1] / 2)]
    return move(group, x + dx, y + dy, yaw=yaw + store.dice.normal(0, 0.5 * disorder))


def _sitter(store: Store, chance: float) -> Group:
    person = store.from_catalogue("seated person", "person", chance)
    return [person] if person else []


def _standardised(group: Group) -> Group:
    return move(group, y=-bounds(group)[0, 1])


def dining(store: Store, *tables: str) -> Group:
    dice, table = store.dice, store.get(*tables)
    width, depth, height = table.mesh.size
    chair = store.get("stool") if height > 0.85 else store.get("chair", "chair", "office chair")
    pitch, disorder, filled = chair.mesh.size[0] + dice.uniform(0.08, 0.35), dice.random() ** 2, dice.uniform(0.5, 1.1)
    count = max(1, int(width / pitch))
    places = [
        ((i - (count - 1) / 2) * pitch, side) for i in range(count) for side in dice.pick([(1,), (1, -1), (1, -1)])
    ]
    group = [Piece(table.name, table.mesh.centred())]
    for x, side in places:
        if dice.chance(filled):
            y = side * (depth / 2 + dice.uniform(-0.08, 0.35))
            group.extend(_seat(store, chair, x, y, np.pi * (side > 0), disorder))
    for side in (1, -1):
        if dice.chance(0.35):
            x = side * (width / 2 + dice.uniform(-0.05, 0.3))
            group.extend(_seat(store, chair, x, 0, side * np.pi / 2, disorder))
    return _standardised(group)


def workplace(store: Store) -> Group:
    dice, desk = store.dice, store.get("desk")
    width, depth, _ = desk.mesh.size
    depth, group = min(depth, 0.85), [desk]
    if dice.chance(0.85):
        chair = store.get("office chair", "office chair", "chair")
        group.extend(_seat(store, chair, dice.uniform(-0.2, 0.2), depth + dice.uniform(0, 0.45), np.pi, 1.2))
    for x in dice.pick([(), (0,), (0,), (-0.27, 0.27)]):
        group += move([store.get("screen")], x * min(width, 1.1), 0.1, 0.75, dice.normal(-x, 0.15))
    return group


def lounge(store: Store) -> Group:
    dice, sofa = store.dice, store.get("sofa")
    width, depth, _ = sofa.mesh.size
    group, front = [sofa], min(depth, 1.0) + dice.uniform(0.25, 0.55)
    group += move(_sitter(store, 0.15), dice.uniform(-0.25, 0.25) * width, 0.3)
    if dice.chance(0.75):
        table = store.get("low table", "low table", "low table", "ottoman")
        if depth < 1.15:
            group += move([table], dice.normal(0, 0.12), front, yaw=dice.normal(0, 0.05))
        else:
            group += move([table], y=depth + 0.1)
    for side in (1, -1):
        if dice.chance(0.35):
            table = store.get("side table", "side table", "low table")
            group += move(_with_lamp(store, table), side * (width / 2 + table.mesh.size[0] / 2 + 0.05), 0.1)
        if dice.chance(0.25):
            group.extend(_seat(store, store.get("armchair"), side * (width / 2 + 0.55), front + 0.4, side * 1.7, 0.6))
    return group


def row(store: Store, *roles: str) -> Group:
    """Copies of one piece, side by side."""
    dice, piece = store.dice, store.get(*roles)
    pitch = piece.mesh.size[0] + (0.3 if piece.name == "chair" else 0.03) * dice.random() ** 2
    return [
        Piece(piece.name, piece.mesh.moved(i * pitch, dice.uniform(0, 0.06))) for i in range(dice.pick([2, 2, 3, 4]))
    ]


def back_to_back(group: Group) -> Group:
    return _standardised(group + [Piece(piece.name, piece.mesh.scaled((1, -1, 1))) for piece in group])


def booth(store: Store) -> Group:
    """Tables along a bench, with chairs across from it."""
    dice, bench, table, chair = store.dice, store.get("bench"), store.get("table"), store.get("chair")
    width, depth, _ = table.mesh.size
    count, front = max(1, int(bench.mesh.size[0] / (width + 0.3))), bench.mesh.size[1] + dice.uniform(-0.05, 0.15)
    group = [bench]
    for x in (np.arange(count) - (count - 1) / 2) * (width + dice.uniform(0.05, 0.5)):
        group += [*move([table], x, front), *_seat(store, chair, x, front + depth + dice.uniform(0, 0.3), np.pi, 0.8)]
    return group


def sleeping(store: Store) -> Group:
    bed, stand = store.get("bed"), store.get("nightstand", "nightstand", "side table")
    if bed.mesh.size[0] < 1.3 and store.dice.chance(0.5):
        return _standardised(move([bed], yaw=np.pi / 2))
    offset = (bed.mesh.size[0] + stand.mesh.size[0]) / 2 + store.dice.uniform(0.02, 0.15)
    group = [bed]
    for side in (1, -1):
        if store.dice.chance(0.6):
            group += move(_with_lamp(store, stand), side * offset)
    return group


def _with_lamp(store: Store, stand: Piece) -> Group:
    if not store.dice.chance(0.55):
        return [stand]
    lamp = store.get("table lamp")
    _, depth, height = stand.mesh.size
    return [stand, *move([lamp], y=max(depth - lamp.mesh.size[1], 0) / 2, z=height)]


def stack(store: Store) -> Group:
    """Boxes and bags, piled side by side."""
    dice, group, left = store.dice, [], 0.0
    for _ in range(dice.count(1, 3)):
        pile = sorted((store.get("box") for _ in range(dice.count(1, 3))), key=lambda piece: -piece.mesh.size[0])
        if dice.chance(0.3):
            pile.append(store.get("small item"))
        width, top = pile[0].mesh.size[0], 0.0
        for piece in pile:
            group.append(Piece(piece.name, piece.mesh.centred().moved(left + width / 2, 0, top, dice.normal(0, 0.2))))
            top += piece.mesh.size[2]
        left += width + dice.uniform(0.02, 0.2)
    return _standardised(group)


def crowd(store: Store) -> Group:
    """People side by side, who mostly face the same way."""
    dice, group = store.dice, []
    yaw, pitch = dice.pick([0, np.pi]), dice.uniform(0.5, 0.9)
    for place in range(dice.pick([1, 1, 2, 3, 4])):
        person = store.get("person").mesh.centred()
        group.append(Piece("person", person.moved(place * pitch, dice.normal(0, 0.3), yaw=dice.normal(yaw, 0.5))))
    return _standardised(group)


def television(store: Store) -> Group:
    dice, stand = store.dice, store.get("cabinet", "low table")
    width, _, height = stand.mesh.size
    return [stand, Piece("screen", clutter.screen(dice, min(width, dice.uniform(0.6, 1.3))).moved(y=0.1, z=height))]


def kitchen_run(store: Store, length: float, finish: paint.Paint, has_sink: bool) -> Group:
    dice = store.dice
    height, depth = dice.uniform(0.86, 0.95), dice.uniform(0.57, 0.64)
    upper = dice.uniform(1.33, 1.5), dice.uniform(2.05, 2.28)
    group: Group = []
    end = length
    if length > 2 and dice.chance(0.6):
        fridge = store.get("refrigerator")
        width, _, top = fridge.mesh.size
        end -= width + 0.04
        group += move([fridge], length - width / 2, 0.04)
        if top < upper[1] - 0.3 and dice.chance(0.6):
            above = hard.cabinet(
                dice, (end, length), dice.pick([0.33, 0.6]), (max(top + 0.05, upper[0]), upper[1]), finish
            )
            group.append(Piece("cabinet", above))
    spans = [(0.0, end)]
    if end > 1.8 and dice.chance(0.25 if has_sink else 0.7):
        start = dice.uniform(0.65, end - 1.1)
        stove = fixtures.stove(dice, (start, start + 0.72), height)
        if model := store.from_catalogue("stove", "other", 0.5):
            stove = model.mesh.scaled((0.72, 0.66, height + 0.03) / model.mesh.size).moved(start + 0.36)
        group.append(Piece("other", stove))
        group.append(
            Piece("other", box((start, start + 0.72), (0, 0.42), (1.5, dice.uniform(1.6, 1.9)), paint.board(dice)))
        )
        spans = [(0.0, start), (start + 0.72, end)]
    has_uppers = dice.chance(0.8)
    for index, x in enumerate(spans):
        group += fixtures.worktop(dice, x, depth, height, finish, has_sink and index == 0 and x[1] > 0.6)
        if has_uppers:
            span = (x[0] + (x[1] - x[0]) * dice.pick([0, 0, 0.4]), x[1])
            group.append(Piece("cabinet", hard.cabinet(dice, span, dice.uniform(0.3, 0.38), upper, finish)))
    if dice.chance(0.5):
        splashback = dice.pick([paint.tiles, paint.stone])(dice)
        group.append(Piece("wall", box((0, end), (0, 0.008), (height, upper[0]), splashback)))
    mirror = (dice.pick([-1, 1]), 1, 1)
    return [Piece(piece.name, piece.mesh.scaled(mirror)) for piece in group]


def vanity(store: Store) -> Group:
    dice = store.dice
    if dice.chance(0.35):
        return [store.get("washbasin")]
    x, depth, height = around(dice.uniform(0.6, 1.5)), dice.uniform(0.48, 0.58), dice.uniform(0.78, 0.9)
    group = fixtures.worktop(dice, x, depth, height, paint.board(dice), has_sink=True)
    if dice.chance(0.6):
        group.append(Piece("other", on_walls.mirror(dice, x[1] - x[0]).moved(z=height + 0.2)))
    return group[1:] if dice.chance(0.2) else group


def bath(store: Store) -> Group:
    dice, tub = store.dice, store.get("bathtub")
    width, depth, height = tub.mesh.size
    if dice.chance(0.3):
        return [tub]
    x = (-width / 2, -width / 2 + width * dice.uniform(0.25, 1))
    finish = dice.pick([paint.pale, paint.fabric, paint.printed], [2, 3, 0.5])(dice)
    curtain = on_walls.curtain(dice, x, (dice.uniform(0.1, height), dice.uniform(1.85, 2.05)), finish)
    return [tub, Piece("shower curtain", curtain.scaled((dice.pick([-1, 1]), 1, 1)).moved(y=depth - 0.1))]
