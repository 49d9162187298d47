"""The furniture libraries of Sweet Home 3D (`.sh3f`), as light meshes sorted by the part they play."""

import configparser
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import trimesh

from ros2_oneformer3d.errors import InputError

from .models import Model, textured_model, with_pillows
from .textures import Textures

# The first pattern that matches the whole of a model's name gives its role; None leaves it out.
_ROLES: list[tuple[str | None, str]] = [
    ("person", r"(holding )?(male|female)|boy|girl"),
    ("seated person", r"sitting (male|female|boy|girl)"),
    (None, r"lying down.*|mannequin.*|.*(railing|vanity|carpet|rug|tatami|mat|corner cabinet|shutter)|island.*"),
    (None, r"(deck|beach|relax|ryokan|baby high) chair|baby bed|armchair ottoman|opened.*|cupboard|.*dressing table"),
    (None, r"(garage|shower|elevator|screen) door|.*arched window|sink.*|technical table|mezzanine bed|futon"),
    (None, r"(street|outdoor|camping) lamp|(street|park|porch) light|.*lamppost|air mattress|fence|shower stall"),
    ("door", r"(.* )?door( with panes)?"),
    ("blind", r"window blind"),
    ("window", r".*window.*"),
    ("curtain", r"curtain"),
    (None, r"shower curtain"),
    ("picture", r"frame .*"),
    ("wall screen", r"wall flat tv"),
    ("screen", r"tv( 16:9)?|laptop|apple (ibook|imac.*)"),
    ("hanging lamp", r"(ceiling|chandelier|pendant) lamp|hanging light|fluorescent.*|track lights"),
    ("wall lamp", r"wall (lamp.*|light|spotlight)"),
    ("lamp", r".*lamp|japanese lantern"),
    ("plant", r".*plant|bamboo|bonsai tree|cactus|ficus|flowers|orchids|spathiphyllum|tulips|white lily|yucca"),
    ("box", r".*cardboard box|crate|gift"),
    ("stove", r"cooker|(large )?stove"),
    ("hood", r"(range )?hood"),
    ("washbasin", r"washbasin|small lavatory"),
    ("upper cabinet", r".*upper.*cabinet|glass door cabinet"),
    (None, r".*lower cabinet"),
    ("otherfurniture", r".*(piano|bench|radiator|trash ?can|dustbin|recycling bin|washing machine|dryer machine)"),
    ("otherfurniture", r"(pool|football|changing) table|table tennis|puff|tv stand|clothes basket|crib|.*bank"),
    ("armchair", r".*armchair"),
    ("stool", r".*stool|bar chair"),
    (None, r"wheelchair"),
    ("chair", r".*chair( with cushion)?|class seat"),
    ("sofa", r".*(sofa|couch).*"),
    ("bed", r"(.* )?bed"),
    ("nightstand", r"bedside table"),
    ("desk", r"(wooden )?desk( table)?"),
    ("table", r"(.* )?table( with tablecloth| on trestles)?"),
    ("bookshelf", r".*(bookcase|shelves)"),
    ("cabinet", r".*cabinet|wardrobe|dresser.*|chest|locked locker"),
    ("refrigerator", r".*fridge|refrigerator"),
    ("toilet", r"toilets unit"),
    ("bathtub", r"(.* )?bath(tub)?"),
    ("garment", r"towel rack|hanging clothes|dress|jacket|suit|trousers"),
]
_LEAST_ITEM = 0.08

Catalogue = dict[str, list[Model]]


def load_catalogue(folder: Path, textures: Textures) -> Catalogue:
    """Read every library in a folder. The models' own images are added to `textures`."""
    libraries = sorted(folder.glob("*.sh3f"))
    if not libraries:
        raise InputError(f"{folder} holds no .sh3f furniture library; Debian's sweethome3d-furniture has five")
    catalogue = defaultdict(list)
    for library in libraries:
        with zipfile.ZipFile(library) as archive:
            for entry in properties_entries(archive.read("PluginFurnitureCatalog.properties"), "model"):
                size = np.array([float(entry[side]) for side in ("width", "depth", "height")]) / 100
                if role := role_of(entry, size):
                    model = _read_model(archive, entry, size, textures, without_glass=role == "window")
                    catalogue[role].append(with_pillows(model) if role == "bed" else model)
    return dict(catalogue)


def role_of(entry: dict[str, str], size: np.ndarray) -> str | None:
    is_hung = float(entry.get("elevation", 0)) > 0
    for role, pattern in _ROLES:
        if re.fullmatch(pattern, entry["name"].lower()):
            if role == "table":
                return "low table" if size[2] < 0.66 else "table" if size[2] < 0.85 else None
            if role == "lamp":
                return "hanging lamp" if is_hung else "table lamp" if size[2] < 0.9 else "floor lamp"
            if role == "plant":
                return "small plant" if size[2] < 0.7 else "plant" if size.max() < 2.2 else None
            return "armchair" if role == "chair" and size[:2].min() > 0.64 else role
    if size.max() < _LEAST_ITEM or size[:2].max() > 1.5 or size[2] > 2 or entry.get("category") == "Exterior":
        return None
    if is_hung:
        return "wall fitting"
    return "flat clutter" if size[2] < 0.04 else "small item" if size.max() < 0.55 else "large item"


def properties_entries(index: bytes, required: str) -> Iterator[dict[str, str]]:
    """The entries of a library's index: a Java properties file, Latin-1 by definition, with keys such as `name#12`."""
    parser = configparser.RawConfigParser(delimiters="=", strict=False, allow_no_value=True)
    parser.read_string("[index]\n" + index.decode("latin-1"))
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, value in parser.items("index"):
        field, _, number = key.partition("#")
        entries[number][field] = value
    return (entry for entry in entries.values() if required in entry)


def _read_model(
    archive: zipfile.ZipFile, entry: dict[str, str], size: np.ndarray, textures: Textures, without_glass: bool
) -> Model:
    path = PurePosixPath(entry["model"].lstrip("/"))
    # A model that has materials keeps them in a folder of its own.
    beside = {
        str(PurePosixPath(name).relative_to(path.parent)): io.BytesIO(archive.read(name))
        for name in archive.namelist()
        if entry.get("multipartmodel") == "true" and name.startswith(f"{path.parent}/")
    }
    source = io.StringIO(archive.read(str(path)).decode("latin-1"))
    scene = trimesh.load_scene(source, "obj", resolver=trimesh.resolvers.ZipResolver(beside), process=False)
    meshes = [mesh for mesh in scene.geometry.values() if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
    rotation = np.array(entry.get("modelrotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    corners = np.concatenate([mesh.triangles for mesh in meshes]).reshape(-1, 3) @ rotation.T
    corners = corners[:, [0, 2, 1]]  # The libraries have y up and face +z.
    corners = (corners - corners.min(0)) / np.maximum(np.ptp(corners, axis=0), 1e-9) * size - (size[0] / 2, 0, 0)
    return textured_model(meshes, corners, textures, without_glass)
