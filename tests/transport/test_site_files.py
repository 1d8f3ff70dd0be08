import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist

from optatlas.core.errors import InputError
from optatlas.formats.points import read_points
from optatlas.transport.maps import TransportMap, apply_map
from optatlas.transport.newton import exact_masses, newton
from optatlas.transport.preconditioned_sgd import preconditioned_sgd
from optatlas.transport.quality import Reference, assess, mass_error
from optatlas.transport.semidiscrete import Effort, Problem
from optatlas.transport.settings import SourceOptions
from optatlas.transport.sites import describe, merge, write_potentials
from optatlas.transport.source_files import make_source, read_density, read_like
from optatlas.transport.sources import Box
from optatlas.transport.tuned_sgd import tuned_sgd
from tests.cases import run_case


@pytest.fixture
def write(tmp_path):
    def to_file(text, name="sites.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return to_file


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("Name;LAT;Long;Population\nA;2,5;1;10\nB;4;3;30\n", [10, 30]),
        ("id,a,b\n1,1,2.5\n2,3,4\n", None),
        ("1 2.5\n3 4\n", None),
        (",x,y,year,weight\n0,1,2.5,1999,1\n1,3,4,2001,3\n", [1, 3]),
    ],
)
def test_columns_are_found(write, text, weights):
    points = read_points(write(text))
    np.testing.assert_array_equal(points.coordinates, [[1, 2.5], [3, 4]])
    np.testing.assert_array_equal(points.weights, weights)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,weight\n0,0,1\n1,1,-2\n", "row 3, column 'weight': the weight -2 is negative"),
        ("x,y\n0,0\n\n1,\n", "row 4, column 'y': is empty"),
        ("a,b\n0,0\n1,oops\n2,2\n", "row 3, column 'b'"),
        ("x,y\n", "no points"),
        ("x,y,mass,count\n0,0,1,1\n", "set weight"),
    ],
)
def test_bad_sites_name_the_row(write, text, message):
    with pytest.raises(InputError, match=message):
        read_points(write(text))


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1).filter(lambda r: r[0][2]))
def test_merging_keeps_the_mass_at_every_place(rows):
    points, weights = np.array(rows)[:, :2], np.array(rows)[:, 2]
    merged = merge(points, weights)
    for site, weight in zip(merged.sites, merged.weights, strict=True):
        assert weight == pytest.approx(weights[(points == site).all(1)].sum() / weights.sum())
    assert merged.weights.sum() == pytest.approx(1)
    np.testing.assert_array_equal(
        merged.sites[merged.site_of_row][weights > 0], points[weights > 0]
    )


def test_duplicates_and_zero_weights_keep_their_rows(write, tmp_path):
    points = read_points(write("site,x,y,w\n=a,1,1,1\nb,0,0,4\nc,0.5,0.5,0\nd,1,1,3\n"))
    merged = merge(points.coordinates, points.weights)
    assert [w.split(": ")[1] for w in describe(points, merged)[1]] == ["row 5 into row 2.", "4."]
    problem = Problem(make_source("box", SourceOptions(), points), merged.sites, merged.weights)
    g = newton(problem).potentials
    write_potentials(tmp_path / "out.csv", points, problem, g, assess(problem, g, 2**14))
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table["input_site"]) == ["'=a", "b", "c", "d"]
    assert list(table["site"]) == [1, 2, 3, 1]
    np.testing.assert_allclose(table["achieved_share"], [1 / 8, 1 / 2, 0, 3 / 8], atol=1e-12)
    scores = cdist(problem.pilot, points.coordinates, "sqeuclidean") - table["potential"].to_numpy()
    assert set(scores.argmin(1)) == {0, 1}


def test_images_of_every_kind_give_one_density(tmp_path):
    grey = np.array([[0, 255], [51, 204]], np.uint8)
    kinds = {
        "grey.png": Image.fromarray(grey),
        "rgb.TIFF": Image.fromarray(grey).convert("RGB"),
        "palette.gif": Image.fromarray(grey).convert("P"),
        "deep.png": Image.fromarray(grey.astype(np.uint16) * 257),
        "float.tif": Image.fromarray(grey.astype(np.float32) / 255),
    }
    for name, image in kinds.items():
        image.save(tmp_path / name)
        np.testing.assert_allclose(read_density(tmp_path / name), [[1, 0], [0.8, 0.2]], atol=1e-6)
    Image.fromarray(np.dstack([0 * grey, grey])).save(path := tmp_path / "alpha.png")
    np.testing.assert_allclose(read_density(path), grey / 255)
    with pytest.raises(InputError, match="has no light pixel"):
        read_density(path, "light")
    path.write_bytes(path.read_bytes()[:45])
    with pytest.raises(InputError, match="cut off"):
        read_density(path)


def test_a_file_of_samples_is_matched_by_name_and_weighed(write):
    sites = read_points(write("x,y\n0,0\n9,0\n"))
    samples = write("y,x,mass\n0,1,1\n0,2,1\n0,3,2\n", "samples.csv")
    problem = Problem(make_source(samples, SourceOptions(), sites), sites.coordinates)
    quality = assess(problem, tuned_sgd(problem, Effort(2**13)).potentials)
    assert (quality.mass_error, quality.cost) == (0, pytest.approx((1 + 4 + 2 * 36) / 4))
    with pytest.raises(InputError, match="has 3 coordinates, and the sites have 2"):
        read_like(write("1,2,3\n4,5,6\n"), ["x", "y"])
    with pytest.raises(InputError, match="set coordinates, in that order"):
        read_like(write("latitude,longitude\n1,2\n"), ["lat", "lon"])


def test_a_damaged_map_is_refused(write):
    with pytest.raises(InputError, match="not a whole transport map"):
        TransportMap.load(write('{"format": 1, "sites": [[0]]}', "map.json"))


def on_their_box(points, count):
    rows = np.argsort(-points.weights, kind="stable")[:count]
    sites = points.coordinates[rows]
    return Problem(Box(sites.min(0), sites.max(0)), sites, points.weights[rows])


def test_public_cities(public_data):
    cities = read_points(public_data / "transport/us-cities-top-1k.csv")
    largest, every = on_their_box(cities, 100), on_their_box(cities, 1000)
    reference = Reference(largest, newton(largest).potentials)
    assert reference.misassigned(tuned_sgd(largest).potentials) <= 0.02
    assert np.abs(exact_masses(every, newton(every).potentials) - every.weights).max() < 1e-9
    assert mass_error(every, preconditioned_sgd(every, Effort(2**20)).potentials, 0, 0) <= 0.02


def test_a_forced_case_on_public_files_and_its_saved_map(public_data, tmp_path):
    file = public_data / "transport/2011_february_us_airport_traffic.csv"
    pd.read_csv(file).head(20).to_csv(tmp_path / "hubs.csv", index=False)
    keys = {"method": "projected_sgd", "source": str(public_data / "transport/duck.png")}
    case = run_case(tmp_path, "semidiscrete_ot", tmp_path / "hubs.csv", **keys)
    assert json.loads((case / "findings.json").read_text())["headline"]["value"] < 2

    apply_map(case, file, tmp_path / "out.csv", SimpleNamespace(coordinates=None, cost=None))
    sent, hubs = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(case / "potentials.csv")
    costs = cdist(sent[["long", "lat"]], hubs[["long", "lat"]], "sqeuclidean")
    best = (costs - hubs["potential"].to_numpy()).argmin(1)
    assert list(sent["site"]) == list(best + 1)
    assert list(sent["site_name"]) == list(hubs["iata"][best])
