"""Writes that leave either the old file or the whole new one."""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def superseding(path: Path) -> Iterator[BinaryIO]:
    """An earlier file is kept under the first free number, as in map.1.npz. Both outlast a power cut."""
    with replacing(path) as file:
        yield file
        _sync(file)
        if path.exists():
            names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
            with path.open("rb") as old, replacing(next(name for name in names if not name.exists())) as copy:
                shutil.copyfileobj(old, copy)
                _sync(copy)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
