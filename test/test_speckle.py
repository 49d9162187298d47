from dataclasses import replace

import numpy as np
import pytest
from raycast import HINTS, SCENES, Block, shoot

from ros2_oneformer3d import InputError
from ros2_oneformer3d.geometry.points import Points
from ros2_oneformer3d.geometry.speckle import CleanCloud

SENSOR = np.zeros(3)


def at_random_depths(xyz, farthest):
    return xyz / xyz[:, 2:] * np.random.default_rng(0).uniform(0.4, farthest, (len(xyz), 1))


@pytest.fixture(scope="module")
def wired():
    """A VGA frame of a pallet, with a wire of 4 mm across the view."""
    return shoot([*SCENES["pallet, 14 cm"](1.5), Block((2, -2, 0.3), (2.004, 2, 0.304))], 0.8, 25, width=640)


def test_speckle_is_spared_the_network_and_stays_an_obstacle(segmenter, wired):
    is_speckle = np.random.default_rng(1).random(len(wired.xyz)) < 0.05
    xyz = np.where(is_speckle[:, None], at_random_depths(wired.xyz, 10), wired.xyz)
    hint = HINTS["base_link 15 cm up"](wired)
    clean, speckled = (
        segmenter.segment(cloud, None, wired.mount.up, SENSOR, ground=hint) for cloud in (wired.xyz, xyz)
    )
    assert len(speckled.voxel_xyz) < 1.2 * len(clean.voxel_xyz)
    assert len(speckled.token_points) < 1.3 * len(clean.token_points)
    assert np.array_equal(speckled.label == 65535, np.isnan(xyz[:, 0]))
    assert np.mean((speckled.is_ground == clean.is_ground)[~is_speckle]) > 0.99

    heights = np.where(is_speckle, wired.mount.apply(xyz)[:, 2], wired.heights)
    kept, obstacles, _, _ = replace(wired, xyz=xyz, heights=heights).tally(speckled.is_ground)
    assert kept == obstacles
    is_floating = is_speckle & (heights < -0.5)
    assert np.mean(speckled.label[is_floating] == speckled.class_names.index("other")) > 0.99
    assert np.mean(speckled.confidence[is_floating] == 0) > 0.99


@pytest.mark.parametrize("farthest", [4, 10, 60])
@pytest.mark.parametrize("in_tiles", [False, True])
def test_a_frame_of_random_depth_is_refused_before_the_network(segmenter, wired, monkeypatch, farthest, in_tiles):
    monkeypatch.setattr(segmenter, "engine", None)
    with pytest.raises(InputError, match="the frame is noise"):
        segmenter.segment(at_random_depths(wired.xyz, farthest), viewpoint=SENSOR, in_tiles=in_tiles)


def test_a_hall_through_a_noisy_stereo_camera_is_not_refused(segmenter):
    hall = [Block((-3, -20, -1), (20, 20, 0)), Block((7.5, -20, 0), (8, 20, 9))]
    shot = shoot(hall, 1.2, 0, noise=0.005, width=640)
    cloud = CleanCloud.of(Points.valid_among(shot.xyz, None, segmenter.device, viewpoint=SENSOR), needs_patches=True)
    assert len(cloud.patches.occupied) > 20_000
    assert len(cloud.kept.xyz) > 0.9 * len(shot.xyz)
