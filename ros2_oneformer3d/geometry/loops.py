"""The passes over every point or voxel, as single loops: on a CPU, a chain of torch operations is bound by memory.

Each has a twin in torch beside its caller, which other devices use. Callers allocate, which keeps compiling quick.
"""

import numpy as np
from numba import types

from ..jit import any_rows, compiled

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


_OUTPUTS = types.float32[:, ::1], types.uint8[:, ::1], types.int64[::1]


@compiled(
    *(
        (any_rows(dtype), any_rows(types.uint8), types.UniTuple(types.float64, 9), *_OUTPUTS)
        for dtype in (types.float32, types.float64)
    )
)
def keep_valid(
    xyz: np.ndarray, rgb: np.ndarray, bounds: tuple, local: np.ndarray, colours: np.ndarray, index: np.ndarray
) -> int:
    """Fills the last three from their start, and returns how far. `rgb` may be empty."""
    origin_x, origin_y, origin_z, sensor_x, sensor_y, sensor_z, nearest, farthest, reach = bounds
    count = 0
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0] - origin_x, xyz[point, 1] - origin_y, xyz[point, 2] - origin_z
        square = (x - sensor_x) ** 2 + (y - sensor_y) ** 2 + (z - sensor_z) ** 2
        if nearest**2 <= square <= farthest**2 and abs(x) <= reach and abs(y) <= reach and abs(z) <= reach:
            local[count, 0], local[count, 1], local[count, 2], index[count] = x, y, z, point
            if len(rgb):
                colours[count, 0], colours[count, 1], colours[count, 2] = rgb[point, 0], rgb[point, 1], rgb[point, 2]
            count += 1
    return count


@compiled()
def move(xyz: np.ndarray, motion: tuple, out: np.ndarray) -> None:
    """`motion` is a (4, 3) matrix, row by row, whose last row is the shift."""
    for point in range(len(xyz) // 3):
        x, y, z = xyz[3 * point], xyz[3 * point + 1], xyz[3 * point + 2]
        for axis in range(3):
            out[3 * point + axis] = x * motion[axis] + y * motion[3 + axis] + z * motion[6 + axis] + motion[9 + axis]


@compiled()
def cell_keys(xyz: np.ndarray, edge: np.float32, strides: tuple[int, int, int], zero: int, keys: np.ndarray) -> None:
    for point in range(len(keys)):
        key = np.int64(zero)
        for axis in range(3):
            key += np.int64(np.floor(xyz[3 * point + axis] / edge)) * strides[axis]
        keys[point] = key


@compiled()
def hash_slot(key: int, slots: int) -> np.int64:
    """In a table whose size is a power of two."""
    return np.int64(np.uint64(key ^ key >> 31) * _GOLDEN >> np.uint64(32)) & slots - 1


@compiled()
def number_keys(keys: np.ndarray, slots: np.ndarray, unique: np.ndarray, number: np.ndarray) -> int:
    """Numbers the keys as they first appear. `slots` is a hash table of -1."""
    count, found, last_slot = 0, 0, len(slots) - 1
    for place in range(len(keys)):
        key = keys[place]
        if place == 0 or key != keys[place - 1]:
            slot = hash_slot(key, len(slots))
            while slots[slot] >= 0 and unique[slots[slot]] != key:
                slot = slot + 1 & last_slot
            if slots[slot] < 0:
                slots[slot], unique[count] = count, key
                count += 1
            found = slots[slot]
        number[place] = found
    return count


@compiled()
def add_triples(values: np.ndarray, group: np.ndarray, sums: np.ndarray) -> None:
    """The fourth column of `sums` counts."""
    x = y = z = count = np.float32(0)
    for row in range(len(values)):  # A run of one group is summed in registers.
        x, y, z = x + np.float32(values[row, 0]), y + np.float32(values[row, 1]), z + np.float32(values[row, 2])
        count += np.float32(1)
        if row == len(values) - 1 or group[row + 1] != group[row]:
            for column, total in enumerate((x, y, z, count)):
                sums[group[row], column] += total
            x = y = z = count = np.float32(0)


@compiled()
def find_neighbours(keys: np.ndarray, steps: np.ndarray, table: np.ndarray) -> None:
    """`table` is (steps, edge, keys): each step leads to the lowest cell of a column, and the rest follow it."""
    for column in range(len(steps)):
        start = 0
        for voxel in range(len(keys)):
            wanted = keys[voxel] + steps[column]
            while start < len(keys) - 1 and keys[start] < wanted:
                start += 1
            place = start
            for above in range(table.shape[1]):
                is_found = keys[place] == wanted + above
                table[column, above, voxel] = place if is_found else -1
                place += is_found & (place < len(keys) - 1)


@compiled()
def neighbour_moments(centroids: np.ndarray, neighbours: np.ndarray, moments: np.ndarray) -> None:
    """(9, V) means of x, y, z, xx, yy, zz, xy, xz and yz, measured from each voxel's own centroid."""
    for voxel in range(len(centroids)):
        count = sx = sy = sz = xx = yy = zz = xy = xz = yz = np.float32(0)
        for offset in range(len(neighbours)):
            other = neighbours[offset, voxel]
            count += np.float32(other >= 0)
            other = other if other >= 0 else voxel  # adds zeros, which is quicker than a branch
            x = centroids[other, 0] - centroids[voxel, 0]
            y = centroids[other, 1] - centroids[voxel, 1]
            z = centroids[other, 2] - centroids[voxel, 2]
            sx, sy, sz, xx, yy, zz = sx + x, sy + y, sz + z, xx + x * x, yy + y * y, zz + z * z
            xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
        for row, total in enumerate((sx, sy, sz, xx, yy, zz, xy, xz, yz)):
            moments[row, voxel] = total / count


@compiled()
def find_ground(
    xyz: np.ndarray, to_grid: tuple, cells: np.ndarray, token: np.ndarray, is_floor: np.ndarray, is_ground: np.ndarray
) -> None:
    """Fills `is_ground`. `to_grid`, row by row, and `cells` are those of a `GroundSurface`."""
    last_row = np.float32(cells.shape[0] - 1)
    last_column = np.float32(cells.shape[1] - 1)
    for point in range(len(is_ground)):
        x, y, z = xyz[3 * point], xyz[3 * point + 1], xyz[3 * point + 2]
        along_rows = x * to_grid[0] + y * to_grid[3] + z * to_grid[6] + to_grid[9]
        along_columns = x * to_grid[1] + y * to_grid[4] + z * to_grid[7] + to_grid[10]
        height = x * to_grid[2] + y * to_grid[5] + z * to_grid[8] + to_grid[11]
        row = int(min(max(along_rows, np.float32(0)), last_row))
        column = int(min(max(along_columns, np.float32(0)), last_column))
        tolerance = cells[row, column, 2 if is_floor[token[point]] else 1]
        is_ground[point] = abs(height - cells[row, column, 0]) < tolerance


@compiled()
def count_sides(group: np.ndarray, side: np.ndarray, counts: np.ndarray) -> None:
    """Adds each member to `counts`, which is (groups, 2), in the column of its boolean `side`."""
    for member in range(len(group)):
        counts[group[member], int(side[member])] += 1


@compiled()
def look_up_sides(group: np.ndarray, side: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """Gives each member its entry of `table`, which is (groups, 2), in the column of its boolean `side`."""
    for member in range(len(group)):
        out[member] = table[group[member], int(side[member])]
