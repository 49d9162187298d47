"""The names of TF frames, and the way from one to another in their tree."""

from collections.abc import Mapping


def frame_name(frame_id: str) -> str:
    """Removes the slash with which frames from ROS 1 begin, and which tf2 refuses."""
    return frame_id.lstrip("/")


def link_name(parent: str, child: str) -> str:
    return f"the transform from {parent} to {child}"


def path_between(parents: Mapping[str, str], source: str, target: str) -> tuple[list[str], list[str]] | None:
    """Returns the frames from each of the two up to their common ancestor, without it; or None if they have none."""
    from_source = _lineage(parents, source)
    from_target = _lineage(parents, target)
    common = next((frame for frame in from_source if frame in from_target), None)
    if common is None:
        return None
    return from_source[: from_source.index(common)], from_target[: from_target.index(common)]


def _lineage(parents: Mapping[str, str], frame: str) -> list[str]:
    lineage = [frame]
    while lineage[-1] in parents and parents[lineage[-1]] not in lineage:
        lineage.append(parents[lineage[-1]])
    return lineage
