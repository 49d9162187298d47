"""A levelled cloud as the network reads it: voxels with features, pooled into tokens."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import InputError
from ..model.config import InputConfig
from ..sparse.tables import neighbour_table
from .grid import distinct, mean_by, pack, unpack, voxelise
from .superpoints import cloud_superpoints
from .surfaces import normal_tensors
from .tokens import Tokens

CHANNELS = {"surface": 16, "colour_position": 6, "colour": 3}

_FLOOR_LIFT = 1.5  # voxels: the floor runs through the middle of a layer, not between two
_SCANNET200_MEAN = (0.47793125906962, 0.4303257521323044, 0.3749598901421883)
_SCANNET200_DEVIATION = (0.2834475483823543, 0.27566157565723015, 0.27018971370874995)


@dataclass(frozen=True)
class Voxels:
    keys: Tensor  # (V,) sorted
    neighbours: Tensor  # (27, V)
    centroids: Tensor  # (V, 3)
    features: Tensor  # (V, channels)
    tokens: Tokens
    pixels: Tensor | None = None  # (V, 3) in a camera frame, the mean image coordinates and depth
    patches: Tensor | None = None  # (rows, columns, 384) the image encoder's features


def find_voxels(xyz: Tensor, config: InputConfig, is_limited: bool = True) -> tuple[Tensor, Tensor]:
    """The sorted keys of the occupied voxels, and each point's place among them."""
    if config.features == "surface":
        xyz = xyz + xyz.new_tensor([0, 0, _FLOOR_LIFT * config.voxel_size])
    elif config.features == "colour_position":
        xyz = xyz - xyz.amin(0)
    keys, point_voxel = voxelise(xyz, config.voxel_size)
    if is_limited and len(keys) > config.max_voxels:
        raise InputError(
            f"the cloud fills {len(keys):,} voxels of {config.voxel_size} m, and this model takes "
            f"{config.max_voxels:,}: check that it is in metres, or cut it into rooms"
        )
    return keys, point_voxel


def superpoints_for(xyz: Tensor, rgb: Tensor | None, given: Tensor | None, config: InputConfig) -> Tensor | None:
    """Those given, or computed ones if the model needs some."""
    if given is not None or config.pooling != "superpoints":
        return given
    return cloud_superpoints(xyz, rgb)


def describe(
    keys: Tensor,
    point_voxel: Tensor,
    xyz: Tensor,
    rgb: Tensor | None,
    config: InputConfig,
    has_floor: bool = False,
    superpoints: Tensor | None = None,
    pixels: Tensor | None = None,
    is_on_surface: Tensor | None = None,
) -> tuple[Voxels, Tensor]:
    """The voxels, and each point's token. `rgb` is in 0..255; what is unknown gives features of zero.

    `pixels` are the (N, 3) image coordinates and depths of a camera frame's points. A point that is not
    `is_on_surface` gets its voxel's token, but adds nothing to its features.
    """
    group = point_voxel if is_on_surface is None else point_voxel.where(is_on_surface, len(keys))

    def voxel_means(values: Tensor) -> Tensor:
        return mean_by(values, group, len(keys) + 1)[:-1]

    centroids = voxel_means(xyz)
    colours = None if rgb is None else voxel_means(rgb)
    voxel_pixels = None if pixels is None else voxel_means(pixels)
    neighbours = neighbour_table(keys)
    features = centroids.new_zeros(len(keys), CHANNELS[config.features])
    if config.features == "surface" or config.pooling == "cells":
        normals = normal_tensors(centroids, neighbours)
    if config.features == "surface":
        _fill_surface(
            features, centroids / config.voxel_size - unpack(keys), normals, centroids[:, 2] if has_floor else None
        )
        if colours is not None:
            features[:, 12:15], features[:, 15] = colours / 64 - 2, 0.5
    elif config.features == "colour_position":
        features[:, :3], features[:, 3:] = 0 if colours is None else colours / 127.5 - 1, centroids - xyz.mean(0)
    elif colours is not None:
        features = (colours / 255 - xyz.new_tensor(_SCANNET200_MEAN)) / xyz.new_tensor(_SCANNET200_DEVIATION)

    if config.pooling == "none":
        tokens, point_token = Tokens.of_voxels(torch.arange(len(keys), device=keys.device)), point_voxel
    elif superpoints is not None:
        point_token = distinct(superpoints)[1]
        tokens = Tokens.of_points(point_token, point_voxel)
    else:
        tokens = Tokens.of_voxels(_cell_tokens(keys, normals, voxel_pixels, config))
        point_token = tokens.token.index_select(0, point_voxel)
    return Voxels(keys, neighbours, centroids, features, tokens, voxel_pixels), point_token


def _cell_tokens(keys: Tensor, normals: Tensor, pixels: Tensor | None, config: InputConfig) -> Tensor:
    """Each voxel's token: a cubic cell, which is smaller near a camera."""
    side = torch.full_like(keys, config.cell_voxels)
    if pixels is not None:
        for depth in config.finer_within:
            side = torch.where(pixels[:, 2] < depth, (side // 2).clamp(min=1), side)
    corners = unpack(keys) // side[:, None] * side[:, None]
    # A cell's voxels are pooled by the axis that they face, so a table's foot does not merge with the floor.
    return distinct(pack(corners) * 4 + normals[:, :3].argmax(1))[1]


def _fill_surface(features: Tensor, offsets: Tensor, normals: Tensor, height: Tensor | None) -> None:
    features[:, :3] = 3 * (offsets + offsets.new_tensor([-0.5, -0.5, _FLOOR_LIFT - 0.5]))
    features[:, 3:9] = normals * normals.new_tensor([1.5, 1.5, 1.5, 3, 3, 3])
    if height is not None:
        height = height.clamp(-0.3, 3)
        features[:, 9:12] = torch.stack([height - 0.8, 2 * torch.exp(-height.abs() / 0.12), torch.cos(4 * height)], 1)
