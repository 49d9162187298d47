"""What a model can name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

NO_LABEL = 65535
"""The class of an invalid point in results, and of an unlabelled point in training data."""


@dataclass(frozen=True)
class ObjectClass:
    name: str
    colour: tuple[int, int, int]
    is_thing: bool = True
    """Things have instances; stuff, such as walls, has none."""


def census(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common()) or "no objects"


# ScanNet's 20 classes in their order and colours, then the two that a robot also meets.
ROBOT_CLASSES = (
    ObjectClass("wall", (174, 199, 232), is_thing=False),
    ObjectClass("floor", (152, 223, 138), is_thing=False),
    ObjectClass("cabinet", (31, 119, 180)),
    ObjectClass("bed", (255, 187, 120)),
    ObjectClass("chair", (188, 189, 34)),
    ObjectClass("sofa", (140, 86, 75)),
    ObjectClass("table", (255, 152, 150)),
    ObjectClass("door", (214, 39, 40)),
    ObjectClass("window", (197, 176, 213)),
    ObjectClass("bookshelf", (148, 103, 189)),
    ObjectClass("picture", (196, 156, 148)),
    ObjectClass("counter", (23, 190, 207)),
    ObjectClass("desk", (247, 182, 210)),
    ObjectClass("curtain", (219, 219, 141)),
    ObjectClass("refrigerator", (255, 127, 14)),
    ObjectClass("shower curtain", (158, 218, 229)),
    ObjectClass("toilet", (44, 160, 44)),
    ObjectClass("sink", (112, 128, 144)),
    ObjectClass("bathtub", (227, 119, 194)),
    ObjectClass("otherfurniture", (82, 84, 163)),
    ObjectClass("ceiling", (222, 216, 196), is_thing=False),
    ObjectClass("other", (90, 90, 90), is_thing=False),
)
