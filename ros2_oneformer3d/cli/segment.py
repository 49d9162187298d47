"""`oneformer3d segment`."""

from pathlib import Path
from typing import Annotated

import typer

from ..classes import census
from ..errors import InputError, naming
from ..io.cloud import readings
from ..tuning import tune_process
from .common import Device, Engine, Model, console


def segment(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A PCD, PLY or npz cloud, in metres.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The labelled cloud: PCD, PLY or npz.")] = None,
    model: Model = "robot",
    up: Annotated[str, typer.Option(help="auto, an axis such as z or -y, or a vector x,y,z.")] = "auto",
    device: Device = "auto",
    engine: Engine = "auto",
    picture: Annotated[Path | None, typer.Option(help="Draw the input beside the result: PNG or JPEG.")] = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out objects that score lower.")] = None,
) -> None:
    """Label a cloud file, and list its objects."""
    tune_process()
    from ..geometry.up import parse_up
    from ..io.files import file_format, read_cloud, write_labelled
    from ..io.picture import draw_result, picture_format, save_picture
    from ..segmenter import Segmenter

    # Refuse a bad option before the work, not after.
    direction = parse_up(up)
    if picture:
        picture_format(picture)
    if output:
        file_format(output)
        if output.exists() and output.samefile(source):
            raise InputError(f"{output} is the input: choose another name for the output")
    cloud, segmenter = read_cloud(source), Segmenter.load(model, device, min_score, engine)
    with naming(source):
        known_up = cloud.arrays.get("up", "auto") if direction is None else direction
        result = segmenter.segment(
            cloud.xyz,
            cloud.rgb,
            known_up,
            cloud.viewpoint,
            cloud.arrays.get("superpoints"),
            within=readings(cloud.viewpoint),
        )
        if not len(result.voxel_xyz):
            raise InputError(f"none of its {len(cloud.xyz)} points is valid")
    if output:
        write_labelled(output, cloud, result)
    if picture:
        save_picture(picture, draw_result(cloud, result))
    console.print(
        f"{len(cloud.xyz):,} points, up {_triple(result.up.tolist())}: {census(item.name for item in result.instances)}"
    )
    for item in result.instances:
        place = f"at {_triple(item.box.center.tolist())}, size {_triple(item.box.size.tolist())}"
        console.print(f"{item.id:4}  {item.name:15} {item.score:4.0%}  {place}")


def _triple(values: list[float]) -> str:
    return f"({', '.join(f'{round(value, 2) + 0.0:.2f}' for value in values)})"
