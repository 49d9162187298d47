"""The user's meshes, each folder of which becomes a class."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from ros2_oneformer3d.errors import InputError, naming

from ..dice import Dice
from . import paint
from .mesh import Mesh, Piece
from .models import Model, decimate

SUFFIXES = (".glb", ".gltf", ".obj", ".off", ".ply", ".stl")
_SIZES = 0.1, 4.0


@dataclass(frozen=True)
class OwnClass:
    name: str
    models: list[Model]

    def piece(self, dice: Dice) -> Piece:
        """Repainted, so that the class is learned by its shape."""
        model, finish = dice.pick(self.models), dice.pick([paint.board, paint.vivid])(dice)
        vertices = model.vertices * dice.uniform(0.92, 1.08, 3)
        return Piece(self.name, Mesh(vertices, model.faces, np.broadcast_to(finish, (len(model.faces), paint.COLUMNS))))


def load_own_classes(folder: Path, up: str | None, scale: float) -> list[OwnClass]:
    """A mesh's class is the name of the folder that it is in."""
    models: dict[str, list[Model]] = {}
    for path in sorted(folder.resolve().rglob("[!.]*")):
        if path.suffix.lower() in SUFFIXES:
            with naming(path):
                models.setdefault(path.parent.name, []).append(_read(path, up, scale))
    if not models:
        raise InputError(f"{folder} holds no mesh ({', '.join(SUFFIXES)})")
    return [OwnClass(name, of_class) for name, of_class in models.items()]


def _read(path: Path, up: str | None, scale: float) -> Model:
    try:
        corners = trimesh.load_mesh(path, skip_materials=True).triangles.reshape(-1, 3) * scale
    except Exception as error:  # trimesh has a parser for each format, and each fails in its own way.
        raise InputError(f"it cannot be read as a mesh ({type(error).__name__}: {error})") from error
    if not len(corners) or not np.isfinite(corners).all():
        raise InputError("it has no faces, or a vertex that is not finite")
    size = np.ptp(corners, axis=0)
    if not _SIZES[0] <= size.max() <= _SIZES[1]:
        raise InputError(
            f"it is {size.max():g} m across, and must be {_SIZES[0]} to {_SIZES[1]}: "
            "give --mesh-scale, such as 0.001 for millimetres"
        )
    if (up or _up_axis(path, corners)) == "y":
        corners = corners[:, [0, 2, 1]] * (1, -1, 1)
    low, high = corners.min(0), corners.max(0)
    return decimate(corners - ((low[0] + high[0]) / 2, low[1], low[2]), np.zeros(len(corners) // 3, int))


def _up_axis(path: Path, corners: np.ndarray) -> str:
    """glTF fixes y. Otherwise it is the one axis on whose zero the mesh stands."""
    if path.suffix.lower() in (".glb", ".gltf"):
        return "y"
    _, on_y, on_z = np.abs(corners.min(0)) <= 0.02 * np.ptp(corners, axis=0)
    if on_y == on_z:
        raise InputError("it does not show whether y or z is up: give --mesh-up")
    return "y" if on_y else "z"
