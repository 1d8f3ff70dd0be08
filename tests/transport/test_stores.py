"""A case of stores and customers, as an analyst brings it."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path

from optatlas.formats.account import accounting
from optatlas.formats.points import read_points
from optatlas.studies.semidiscrete_ot.reading import pose, read_sites
from optatlas.transport.quality import assess
from optatlas.transport.settings import SourceOptions
from optatlas.transport.site_labels import label_columns
from optatlas.transport.sites import write_potentials
from optatlas.transport.source_files import make_source

STORES = "opened,store_no,lat,lon,capacity\n3/4/99,007,0,10,3\n5/6/01,012,0,13,9\n"
CUSTOMERS = "who,lon,lat\na,10,0\nb,10.1,0\nc,9.8,0\nd,11,0\ne,13,0\n"
DEGREE = 111.195


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "stores.csv").write_text(STORES)
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    return tmp_path


def test_ceilings_in_km_with_the_stores_own_ids(optatlas, folder):
    keys = ("source=customers.csv", "capacity=at_most", "cost=great_circle")
    optatlas(folder, "run", "semidiscrete_ot", "--input=stores.csv", *(f"--set={k}" for k in keys))
    case = folder / "results/cases/semidiscrete_ot/stores"
    summary = json.loads((case / "summary.json").read_text())
    assert (summary["method"], summary["warnings"]) == ("simplex", [])
    assert summary["headline"]["value"] == pytest.approx(2.3 / 5 * DEGREE, rel=1e-4)
    assert set(pd.read_csv(case / "metrics.csv")["method"]) == {"simplex"}  # the race stopped

    optatlas(folder, "apply", case, "customers.csv", "--out=sent.csv")
    for file in (case / "assignments.csv", folder / "sent.csv"):
        sent = pd.read_csv(file, dtype={"site_id": str})
        assert list(sent["site_id"]) == ["007"] * 3 + ["012"] * 2
        np.testing.assert_allclose(sent["distance_km"] / DEGREE, [0, 0.1, 0.2, 2, 0], atol=1e-4)
    assert list(pd.read_csv(case / "potentials.csv")["load"]) == [3, 2]

    first, second = json.loads((case / "cells.geojson").read_text())["features"]
    assert (first["properties"]["site_id"], second["properties"]["site_id"]) == ("007", "012")
    ring = Path(first["geometry"]["coordinates"][0])
    assert list(ring.contains_points([[10.1, 0], [11, 0]])) == [True, False]


def test_degrees_and_rescaled_capacities_draw_warnings(optatlas, folder):
    command = ("inspect", "semidiscrete_ot", "stores.csv", "--set=source=customers.csv")
    said = " ".join(optatlas(folder, *command).split())
    assert "are treated as a plane" in said
    assert "adds up to 12 and is rescaled to the demand of 5" in said


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (STORES, ("store_no", "store_no")),
        ("name,id,x,y\nA,7,0,0\nB,9,1,1\n", ("id", "name")),
        ("shop,opened,town,x,y\n7,7/1/62,A,0,0\n9,8/1/64,B,1,1\n", ("shop", "town")),
        ("state,town,x,y\nAR,A,0,0\nAR,B,1,1\n", ("town", "town")),
        ("opened,x,y\n2001-02-03,0,0\n2002-03-04,1,1\n", (None, None)),
    ],
)
def test_the_id_is_no_date_and_tells_the_sites_apart(text, columns, tmp_path):
    (tmp_path / "sites.csv").write_text(text)
    assert label_columns(read_points(tmp_path / "sites.csv")) == columns


def test_the_date_line_splits_no_region(tmp_path):
    (file := tmp_path / "a.csv").write_text("lon,lat,capacity (t)\n178,-18,5\n-178,-16,5\n")
    (people := tmp_path / "b.csv").write_text(
        "lon,lat,demand (kg)\n177,-18,1\n-179,-18,1\n-177,-16,2\n"
    )
    points, merged = read_sites(file, None, None, None)

    def posed(source):
        law = make_source(source, SourceOptions(), points)
        return pose(
            file, points, merged, law, "great_circle", 2, "at_most", None if source == people else 4
        )

    assert assess(posed("box"), np.zeros(2)).cost < 2 * DEGREE
    with accounting(quiet=True) as account:
        problem = posed(people)
    assert "their units may differ" in " ".join(account.warnings)
    write_potentials(
        out := tmp_path / "c.csv", points, problem, np.zeros(2), assess(problem, np.zeros(2))
    )
    assert list(pd.read_csv(out)["centroid_lon"]) == pytest.approx([177, -177 - 2 / 3])
