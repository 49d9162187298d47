"""A depth image, with a pinhole camera's intrinsics and perhaps a colour image that is registered to it."""

import json
import re
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import InputError, first_line, naming
from ..cloud import UNITS, Cloud, Hints

_DEPTH_MODES = ("I", "I;16", "I;16B", "F")


def read(path: Path, hints: Hints) -> Cloud:
    """Its points are in metres."""
    image = _open(path)
    if image.mode not in _DEPTH_MODES:
        raise InputError(
            f"a depth image has one channel of 16 bits or of floats, not {image.mode}: give colours as --colour"
        )
    if not hints.intrinsics:
        raise InputError("a depth image needs --intrinsics fx,fy,cx,cy, or a file that holds the camera's matrix")
    focal_x, focal_y, centre_x, centre_y = _intrinsics(hints.intrinsics)
    if not (
        0.25 < centre_x / image.width < 0.75 and 0.25 < centre_y / image.height < 0.75 and min(focal_x, focal_y) > 1
    ):
        raise InputError(
            f"the intrinsics, centred on {centre_x:g}, {centre_y:g}, are not of a {image.width}x{image.height} image"
        )
    raw = np.asarray(image, np.float32)
    depth = np.where((raw > 0) & (raw != 65535), raw, np.nan) * (
        hints.unit or UNITS["m" if image.mode == "F" else "mm"]
    )
    row, column = np.indices(depth.shape, np.float32)
    xyz = np.stack([(column - centre_x) / focal_x * depth, (row - centre_y) / focal_y * depth, depth], 2)
    colour = hints.colour or colour_beside(path)
    return Cloud(xyz.reshape(-1, 3), _colours(colour, image) if colour else None, image.height, np.zeros(3), unit=1)


def colour_beside(path: Path) -> Path | None:
    """Such as color/7.jpg for depth/7.png, or 7.rgb.png for 7.depth.png."""
    for word, suffix in product(("color", "colour", "rgb"), (".png", ".jpg", ".jpeg")):
        folder, name = (part.replace("depth", word) for part in (path.absolute().parent.name, path.stem))
        for other in (path.with_name(name + suffix), path.absolute().parent.parent / folder / (name + suffix)):
            if other.is_file() and not other.samefile(path):
                return other
    return None


def _open(path: Path) -> Image.Image:
    with path.open("rb") as file:
        try:
            image = Image.open(file)
            image.load()
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"it is cut off, or is no image ({first_line(error)})") from error
    return image


def _colours(path: Path, depth: Image.Image) -> np.ndarray:
    with naming(path):
        image = _open(path).convert("RGB")
        if abs(image.width / image.height * depth.height / depth.width - 1) > 0.01:
            raise InputError(
                f"it is {image.width}x{image.height}, so it is not registered to the {depth.width}x{depth.height} depth"
            )
    return np.asarray(image.resize(depth.size)).reshape(-1, 3)


def _intrinsics(given: str) -> tuple[float, ...]:
    """Four numbers; or a 3x3 or 4x4 matrix as text, or in Open3D's JSON."""
    text = given if re.fullmatch(r"[\d\s.,e+-]+", given) else Path(given).read_text("utf-8-sig", errors="replace")
    try:
        is_json = text.lstrip().startswith("{")
        numbers = np.array(json.loads(text)["intrinsic_matrix"] if is_json else text.replace(",", " ").split(), float)
        if len(numbers) == 4:
            return tuple(numbers.tolist())
        matrix = numbers.reshape(round(len(numbers) ** 0.5), -1, order="F" if is_json else "C")
        return tuple(matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())
    except (ValueError, LookupError) as error:
        raise InputError(f"--intrinsics must be fx,fy,cx,cy, or a file with a 3x3 matrix; got {given}") from error
