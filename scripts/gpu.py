"""Tests, benchmarks and training on a borrowed GPU machine that has torch, but no network and no ROS.

`pack` runs at home and fills offline/, which travels with the checkout. The two together stay under 64 MiB.
`check` and `train` run there. Each needs nothing from an earlier call, because the machine may be a new one.
"""

import io
import lzma
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from oneformer3d_training.simulator.assets import Assets
    from oneformer3d_training.simulator.models import Model

ROOT = Path(__file__).parents[1]
OFFLINE = ROOT / "offline"
WORK = Path(tempfile.gettempdir(), "oneformer3d-gpu")
CLI = sys.executable, __file__, "cli"
# What a machine that is set up for deep learning tends to lack. Dependencies would bring NumPy and SciPy again.
PACKAGES = """annotated-types embreex plyfile pydantic pydantic-core pypcd4 python-neo-lzf tensorboardX trimesh
typing-inspection"""
PACKED_TEXTURE_SIDE = 128
PACKED_CELL = 0.025

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def pack(furniture: Path, assets: Path, python: str = "3.12") -> None:
    """Fill offline/ with wheels, coarse copies of the simulator's assets, and the image encoder at 8 bits."""
    from importlib.metadata import version

    from oneformer3d_training.simulator.assets import load_assets

    platforms = [f"--platform={name}_x86_64" for name in ("manylinux_2_28", "manylinux2014")]
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", "-d", OFFLINE]
    pins = [f"{name}=={version(name)}" for name in PACKAGES.split()] + ["spconv-triton"]
    subprocess.run([*download, f"--python-version={python}", *platforms, *pins], check=True)
    _store("assets", _coarse_assets(load_assets(furniture, assets)))
    _store("encoder", _quantised_encoder())
    print(f"{OFFLINE}: {sum(path.stat().st_size for path in OFFLINE.iterdir()) / 2**20:.0f} MiB")


@app.command()
def check(seconds: float = 240) -> None:
    """Run the benchmark, then the GPU tests. The exit status is 1 if either fails or runs out of time."""
    _unpack()
    tests = [f"test/test_{name}.py" for name in ("sparse", "engines", "replay", "segmenter", "authors")]
    commands = [*CLI, "benchmark", "--no-node"], [sys.executable, __file__, "pytest", "-q", "-m", "gpu", *tests]
    outcomes = [_run_for(command, seconds / len(commands)) for command in commands]
    raise typer.Exit(0 if all(outcomes) else 1)


@app.command()
def train(
    out: Path, steps: int, seconds: float = 570, rooms: int = 1200, seed: int = 10_000, engine: str = "triton"
) -> None:
    """Simulate rooms from `seed` on, train on from the bundled weights, and leave the weights in the folder `out`.

    If the time runs out, the last save is left there, with its learning rate not yet down to zero.
    """
    deadline = time.monotonic() + seconds
    _unpack()
    from oneformer3d_training.simulator.generate import Simulation
    from oneformer3d_training.writing import write_scenes

    seeds = {f"room{number:06}": number for number in range(seed, seed + rooms)}
    for outcome in write_scenes(WORK / "rooms", Simulation(assets=_restored_assets()), seeds, {}, None):
        if outcome.problem:
            print(outcome)
    run = WORK / f"run{seed}"
    options = ["--recipe=robot", "--stage=3", "--start=robot", f"--set=stages.2.seed={seed}", f"--steps={steps}"]
    options += ["--save-seconds=15", f"--engine={engine}", f"--workers={max(len(os.sched_getaffinity(0)) - 2, 1)}"]
    is_done = _run_for([*CLI, "train", WORK / "rooms", "-o", run, *options], deadline - time.monotonic())
    for weights in run.glob("stage3/last.safetensors"):
        shutil.copy(weights, out)
    raise typer.Exit(0 if is_done else 1)


def _run_for(command: list, seconds: float) -> bool:
    try:
        return subprocess.run(command, cwd=ROOT, timeout=seconds, check=False).returncode == 0
    except subprocess.TimeoutExpired:
        print(f"stopped after {seconds:.0f} s")
        return False


