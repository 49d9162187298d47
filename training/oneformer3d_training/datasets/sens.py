"""ScanNet's `.sens` streams of RGB-D frames."""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from ros2_oneformer3d.errors import InputError

_RAW = 0


@dataclass(frozen=True)
class Frame:
    index: int
    pose: np.ndarray  # (4, 4) camera to world
    depth: np.ndarray  # metres; 0 where there is none
    depth_intrinsics: np.ndarray
    colour: np.ndarray
    colour_intrinsics: np.ndarray


def read_sens(path: Path, every: int) -> Iterator[Frame]:
    with path.open("rb") as file:
        version, name_length = _take(file, "<IQ")
        if version != 4:
            raise InputError(f"{path} has version {version}, and only 4 is known")
        file.seek(name_length, os.SEEK_CUR)
        colour_intrinsics, _, depth_intrinsics, _ = np.reshape(_take(file, "<64f"), (4, 4, 4))
        colour_coding, depth_coding, colour_width, colour_height, width, height, per_metre, count = _take(
            file, "<2i4IfQ"
        )
        if depth_coding not in (_RAW, 1):
            raise InputError(f"{path} has depth in compression {depth_coding}; only raw and zlib can be read")
        for index in range(count):
            *pose, _, _, colour_bytes, depth_bytes = _take(file, "<16f4Q")
            if index % every:
                file.seek(colour_bytes + depth_bytes, os.SEEK_CUR)
                continue
            colour, depth = _take(file, f"{colour_bytes}s{depth_bytes}s")
            size = colour_width, colour_height
            image = Image.frombytes("RGB", size, colour) if colour_coding == _RAW else Image.open(io.BytesIO(colour))
            metres = (
                np.frombuffer(depth if depth_coding == _RAW else zlib.decompress(depth), "<u2").reshape(height, width)
                / per_metre
            )
            yield Frame(
                index,
                np.reshape(pose, (4, 4)),
                metres,
                depth_intrinsics,
                np.asarray(image.convert("RGB")),
                colour_intrinsics,
            )


def _take(file: BinaryIO, layout: str) -> tuple:
    if struct.calcsize(layout) > os.fstat(file.fileno()).st_size - file.tell():
        raise InputError(f"{file.name} is cut off")
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
