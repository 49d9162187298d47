"""How much of the obstacles is kept, and of the ground removed: `python benchmarks/ground.py [REAL_CLOUDS]`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ros2_oneformer3d import Segmenter

sys.path.append(str(Path(__file__).parents[1] / "test"))

from raycast import HINTS, SCENES, VIEWS, Shot, trial
from real_floors import BARE_FLOOR, real_shot


def print_row(segmenter: Segmenter, name: str, frames: Iterable[tuple[Shot, np.ndarray | None]]) -> None:
    """For each kind of hint, the percentages of obstacle points kept and of ground points removed within 3 m."""
    totals = np.zeros((len(HINTS), 4), np.int64)
    for shot, rgb in frames:
        for total, hint in zip(totals, HINTS.values(), strict=True):
            result = segmenter.segment(shot.xyz, rgb, shot.mount.up, np.zeros(3), ground=hint(shot))
            total += shot.tally(result.is_ground)
    cells = [f"{percent(kept, obstacles)} / {percent(removed, ground)}" for kept, obstacles, removed, ground in totals]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}" if whole else "-"


def main(
    real_clouds: Annotated[Path | None, typer.Argument(help="A folder with PCL's sample frames.")] = None,
    seeds: int = 3,
    first_seed: int = 100,
    width: int = 320,
) -> None:
    segmenter = Segmenter.load()
    print(f"| Kept / removed, % | {' | '.join(HINTS)} |")
    print("|---" * (len(HINTS) + 1) + "|")
    for scene in SCENES:
        shots = (trial(scene, view, first_seed + seed, width) for view in VIEWS for seed in range(seeds))
        print_row(segmenter, scene, ((shot, None) for shot in shots))
    if real_clouds:
        for name in BARE_FLOOR:
            print_row(segmenter, f"`{name}`", [real_shot(real_clouds, name)])


if __name__ == "__main__":
    typer.run(main)
