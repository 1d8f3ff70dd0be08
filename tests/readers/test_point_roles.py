"""The columns of clouds, sites and particles, as people keep them."""

import gzip

import numpy as np
import pytest

from optatlas.core.errors import InputError
from optatlas.extent import cloud_tables
from optatlas.extent.cloud_files import read_clouds
from optatlas.formats.account import accounting
from optatlas.formats.points import read_points
from optatlas.formats.workbooks import with_sheet
from optatlas.pipeline.layout import WORKFLOW
from optatlas.studies.semidiscrete_ot.reading import read_sites
from optatlas.transport.flows.input_files import read_regression, read_start, read_targets
from optatlas.transport.settings import SourceOptions
from optatlas.transport.sites import MAX_SITES
from optatlas.transport.source_files import make_source
from tests.readers.books import write_book

POINTS = np.array([[2.5, 7, 40], [9, 1.5, 25], [4, 3, 70], [8.5, 6, 10], [1, 2.5, 55]])


def rows(header, form):
    lines = [form.format(*point, n=n) for n, point in enumerate(POINTS.tolist(), 1)]
    return "\n".join([header, *lines, ""]).lstrip("\n")


@pytest.fixture
def write(tmp_path):
    def write(text, name="points.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def warnings():
    with accounting(quiet=True) as account:
        yield account.warnings


def said(warnings, part):
    """Whether there is one warning with that part, or none where no part is expected."""
    return [part in line for line in warnings] == [True] if part else not warnings


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("name", "text", "axes", "warning"),
    [
        ("a.csv", rows("Pt,X (in),Y (in)", "{n},{0},{1}"), 2, ""),
        ("a.csv", rows("Nr;x;y;z\n;mm;mm;mm", "{n};{0};{1};{2}"), 3, ""),
        ("a.csv", rows("Station,Northing,Easting,Elev", "{n}0,{1},{0},{2}"), 3, ""),
        ("a.csv", rows("X,Y,Z,Intensity,Red", "{0},{1},{2},7,9"), 3, ""),
        ("a.pts", rows("5", "{0} {1} {2} -90 1 2 3"), 3, ""),
        ("a.xyz", rows("", "{0} {1} {2} 1 2 3"), 3, ""),
        ("a.csv", rows("Probe,u,v", "{n},{0},{1}"), 2, "'Probe' counts the rows"),
        ("a.txt", rows("", "{n} {0} {1} {2}"), 3, "'1' counts the rows"),
        ("a.csv", rows("x,y,height", "{0},{1},{2}"), 3, "third coordinate"),
        ("a.csv", rows("x,y,gap", "{0},{1},{2}"), 2, "'gap' are not used"),
        ("a.csv", rows("x,y,intensity", "{0},{1},{2}"), 2, "'intensity' are not used"),
        ("a.csv", rows("u,v,time", "{0},{1},{2}"), 3, "'time' is taken as a coordinate"),
        ("a.csv", rows("x [m],y [cm]", "{0},{1}"), 2, "different units"),
        ("a.csv", rows("id,x,y", "p{n},{0},{1}") + "Mean,5,4\n", 2, "row 7 is left out"),
    ],
)
def test_clouds(write, warnings, monkeypatch, large, name, text, axes, warning):
    monkeypatch.setattr(cloud_tables, "LARGE_TEXT", 0 if large else 2**20)
    np.testing.assert_array_equal(read_clouds(write(text, name)).points[""], POINTS[:, :axes])
    assert said(warnings, warning)


def test_ids_with_gaps_and_no_header_draw_a_warning(write):
    path = write(rows("", "{n}{n},{0},{1}"))
    assert "'1' is taken as a coordinate" in read_clouds(path).warnings[0]
    stated = read_clouds(path, ["2", "3"])
    assert (stated.points[""].tolist(), stated.warnings) == (POINTS[:, :2].tolist(), [])


