import gzip

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.extent import cloud_tables
from optatlas.extent.cloud_files import read_clouds
from optatlas.extent.measures import write_kernels

POINTS = [[1, 2.5, 3], [4, 5, 6], [7, 8, 9.5]]
ROWS = "1 2.5 3\n4 5 6\n7 8 9.5\n"
PLY = "ply\nformat ascii 1.0\nelement vertex 3\n{}end_header\n".format(
    "".join(f"property float {axis}\n" for axis in "xyz")
)


@pytest.fixture(params=["small", "large"])
def write(tmp_path, request, monkeypatch):
    """Writes a file, to be read as a small one and then as a large one."""
    monkeypatch.setattr(cloud_tables, "LARGE_TEXT", 0 if request.param == "large" else 2**20)

    def to_file(name, content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return to_file


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xyz", "# scan\n1 2.5 3 9 9 9\n# second strip\n4\t5  6 9 9 9\n\n7 8 9.5 9 9 9"),
        ("a.CSV", '\ufeff"id";"Z";"X";"Y"\r\n1;3;1;2,5\r\n2;6;4;5\r\n3;9,5;7;8\r\n'),
        ("a.txt", "//X,Y,Z,R\n1,2.5,3,0\nNaN,nan,NA,0\n4,5,6,0\n7,8,9.5,0\n"),
        ("a.xyz.gz", gzip.compress(ROWS.encode("utf-16"))),
        ("a.PLY", ("\ufeff" + PLY + ROWS).replace("\n", "\r\n")),
        (
            "a.ply",
            PLY.replace("ascii", "binary_big_endian").encode() + np.array(POINTS, ">f4").tobytes(),
        ),
        ("a.off", "OFF3 1 0\n" + ROWS + "3 0 1 2\n"),
        ("a.off", "# made by hand\nCOFF\n\n3 0 0\n" + ROWS.replace("\n", " 0 0 0 255 # red\n")),
        ("a.obj", "v 1 2.5 3\nvt 0 0\nvn 0 0 1\nv 4 5 6 1\n v 7 8 9.5 0 0 0 # unused\nl 1 2\n"),
    ],
)
def test_every_spelling_gives_the_same_points(write, name, content):
    np.testing.assert_array_equal(read_clouds(write(name, content)).points[""], POINTS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y,z\n1,2,3\n4,,6\n", "a.csv: row 3, column 'y': is empty"),
        ("a.xyz", ROWS + "1 2", "row 4, column '3': is empty"),
        ("a.xyz", ROWS + "1 2 3 4\n", "row 4 has more"),
        ("a.csv", "x,y\n1,2\n3,oops\n", "row 3, column 'y'"),
        ("a.csv", "x,y\n", "no points"),
        ("a.csv", "x,y\nnan,nan\n", "no points"),
        ("a.xyz", "", "a.xyz: is empty"),
        ("a.ply", PLY + ROWS[:14], "cut off"),
        ("a.ply", PLY + ROWS[:-5], "cut off"),
        ("a.ply", PLY.replace("ascii", "binary_little_endian") + "abc", "cut off"),
        ("a.ply", PLY.replace("3", "0"), "no points"),
        ("a.off", "OFF\n4 0 0\n" + ROWS, "cut off"),
        ("a.obj", "v 1 2 3\nv 1 2\n", "row 2"),
        ("a.obj", "# nothing\n", "no points"),
        ("a.stl", "solid a\nfacet normal 0 0 1\n", "cut off"),
        ("a.glb", "glTF", "cut off"),
    ],
)
def test_bad_files_name_the_fault(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_clouds(write(name, content))


def test_a_large_table_is_not_read_cell_by_cell(tmp_path, monkeypatch):
    points = np.random.default_rng(0).normal(size=(20_000, 3))
    np.savetxt(tmp_path / "a.xyz", np.vstack([points, [np.nan] * 3]), header="x y z")
    monkeypatch.delattr(cloud_tables, "_small_table")
    found = read_clouds(tmp_path / "a.xyz")
    np.testing.assert_allclose(found.points[""], points, rtol=1e-15)
    assert "NaN were dropped: 20001" in found.warnings[0]


def test_meshes_and_scenes(tmp_path):
    box = trimesh.creation.box([2, 4, 6])
    for name, kind in (("a.stl", "stl"), ("b.stl", "stl_ascii"), ("c.ply", "ply")):
        box.export(tmp_path / name, kind)
    scene = trimesh.Scene()
    scene.add_geometry(box, transform=trimesh.transformations.translation_matrix([10, 0, 0]))
    scene.export(tmp_path / "d.glb")
    found = {name: p.max(0).tolist() for name, p in read_clouds(tmp_path).points.items()}
    assert found == {n: [1, 2, 3] for n in ("a.stl", "b.stl", "c.ply")} | {"d.glb": [11, 2, 3]}


def test_map_coordinates_keep_their_digits(write):
    path = write("a.ply", PLY + "".join(f"665187.5{i} 5648349.8{i} 241\n" for i in range(3)))
    assert read_clouds(path).points[""][1].tolist() == [665187.51, 5648349.81, 241]


def test_many_clouds_and_arrays(write, tmp_path):
    found = read_clouds(write("a.csv", "part,u,v\n007,0,1\nb,2,3\n007,4,5\n"), cloud_id="Part")
    assert {k: v.tolist() for k, v in found.points.items()} == {
        "007": [[0, 1], [4, 5]],
        "b": [[2, 3]],
    }
    np.save(path := tmp_path / "a.npy", np.arange(40, dtype=np.uint8).reshape(2, 5, 4))
    assert read_clouds(path).points["2"][0].tolist() == [20, 21, 22, 23]
    assert read_clouds(path, ["4", "1"]).points["1"][0].tolist() == [3, 0]
    np.savez(tmp_path / "a.npz", scan=np.array([(9, 2, 1)] * 2, [(n, "i4") for n in "TYX"]))
    assert read_clouds(tmp_path / "a.npz").points[""].tolist() == [[1, 2]] * 2
    for array, message in (
        (np.zeros((3, 50)), "one point a row"),
        (np.array([[0, 0], [0, np.inf]]), "point 2 has an infinite"),
        (np.array([{}]), "object values"),
    ):
        np.save(path, array)
        with pytest.raises(InputError, match=message):
            read_clouds(path)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(*[st.floats(-1e7, 1e7)] * 3), min_size=1, max_size=5),
    st.sampled_from(["csv", "ply", "npy"]),
)
def test_a_written_kernel_reads_back(tmp_path, points, kind):
    write_kernels(path := tmp_path / f"k.{kind}", list("xyz"), {"": np.array(points)})
    np.testing.assert_array_equal(read_clouds(path).points[""], points)
