"""Which pose a cloud gets, and the true cause when it gets none. The node's pose topic and a bag's TF share this."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ros2_oneformer3d.geometry.pose_history import PoseHistory
from ros2_oneformer3d.io.bags.transforms import Transforms
from ros2_oneformer3d.scene.poses import base_by_tf, fix_by_tf
from ros2_oneformer3d.scene.problems import Cause

SECOND = 10**9


def numbers(x, yaw=0.0):
    return np.array([x, 0, 0, *Rotation.from_euler("z", yaw).as_quat()])


def add(transforms, parent, child, x, stamp=0.0, recorded_at=None, is_static=False):
    time = SimpleNamespace(sec=int(stamp), nanosec=round(stamp % 1 * SECOND))
    motion = SimpleNamespace(translation=SimpleNamespace(x=x, y=0, z=0), rotation=SimpleNamespace(x=0, y=0, z=0, w=1))
    message = SimpleNamespace(
        header=SimpleNamespace(frame_id=parent, stamp=time), child_frame_id=child, transform=motion
    )
    transforms.add(message, round((stamp if recorded_at is None else recorded_at) * SECOND), is_static)


def fix(transforms, stamp, recorded_at):
    look_up = partial(transforms.look_up, "camera", round(stamp * SECOND), round(recorded_at * SECOND))
    return fix_by_tf(look_up, "camera", "odom", 0.1)


def test_poses_are_interpolated_and_a_looping_bag_starts_them_afresh():
    history = PoseHistory("odometry", most=10)
    for tenths in (50, 52):
        history.add(tenths * SECOND // 10, 0, numbers(tenths, tenths - 50))
    found = history.at(51 * SECOND // 10, 0)
    assert (found.pose.position[0], found.pose.angle, found.age) == pytest.approx([51, 1, 0])
    assert history.at(55 * SECOND // 10, 0).age == pytest.approx(0.3)
    history.add(SECOND // 10, 0, numbers(0))
    assert history.at(51 * SECOND // 10, 0).age == 5


@pytest.mark.parametrize(("pose_stamp", "cloud_stamp"), [(0, 0), (0, 70), (7, 0), (7, 7)])
def test_where_stamps_tell_nothing_the_newest_pose_counts(pose_stamp, cloud_stamp):
    transforms = Transforms()
    for second in range(100, 104):
        add(transforms, "odom", "camera", second, pose_stamp, recorded_at=second)
    found = [fix(transforms, cloud_stamp, second + 0.5).pose.position[0] for second in range(100, 104)]
    assert found == [100, 101, 102, 103]


@pytest.mark.parametrize(
    ("last_x", "stamp", "recorded_at", "cause"),
    [
        (1, 100.95, 101, None),
        (1, 101.05, 101, None),
        (1, 101.5, 101.5, Cause.LATE_POSE),
        (1, 110, 110, Cause.POSES_STOPPED),
        (1, 191, 110, Cause.POSES_STOPPED),
        (1, 0, 110, Cause.POSES_STOPPED),
        (1, 1.7e9, 101, Cause.OTHER_CLOCK),
        (1, 5, 110, Cause.OTHER_CLOCK),
        (np.nan, 110, 110, Cause.INVALID_POSE),
        (np.inf, 101, 101, Cause.INVALID_POSE),
        (np.nan, 100.25, 100.25, None),
    ],
)
def test_the_true_cause_of_a_missing_pose(last_x, stamp, recorded_at, cause):
    transforms = Transforms()
    add(transforms, "base_link", "camera", 0.2, is_static=True)
    for time, x in ((100, 0), (100.5, 0.5), (101, last_x)):
        add(transforms, "odom", "base_link", x, time)
    found = fix(transforms, stamp, recorded_at)
    assert (found.problem and found.problem.cause) == cause
    assert (found.pose is None) == (cause is not None)


@pytest.mark.parametrize("prefix", ["", "robot1/"])
def test_the_base_is_the_footprint_if_there_is_one(prefix):
    transforms = Transforms()
    camera = f"{prefix}camera"
    look_up = partial(transforms.look_up, camera, SECOND, SECOND)
    assert base_by_tf(look_up, camera, "map") is None
    add(transforms, f"{prefix}base_link", camera, 1, is_static=True)
    assert base_by_tf(look_up, camera, "map").frame == f"{prefix}base_link"
    add(transforms, f"{prefix}base_link", f"{prefix}base_footprint", 0.25, is_static=True)
    base = base_by_tf(look_up, camera, "map")
    assert (base.frame, base.pose.position[0]) == (f"{prefix}base_footprint", 0.75)
