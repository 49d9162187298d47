"""A scan too large for one pass: overlapping tiles are segmented alone, and their objects joined."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from ..geometry.grid import mean_by, unpack
from ..result import Result, TokenLabels
from .labelled import Labelled

TILE_ABOVE = 120_000
"""Voxels. In a larger scene, the cap on queries leaves some objects without one."""
_CORE_VOXELS = 60_000
_MARGIN = 1.0  # metres of context around a core
_LEAST_IOU = 0.25


@dataclass(frozen=True)
class Tile:
    points: np.ndarray
    is_core: np.ndarray
    """Every point is in the core of exactly one tile."""


def in_tiles(
    segment: Callable[[np.ndarray], Result],
    levelled: Tensor,
    keys: Tensor,
    point_voxel: Tensor,
    voxel_size: float,
    progress: Callable[[float], None],
) -> Labelled:
    """`segment` labels the points at the indices that it is given."""
    voxel = point_voxel.cpu().numpy()

    def results() -> Iterator[tuple[Tile, Result]]:
        done = 0
        for tile in split(unpack(keys).cpu().numpy(), voxel, voxel_size):
            yield tile, segment(tile.points)
            progress((done := done + int(tile.is_core.sum())) / len(voxel))

    tokens, token = join(results(), len(voxel))
    token_points = np.bincount(token, minlength=len(tokens.label) - 1)
    voxel_token, token_voxel = np.empty(len(keys), np.int64), np.empty(len(token_points), np.int64)
    voxel_token[voxel], token_voxel[token], used = token, voxel, np.flatnonzero(token_points)
    # Tiles have grids of their own, so a sliver of an object may own no whole voxel: each token adds one.
    pairs = np.append(np.arange(len(keys)), token_voxel[used]), np.append(voxel_token, used)
    centroids = mean_by(levelled, point_voxel, len(keys)).cpu().numpy()
    point_token = torch.from_numpy(token).to(keys.device)
    return Labelled(tokens, None, point_token, point_voxel, token_points, centroids, voxel_token, *pairs)


def split(cells: np.ndarray, point_voxel: np.ndarray, voxel_size: float) -> Iterator[Tile]:
    """Halves the floor plan of the (V, 3) cells until each part is small."""
    margin, plan = round(_MARGIN / voxel_size), np.ascontiguousarray(cells[:, :2].T, np.int32)

    def halves(core: np.ndarray, tile: Tile) -> Iterator[Tile]:
        extent = np.ptp(core, axis=1)
        if core.shape[1] <= _CORE_VOXELS or extent.max() <= 2 * margin:
            yield tile
            return
        axis = extent.argmax()
        cut = max(int(np.median(core[axis])), core[axis].min() + 1) - 0.5
        along = plan[axis].take(point_voxel.take(tile.points))
        for is_near, is_inside, inside in (
            (along < cut + margin, along < cut, core[axis] < cut),
            (along > cut - margin, along > cut, core[axis] > cut),
        ):
            yield from halves(core[:, inside], Tile(tile.points[is_near], (tile.is_core & is_inside)[is_near]))

    return halves(plan, Tile(np.arange(len(point_voxel)), np.ones(len(point_voxel), bool)))


def join(results: Iterable[tuple[Tile, Result]], point_count: int) -> tuple[TokenLabels, np.ndarray]:
    """All tiles' tokens, and each point's. A piece is an object as one tile saw it, and piece 0 stands for none."""
    point_token, margins, parts = np.empty(point_count, np.int64), [], []
    token_piece, token_tile, labels, scores, first_token = [], [], [0], [0.0], 0
    for number, (tile, result) in enumerate(results):
        token, instance = result.point_token + first_token, result.tokens.instance[:-1].astype(np.int64)
        point_token[tile.points[tile.is_core]] = token[tile.is_core]
        margins.append(np.stack([tile.points[~tile.is_core], token[~tile.is_core]]))
        token_piece.append(np.where(instance > 0, instance + len(labels) - 1, 0))
        token_tile.append(np.full(len(instance), number))
        labels += [item.label for item in result.instances]
        scores += [item.score for item in result.instances]
        parts.append(result.tokens)
        first_token += len(instance)
    piece, tile_of, (shared, guest) = np.concatenate(token_piece), np.concatenate(token_tile), np.hstack(margins)
    host = point_token[shared]
    group = _groups(piece[host], piece[guest], tile_of[host], tile_of[guest], len(labels))

    # An object keeps its part in the next core if that tile missed it, unless that is the larger part.
    in_core, is_missed = np.bincount(piece[point_token], minlength=len(labels)), (piece[host] == 0) & (piece[guest] > 0)
    claims = is_missed & (in_core > np.bincount(piece[guest[is_missed]], minlength=len(labels)))[piece[guest]]
    point_token[shared[claims]] = guest[claims]

    number_of_piece, object_labels, object_scores = _objects(group, in_core, np.array(labels), np.array(scores))
    instance = number_of_piece[piece]
    semantic, probabilities = (
        np.concatenate([getattr(p, n)[:-1] for p in parts]) for n in ("semantic", "probabilities")
    )
    label = np.where(instance > 0, np.append(0, object_labels)[instance], semantic)
    confidence = np.where(instance > 0, np.append(0, object_scores)[instance], probabilities.max(1))
    return TokenLabels.of(semantic, instance, label, confidence, probabilities), point_token


def _groups(
    host: np.ndarray, guest: np.ndarray, host_tile: np.ndarray, guest_tile: np.ndarray, count: int
) -> np.ndarray:
    """Pieces are one object if, where two tiles overlap, each is the other's best match."""
    own, other, other_tile = np.append(host, guest), np.append(guest, host), np.append(guest_tile, host_tile)
    tiles, is_piece = other_tile.max(initial=0) + 1, own > 0
    keys, shared = np.unique(((own * tiles + other_tile) * count + other)[is_piece], return_counts=True)
    own, other = keys // count // tiles, keys % count
    side = np.unique(keys // count, return_inverse=True)[1]  # a piece, within its overlap with one other tile
    size, most = np.bincount(side, shared), np.zeros(len(keys), np.int64)
    np.maximum.at(most, side, shared * (other > 0))
    best = (other > 0) & (shared == most[side])
    sizes = dict(zip(zip(own[best].tolist(), other[best].tolist(), strict=True), size[side[best]], strict=True))
    matches = [
        (a, b)
        for ((a, b), of_a), both in zip(sizes.items(), shared[best], strict=True)
        if (b, a) in sizes and both > _LEAST_IOU * (of_a + sizes[b, a] - both)
    ]
    ends = np.array(matches, np.int64).reshape(-1, 2).T
    return connected_components(coo_matrix((np.ones(len(matches)), tuple(ends)), (count, count)), directed=False)[1]


def _objects(group: np.ndarray, size: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each piece's object, numbered best first; and each object's class and score, from its weightiest piece."""
    pieces = np.flatnonzero(size[1:]) + 1
    pieces = pieces[np.argsort(-(size * scores)[pieces], kind="stable")]
    leaders = pieces[np.unique(group[pieces], return_index=True)[1]]
    leaders = leaders[np.argsort(-scores[leaders], kind="stable")]
    number = np.zeros(len(group), np.int64)
    number[group[leaders]] = np.arange(1, len(leaders) + 1)
    return number[group], labels[leaders], scores[leaders].astype(np.float32)
