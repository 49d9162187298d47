"""`segment` on simulated floors of 1 and 10 million points: `python benchmarks/whole_floor.py FOLDER`."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from oneformer3d_training.scenes import Scene, save_scene
from oneformer3d_training.simulator.generate import Simulation

CLI = sys.executable, "-m", "ros2_oneformer3d.cli.main"
PITCH, ROOMS_IN_A_ROW, FIRST_SEED = 0.3, 10, 2_000_000


def floor(points: int) -> Scene:
    """Rooms side by side, until there are so many points."""
    parts, corner, deepest = [], np.zeros(3), 0.0
    while sum(len(part[0]) for part in parts) < points:
        ((_, room),) = Simulation(frames=0)(FIRST_SEED + len(parts))
        low, size = room.xyz.min(0) * (1, 1, 0), np.ptp(room.xyz, axis=0)
        instance = np.where(room.instance > 0, room.instance + np.int64(1000 * len(parts)), 0)
        parts.append(((room.xyz - low + corner).astype(np.float32), room.rgb, room.label, instance))
        corner[0], deepest = corner[0] + size[0] + PITCH, max(deepest, size[1])
        if len(parts) % ROOMS_IN_A_ROW == 0:
            corner, deepest = np.array([0, corner[1] + deepest + PITCH, 0]), 0
    return Scene(*(np.concatenate(column)[:points] for column in zip(*parts, strict=True)), room.class_names)


def main(folder: Path) -> None:
    for points in (10**6, 10**7):
        if not (path := folder / str(points) / "floor.npz").exists():
            save_scene(path, floor(points))
        began = time.perf_counter()
        # GNU time, unlike a child of this process, does not inherit this one's peak memory.
        command = ["/usr/bin/time", "-f", "%M", *CLI, "segment", path, "-o", folder / "labelled.ply"]
        kilobytes = int(subprocess.run(command, check=True, capture_output=True).stderr.split()[-1])
        print(f"{points:,} points: {time.perf_counter() - began:.1f} s, {kilobytes * 1024 / 1e9:.2f} GB")
    scores = json.loads(subprocess.check_output([*CLI, "evaluate", folder / str(10**6), "--json"]))["mean"]
    print(f"the smaller floor: mIoU {scores['IoU']:.1f}, PQ {scores['PQ']:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
