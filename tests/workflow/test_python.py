"""Running a study from Python."""

import importlib.util
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import optatlas
from optatlas.extent.cloud_files import read_clouds
from optatlas.formats.frames import read_frame, write_frame
from optatlas.formats.tables import read_table
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.objects import as_file, as_keys
from optatlas.pipeline.study import load_study

EXAMPLES = WORKFLOW / "config/examples"
SITES = pd.DataFrame({"x": [0.25, 0.75], "y": 0.5}, pd.Index(["=a <b>", "007"], name="name"))
KEYS = {"method": "newton", "source_options": {"bounds": np.array([[0, 1], [0, 1]])}}
together = pytest.mark.xdist_group("python")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("python")


@pytest.fixture(scope="module")
def result(folder):
    return optatlas.run("semidiscrete_ot", SITES, dir=folder, **KEYS)


@together
def test_a_frame_gives_a_result_that_applies(result, tmp_path):
    cost = result.metrics.query("metric == 'cost'")["value"]
    assert cost.item() == pytest.approx(1 / 48 + 1 / 12, rel=0.01)  # two halves of a square
    assert (result.metrics["timed"].dtype, result.claims.empty) == (bool, True)
    points = np.array([[0.9, 0.1], [0.1, 0.2]])
    assert result.apply(points)["site_name"].tolist() == ["007", "=a <b>"]
    indexed = pd.DataFrame(points, index=[17, 4], columns=["x", "y"])
    assert result.apply(indexed)["site_name"].to_dict() == {17: "007", 4: "=a <b>"}
    result.apply(points, tmp_path / "sites.csv")
    assert len(read_table(tmp_path / "sites.csv")) == 2
    assert result.summary["sentence"] in repr(result)
    assert "data:image/png" in result._repr_html_()


@together
def test_the_same_data_runs_nothing_and_loads_the_same(result, folder, capsys):
    again = optatlas.run("semidiscrete_ot", SITES.copy(), dir=folder, **KEYS)
    assert "Nothing to be done" in capsys.readouterr().out
    assert again.summary == result.summary
    pd.testing.assert_frame_equal(optatlas.load(result.folder).metrics, result.metrics)


@together
def test_a_cut_table_or_a_replaced_result_is_refused(result, tmp_path):
    loaded = optatlas.load(shutil.copytree(result.folder, tmp_path / "copy"))
    lines = (loaded.folder / "metrics.csv").read_text().splitlines(keepends=True)
    (loaded.folder / "metrics.csv").write_text("".join(lines[:-1]))
    with pytest.raises(optatlas.InputError, match="cut or edited"):
        optatlas.load(loaded.folder)
    shutil.copy(WORKFLOW / "tests/released/format_1/semidiscrete_ot/summary.json", loaded.folder)
    with pytest.raises(optatlas.InputError, match="another result"):
        loaded.apply(np.zeros((1, 2)))


def test_a_benchmark_takes_a_function_and_shows_progress(tmp_path, capsys):
    found = importlib.util.spec_from_file_location("mine", EXAMPLES / "auctions/my_method.py")
    found.loader.exec_module(mine := importlib.util.module_from_spec(found))
    methods = ["grand_bundle", mine.flat_rate]
    result = optatlas.run(
        "auctions", size="smoke", dir=tmp_path, methods=methods, seeds=np.arange(2)
    )
    assert "flat_rate - done in" in capsys.readouterr().out
    revenue = result.metrics.query("metric == 'revenue'")
    assert set(zip(revenue["method"], revenue["seed"], strict=True)) >= {("flat_rate", 1)}
    assert len(result.claims) == sum(result.summary["verdicts"].values()) > 0


def test_a_failure_raises_with_the_commands_line(tmp_path, request):
    (tmp_path / "bad.csv").write_text("x,y\n1,2\n3,oops\n4,5\n")
    command = request.getfixturevalue("optatlas")
    line = command(tmp_path, "run", "extent", "--input", "bad.csv", fails=True)
    with pytest.raises(optatlas.InputError) as raised:
        optatlas.run("extent", tmp_path / "bad.csv", dir=tmp_path)
    assert f"error: {raised.value}" == line
    with pytest.raises(optatlas.InputError, match="did you mean 'kernel_size'"):
        optatlas.run("extent", np.eye(3), dir=tmp_path, kernelsize=3)
    with pytest.raises(optatlas.InputError, match="a file of its own"):
        optatlas.run("online_to_batch", lambda w: w @ w, dir=tmp_path)


def test_numbered_columns_are_not_read_as_a_point(tmp_path):
    points = np.random.default_rng(0).normal(size=(5, 2))
    for given_as in (points, pd.DataFrame(points), pd.DataFrame(points).iloc[::-1].iloc[::-1]):
        file = as_file(given_as, tmp_path, (".csv",))
        (cloud,) = read_clouds(tmp_path / file).points.values()
        np.testing.assert_array_equal(cloud, points)


def test_data_for_a_key_is_a_file_only_where_the_key_takes_one(tmp_path):
    given_keys = {"distances": np.eye(2), "shape": np.array([2, 3]), "seconds": np.float32(0.5)}
    keys = as_keys(given_keys, load_study("dc_frank_wolfe").case, tmp_path, ())
    np.testing.assert_array_equal(np.load(keys.pop("distances")), np.eye(2))
    assert keys == {"shape": [2, 3], "seconds": 0.5}


@given(
    names=st.lists(st.sampled_from(["NA", "007", "=1+1", "a,b", '"é"', "-x"]), min_size=1),
    value=st.floats(allow_nan=False, allow_infinity=False),
)
def test_a_frame_survives_its_file(names, value, tmp_path):
    frame = pd.DataFrame({"name": names, "=value": value})
    write_frame(tmp_path / "a.csv", frame)
    pd.testing.assert_frame_equal(read_frame(tmp_path / "a.csv"), frame, check_exact=True)
