from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from ros2_oneformer3d import InputError
from ros2_oneformer3d.io.pointcloud2 import decode

FLOAT32, FLOAT64, UINT32 = 7, 8, 6


def message(fields, data, width, height=1, point_step=12, row_step=0, is_bigendian=False):
    fields = [SimpleNamespace(name=name, offset=offset, datatype=code, count=1) for name, offset, code in fields]
    return SimpleNamespace(**locals())


XYZ = [("x", 0, FLOAT32), ("y", 4, FLOAT32), ("z", 8, FLOAT32)]


@given(
    order=st.permutations(["x", "y", "z", "colour", "intensity"]),
    gaps=st.lists(st.integers(0, 5), min_size=5, max_size=5),
    colour=st.sampled_from([("rgb", FLOAT32), ("rgb", UINT32), ("rgba", UINT32), ("rgba", FLOAT32), None]),
    precision=st.sampled_from([FLOAT32, FLOAT64]),
    endian=st.sampled_from("<>"),
    padding=st.sampled_from([0, 0, 3, 16]),
    shape=st.tuples(st.integers(1, 4), st.integers(1, 5)),
    wrong_row_step=st.sampled_from([0, 1, 999]),
)
def test_every_layout_gives_the_same_points(order, gaps, colour, precision, endian, padding, shape, wrong_row_step):
    height, width = shape
    random = np.random.default_rng(0)
    xyz, argb = random.normal(size=(height * width, 3)).astype("f4"), random.integers(0, 256, (height * width, 4), "u1")
    argb[0] = 255, 160, 0, 1  # as a float, a NaN
    values = {axis: xyz[:, i].astype(endian + ("f4" if precision == FLOAT32 else "f8")) for i, axis in enumerate("xyz")}
    values |= {"colour": argb.view(">u4")[:, 0].astype(endian + "u4"), "intensity": xyz[:, 0].copy()}
    blocks, fields = [], []
    for name, gap in zip(order, gaps, strict=True):
        if declared := {"colour": colour, "intensity": (name, FLOAT32)}.get(name, (name, precision)):
            fields.append((declared[0], sum(block.shape[1] for block in blocks), declared[1]))
        blocks += [values[name].view("u1").reshape(len(xyz), -1), np.full((len(xyz), gap), 255, "u1")]
    points = np.hstack(blocks)
    rows = np.pad(points.reshape(height, -1), ((0, 0), (0, padding)))
    row_step = rows.shape[1] if padding else wrong_row_step

    cloud = decode(message(fields, rows.tobytes(), width, height, points.shape[1], row_step, endian == ">"))

    assert np.array_equal(cloud.xyz, xyz)
    assert np.array_equal(cloud.rgb, argb[:, 1:]) if colour else cloud.rgb is None
    assert cloud.height == height


@given(
    fields=st.lists(
        st.tuples(st.sampled_from(["x", "y", "z", "rgb", "r", "g", "b", ""]), st.integers(0, 20), st.integers(0, 9))
    ),
    complete=st.booleans(),
    numbers=st.tuples(
        st.integers(0, 3), st.integers(0, 3), st.sampled_from([0, 12, 24, 2**32 - 1]), st.integers(0, 99)
    ),
    excess=st.sampled_from([0, 0, 0, -1, 7]),
)
def test_any_message_is_decoded_or_refused(fields, complete, numbers, excess):
    width, height, step, _ = numbers
    data = bytes(max(min(width * height * step, 999) + excess, 0))
    try:
        cloud = decode(message(XYZ * complete + fields, data, *numbers))
    except InputError as error:
        refusal = str(error)
    else:
        refusal = ""
        assert cloud.xyz.shape == (width * height, 3)
    assert "\n" not in refusal


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (message(XYZ, bytes(100), 10), "has 100 bytes, but 10 x 1 points of 12 bytes need 120"),
        (message(XYZ, b"", 0, point_step=2**32 - 1), "point_step of 4294967295"),
        (message([], bytes(12), 1), "no x, y and z fields"),
        (message(XYZ[:2], bytes(12), 1), "no field 'z'"),
        (message(XYZ, bytes(10), 1, point_step=10), "overruns the point_step"),
        (message([*XYZ, ("rgb", 12, FLOAT64)], bytes(20), 1, point_step=20), "4-byte word"),
    ],
)
def test_a_broken_message_names_its_fault(broken, cause):
    with pytest.raises(InputError, match=cause):
        decode(broken)


def test_fillers_and_far_points_are_left_out_but_the_lower_half_is_kept(segmenter):
    xyz = np.array([[0, 0, 0], [1, 0, -1], [np.inf, 0, 0], [3e38, 3e38, 0], [0, 0, 11]], "f4")
    cloud = decode(message(XYZ, xyz.tobytes(), 5))
    assert (segmenter.segment(cloud.xyz, within=(0.05, 10)).label != 65535).tolist() == [False, True, *[False] * 3]
    assert np.array_equal(cloud.xyz, xyz)


def test_a_real_message_with_an_unaligned_step(real_clouds):
    data = (real_clouds / "cloudini_dds_message.bin").read_bytes()
    lidar = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, "sensor_msgs/msg/PointCloud2")
    assert lidar.point_step == 26
    assert np.array_equal(decode(lidar).xyz, lidar.data.reshape(-1, 26)[:, :12].copy().view("f4"), equal_nan=True)
