"""The furniture libraries of Sweet Home 3D (`.sh3f`), as light meshes sorted by the part they play."""

import configparser
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from trimesh.exchange.obj import load_obj
from trimesh.geometry import triangulate_quads

from ros2_oneformer3d.errors import InputError

from ..cells import merge_by_cell

# The first pattern that matches the whole of a model's name gives its role; None leaves it out.
_ROLES: list[tuple[str | None, str]] = [
    (
        None,
        r".*(window|curtain|blind|railing|vanity|carpet|tatami|mat|frame.*|flat tv|upper.*|corner cabinet|island.*)",
    ),
    (None, r"(.* )?door( with panes)?|.*window.*|sink.*|.*lower cabinet|technical table|washbasin|mezzanine bed|futon"),
    (None, r"(deck|beach|relax|ryokan|baby high) chair|baby bed|armchair ottoman|opened.*|cupboard|.*dressing table"),
    ("otherfurniture", r".*(piano|bench|radiator|trash ?can|dustbin|recycling bin|washing machine|dryer machine)"),
    ("otherfurniture", r"(pool|football|changing) table|table tennis|puff|tv stand|clothes basket|crib|.*bank"),
    ("armchair", r".*armchair"),
    ("stool", r".*stool|bar chair"),
    ("chair", r".*chair( with cushion)?|class seat"),
    ("sofa", r".*(sofa|couch).*"),
    ("bed", r"(.* )?bed"),
    ("nightstand", r"bedside table"),
    ("desk", r"(wooden )?desk( table)?"),
    ("table", r"(.* )?table( with tablecloth| on trestles)?"),
    ("bookshelf", r".*(bookcase|shelves)"),
    ("cabinet", r".*cabinet|wardrobe|dresser.*|chest"),
    ("refrigerator", r".*fridge|refrigerator"),
    ("toilet", r"toilets unit"),
    ("bathtub", r"(.* )?bath(tub)?"),
]


@dataclass(frozen=True)
class Model:
    """In the standard pose. `parts` gives each face's material, so that a copy can be repainted."""

    vertices: np.ndarray
    faces: np.ndarray
    parts: np.ndarray


Catalogue = dict[str, list[Model]]


def load_catalogue(folder: Path) -> Catalogue:
    libraries = sorted(folder.glob("*.sh3f"))
    if not libraries:
        raise InputError(f"{folder} holds no .sh3f furniture library; Debian's sweethome3d-furniture has five")
    catalogue = defaultdict(list)
    for library in libraries:
        with zipfile.ZipFile(library) as archive:
            for entry in _entries(archive):
                size = np.array([float(entry[side]) for side in ("width", "depth", "height")]) / 100
                if role := role_of(entry["name"], size):
                    catalogue[role].append(_read_model(archive, entry, size))
    return dict(catalogue)


def role_of(name: str, size: np.ndarray) -> str | None:
    for role, pattern in _ROLES:
        if re.fullmatch(pattern, name.lower()):
            if role == "table":
                return "low table" if size[2] < 0.66 else "table" if size[2] < 0.85 else None
            return "armchair" if role == "chair" and size[:2].min() > 0.64 else role
    if size.max() < 0.1 or size[:2].max() > 1.5 or size[2] > 2:
        return None
    return "small clutter" if size.max() < 0.55 else "large clutter"


def _entries(archive: zipfile.ZipFile) -> Iterator[dict[str, str]]:
    """The library's index is a Java properties file, Latin-1 by definition, with keys such as `name#12`."""
    parser = configparser.RawConfigParser(delimiters="=", strict=False, allow_no_value=True)
    parser.read_string("[index]\n" + archive.read("PluginFurnitureCatalog.properties").decode("latin-1"))
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, value in parser.items("index"):
        field, _, number = key.partition("#")
        entries[number][field] = value
    return (entry for entry in entries.values() if "model" in entry)


def _read_model(archive: zipfile.ZipFile, entry: dict[str, str], size: np.ndarray) -> Model:
    source = io.StringIO(archive.read(entry["model"].lstrip("/")).decode("latin-1"))
    parts = list(load_obj(source, skip_materials=True)["geometry"].values())
    triangles = [np.asarray(part["vertices"])[triangulate_quads(part["faces"]), :3] for part in parts]
    rotation = np.array(entry.get("modelrotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    # The libraries have y up and face +z.
    corners = (np.concatenate(triangles).reshape(-1, 3) @ rotation.T)[:, [0, 2, 1]]
    corners = (corners - corners.min(0)) / np.maximum(np.ptp(corners, axis=0), 1e-9) * size - (size[0] / 2, 0, 0)
    return decimate(corners, np.repeat(np.arange(len(parts)), [len(part) for part in triangles]))


def decimate(corners: np.ndarray, parts: np.ndarray, cell: float = 0.015) -> Model:
    """Merge the triangle corners (3F, 3) that share a cell: finer detail is lost on a depth camera anyway."""
    vertices, _, merged = merge_by_cell(corners, cell)
    faces = np.sort(merged.reshape(-1, 3))
    _, distinct = np.unique(faces @ (1 << 42, 1 << 21, 1), return_index=True)
    kept = distinct[(np.diff(faces[distinct]) > 0).all(1)]
    return Model(vertices.astype(np.float32), faces[kept], parts[kept])
