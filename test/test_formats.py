"""Files as people save them give the clean file's points, or a message that names the cause."""

import laspy
import numpy as np
import pytest
from PIL import Image

from ros2_oneformer3d import InputError
from ros2_oneformer3d.io.cloud import Hints
from ros2_oneformer3d.io.files import read_cloud, write_labelled

XYZ, RGB = [[0.5, 1, 2], [3, 4.25, -5], [6e6 + 0.001, 7, 8]], [[255, 204, 153], [51, 102, 51], [0, 0, 51]]
ROWS = "0.5 1 2 255 204 153\n3 4.25 -5 51 102 51\n6000000.001 7 8 0 0 51\n"


def with_columns(before="", after=""):
    return "".join(
        f"{' '.join(row[:3])} {before} {' '.join(row[3:])} {after}\n" for row in map(str.split, ROWS.splitlines())
    )


TEXTS = {
    "plain.xyz": ROWS,
    "aligned.TXT": "  " + ROWS.replace(" ", "   \t") + "\n\n",
    "shares.xyzrgb": "0.5 1 2 1 0.8 0.6\n3 4.25 -5 0.2 0.4 0.2\n6000000.001 7 8 0 0 0.2",
    "wide.xyz": "0.5 1 2 65535 52428 39321\n3 4.25 -5 13056 26112 13056\n6.000000001e6 7 8 0 0 13107",
    "header.csv": "\ufeffX (m), Y (m), Z (m), R, G, B\n" + ROWS.replace(" ", ", "),
    "Größe.csv": "Küche, 2. Stock\n\nx;y;z;red;green;blue\n" + ROWS.replace(" ", ";").replace(".", ",") + ";;;;;\n",
    "tabs.tsv": ROWS.replace(" ", "\t").replace(".", ","),
    "quoted.csv": "".join('"' + row.replace(".", ",").replace(" ", '","') + '"\n' for row in ROWS.splitlines()),
    "trailing.csv": "x,y,z,r,g,b,\n" + ROWS.replace(" ", ",").replace("\n", ",\n"),
    "cloudcompare.asc": "//X Y Z R G B Nx Ny Nz\n3\n" + with_columns(after="0 0 1"),
    "normals.txt": "# 1 2 3 exported\n" + with_columns(before="0 0.6 0.8"),
    "label.txt": with_columns(after="900"),
    "leica.pts": "3\n" + with_columns(before="100"),
    "two scans.pts": "1\n" + with_columns(before="-7").replace("\n", "\n2\n", 1),
    "pandas.csv": ",name,x,y,z,r,g,b\n" + "".join(f"7,desk,{row}\n" for row in ROWS.replace(" ", ",").split()),
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text(tmp_path, name, newline):
    (tmp_path / name).write_text(TEXTS[name], "utf-8", newline=newline)
    cloud = read_cloud(tmp_path / name)
    assert (cloud.xyz.tolist(), cloud.rgb.tolist()) == (XYZ, RGB)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.xyz", b"", "row of numbers"),
        ("utf16.txt", ROWS.encode("utf-16"), "UTF-8"),
        ("cut.xyz", ROWS[:-8].encode(), "cut off"),
        ("cut.pts", b"4\n" + ROWS.encode(), "promises 4"),
        ("word.xyz", ROWS.replace("4.25", "four").encode(), "row 2 has 'four' in column 2"),
        ("sheet.csv", b"x,y,z,r,g,b\n#N/A,1,2,3,4,5\n1,2,3,4,5,6\n", "row 1 has '#N/A' in column 1"),
        ("ragged.xyz", (ROWS + "1 2 3 4 5 6 7 8\n").encode(), "not all alike"),
        ("either.txt", b"0 0 0 9 20 30 40\n1 1 1 50 60 70 80\n", "4 to 6 or 5 to 7: name them"),
        ("kitti.bin", np.linspace(-9, 9, 24, dtype="f4").tobytes(), "--columns"),
        ("cut.bin", bytes(100), "cut off"),
        ("cut.npy", b"\x93NUMPY\x01", "not a whole npy"),
        ("text.las", ROWS.encode(), "no LAS file"),
        ("text.png", ROWS.encode(), "no image"),
    ],
)
def test_a_fault_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_cloud(tmp_path / name)


