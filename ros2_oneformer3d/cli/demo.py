"""`oneformer3d demo`."""

import math
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from .common import Device, Model, console


def demo(
    seconds: Annotated[
        float | None, typer.Option(min=1, help="How long to run; by default 10, or until RViz is closed.")
    ] = None,
    picture: Annotated[Path, typer.Option(help="Where to save a picture of the result.")] = Path("demo.png"),
    rviz: Annotated[bool, typer.Option(help="Open RViz, if it is installed and there is a display.")] = True,
    model: Model = "robot",
    device: Device = "auto",
) -> None:
    """Run the real node on a simulated camera, on a private ROS network."""
    from ..io.clip import demo_clip
    from ..io.picture import picture_format, save_picture
    from ..ros import sandbox, show
    from ..ros.probe import probing

    picture_format(picture)
    sandbox.go_private()
    with ExitStack() as stack:
        node = stack.enter_context(sandbox.running(sandbox.node_command(model=model, device=device)))
        viewer = None
        if rviz and shutil.which("rviz2") and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            viewer = stack.enter_context(sandbox.running(show.rviz_command()))
        probe = stack.enter_context(probing(node))
        frames = demo_clip()
        probe.connect()
        save_picture(picture, show.snapshot(probe, frames[0], model))
        console.print(f"saved {picture}")
        limit = seconds or (math.inf if viewer else 10)
        for second, line in enumerate(show.play(probe, frames), start=1):
            console.print(line)
            if second >= limit or (viewer and viewer.poll() is not None):
                break
