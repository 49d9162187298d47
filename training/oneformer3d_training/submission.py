"""Files for the ScanNet benchmark's server."""

from pathlib import Path

import numpy as np

from ros2_oneformer3d import InputError, Result
from ros2_oneformer3d.io.atomic import replacing

from .datasets.labels import class_ids


def write_submission(folder: Path, scan: str, result: Result) -> None:
    """One scan's part of `semantic/` and of `instance/`, each of which is zipped and sent on its own."""
    tables = [ids for ids in map(class_ids, ("scannet200", "scannet")) if set(ids) <= set(result.class_names)]
    if not tables or len(scan.split()) != 1:
        raise InputError(
            f"{scan}: a submission needs a model with ScanNet's classes, and scans with no space in their names"
        )
    ids = np.array([tables[0].get(name, 0) for name in result.class_names])
    # The benchmark has no class for the rest, so such a point gets the likeliest that it has.
    token_ids = ids[np.where(ids > 0, result.tokens.probabilities, -1).argmax(1)]
    _write(
        folder / "semantic" / f"{scan}.txt",
        "".join(f"{value}\n" for value in token_ids[result.point_token].tolist()).encode(),
    )
    lines, proposals = [], result.proposals
    for index in np.flatnonzero(ids[proposals.labels]):
        mask_path = f"predicted_masks/{scan}_{index:03}.txt"
        _write(
            folder / "instance" / mask_path,
            np.where(proposals.masks[index], b"1\n", b"0\n")[result.point_token].tobytes(),
        )
        lines.append(f"{mask_path} {ids[proposals.labels[index]]} {float(proposals.scores[index])!r}\n")
    _write(folder / "instance" / f"{scan}.txt", "".join(lines).encode())


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
