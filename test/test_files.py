import re

import numpy as np
import pytest
from PIL import Image

from ros2_oneformer3d import InputError
from ros2_oneformer3d.io.atomic import replacing
from ros2_oneformer3d.io.files import read_cloud, write_labelled
from ros2_oneformer3d.io.picture import draw_result, save_picture

XYZ, RGB = [[0.5, 1, 2], [3, 4, -5]], [[255, 0, 51], [0, 102, 0]]
PCD = "VERSION .7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F {}\nCOUNT 1 1 1 1\n"
PCD += "WIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA ascii\n"
PLY = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property double {axis}\n" for axis in "xyz")
PLY += "".join(f"property {{0}} {channel}\n" for channel in ("red", "green", "blue")) + "end_header\n"
TEXTS = {
    "words.pcd": PCD.format("U") + "0.5 1 2 16711731\n3 4 -5 26112\n",
    "floats.pcd": "# .PCD v0.7\n" + PCD.format("F") + "0.5 1 2 2.34181231e-38\n3 4 -5 3.65907055e-41\n",
    "bytes.ply": PLY.format("uchar") + "0.5 1 2 255 0 51\n3 4 -5 0 102 0\n",
    "shares.ply": PLY.format("float") + "0.5 1 2 1 0 0.2\n3 4 -5 0 0.4 0\n",
    "Größe.PLY": "\ufeff" + PLY.format("ushort") + "0.5 1 2 65535 0 13107\n3 4 -5 0 26214 0\n",
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(tmp_path, name, newline):
    (tmp_path / name).write_text(TEXTS[name], "utf-8", newline=newline)
    cloud = read_cloud(tmp_path / name)
    assert (cloud.xyz.tolist(), cloud.rgb.tolist()) == (XYZ, RGB)


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".npz"])
@pytest.mark.parametrize("shift", [np.float32(0), np.float64(6e6)])
def test_output_keeps_positions_colours_and_order(tmp_path, frame, result, suffix, shift):
    cloud = type(frame)(frame.xyz.astype(type(shift)) + shift, frame.rgb, frame.height)
    write_labelled(tmp_path / f"out{suffix}", cloud, result)
    back = read_cloud(tmp_path / f"out{suffix}")
    assert np.array_equal(back.xyz, cloud.xyz, equal_nan=True)
    assert np.array_equal(back.rgb, cloud.rgb)


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".npz"])
@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 0.999])
def test_a_cut_off_file_is_refused_in_one_line(tmp_path, frame, result, suffix, share):
    path = tmp_path / f"cut{suffix}"
    write_labelled(path, frame, result)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"^\S+cut\{suffix}: .*(cut off|whole|promises).*$"):
        read_cloud(path)


def test_a_pcd_declares_the_positions_that_pcl_and_open3d_read(tmp_path, frame, result):
    for shift, encoding in ((0, b"binary"), (np.float64(6e6), b"ascii")):
        write_labelled(tmp_path / "out.pcd", type(frame)(frame.xyz.astype(float) + shift), result)
        assert re.search(
            rb"FIELDS x y z .*SIZE 4 4 4 .*DATA " + encoding, (tmp_path / "out.pcd").read_bytes()[:400], re.S
        )


def test_an_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "objects.npz", xyz=np.array([{}], object))
    with pytest.raises(InputError, match="plain arrays"):
        read_cloud(tmp_path / "objects.npz")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "map").write_bytes(b"old")
    with pytest.raises(TypeError), replacing(tmp_path / "map") as file:
        file.writelines([b"new", None])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_the_picture_has_the_floor_below_the_walls(tmp_path, frame, result):
    save_picture(tmp_path / "room.png", draw_result(frame, result))
    labels = np.asarray(Image.open(tmp_path / "room.png"), int)[:, 640:1280]
    wall, floor = (np.nonzero(np.abs(labels - c.colour).sum(2) < 40)[0] for c in result.classes[:2])
    assert min(len(wall), len(floor)) > 5000
    assert floor.mean() > wall.mean() + 100
