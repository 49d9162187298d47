"""The open models and images that rooms are made of, beside generated ones. NOTICE credits each source."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from ros2_oneformer3d.errors import InputError

from .catalogue import Catalogue, load_catalogue, properties_entries
from .drawn_textures import add_drawn_textures, drawn_textures
from .models import textured_model
from .paint import TextureKind
from .textures import Textures

_DRAWN_OF_EACH_KIND = 24
_LEAST_ITEM_HEIGHT = 0.05

# The first pattern that matches the whole of "category: name" gives a texture's kind; None leaves it out.
_TEXTURE_KINDS: list[tuple[TextureKind | None, str]] = [
    (None, r"floor: .*(soil|grass|field|pebbles|stones|metal).*|wood: trunk|rug: round.*"),
    (TextureKind.FLOORING, r"floor: .*"),
    (TextureKind.TILES, r"wall: .*(tile|mosaic|ceramic).*"),
    (TextureKind.PLASTER, r"wall: .*(wallpaint|tadelakt|fiberglass|roughcast|concrete)"),
    (TextureKind.MASONRY, r"wall: .*"),
    (TextureKind.WALLPAPER, r"wallpaper: .*"),
    (TextureKind.RUG, r"rug: .*"),
    (TextureKind.WOOD, r"wood: .*"),
    (TextureKind.FABRIC, r"fabric: .*|miscellaneous: .*leather"),
    (TextureKind.STONE, r"miscellaneous: .*(granite|marble)"),
    (TextureKind.CEILING, r"miscellaneous: false ceiling.*"),
    (TextureKind.OUTDOORS, r"sky: (?!night).*"),
]
# The repository's other photographs are portraits of private people, and are left alone.
_STILL_LIFES = ("DeskPortraitA_01", "DeskPortraitB_01", "DeskPortraitC_02")
_LANDSCAPES = ("DeskPortraitD_01", "PortraitD_01")


@dataclass(frozen=True)
class Assets:
    catalogue: Catalogue = field(default_factory=dict)
    textures: Textures = field(default_factory=drawn_textures)


def load_assets(furniture: Path | None = None, repositories: Path | None = None) -> Assets:
    """`furniture` holds Sweet Home 3D libraries, and `repositories` holds clones of any of the other sources."""
    if furniture is None and repositories is None:
        return Assets()
    textures = Textures()
    assets = Assets(load_catalogue(furniture, textures) if furniture else {}, textures)
    if repositories:
        present = [name for name in _READERS if (repositories / name).is_dir()]
        if not present:
            raise InputError(f"{repositories} holds none of the folders {', '.join(_READERS)}")
        for name in present:
            _READERS[name](repositories / name, assets)
    add_drawn_textures(textures, _DRAWN_OF_EACH_KIND)
    return assets


def _read_sweet_home_textures(folder: Path, assets: Assets) -> None:
    for index in sorted(folder.glob("Textures/*/PluginTexturesCatalog.properties")):
        for entry in properties_entries(index.read_bytes(), "image"):
            title = f"{entry['category']}: {entry['name']}".lower()
            kind = next((kind for kind, pattern in _TEXTURE_KINDS if re.fullmatch(pattern, title)), None)
            if kind is not None:
                size = float(entry["width"]) / 100, float(entry["height"]) / 100
                assets.textures.add(kind, Image.open(index.parent / entry["image"].lstrip("/")), size)


def _read_photographs(folder: Path, assets: Assets) -> None:
    for name in (*_STILL_LIFES, *_LANDSCAPES):
        photograph = Image.open(folder / "photos" / f"{name}.jpg")
        assets.textures.add(TextureKind.PICTURE, photograph)
        if name in _LANDSCAPES:
            assets.textures.add(TextureKind.OUTDOORS, photograph)


def _read_books(folder: Path, assets: Assets) -> None:
    def image(book: str) -> Image.Image:
        return Image.open(folder / f"models/aws_robomaker_retail_{book}_01/materials/textures/aws_{book}_01.png")

    for book in ("BookA", "BookC", "BookD", "BookF"):
        assets.textures.add(TextureKind.BOOK_SPINES, image(book), (0.45, 0.3))
    covers = image("BookB").resize((1000, 1000))  # five across and four down
    for left, top in product(range(0, 1000, 200), range(0, 1000, 250)):
        assets.textures.add(TextureKind.PICTURE, covers.crop((left + 4, top + 4, left + 196, top + 246)), (0.2, 0.25))


def _read_household_objects(folder: Path, assets: Assets) -> None:
    for path in sorted(folder.glob("ycb/*/textured.obj")):
        mesh = trimesh.load_mesh(path, process=False)
        low, high = mesh.bounds
        if mesh.extents[2] >= _LEAST_ITEM_HEIGHT and mesh.extents.max() >= 0.07:
            corners = np.reshape(mesh.triangles, (-1, 3)) - ((low[0] + high[0]) / 2, low[1], low[2])
            assets.catalogue.setdefault("small item", []).append(textured_model([mesh], corners, assets.textures))


_READERS: dict[str, Callable[[Path, Assets], None]] = {
    "sweethome3d": _read_sweet_home_textures,
    "aws-robomaker-small-house-world": _read_photographs,
    "aws-robomaker-bookstore-world": _read_books,
    "YCB_Dataset": _read_household_objects,
}
