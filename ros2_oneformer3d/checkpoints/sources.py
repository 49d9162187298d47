"""From a model's name or path to its checkpoint."""

import os
import sys
import zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from ..errors import InputError, naming
from ..io.atomic import replacing
from .authors import LICENCE, import_checkpoint
from .format import Checkpoint, read_checkpoint

BUNDLED = {"robot": Path(__file__).with_name("robot.safetensors")}
RELEASE_URL = "https://github.com/oneformer3d/oneformer3d/releases/download/v1.0/"
DOWNLOADS = {
    "scannet": "oneformer3d_1xb4_scannet.pth",
    "scannet200": "oneformer3d_1xb4_scannet200.pth",
    "s3dis": "oneformer3d_1xb2_s3dis-area-5.pth",
}


def load_checkpoint(source: str | Path) -> Checkpoint:
    """Nothing in the file is executed."""
    path = find_weights(source)
    with naming(path):
        return import_checkpoint(path) if is_authors_file(path) else read_checkpoint(path)


def is_authors_file(path: Path) -> bool:
    return path.suffix.lower() == ".pth"


def find_weights(source: str | Path) -> Path:
    if source in DOWNLOADS:
        return _cached(DOWNLOADS[str(source)])
    path = BUNDLED[str(source)] if source in BUNDLED else Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"model {str(source)!r} is neither a file nor one of {', '.join([*BUNDLED, *DOWNLOADS])}")
    return path


def _cached(name: str) -> Path:
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ros2_oneformer3d", name)
    if not path.exists():
        print(f"Downloading {name}. Its licence: {LICENCE}", file=sys.stderr)
        try:
            _download(RELEASE_URL + name, path)
        except (OSError, HTTPException) as error:
            raise InputError(
                f"could not download {RELEASE_URL}{name} ({error}): fetch it by hand, and save it as {path}"
            ) from error
    return path


def _download(url: str, path: Path) -> None:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    with (
        urlopen(url, timeout=30) as response,
        replacing(path) as file,
        Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)) as progress,
    ):
        task = progress.add_task("", total=response.length)
        while block := response.read(1 << 20):
            progress.advance(task, file.write(block))
        file.flush()
        # A dropped connection ends the stream quietly, and a captive portal answers with a page of its own.
        if not zipfile.is_zipfile(file.name):
            raise OSError("what came is not a whole checkpoint")
