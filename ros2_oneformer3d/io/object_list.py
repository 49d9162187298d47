"""Objects as JSON or CSV."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from scipy.spatial.transform import Rotation

from ..result import Instance
from .atomic import replacing

SUFFIXES = (".json", ".csv")
_AXES = {"center": "xyz", "size": "xyz", "orientation": "xyzw"}
_COLUMNS = ["id", "label", "name", "score", "point_count", *(f"{key}_{a}" for key, axes in _AXES.items() for a in axes)]


def record_of(item: Instance, **context: Any) -> dict[str, Any]:
    """`context` tells which file or frame it is from."""
    box = item.box.center, item.box.size, Rotation.from_matrix(item.box.rotation).as_quat()
    facts = {"id": item.id, "label": item.label, "name": item.name, "score": round(item.score, 4)}
    placed = {key: values.round(6).tolist() for key, values in zip(_AXES, box, strict=True)}
    return context | facts | {"point_count": item.point_count} | placed


def write_objects(path: Path, records: list[dict[str, Any]]) -> None:
    text = io.StringIO()
    if path.suffix.lower() == ".json":
        text.write("[\n" + ",\n".join(json.dumps(record, ensure_ascii=False) for record in records) + "\n]\n")
    else:
        rows = [_flat(record) for record in records]
        writer = csv.DictWriter(
            text, list(dict.fromkeys([*(key for row in rows for key in row if key not in _COLUMNS), *_COLUMNS]))
        )
        writer.writeheader()
        writer.writerows(rows)
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    parts = {
        f"{key}_{axis}": value for key, axes in _AXES.items() for axis, value in zip(axes, record[key], strict=True)
    }
    return {key: value for key, value in record.items() if key not in _AXES} | parts
