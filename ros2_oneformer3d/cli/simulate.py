"""`oneformer3d simulate`."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from .common import Jobs, console
from .filling import fill


def simulate(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill; rooms already in it are kept.")],
    rooms: Annotated[int, typer.Option(min=1)] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The first room's number. A number always gives the same room.")] = 0,
    frames: Annotated[
        int, typer.Option(min=0, help="Unrelated camera frames of each room, beside its fused scan.")
    ] = 4,
    path_frames: Annotated[int, typer.Option(min=0, help="Frames of a camera that moves through each room.")] = 0,
    furniture: Annotated[
        Path | None, typer.Option(help="A folder of Sweet Home 3D libraries (.sh3f), to use beside generated shapes.")
    ] = None,
    assets: Annotated[
        Path | None, typer.Option(help="A folder with clones of the open textures and objects that the manual lists.")
    ] = None,
    meshes: Annotated[
        Path | None, typer.Option(help="Your own meshes. The name of a mesh's folder is its class.")
    ] = None,
    mesh_up: Annotated[Literal["y", "z"] | None, typer.Option(help="Their up axis, if they do not show it.")] = None,
    mesh_scale: Annotated[float, typer.Option(min=0, help="Metres to their unit.")] = 1.0,
    jobs: Jobs = None,
) -> None:
    """Make labelled scans and camera frames of random furnished rooms."""
    from oneformer3d_training.simulator.assets import load_assets
    from oneformer3d_training.simulator.generate import Simulation
    from oneformer3d_training.simulator.own_meshes import load_own_classes

    own_classes = load_own_classes(meshes, mesh_up, mesh_scale) if meshes else []
    sizes = {
        own.name: [np.ptp(model.vertices, axis=0).astype(float).round(2).tolist() for model in own.models]
        for own in own_classes
    }
    for name, of_class in sizes.items():
        width, depth, height = np.mean(of_class, axis=0)
        console.print(f"{name}: {len(of_class)} meshes, on average {width:.2f} x {depth:.2f} m and {height:.2f} m high")
    library = load_assets(furniture, assets)
    options = {
        "frames": frames,
        "path_frames": path_frames,
        "furniture": sum(map(len, library.catalogue.values())),
        "textures": len(library.textures),
        "meshes": sizes,
    }
    seeds = {f"room{number:06}": number for number in range(seed, seed + rooms)}
    fill(output, Simulation(frames, path_frames, library, own_classes), seeds, options, jobs)
