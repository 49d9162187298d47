"""ROS 1 and ROS 2 bags, through rosbags."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

SUFFIXES = (".bag", ".mcap", ".db3")


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() or (path.suffix.lower() in SUFFIXES and not path.is_dir())


@contextmanager
def plainly_named(path: Path) -> Iterator[Path]:
    """A link to it. rosbags goes by a suffix in lower case, and gives SQLite a URI, in which # or ? ends the path."""
    with TemporaryDirectory() as links:
        link = Path(links, "bag" if path.is_dir() else f"bag{path.suffix.lower()}")
        link.symlink_to(path.resolve())
        yield link
