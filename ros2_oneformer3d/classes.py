"""What a model can name. A list of classes is a CSV file with a line for each: name, #rrggbb, thing or stuff."""

import colorsys
import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .errors import InputError, naming

NO_LABEL = 65535
"""The class of an invalid point in results, and of an unlabelled point in training data."""

BUNDLED_LISTS = {path.stem: path for path in sorted(Path(__file__).with_name("class_lists").glob("*.csv"))}
"""In these, a fourth column holds the data set's own id."""


@dataclass(frozen=True)
class ObjectClass:
    name: str
    colour: tuple[int, int, int]
    is_thing: bool = True
    """Things have instances; stuff, such as walls, has none."""


def load_classes(source: str | Path) -> tuple[ObjectClass, ...]:
    """`source` is a bundled list's name, or a path."""
    with naming(source):
        return tuple(parse_class(row, index) for index, row in enumerate(class_rows(source)))


def class_rows(source: str | Path) -> list[list[str]]:
    try:
        lines = BUNDLED_LISTS.get(str(source), Path(source)).read_text("utf-8-sig").rstrip().splitlines()
    except UnicodeDecodeError as error:
        raise InputError("a list of classes must be saved as UTF-8") from error
    return list(csv.reader(lines, skipinitialspace=True))


def parse_class(row: list[str], index: int) -> ObjectClass:
    """Only the name is needed. Without a colour, a class has the bundled model's for that name, or a new one."""
    name, colour, kind = (field.strip() for field in [*row, "", "", ""][:3])
    if (
        not name
        or re.search("[;\t]", name)
        or not re.fullmatch("(#[0-9a-fA-F]{6})?", colour)
        or kind.lower() not in _KINDS
    ):
        raise InputError(f"class {index} must read name or name,#rrggbb or name,#rrggbb,stuff; got {','.join(row)!r}")
    new_colour = bytes(round(255 * share) for share in colorsys.hsv_to_rgb(index * 0.381966 % 1, 0.9, 1))
    usual_colour, usual_kind = _USUAL.get(name, (f"#{new_colour.hex()}", "thing"))
    red, green, blue = bytes.fromhex((colour or usual_colour)[1:])
    return ObjectClass(name, (red, green, blue), (kind or usual_kind).lower() == "thing")


def palette(classes: Iterable[ObjectClass]) -> np.ndarray:
    """(classes + 1, 3) uint8. The last row, black, is for no label."""
    return np.array([*(c.colour for c in classes), (0, 0, 0)], np.uint8)


def census(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common()) or "no objects"


_KINDS = ("", "thing", "stuff")
_USUAL = {name: (colour, kind) for name, colour, kind, _ in class_rows("robot")}
ROBOT_CLASSES: tuple[ObjectClass, ...] = load_classes("robot")
"""ScanNet's 20 classes in their order and colours, then those that a robot also meets."""
SPLIT_FROM_OTHER = tuple(c.name for c in ROBOT_CLASSES[len(load_classes("robot-0.2")) :])
"""The classes that the bundled model of release 0.2 called `other`."""
