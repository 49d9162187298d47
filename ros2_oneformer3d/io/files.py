"""Cloud files, chosen by their extension. A format's library is imported only when it is needed."""

from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import InputError, naming
from ..result import Result
from .atomic import replacing
from .cloud import Cloud, Hints

DEPTH_IMAGES = (".png", ".tif", ".tiff")
_MODULES = {
    **{suffix: suffix[1:] for suffix in (".pcd", ".ply", ".npz", ".las")},
    ".laz": "las",
    **dict.fromkeys((".xyz", ".xyzrgb", ".xyzn", ".txt", ".csv", ".tsv", ".asc", ".pts"), "text"),
    **dict.fromkeys((".npy", ".bin"), "matrix"),
    **dict.fromkeys(DEPTH_IMAGES, "depth"),
}
READABLE, WRITABLE = tuple(_MODULES), tuple(_MODULES)[:5]


def read_cloud(path: Path, hints: Hints | None = None) -> Cloud:
    module = _module(path, READABLE)
    with naming(path):
        return module.read(path, hints or Hints())


def write_labelled(path: Path, cloud: Cloud, result: Result) -> None:
    """The cloud's own positions, colours and order, with the result's labels."""
    module = _module(path, WRITABLE)
    with naming(path), replacing(path) as file:
        module.write(file, cloud, result, **({"is_compressed": True} if path.suffix.lower() == ".laz" else {}))


def _module(path: Path, suffixes: tuple[str, ...]) -> Any:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: a cloud file's name must end in one of {', '.join(suffixes)}")
    return import_module(f"{__package__}.formats.{_MODULES[path.suffix.lower()]}")