def test_columns_settle_a_doubt_and_normals_are_no_colour(tmp_path):
    (tmp_path / "a.txt").write_text("0 0 0 9 20 30 40\n1 1 1 50 60 70 80\n")
    assert read_cloud(tmp_path / "a.txt", Hints(columns=tuple("xyz_rgb"))).rgb[0].tolist() == [20, 30, 40]
    (tmp_path / "b.xyz").write_text("0 0 0 0 0 1\n1 1 1 0 0.6 0.8\n")
    assert read_cloud(tmp_path / "b.xyz").rgb is None


def test_arrays(tmp_path):
    table = np.hstack([XYZ, RGB])
    np.save(tmp_path / "a.npy", table)
    table.astype("f4").tofile(tmp_path / "a.bin")
    for name, dtype in (("a.npy", "f8"), ("a.bin", "f4")):
        cloud = read_cloud(tmp_path / name)
        assert (cloud.xyz.tolist(), cloud.rgb.tolist()) == (np.array(XYZ, dtype).tolist(), RGB)
    np.save(tmp_path / "turned.npy", np.zeros((3, 99)))
    with pytest.raises(InputError, match="a row for each point"):
        read_cloud(tmp_path / "turned.npy")


@pytest.mark.parametrize("suffix", [".las", ".LAZ"])
def test_las_keeps_order_colours_and_all_that_its_input_had(tmp_path, frame, result, suffix):
    cloud = type(frame)(frame.xyz + np.array([5e5, 6e6, 0]), frame.rgb)
    write_labelled(tmp_path / f"first{suffix}", cloud, result)
    survey = laspy.read(tmp_path / f"first{suffix}")
    assert survey.header.are_points_compressed == (suffix == ".LAZ")
    survey.intensity = np.arange(len(frame.xyz)) % 999
    survey.write(tmp_path / "survey.las")
    back = read_cloud(tmp_path / "survey.las")
    np.testing.assert_allclose(back.xyz, cloud.xyz, rtol=0, atol=1e-8)
    assert np.array_equal(back.rgb, frame.rgb)
    write_labelled(path := tmp_path / f"second{suffix}", back, result)
    assert np.array_equal(laspy.read(path).points.array, survey.points.array)
    assert np.array_equal(laspy.read(path).label, result.label)
    path.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(InputError, match=r"cut off|promises"):
        read_cloud(path)


def test_a_depth_image(tmp_path):
    Image.fromarray(np.array([[1000, 0, 2000], [65535, 3000, 500]], np.uint16)).save(path := tmp_path / "7.depth.png")
    Image.fromarray(np.array([RGB, RGB], np.uint8)).save(tmp_path / "7.color.png")
    (tmp_path / "camera.txt").write_text("2 0 1\n0 4 1\n0 0 1\n")
    (tmp_path / "camera.json").write_text('{"intrinsic_matrix": [2, 0, 0, 0, 4, 0, 1, 1, 1]}')
    for intrinsics in ("2,4,1,1", tmp_path / "camera.txt", tmp_path / "camera.json"):
        cloud = read_cloud(path, Hints(intrinsics=str(intrinsics)))
        nothing = [np.nan] * 3
        np.testing.assert_allclose(
            cloud.xyz, [[-0.5, -0.25, 1], nothing, [1, -0.5, 2], nothing, [0, 0, 3], [0.25, 0, 0.5]], atol=1e-6
        )
        assert (cloud.height, cloud.rgb.tolist()) == (2, RGB + RGB)
    for given, hints, cause in (
        (path, Hints(), "needs --intrinsics"),
        (path, Hints(intrinsics="525,525,320,240"), "not of a 3x2 image"),
        (tmp_path / "7.color.png", Hints(), "--colour"),
    ):
        with pytest.raises(InputError, match=cause):
            read_cloud(given, hints)
