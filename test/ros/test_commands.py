import re
import subprocess
import sys

from PIL import Image


def oneformer3d(folder, *arguments):
    command = [sys.executable, "-m", "ros2_oneformer3d.cli.main", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def test_demo(tmp_path):
    demo = oneformer3d(tmp_path, "demo", "--seconds", "2", "--no-rviz")
    assert demo.returncode == 0, demo.stderr
    assert len(re.findall(r"of 10 Hz .*table", demo.stdout)) == 2
    assert len(Image.open(tmp_path / "demo.png").getcolors(10**6)) > 1000


def test_demo_says_why_the_node_did_not_start(tmp_path):
    demo = oneformer3d(tmp_path, "demo", "--model", "no: such # file", "--no-rviz")
    assert demo.returncode == 1
    assert "'no: such # file' is neither a file" in demo.stderr
    assert "Traceback" not in demo.stderr


def test_benchmark(tmp_path):
    benchmark = oneformer3d(tmp_path, "benchmark", "--frames", "2")
    assert benchmark.returncode == 0, benchmark.stderr
    assert re.search(
        r"peak memory \d.*76,800 points.*GFLOP.*network +\d.*round trip +\d.*floor +\d.*U-Net, spconv +\d[^\n]+x",
        benchmark.stdout,
        re.DOTALL,
    )
