"""What must hold before any cloud is read: the dependencies' bounds, and the process's settings."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from torch.torch_version import TorchVersion

JETPACK_6_TORCH = "2.5.0a0+872d972e41.nv24.08"
# It prints a variable as a library would find it, and stops there.
WATCH_IMPORT = """
import os, runpy, sys
executable, library, variable, *sys.argv[1:] = sys.argv[1:]
class Watcher:
    def find_spec(name, *_):
        if name == library:
            print(os.environ.get(variable), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Watcher)
runpy.run_module(f"ros2_oneformer3d.{executable}.main", run_name="__main__")
"""


def test_no_extra_makes_pip_replace_jetpacks_torch():
    bounds = re.findall(r'"(torch[<>=][^"]*)"', (Path(__file__).parents[1] / "setup.py").read_text())
    assert bounds
    assert all(Requirement(bound).specifier.contains(JETPACK_6_TORCH, prereleases=True) for bound in bounds)


@pytest.mark.parametrize("version", [JETPACK_6_TORCH, "2.6.0+cu124", "2.10.0"])
def test_training_on_an_old_torch_names_the_version(run, monkeypatch, version):
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    status, _ = run("train", "rooms", "-o", "run")
    assert status == f"error: train needs torch 2.11 or later, and this is {version}"


def test_training_takes_nvidias_pre_release_of_a_new_torch(run, monkeypatch):
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.11.0a0+eb65b36914.nv26.02"))
    status, _ = run("train", "rooms", "-o", "run")
    assert "rooms" in status


@pytest.mark.parametrize("command", [["ros"], ["cli", "segment", "room.ply"], ["cli", "benchmark"]], ids=" ".join)
@pytest.mark.parametrize(
    ("library", "variable", "value"),
    [("numpy", "OPENBLAS_THREAD_TIMEOUT", "4"), ("torch", "OMP_WAIT_POLICY", "PASSIVE")],
)
def test_an_executable_is_tuned_before_its_libraries_load(command, library, variable, value):
    environment = {name: text for name, text in os.environ.items() if name != variable}
    program = [sys.executable, "-c", WATCH_IMPORT, command[0], library, variable, *command[1:]]
    assert subprocess.check_output(program, env=environment, text=True).strip() == value