def _store(name: str, value: object) -> None:
    (OFFLINE / f"{name}.xz").write_bytes(lzma.compress(pickle.dumps(value), preset=1))


def _stored(name: str) -> Any:
    return pickle.loads(lzma.decompress((OFFLINE / f"{name}.xz").read_bytes()))


def _coarse_assets(assets: "Assets") -> tuple[dict, list]:
    from oneformer3d_training.simulator.models import decimate, with_pillows
    from oneformer3d_training.simulator.paint import TEXTURE_KIND

    def coarse(role: str, model: "Model") -> "Model":
        size = float((model.vertices.max(0) - model.vertices.min(0)).max())
        corners = model.vertices[model.faces].reshape(-1, 3)
        simple = decimate(corners, model.parts, min(PACKED_CELL, size / 20), model.uv)
        is_textured = model.paints[simple.parts, TEXTURE_KIND, None, None] > 0
        uv = (simple.uv * is_textured).clip(-1e4, 1e4).astype("float16")
        simple = replace(simple, vertices=simple.vertices.astype("float16"), paints=model.paints, uv=uv)
        return with_pillows(simple) if role == "bed" else simple

    textures = []
    for kind, image, size in assets.textures.entries():
        image.resize((PACKED_TEXTURE_SIDE,) * 2).save(file := io.BytesIO(), "JPEG", quality=75)
        textures.append((kind, file.getvalue(), size))
    return {role: [coarse(role, model) for model in models] for role, models in assets.catalogue.items()}, textures


def _restored_assets() -> "Assets":
    from PIL import Image

    from oneformer3d_training.simulator.assets import Assets
    from oneformer3d_training.simulator.textures import Textures

    catalogue, packed_textures = _stored("assets")
    textures = Textures()
    for kind, content, size in packed_textures:
        textures.add(kind, Image.open(io.BytesIO(content)), size)
    for models in catalogue.values():
        models[:] = [replace(m, vertices=m.vertices.astype("float32"), uv=m.uv.astype("float32")) for m in models]
    return Assets(catalogue, textures)


def _quantised_encoder() -> dict:
    """Each matrix as int8 with a scale for each row, and everything else as it is."""
    from safetensors.numpy import load_file

    from ros2_oneformer3d.checkpoints.encoder import find_encoder

    weights = {}
    for name, value in load_file(find_encoder()).items():
        scale = abs(value).max(-1, keepdims=True).clip(1e-12) / 127
        is_large = value.ndim in (2, 3) and value.size > 10_000
        weights[name] = ((value / scale).round().astype("int8"), scale) if is_large else (value, 1)
    return weights


def _unpack() -> None:
    """Make the packed wheels and encoder usable, here and in child processes."""
    from safetensors.numpy import save_file

    if not (WORK / "encoder").exists():
        for wheel in OFFLINE.glob("*.whl"):
            shutil.unpack_archive(wheel, WORK / "packages", "zip")
        (WORK / "encoder").mkdir(parents=True)
        weights = {name: (value * scale).astype("float32") for name, (value, scale) in _stored("encoder").items()}
        save_file(weights, WORK / "encoder" / "model.safetensors")
    paths = [str(path) for path in (ROOT, ROOT / "training", WORK / "packages")]
    sys.path[:0] = paths
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    os.environ["ONEFORMER3D_ENCODER"] = str(WORK / "encoder")


def _run_with_packed_encoder(program: str) -> None:
    """Run our command line or pytest in this process, with the 8-bit encoder's hash in place of the pinned one."""
    import hashlib
    import runpy

    from ros2_oneformer3d.checkpoints import encoder

    encoder._SHA256 = hashlib.sha256((WORK / "encoder" / "model.safetensors").read_bytes()).hexdigest()
    del sys.argv[1]
    runpy.run_module({"cli": "ros2_oneformer3d.cli.main", "pytest": "pytest"}[program], run_name="__main__")


if __name__ == "__main__":
    if sys.argv[1:2] in (["cli"], ["pytest"]):
        _run_with_packed_encoder(sys.argv[1])
    else:
        app()
