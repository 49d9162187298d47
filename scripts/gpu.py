"""Tests, benchmarks and training on a borrowed GPU machine that has torch and SciPy, but no network and no ROS.

python scripts/gpu.py pack FURNITURE_FOLDER     at home: fills offline/, which travels with the checkout
python scripts/gpu.py check                     there: the GPU tests, then the benchmarks
python scripts/gpu.py train OUT SECONDS STEPS   there: goes on from the bundled weights; call it again to resume
"""

import lzma
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]
OFFLINE, WORK = ROOT / "offline", Path(tempfile.gettempdir(), "oneformer3d-gpu")
CLI = sys.executable, "-m", "ros2_oneformer3d.cli.main"
# Wheels are taken without what they depend on, which would bring NumPy and SciPy again.
PACKAGES = """annotated-doc annotated-types embreex hypothesis iniconfig markdown-it-py mdurl pillow pluggy plyfile
protobuf pydantic pydantic-core pygments pypcd4 pytest python-neo-lzf pyyaml rich shellingham sortedcontainers
tensorboardX threadpoolctl trimesh typer typing-extensions typing-inspection"""


def pack(furniture: str, python: str = "3.12") -> None:
    from importlib.metadata import version

    from oneformer3d_training.simulator.catalogue import decimate, load_catalogue

    platforms = [f"--platform={name}_x86_64" for name in ("manylinux_2_28", "manylinux2014")]
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", "-d", OFFLINE]
    pins = [f"{name}=={version(name)}" for name in PACKAGES.split()] + ["spconv-triton"]
    subprocess.run([*download, f"--python-version={python}", *platforms, *pins], check=True)
    coarse = {
        role: [decimate(model.vertices[model.faces].reshape(-1, 3), model.parts, cell=0.03) for model in models]
        for role, models in load_catalogue(Path(furniture)).items()
    }
    (OFFLINE / "furniture.xz").write_bytes(lzma.compress(pickle.dumps(coarse), preset=1))


def check() -> None:
    tests = [f"test/test_{name}.py" for name in ("sparse", "engines", "replay", "segmenter", "authors", "training")]
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu", *tests], cwd=ROOT, check=False)
    subprocess.run([*CLI, "benchmark", "--no-node"], check=True)

    from ros2_oneformer3d.checkpoints import Checkpoint, save_checkpoint
    from ros2_oneformer3d.model.network import OneFormer3D
    from ros2_oneformer3d.model.released import RELEASED

    # Untrained weights take the same time as the released ones, which would need a download.
    save_checkpoint(path := WORK / "scannet.safetensors", Checkpoint(OneFormer3D(RELEASED["scannet"]), "", ""))
    subprocess.run([*CLI, "benchmark", "--no-node", f"--model={path}"], check=True)


def train(out: str, seconds: str, steps: str, rooms: str = "3000") -> None:
    from oneformer3d_training.simulator.generate import Simulation
    from oneformer3d_training.writing import write_scenes

    simulation = Simulation(catalogue=pickle.loads(lzma.decompress((OFFLINE / "furniture.xz").read_bytes())))
    seeds = {f"room{seed:06}": seed for seed in range(10_000, 10_000 + int(rooms))}
    for outcome in write_scenes(WORK / "rooms", simulation, seeds, {}, None):
        if outcome.problem:
            print(outcome)
    options = ["--recipe=robot", "--start=robot", "--set=stages.0.seed=1", f"--steps={steps}", "--save-seconds=20"]
    workers = f"--workers={max(len(os.sched_getaffinity(0)) - 2, 1)}"
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(
            [*CLI, "train", WORK / "rooms", "-o", WORK / "run", *options, workers], check=True, timeout=float(seconds)
        )
    shutil.copy(WORK / "run" / "stage1" / "last.safetensors", out)


def _use_packed_wheels() -> None:
    if not (WORK / "packages").exists():
        for wheel in OFFLINE.glob("*.whl"):
            shutil.unpack_archive(wheel, WORK / "packages", "zip")
    paths = [str(path) for path in (ROOT, ROOT / "training", WORK / "packages")]
    sys.path[:0] = paths
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)


if __name__ == "__main__":
    if sys.argv[1] != "pack":
        _use_packed_wheels()
    {"pack": pack, "check": check, "train": train}[sys.argv[1]](*sys.argv[2:])
