"""The labels of a still camera hold still, and yet follow a real change."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import CHAIR, CLASSES, HERE, PERSON, WALL, Camera, boards, labelled

from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.scene.label_filter import LabelFilter
from ros2_oneformer3d.scene.poses import CloudHeader, Fix
from ros2_oneformer3d.scene.stream import Options, Stream
from ros2_oneformer3d.scene.world import World

CHAIR_SEEN = boards((0, CHAIR))
IS_CHAIR = CHAIR_SEEN.label == CHAIR
CHAIR_MISSED = labelled(CHAIR_SEEN.voxel_xyz, np.full(len(IS_CHAIR), WALL), np.zeros(len(IS_CHAIR), int))


@pytest.mark.parametrize("pose", [HERE, None])
def test_one_odd_frame_changes_no_label_and_a_lasting_change_is_followed(pose):
    camera = Camera(World(CLASSES, "map", 100_000))
    camera.see(CHAIR_SEEN, pose, times=3)
    assert np.array_equal(camera.see(CHAIR_MISSED, pose).label, CHAIR_SEEN.label)
    if pose is None:  # With a pose, the map has a say too.
        assert (camera.see(CHAIR_MISSED, pose, times=6).label == WALL).all()


def test_a_new_surface_a_person_and_a_new_view_are_not_delayed():
    person = labelled(CHAIR_SEEN.voxel_xyz, np.where(IS_CHAIR, PERSON, WALL), IS_CHAIR.astype(int))
    step = Pose(position=np.array([0, 0.1, 0]))
    for before, after, motion in (
        (boards(), CHAIR_SEEN, HERE),
        (CHAIR_SEEN, person, HERE),
        (CHAIR_MISSED, CHAIR_SEEN, step),
    ):
        labels = LabelFilter()
        labels.filter(before, HERE)
        assert np.array_equal(labels.filter(after, motion).label, after.label)


def test_sensor_noise_changes_few_labels_of_a_still_camera(segmenter, frame):
    random = np.random.default_rng(0)
    stream = Stream(segmenter, World(CLASSES, "map", 100_000))
    labels = []
    for number in range(4):
        xyz = frame.xyz * (1 + 0.0015 * frame.xyz[:, 2:] * random.standard_normal((len(frame.xyz), 1), np.float32))
        cloud = replace(frame, xyz=xyz)
        labels.append(
            stream.process(cloud, CloudHeader("camera", number + 1), lambda _: Fix("map"), Options()).result.label
        )
    assert np.mean(labels[-1] != labels[-2]) < 0.03


def test_other_axes_and_survey_coordinates_give_the_same_labels(segmenter, frame, result):
    x_forward = frame.xyz[:, [2, 0, 1]] * np.array([1, -1, -1], np.float32)
    offset = np.array([500_000.0, 4_000_000, 30])
    for xyz, viewpoint in ((x_forward, np.zeros(3)), (frame.xyz + offset, offset)):
        assert np.mean(segmenter.segment(xyz, frame.rgb, viewpoint=viewpoint).label == result.label) > 0.99
