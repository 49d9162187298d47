"""The passes over a map's voxels, compiled. `slots` is a hash table of rows, -1 where free."""

import numpy as np

from ..geometry.loops import hash_slot
from ..jit import compiled

VOXEL = np.dtype(
    [
        ("key", "i8"),
        ("labels", "i4", 3),  # The leading candidates, best first.
        ("label_votes", "f4", 3),
        ("objects", "i4", 3),
        ("object_votes", "f4", 3),
        ("votes", "f4"),  # for any object or for none
        ("seen_at", "i8"),
        ("misses", "i4"),
    ],
    align=True,
)
_MOST_VOTES = 60.0  # so that a long stare does not make a voxel deaf to change
_MISSES_TO_CLEAR = 3
_BINS = 48  # along each face of a cube around the sensor


@compiled()
def _key(xyz: np.ndarray, point: int, edge: float) -> int:
    key = 0
    for axis in range(3):
        key = key << 21 | int(np.floor(xyz[point, axis] / edge)) + (1 << 20) & (1 << 21) - 1
    return key


@compiled()
def _find(key: int, slots: np.ndarray, voxels: np.ndarray) -> int:
    """The slot that holds the key, or that would."""
    slot = hash_slot(key, len(slots))
    while slots[slot] >= 0 and voxels[slots[slot]].key != key:
        slot = slot + 1 & len(slots) - 1
    return slot


@compiled()
def index(voxels: np.ndarray, count: int, slots: np.ndarray) -> None:
    for row in range(count):
        slots[_find(voxels[row].key, slots, voxels)] = row


@compiled()
def look_up(
    xyz: np.ndarray, edge: float, steps: np.ndarray, slots: np.ndarray, voxels: np.ndarray, rows: np.ndarray
) -> None:
    """For each point, the first occupied voxel that one of the `steps` from its key leads to, or -1."""
    for point in range(len(xyz)):
        key, rows[point] = _key(xyz, point, edge), -1
        for step in steps:
            row = slots[_find(key + step, slots, voxels)]
            if row >= 0 and voxels[row].votes > 0:
                rows[point] = row
                break


@compiled()
def _vote(candidates: np.ndarray, votes: np.ndarray, choice: int, weight: float) -> None:
    """A newcomer wears the last candidate down before it takes its place."""
    place = 0
    while place < 2 and candidates[place] != choice:
        place += 1
    if candidates[place] != choice:
        if votes[place] > weight:
            votes[place] -= weight
            return
        candidates[place], votes[place] = choice, 0
    votes[place] += weight
    while place and votes[place] > votes[place - 1]:
        candidates[place], candidates[place - 1] = candidates[place - 1], candidates[place]
        votes[place], votes[place - 1] = votes[place - 1], votes[place]
        place -= 1


@compiled()
def fuse(
    xyz: np.ndarray,
    label: np.ndarray,
    owner: np.ndarray,
    weight: np.ndarray,
    edge: float,
    now: int,
    slots: np.ndarray,
    voxels: np.ndarray,
    positions: np.ndarray,
    count: int,
    rows: np.ndarray,
) -> int:
    """Fills `rows` with each point's voxel, and returns the new count."""
    for point in range(len(xyz)):
        key = _key(xyz, point, edge)
        slot = _find(key, slots, voxels)
        if slots[slot] < 0:
            slots[slot], voxels[count].key = count, key
            count += 1
        rows[point] = row = slots[slot]
        voxel, share = voxels[row], weight[point] / (voxels[row].votes + weight[point])
        for axis in range(3):
            before = positions[row, axis] if voxel.votes else 0
            positions[row, axis] = before + share * (xyz[point, axis] - before)
        _vote(voxel.labels, voxel.label_votes, label[point], weight[point])
        if owner[point]:
            _vote(voxel.objects, voxel.object_votes, owner[point], weight[point])
        voxel.votes, voxel.seen_at, voxel.misses = voxel.votes + weight[point], now, 0
        if voxel.votes > _MOST_VOTES:
            for place in range(3):
                voxel.label_votes[place] *= _MOST_VOTES / voxel.votes
                voxel.object_votes[place] *= _MOST_VOTES / voxel.votes
            voxel.votes = _MOST_VOTES
    return count


