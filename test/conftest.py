import importlib.util
import os
import platform
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

from oneformer3d_training.dice import Dice
from oneformer3d_training.simulator.camera import Sensor, walk
from oneformer3d_training.simulator.layouts import furnished_room
from oneformer3d_training.simulator.render import Renderer
from ros2_oneformer3d import Segmenter
from ros2_oneformer3d.classes import ROBOT_CLASSES
from ros2_oneformer3d.cli.main import main
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.ros.sandbox import go_private

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
go_private()
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

# On x86_64 rclpy can always be installed, so there its absence is a failure.
if platform.machine() != "x86_64" and not importlib.util.find_spec("rclpy"):
    collect_ignore = ["ros"]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter.load("robot", "cpu")


@pytest.fixture(scope="session")
def shot():
    """A camera's pose in a living room that no model was trained on, and its labelled frame in the room's axes."""
    dice = Dice(1_000_000)
    room = furnished_room(dice, {}, "living room")
    renderer = Renderer(dice, room, ROBOT_CLASSES)
    pose = walk(dice, room, 1)[0]
    return pose, renderer.frame(pose, Sensor(240, 180, np.radians(80), noise=0.0008))


@pytest.fixture(scope="session")
def truth(shot):
    return shot[1]


@pytest.fixture(scope="session")
def frame(shot):
    """That frame as the camera gives it: organised, in optical axes, with NaN where it saw nothing."""
    pose, scene = shot
    return Cloud(((scene.xyz - pose.position) @ pose.rotation).astype(np.float32), scene.rgb, 180, np.zeros(3))


@pytest.fixture(scope="session")
def true_up(shot):
    return shot[0].rotation[2]


@pytest.fixture(scope="session")
def result(segmenter, frame):
    return segmenter.segment(frame.xyz, frame.rgb, viewpoint=frame.viewpoint)


@pytest.fixture(scope="session")
def real_clouds():
    folder = Path(__file__).parents[2] / "shared" / "clouds"
    if not folder.is_dir():
        pytest.skip("the real clouds are other people's files, kept outside the project")
    return folder


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command line in an empty folder; gives its exit status, or its one line of error, and its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["oneformer3d", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run
