"""ROS 1 and ROS 2 bags, through rosbags."""

from pathlib import Path

SUFFIXES = (".bag", ".mcap", ".db3")


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() or (path.suffix.lower() in SUFFIXES and not path.is_dir())
