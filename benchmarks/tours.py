"""Ids and the map on simulated tours of unseen rooms: `python benchmarks/tours.py ROOMS [FURNITURE_FOLDER]`."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from oneformer3d_training.cells import merge_by_cell
from oneformer3d_training.metrics.overlaps import Overlaps
from oneformer3d_training.metrics.panoptic import PanopticQuality
from oneformer3d_training.scenes import Scene
from oneformer3d_training.simulator.assets import load_assets
from oneformer3d_training.simulator.tour import tour
from ros2_oneformer3d import Box, Result, Segmenter
from ros2_oneformer3d.classes import NO_LABEL, ROBOT_CLASSES
from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.scene.memory import Memory
from ros2_oneformer3d.scene.objects import Ids
from ros2_oneformer3d.scene.observation import Observation
from ros2_oneformer3d.scene.tracker import Tracker

FIRST_SEED, FRAMES, LEAST_FRAMES = 4_000_000, 100, 10
PERIOD = 0.2  # Seconds between frames.
THINGS = [index for index, c in enumerate(ROBOT_CLASSES) if c.is_thing]
Frame = tuple[Pose, Scene, Result]


def found_as(truth: Scene, result: Result) -> dict[int, int]:
    """For each true object, the id whose mask has an IoU over 0.5 with it."""
    pairs, shared = np.unique(truth.instance.astype(np.int64) << 32 | result.instance, return_counts=True)
    true, found = pairs >> 32, pairs & 0xFFFFFFFF
    union = np.bincount(true, shared)[true] + np.bincount(found, shared)[found] - shared
    return {int(t): int(f) for t, f in zip(true[2 * shared > union], found[2 * shared > union], strict=True) if t and f}


def add_points(quality: PanopticQuality, truth: Scene, label: np.ndarray, instance: np.ndarray) -> None:
    segments, token = np.unique(instance.astype(np.int64) << 16 | label, return_inverse=True)
    quality.add(Overlaps.of(truth, THINGS, token, len(segments)), segments & 0xFFFF, segments >> 16)


def read_map(memory: Memory, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = memory.map.look_up(xyz - memory.origin, 27)
    label, instance = np.full(len(xyz), NO_LABEL), np.zeros(len(xyz), int)
    label[rows >= 0], instance[rows >= 0], _ = memory.labels_of(rows[rows >= 0], memory.listed())
    return label, instance


def box_iou(box: Box, xyz: np.ndarray) -> float:
    """Between axis-aligned bounds. The points' own leave out 1% at each end, which is sensor noise."""
    ours, true = (
        np.percentile(box.corners, [0, 100], axis=0),
        np.percentile(xyz, [1, 99], axis=0) + np.array([[-0.03], [0.03]]),
    )
    shared = (np.minimum(ours[1], true[1]) - np.maximum(ours[0], true[0])).clip(0).prod()
    return shared / (np.ptp(ours, axis=0).prod() + np.ptp(true, axis=0).prod() - shared)


def score(tours: Iterable[list[Frame]], uses_poses: bool = True) -> dict[str, float]:
    quality = defaultdict(lambda: PanopticQuality(len(ROBOT_CLASSES), THINGS))
    histories, seconds, boxes = [], [], defaultdict(list)
    for frames in tours:
        memory, tracker, history = Memory(ROBOT_CLASSES, 0.05, 10**6, Ids()), Tracker(), defaultdict(list)
        for number, (pose, truth, result) in enumerate(frames):
            began = time.perf_counter()
            tracked = tracker.track(result, Observation.of(result), pose if uses_poses else None, memory, PERIOD)
            seconds.append((time.perf_counter() - began, sum(result.seconds.values())))
            add_points(quality["single frames"], truth, result.label, result.instance)
            for true, found in found_as(truth, tracked).items():
                history[true].append((number, found))
        histories += [np.array(sightings) for sightings in history.values() if len(sightings) >= LEAST_FRAMES]
        if uses_poses:
            seen = [replace(truth, xyz=pose.apply(truth.xyz)) for pose, truth, _ in frames]
            for truth in seen:
                add_points(quality["the map, frame by frame"], truth, *read_map(memory, truth.xyz))
            parts = {
                name: np.concatenate([getattr(one, name) for one in seen]) for name in ("xyz", "label", "instance")
            }
            room = replace(seen[0], rgb=None, **parts).select(merge_by_cell(parts["xyz"], 0.03)[1])
            add_points(quality["the map, whole"], room, *read_map(memory, room.xyz))
            for true, sightings in history.items():
                (number, last_id), xyz = sightings[-1], room.xyz[room.instance == true]
                pose, truth, result = frames[number]
                if (
                    len(sightings) >= LEAST_FRAMES
                    and last_id in memory.objects
                    and (own := found_as(truth, result).get(true))
                ):
                    boxes["its last frame"].append(box_iou(pose.move_box(result.instances[own - 1].box), xyz))
                    boxes["the map"].append(box_iou(memory.objects[last_id].box, xyz))
    steps = np.concatenate([np.diff(history, axis=0) for history in histories])
    tracking, segmenting = np.sum(seconds, 0)
    return {
        "objects": len(histories),
        "that ever change id": sum(len(set(history[:, 1])) > 1 for history in histories),
        "% of consecutive frames that change id": 100 * np.mean(steps[steps[:, 0] == 1, 1] != 0),
        **{f"PQ of {name}": 100 * np.nanmean(measure.per_class()) for name, measure in quality.items()},
        **{f"box IoU in {name}": 100 * np.mean(values) for name, values in boxes.items()},
        "% of time added": 100 * tracking / segmenting,
    }


def main(rooms: int, furniture: Path | None) -> None:
    segmenter = Segmenter.load()
    assets = load_assets(furniture)
    tours = []
    for seed in range(FIRST_SEED, FIRST_SEED + rooms):
        tours.append([])
        for camera, truth in tour(seed, FRAMES, assets):
            result = segmenter.segment(truth.xyz, truth.rgb, truth.up, truth.viewpoint)
            kept = np.flatnonzero(np.isfinite(truth.xyz[:, 0]))[::3]  # to save memory
            pose = Pose(camera.rotation, camera.position)
            tours[-1].append((pose, truth.select(kept), replace(result, point_token=result.point_token[kept])))
    for uses_poses in (True, False):
        print("with poses" if uses_poses else "without poses")
        for name, value in score(tours, uses_poses).items():
            print(f"  {name}: {value:.3g}")


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
