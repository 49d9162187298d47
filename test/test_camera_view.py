"""From a cloud to its camera's image, and what the model makes of it."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.transform import Rotation

from oneformer3d_training.dice import Dice
from oneformer3d_training.simulator.camera import Sensor
from ros2_oneformer3d.geometry.camera_view import CameraView
from ros2_oneformer3d.geometry.flying_pixels import without_flying_pixels
from ros2_oneformer3d.geometry.organised import find_viewpoint
from ros2_oneformer3d.geometry.voxels import find_voxels
from ros2_oneformer3d.io.files import read_cloud
from ros2_oneformer3d.model.config import ROBOT
from ros2_oneformer3d.model.outlines import refine_outlines

OPTICAL_UP = np.array([0.0, -1, 0])
ORIGIN = np.zeros(3)


def view_of(xyz, rgb=None, viewpoint=ORIGIN, up=OPTICAL_UP):
    colours = None if rgb is None else torch.tensor(rgb)
    return CameraView.of(torch.tensor(xyz, dtype=torch.float32), colours, viewpoint, up, ROBOT)


def agreement(first, second):
    return np.mean(first.label == second.label)


@pytest.mark.parametrize(("seed", "width"), enumerate([160, 320, 640, 1280]))
def test_the_image_is_rebuilt_at_any_resolution_in_any_axes_and_order(seed, width):
    dice = Dice(seed)
    picture = Image.fromarray(dice.integers(256, size=(6, 8, 3), dtype=np.uint8))
    rays = Sensor(width, width * 3 // 4).rays()
    xyz = (rays * (2 + rays[..., :1])).reshape(-1, 3)
    rgb = np.asarray(picture.resize(rays.shape[1::-1], Image.Resampling.BILINEAR)).reshape(-1, 3)
    kept = dice.permutation(len(xyz))[: len(xyz) * 9 // 10]
    turn, place = Rotation.random(random_state=seed).as_matrix(), dice.normal(0, 5, 3)
    image = view_of(xyz[kept] @ turn.T + place, rgb[kept], place, turn @ OPTICAL_UP).image.numpy()
    assert image.shape == (252, 336, 3)
    assert np.abs(image - np.asarray(picture.resize((336, 252), Image.Resampling.BILINEAR), float)).mean() < 5


@pytest.mark.parametrize("roll", [30, 90, 180, 270])
def test_a_rolled_camera_gives_an_upright_image(roll):
    xyz = 2 * Sensor(320, 240).rays().reshape(-1, 3)
    up = Rotation.from_euler("z", roll, degrees=True).apply(OPTICAL_UP)
    image = view_of(xyz, np.where(xyz @ up > 0, 220, 40).astype(np.uint8)[:, None].repeat(3, 1), up=up).image.numpy()
    height = len(image)
    assert np.median(image[: height * 2 // 5]) == 220
    assert np.median(image[-height * 2 // 5 :]) == 40


def test_a_lidar_a_fused_map_and_a_sparse_cloud_give_no_image():
    dice = Dice(0)
    rgb = dice.integers(256, size=(50_000, 3), dtype=np.uint8)
    all_around = dice.normal(size=(50_000, 3))
    assert view_of(3 * all_around / np.linalg.norm(all_around, axis=1, keepdims=True), rgb) is None
    three_walls = np.column_stack([dice.uniform(-1, 1, (50_000, 2)), dice.choice([3, 4, 6], 50_000)])
    assert view_of(three_walls, rgb) is None
    assert view_of(Sensor(64, 48).rays().reshape(-1, 3), rgb[: 64 * 48]).image is None
    scattered = np.column_stack([dice.uniform(-1, 1, (15_000, 2)), np.full(15_000, 2)])
    assert view_of(scattered, np.where(scattered > 0, 200, 50).astype(np.uint8)).image is None


def test_flying_pixels_go_to_the_nearer_surface_and_a_thin_pole_stays():
    rays = Sensor(640, 480, np.radians(50)).rays()
    column = np.arange(640)
    edge = 310 + np.arange(480)[:, None] * 0.043
    depth = np.interp(column - edge, [0, 6], [1.52, 3.52])  # a near wall, a smeared edge and a far wall
    depth[:, 500:505] = 2.52  # a pole 2 cm thick
    xyz = torch.tensor((rays * depth[..., None]).reshape(-1, 3), dtype=torch.float32)
    keys, point_voxel = find_voxels(xyz, ROBOT.input)
    kept, new_voxel, is_on_surface = without_flying_pixels(
        view_of(xyz.numpy()).camera, xyz, keys, point_voxel, ROBOT.input
    )
    is_on_surface = is_on_surface.view(480, 640)
    is_flying = torch.from_numpy((depth > 1.6) & (depth < 2))
    assert is_on_surface[is_flying].float().mean() < 0.05
    assert is_on_surface[:, 500:505].float().mean() > 0.9
    assert is_on_surface[:, :310].float().mean() > 0.99
    assert torch.equal(kept[new_voxel][is_on_surface.ravel()], keys[point_voxel][is_on_surface.ravel()])
    voxel_depth = torch.zeros(len(kept)).index_put_((new_voxel[is_on_surface.ravel()],), xyz[is_on_surface.ravel(), 2])
    assert (voxel_depth[new_voxel.view(480, 640)[is_flying & ~is_on_surface]] < 1.6).all()


def test_an_outline_moves_to_where_the_voxels_put_it_and_empties_no_token():
    """Twelve voxels in a row make three tokens, of the classes 0, 1 and 2. The voxels see only 0 and 1."""
    row = torch.arange(12)
    neighbours = torch.stack([row - 1, row, torch.where(row < 11, row + 1, -1)])
    logits = 5.0 * torch.nn.functional.one_hot((row >= 2).long(), 3)
    tokens = refine_outlines(torch.tensor([0] * 4 + [1] * 6 + [2] * 2), neighbours, torch.arange(3), logits, margin=1)
    assert tokens.tolist() == [0] * 2 + [1] * 8 + [2] * 2


def test_an_organised_frame_shows_where_its_camera_stood(frame, shot):
    pose, in_room = shot
    assert find_viewpoint(frame.xyz.reshape(frame.height, -1, 3)).tolist() == [0, 0, 0]
    np.testing.assert_allclose(find_viewpoint(in_room.xyz.reshape(frame.height, -1, 3)), pose.position, atol=0.01)
    assert find_viewpoint(np.full((4, 4, 3), np.nan)).tolist() == [0, 0, 0]


def test_organised_and_flat_frames_get_the_image_and_the_same_labels(segmenter, frame, result):
    shape = frame.height, -1, 3
    organised = segmenter.segment(np.nan_to_num(frame.xyz).reshape(shape), frame.rgb.reshape(shape))
    is_valid = np.isfinite(frame.xyz).all(1)
    from_a_file = segmenter.segment(frame.xyz[is_valid], frame.rgb[is_valid])
    assert all("image" in each.seconds for each in (result, organised, from_a_file))
    assert agreement(organised, result) == 1
    assert np.mean(from_a_file.label == result.label[is_valid]) > 0.97


@pytest.mark.parametrize("exposure", [0.02, 60])
def test_a_black_or_blown_out_image_is_not_used(segmenter, frame, exposure):
    rgb = (frame.rgb * float(exposure)).clip(0, 255).astype(np.uint8)
    spoilt = segmenter.segment(frame.xyz, rgb, viewpoint=frame.viewpoint)
    assert agreement(spoilt, segmenter.segment(frame.xyz, viewpoint=frame.viewpoint)) == 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("five_people", {"person": 5}),
        ("milk_cartoon_all_small_clorox", {"item": 3}),
        ("table_scene_mug_stereo_textured", {"item": 1}),
    ],
)
def test_people_and_small_things_in_real_frames(segmenter, real_clouds, name, expected):
    cloud = read_cloud(real_clouds / f"{name}.pcd")
    found = segmenter.segment(*(array.reshape(cloud.height, -1, 3) for array in (cloud.xyz, cloud.rgb))).instances
    assert {kind: sum(item.name == kind for item in found) for kind in expected} == expected
