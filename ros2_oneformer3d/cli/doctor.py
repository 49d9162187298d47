"""`oneformer3d doctor`."""

import os
import platform
import shutil
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError, first_line
from ..tuning import tune_process
from .common import Device, Model, console

if TYPE_CHECKING:
    from ..segmenter import Segmenter

Finding = tuple[str, str]
"""ok, note or FAULT, and what was found."""

_ROS_PARTS = {
    "rclpy": "the node cannot run: source ROS 2",
    "tf2_ros": "poses can come only from pose_topic",
    "vision_msgs.msg": "there is no ~/detections, ~/objects or ~/labels",
}


def doctor(
    topic: Annotated[str | None, typer.Option(help="A live cloud topic to listen to; by default the only one.")] = None,
    world_frame: Annotated[str, typer.Option(help="The frame to which TF should link the cloud's.")] = "odom",
    seconds: Annotated[float, typer.Option(min=0.5, help="How long to listen.")] = 5,
    model: Model = "robot",
    device: Device = "auto",
) -> None:
    """Check the install, the GPU, the model and a live topic. It only listens."""
    tune_process()
    faults = 0
    for level, line in _findings(topic, world_frame, seconds, model, device):
        console.print(f"{level:5}  {line}")
        faults += level == "FAULT"
    if faults:
        raise typer.Exit(1)


def _findings(topic: str | None, world_frame: str, seconds: float, model: str, device: str) -> Iterator[Finding]:
    yield (
        "ok",
        f"Python {platform.python_version()} at {sys.executable}, ROS {os.environ.get('ROS_DISTRO', 'not sourced')}",
    )
    problems = {name: _import_problem(name) for name in ("torch", "numba", "safetensors", "scipy", "pydantic")}
    for name, problem in problems.items():
        if problem:
            yield "FAULT", f"{name} does not import ({problem}): see docs/install.md"
    if any(problems.values()):
        return
    yield _gpu()
    try:
        segmenter, finding = _model(model, device)
    except InputError as error:
        yield "FAULT", str(error)
        return
    yield finding
    if segmenter.image_encoder and segmenter.image_encoder.problem:
        yield "note", segmenter.image_encoder.problem
    for name, consequence in _ROS_PARTS.items():
        package, is_missing = name.partition(".")[0], _import_problem(name)
        level = "FAULT" if topic and name == "rclpy" else "note"
        yield (level, f"without {package}, {consequence}") if is_missing else ("ok", package)
    if not _import_problem("rclpy"):
        from ..ros.examine import examine

        yield from examine(segmenter, topic, world_frame, seconds)


def _import_problem(name: str) -> str:
    try:
        import_module(name)
    except Exception as error:  # A package that was built for another NumPy fails in many ways.
        return first_line(error)
    return ""


def _gpu() -> Finding:
    import torch

    if torch.cuda.is_available():
        free = torch.cuda.mem_get_info()[0]
        return (
            "ok",
            f"torch {torch.__version__} on {torch.cuda.get_device_name()}, with {free / 1e9:.1f} GB free",
        )
    if shutil.which("nvidia-smi") or os.path.exists("/etc/nv_tegra_release"):
        cause = "cannot use its driver" if torch.version.cuda else "is a CPU build"
        return (
            "FAULT",
            f"this machine has NVIDIA's software, but torch {torch.__version__} {cause}: see docs/install.md",
        )
    return "note", f"torch {torch.__version__} sees no GPU, so the model runs on the CPU"


def _model(model: str, device: str) -> tuple["Segmenter", Finding]:
    from ..classes import census
    from ..io.clip import demo_clip
    from ..segmenter import Segmenter

    segmenter, cloud = Segmenter.load(model, device), demo_clip()[0]
    for _ in range(2):
        began = time.perf_counter()
        result = segmenter.segment(cloud.xyz, cloud.rgb, "z", cloud.viewpoint)
    found = f"a simulated frame takes {1000 * (time.perf_counter() - began):.0f} ms"
    return segmenter, (
        "ok",
        f"model {model} with {segmenter.engine}; {found}: {census(item.name for item in result.instances)}",
    )
