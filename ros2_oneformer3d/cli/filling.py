"""What `simulate` and `prepare` say while they fill a folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .common import console, with_progress

if TYPE_CHECKING:
    from oneformer3d_training.writing import Maker


def fill(folder: Path, make: "Maker", sources: Mapping[str, Any], options: Mapping[str, Any], jobs: int | None) -> None:
    from oneformer3d_training.writing import write_scenes

    if folder.is_file():
        raise InputError(f"{folder} is a file: the output must be a folder")
    outcomes = []
    for outcome in with_progress(write_scenes(folder, make, sources, options, jobs), "Writing", len(sources)):
        outcomes.append(outcome)
        if outcome.problem:
            console.print(f"{outcome.name}: {outcome.problem}")
    failed, kept = sum(bool(item.problem) for item in outcomes), sum(item.was_there for item in outcomes)
    console.print(f"{folder}: {len(outcomes) - failed - kept} written, {kept} already there")
    if failed:
        raise InputError(f"{failed} of {len(outcomes)} failed, as listed above; run this again to retry only those")