@compiled()
def reassign(rows: np.ndarray, old: int, new: int, voxels: np.ndarray) -> None:
    """Gives one object's votes to another, or drops them for 0."""
    for row in rows:
        candidates, votes, weight = voxels[row].objects, voxels[row].object_votes, np.float32(0)
        for place in range(3):
            if candidates[place] == old:
                weight = votes[place]
                for later in range(place, 2):
                    candidates[later], votes[later] = candidates[later + 1], votes[later + 1]
                candidates[2], votes[2] = 0, 0
        if weight and new:
            _vote(candidates, votes, new, np.float64(weight))


@compiled()
def _direction(x: float, y: float, z: float) -> tuple[int, int, int]:
    """The face, row and column of the cube."""
    if abs(x) >= abs(y) and abs(x) >= abs(z):
        face, ahead, u, v = 0, x, y, z
    elif abs(y) >= abs(z):
        face, ahead, u, v = 2, y, x, z
    else:
        face, ahead, u, v = 4, z, x, y
    scale = (_BINS - 1e-3) / 2 / (abs(ahead) + 1e-9)
    return face + (ahead < 0), int(u * scale + _BINS / 2), int(v * scale + _BINS / 2)


def blank_view() -> np.ndarray:
    return np.full((6, _BINS + 2, _BINS + 2), np.inf, np.float32)


@compiled()
def draw_ranges(rays: np.ndarray, view: np.ndarray) -> None:
    """The nearest range in each direction, inside a border of one bin."""
    for point in range(len(rays)):
        x, y, z = rays[point, 0], rays[point, 1], rays[point, 2]
        face, row, column = _direction(x, y, z)
        view[face, row + 1, column + 1] = min(view[face, row + 1, column + 1], np.sqrt(x * x + y * y + z * z))


@compiled()
def count_seen_through(clear_to: np.ndarray, rays: np.ndarray) -> int:
    """Counts the (N, 3) rays that are shorter than `clear_to` in their direction."""
    count = 0
    for point in range(len(rays)):
        x, y, z = rays[point, 0], rays[point, 1], rays[point, 2]
        count += x * x + y * y + z * z < clear_to[_direction(x, y, z)] ** 2
    return count


@compiled()
def carve(
    sensor: np.ndarray,
    clear_to: np.ndarray,
    reach: float,
    voxels: np.ndarray,
    positions: np.ndarray,
    nearby: np.ndarray,
    missed: np.ndarray,
) -> tuple[int, int]:
    """Counts a miss for each voxel that the sensor sees through.

    Fills `nearby` with the rows within reach that have an object, and `missed` with the object of each miss,
    negated if that cleared the voxel. Returns how far.
    """
    near_count = miss_count = 0
    for row in range(len(positions)):
        x, y, z = positions[row, 0] - sensor[0], positions[row, 1] - sensor[1], positions[row, 2] - sensor[2]
        square = x * x + y * y + z * z
        if not square < reach * reach:  # A cleared voxel's position is NaN.
            continue
        voxel, (face, bin_row, column) = voxels[row], _direction(x, y, z)
        if square < clear_to[face, bin_row, column] ** 2:
            voxel.misses += 1
            is_cleared = voxel.misses >= _MISSES_TO_CLEAR
            missed[miss_count] = -voxel.objects[0] if is_cleared else voxel.objects[0]
            miss_count += 1
            if is_cleared:
                voxel.votes, positions[row, 0] = 0, np.nan
                for place in range(3):
                    voxel.labels[place] = voxel.objects[place] = voxel.label_votes[place] = voxel.object_votes[
                        place
                    ] = 0
        if voxel.objects[0]:
            nearby[near_count] = row
            near_count += 1
    return near_count, miss_count
