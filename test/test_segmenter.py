import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from ros2_oneformer3d import InputError, Segmenter
from ros2_oneformer3d.geometry.patches import Patches
from ros2_oneformer3d.inference.measure import size_of_work
from ros2_oneformer3d.io.files import read_cloud


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(a @ b, -1, 1)))


def test_labels_a_room_that_it_never_saw(result, frame, truth, true_up):
    valid = np.isfinite(frame.xyz).all(1)
    assert np.mean(result.label[valid] == truth.label[valid]) > 0.8
    assert {"chair", "sofa", "door", "picture"} <= {item.name for item in result.instances}
    assert degrees_between(result.up, true_up) < 2


def test_result_keeps_its_contract(result, frame):
    invalid = ~np.isfinite(frame.xyz).all(1)
    arrays = result.semantic, result.instance, result.label, result.confidence
    assert [(array.dtype.name, len(array)) for array in arrays] == [
        (name, len(frame.xyz)) for name in ("uint16", "uint32", "uint16", "float32")
    ]
    assert invalid.any()
    assert np.array_equal(result.semantic == 65535, invalid)
    assert not result.instance[invalid].any()
    assert np.array_equal(result.label[result.instance == 0], result.semantic[result.instance == 0])
    assert [item.id for item in result.instances] == list(range(1, result.instance.max() + 1))
    assert np.all(np.diff(result.proposals.scores) <= 0)
    for item in result.instances:
        members = result.instance == item.id
        assert (members.sum(), set(result.label[members])) == (item.point_count, {item.label})
        assert np.allclose(item.box.rotation[:, 2], result.up)
        assert np.linalg.det(item.box.rotation) == pytest.approx(1)
        assert np.all(np.abs((frame.xyz[members] - item.box.center) @ item.box.rotation) < item.box.size / 2 + 0.05)


@pytest.mark.parametrize("angles", [(0, 0, 0), (180, 0, 0), (70, -40, 130)])
def test_the_frame_of_the_input_does_not_matter(segmenter, frame, truth, true_up, angles):
    rotation, shift = Rotation.from_euler("xyz", angles, degrees=True).as_matrix(), np.array([4e5, 6e6, 30])
    moved = segmenter.segment(frame.xyz @ rotation.T + shift, frame.rgb, rotation @ true_up, shift)
    valid = moved.label != 65535
    assert np.mean(moved.label[valid] == truth.label[valid]) > 0.8
    assert all(np.linalg.norm(item.box.center - shift) < 8 for item in moved.instances)


def test_up_is_found_in_body_axes_and_in_a_scan(segmenter, frame, truth, true_up):
    to_body = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
    assert degrees_between(segmenter.segment(frame.xyz @ to_body.T).up, to_body @ true_up) < 2
    assert degrees_between(segmenter.segment(truth.xyz - np.nanmean(truth.xyz, 0)).up, np.eye(3)[2]) < 2


def test_tensors_and_every_device_give_the_same_labels(device, frame, result):
    xyz, rgb = (torch.from_numpy(array).to(device) for array in (frame.xyz, frame.rgb))
    other = Segmenter.load("robot", device).segment(xyz, rgb, viewpoint=frame.viewpoint)
    assert np.mean(other.label == result.label) > (0.98 if device == "cuda" else 0.9999)


def test_one_colour_all_over_counts_as_none(segmenter, frame):
    plain, black = (segmenter.segment(frame.xyz, rgb) for rgb in (None, np.zeros_like(frame.rgb)))
    assert np.array_equal(plain.label, black.label)


def test_a_superpoint_is_labelled_as_one(segmenter, frame):
    cells = np.nan_to_num(frame.xyz // 0.15).astype(int) @ (10_000, 100, 1)
    grouped = segmenter.segment(frame.xyz, frame.rgb, superpoints=cells)
    valid = grouped.label != 65535
    assert len(np.unique(cells[valid] * 100 + grouped.label[valid])) == len(np.unique(cells[valid]))


def test_stray_points_are_invalid_and_change_little(segmenter, frame, result):
    xyz = frame.xyz.copy()
    xyz[:3] = [[1e9, 0, 0], [np.inf, 0, 0], [0, -3e38, -3e38]]
    strayed = segmenter.segment(xyz, frame.rgb, viewpoint=frame.viewpoint)
    assert strayed.label[:3].tolist() == [65535] * 3
    assert np.mean(strayed.label == result.label) > 0.85


@pytest.mark.parametrize(
    "xyz",
    [
        np.zeros((0, 3)),
        np.full((5, 3), np.nan),
        np.ones((1, 3)),
        np.zeros((50, 3)),
        np.outer(np.arange(99), [0, 0, 0.02]),
    ],
    ids=["empty", "all NaN", "one point", "one place", "a line"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_clouds(segmenter, xyz):
    tiny = segmenter.segment(xyz)
    assert np.array_equal(tiny.label == 65535, np.isnan(xyz[:, 0]))
    assert np.isfinite(tiny.confidence).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"xyz": np.zeros((3, 9))}, r"shape \(N, 3\), not \(3, 9\)"),
        ({"xyz": [["a", "b", "c"]]}, "must hold numbers"),
        ({"xyz": [[1, 2, 3], [1, 2]]}, "xyz"),
        ({"xyz": np.random.default_rng(0).uniform(0, 4000, (99, 3))}, "millimetres"),
        ({"rgb": np.zeros((9, 3))}, "uint8"),
        ({"rgb": np.zeros((8, 3), np.uint8)}, "8 rows, but xyz has 9"),
        ({"up": "w"}, "up must be"),
        ({"up": "--z"}, "up must be"),
        ({"up": [0, 0, 0]}, "up must be"),
        ({"viewpoint": [0, np.nan, 0]}, "viewpoint"),
        ({"within": (3, 1)}, "within must be"),
        ({"superpoints": np.zeros(9)}, "superpoints"),
    ],
)
def test_bad_input_is_refused_with_its_cause(segmenter, arguments, cause):
    with pytest.raises(InputError, match=cause):
        segmenter.segment(**{"xyz": np.ones((9, 3))} | arguments)


def test_a_cloud_with_no_flat_patch_takes_the_guess_for_up_without_arithmetic():
    guesses = np.eye(3)
    assert Patches.of(torch.ones(1, 3)).settle(guesses, 8) is guesses


def test_a_cloud_past_the_limit_is_refused(segmenter):
    with pytest.raises(InputError, match="this model takes 300,000"):
        segmenter.segment(np.random.default_rng(0).uniform(0, 20, (320_000, 3)), in_tiles=False)


def test_running_a_model_imports_neither_ros_nor_training():
    program = (
        "import sys; from ros2_oneformer3d import Segmenter; Segmenter.load().segment([[1, 2, 3]]);"
        "print(*{'rclpy', 'oneformer3d_training', 'embreex', 'typer', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_a_real_office(segmenter, real_clouds):
    cloud = read_cloud(real_clouds / "office1.pcd")
    office = segmenter.segment(cloud.xyz, cloud.rgb)
    names = np.array([*office.class_names, ""])[np.minimum(office.label, len(office.classes))].reshape(480, 640)
    assert (names[450, 330], names[80, 200], names[390, 200]) == ("floor", "wall", "chair")
    assert size_of_work(segmenter, replace(cloud, rgb=None))[1] < 11e9
    assert size_of_work(segmenter, cloud)[1] < 33e9  # The image encoder takes 22e9.