SITES = rows("name,x,y,capacity", "s{n},{0},{1},{2}")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (SITES, ""),
        (rows("Store,X [km],Y [km],Demand (kg)", "{n},{0},{1},{2}"), ""),
        (rows("lat,lon,elevation,pop", "{1},{0},3.5,{2}"), "'elevation' are not used"),
        (rows("x,y,Daily demand", "{0},{1},{2}"), "set weight"),
        (SITES + "Average,5,4,40\n", "row 7 is left out"),
        (SITES + ",25,20,200\n", "row 7 is left out"),
    ],
)
def test_sites(write, warnings, text, warning):
    points, _ = read_sites(write(text), None, None, None)
    np.testing.assert_array_equal(np.c_[points.coordinates, points.weights], POINTS)
    assert said(warnings, warning)


@pytest.mark.parametrize(
    ("text", "warning", "keys"),
    [
        (rows("x,y,size", "{0},{1},{2}"), "'size' are not used", {"weight": "size"}),
        (rows("a,b,Tonnage", "{0},{1},{2}"), "unlike the others", {"weight": "Tonnage"}),
        (rows("x,y,mass", "{0},{1},"), "'mass' is empty", {"weight": "none"}),
    ],
)
def test_a_doubtful_weight_warns_until_a_key_settles_it(write, warnings, text, warning, keys):
    np.testing.assert_array_equal(read_points(write(text), **keys).coordinates, POINTS[:, :2])
    assert not warnings
    read_points(write(text))
    assert said(warnings, warning)


def test_a_weight_with_two_readings_is_refused(write):
    with pytest.raises(InputError, match=r"as 3500 or 3\.5"):
        read_points(write("x;y;demand\n1;2;3,500\n4;5;820\n"))


def test_a_regression_and_a_start(write, warnings):
    path = write(rows("Sample ID,dose,age,ward,Score (%)", "{n}7,{0},{1},w{n},{2}"))
    features, target, values = read_regression(path, "score", None)
    assert (features, target, values.tolist()) == (["dose", "age"], "Score (%)", POINTS.tolist())
    path = write(rows("particle,y,x", "{n},{1},{0}"))
    np.testing.assert_array_equal(read_start(path, ["x", "y"], 2, None), POINTS[:, :2])
    np.testing.assert_array_equal(read_start(path, None, 1, ["y"]), POINTS[:, 1:2])
    assert not warnings


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_sheets_of_a_workbook(tmp_path, warnings, kind):
    sheets = {"Notes": [["Survey"]], "Data": [["x", "y", "mass"], *POINTS.tolist()]}
    path = with_sheet(write_book(tmp_path / f"book.{kind}", **sheets), "Data")
    sites, _ = read_sites(path, None, None, None)
    for found in (
        sites.coordinates,
        make_source(path, SourceOptions(), sites).points,
        read_clouds(path, ["x", "y"]).points[""],
        read_targets(path, None, None, None).coordinates,
        read_regression(path, "mass", None)[2][:, :2],
        read_start(path, None, 2, ["x", "y"]),
    ):
        np.testing.assert_array_equal(found, POINTS[:, :2])
    assert not warnings


def test_arrays_are_named_by_key(tmp_path, warnings):
    np.savez(path := tmp_path / "a.npz", old=POINTS + 1, new=POINTS)
    np.testing.assert_array_equal(read_sites(path, None, "3", "new")[0].weights, POINTS[:, 2])
    assert not warnings
    with pytest.raises(InputError, match="set key"):
        read_sites(path, None, None, None)


def test_clean_files_draw_no_warning(public_data, warnings):
    examples = WORKFLOW / "config/examples"
    for path in (*public_data.glob("extent/*[yz]"), examples / "extent/bore.csv"):
        assert read_clouds(path).points[""].shape[1] in (2, 3)
    for path in (*public_data.glob("transport/*.csv"), *examples.glob("semidiscrete_ot/*.csv")):
        assert len(read_points(path).names) == 2
    assert not warnings


def test_limits(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,2\n" * 2 * MAX_SITES))
    np.savez_compressed(array := tmp_path / "a.npz", np.zeros((MAX_SITES + 1, 2), np.uint8))
    for file in (path, array):
        with pytest.raises(InputError, match="over 500,000 sites"):
            read_sites(file, None, None, None)
        with pytest.raises(InputError, match="over 20,000 rows"):
            read_targets(file, None, None, None)
    monkeypatch.setattr(cloud_tables, "MAX_UNZIPPED_TEXT", 2**20)
    with pytest.raises(InputError, match="more than 1 MiB once unzipped"):
        read_clouds(path)
