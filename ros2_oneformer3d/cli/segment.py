"""`oneformer3d segment`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..errors import InputError
from ..io.cloud import Hints, parse_unit
from ..tuning import tune_process
from .common import Device, Engine, Model


def segment(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A cloud file, a depth image, a bag, or a folder of these.")
    ],
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="ply, pcd, las, laz, npz; objects as json or csv; an mcap or db3 bag; a folder. May repeat.",
        ),
    ] = None,
    model: Model = "robot",
    up: Annotated[str, typer.Option(help="auto, an axis such as z or -y, or a vector x,y,z.")] = "auto",
    device: Device = "auto",
    engine: Engine = "auto",
    picture: Annotated[Path | None, typer.Option(help="Draw the input beside the result: PNG or JPEG.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Open the result in an Open3D window.")] = False,
    min_score: Annotated[float | None, typer.Option(help="Leave out objects that score lower.")] = None,
    unit: Annotated[str | None, typer.Option(help="Of the input: m, cm, mm, ft, in, or so many metres.")] = None,
    max_range: Annotated[
        float | None, typer.Option(min=0.1, help="Metres from the sensor; 10 for a bag, else no limit.")
    ] = None,
    columns: Annotated[str, typer.Option(help="Of text, npy or bin, as x,y,z,_,r,g,b.")] = "",
    intrinsics: Annotated[str, typer.Option(help="Of a depth image: fx,fy,cx,cy, or a file with the matrix.")] = "",
    colour: Annotated[Path | None, typer.Option("--colour", "--color", help="A depth image's colour image.")] = None,
    topic: Annotated[str | None, typer.Option(help="A bag's cloud topic, if it has several.")] = None,
    world_frame: Annotated[str, typer.Option(help="The TF frame in which a bag's objects are mapped.")] = "odom",
    file_format: Annotated[
        Literal["ply", "pcd", "las", "laz", "npz", "json", "csv", "png"] | None,
        typer.Option("--format", help="Of the files in an output folder."),
    ] = None,
) -> None:
    """Label a scan, a depth image, a bag or a folder, and list the objects."""
    tune_process()
    from ..geometry.up import parse_up
    from ..io import window
    from ..io.bags import is_bag
    from ..io.formats.depth import colour_beside
    from ..io.picture import picture_format
    from ..segmenter import Segmenter
    from .segmenting import runs
    from .segmenting.frames import Job
    from .segmenting.outputs import check_output

    # Refuse a bad option before the work, not after.
    outputs, up = [*(output or []), *([picture] if picture else [])], "auto" if parse_up(up) is None else up
    source.stat()
    if picture:
        picture_format(picture)
    if show:
        window.check_window()
    if colour and source.is_dir():
        raise InputError("--colour is for one depth image; in a folder, colour images are found by their names")
    colour = colour or (colour_beside(source) if intrinsics and source.is_file() else None)
    hints = Hints(parse_unit(unit), tuple(columns.replace(",", " ").split()), intrinsics, colour)
    for path in outputs:
        for given in filter(None, (source, colour, Path(intrinsics) if intrinsics else None)):
            check_output(path, given)

    job = Job(Segmenter.load(model, device, min_score, engine), hints, up, max_range, topic, world_frame)
    run = runs.run_bag if is_bag(source) else runs.run_folder if source.is_dir() else runs.run_file
    outcome = run(job, source, outputs, file_format and f".{file_format}")
    if show and outcome.first:
        window.show(outcome.first.cloud, outcome.first.result, source.name)
    if outcome.failures:
        raise InputError(f"{outcome.failures} of {outcome.attempts} failed, as listed above; the rest are done")
