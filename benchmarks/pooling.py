"""The best mIoU that each kind of token allows on one ScanNet scan: `python benchmarks/pooling.py SCAN_FOLDER`."""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from oneformer3d_training.datasets.labels import LabelTable
from oneformer3d_training.datasets.scannet import read_scan
from ros2_oneformer3d.geometry.level import level
from ros2_oneformer3d.geometry.points import Points
from ros2_oneformer3d.geometry.superpoints import cloud_superpoints
from ros2_oneformer3d.geometry.voxels import describe, find_voxels
from ros2_oneformer3d.model.config import InputConfig


def best_iou(token: np.ndarray, label: np.ndarray) -> float:
    """When each token takes its commonest class, of ScanNet's 20."""
    token, label = np.unique(token, return_inverse=True)[1][label < 20], label[label < 20].astype(int)
    votes = np.bincount(20 * token + label, minlength=20 * (token.max() + 1)).reshape(-1, 20)
    given = votes.argmax(1)[token]
    return 100 * np.mean(
        [np.sum((given == c) & (label == c)) / np.sum((given == c) | (label == c)) for c in np.unique(label)]
    )


def main(folder: Path) -> None:
    ((_, scene),) = read_scan("scannet", LabelTable.find(folder.parent, None, "scannet"), folder)
    points, robot = Points.valid_among(scene.xyz, scene.rgb, torch.device("cpu")), InputConfig()
    levelled = level(points, scene.up, robot).apply(points.xyz)
    keys, voxel = find_voxels(levelled, robot)
    tokens = {
        "5 cm voxels": voxel,
        "20 cm cells, split by facing": describe(keys, voxel, levelled, None, robot)[1],
        "ScanNet's own segments": json.loads(next(folder.glob("*_2.0.010000.segs.json")).read_bytes())["segIndices"],
        "mesh superpoints": scene.superpoints,
        "superpoints of the bare cloud": cloud_superpoints(points.xyz, points.rgb),
        "the same without colour": cloud_superpoints(points.xyz, None),
    }
    for name, token in tokens.items():
        print(f"{name:32}{len(np.unique(token)):7,} tokens {best_iou(np.asarray(token), scene.label):6.1f} mIoU")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
