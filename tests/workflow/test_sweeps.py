"""Sweeps, named benchmarks and comparisons."""

import json
import re
import shutil

import pandas as pd
import pytest

from optatlas import InputError
from optatlas.core.files import read_json, write_json
from optatlas.formats.yamlfile import read_yaml
from optatlas.pipeline.compose import compose, parse_sweeps
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.study import study_names

BORE = str(WORKFLOW / "config/examples/extent/bore.csv")
COUNTED = """from pathlib import Path
from optatlas.auctions.grand_bundle import grand_bundle

def mine(task):
    with Path(__file__).with_name("calls").open("a") as calls:
        calls.write(".")
    return grand_bundle(task)
"""


def test_shared_jobs_run_once_and_a_new_value_runs_only_its_own(optatlas, tmp_path):
    (tmp_path / "mine.py").write_text(COUNTED)
    run = ["run", "auctions", "--size=smoke", "--name=own", "--set=methods=[mine.py:mine]"]
    run += ["--set=seeds_per_job=1"]
    optatlas(tmp_path, *run, "--sweep=seeds=[[0], [0, 1]]")
    assert (tmp_path / "calls").read_text() == ".."
    said = optatlas(tmp_path, *run, "--sweep=seeds=[[2, 1], [0], [0, 1]]")
    assert (tmp_path / "calls").read_text() == "..."
    assert {line.split("seeds=")[1][:3] for line in said.splitlines() if "@" in line} == {"2,1"}
    again = optatlas(tmp_path, *run, "--sweep=seeds=[[2, 1], [0], [0, 1]]", "--", "--dry-run")
    assert "Nothing to be done" in again

    sweep = tmp_path / "results/sweeps/auctions/smoke-own"
    rows = pd.read_csv(sweep / "metrics.csv").query("metric == 'revenue'")
    assert rows["seeds"].tolist() == ["[2, 1]", "[2, 1]", "[0]", "[0, 1]", "[0, 1]"]
    assert rows.groupby("seed")["value"].nunique().tolist() == [1, 1, 1]
    index = (tmp_path / "results/report.html").read_text()
    assert "sweeps/auctions/smoke-own/report.html" in index
    assert "benchmarks/smoke" not in index


def test_an_edit_to_a_shared_input_reaches_every_point(optatlas, tmp_path):
    run = ["run", "extent", "--input=square.csv", "--set=method=greedy"]
    for side in (2, 6):
        (tmp_path / "square.csv").write_text(f"x,y\n0,0\n0,{side}\n{side},0\n{side},{side}\n1,1\n")
        optatlas(tmp_path, *run, "--sweep=kernel_size=[3, 4]")
        points = tmp_path.glob("results/cases/extent/square@*/extent.json")
        radii = [read_json(point)["ball"]["radius"] for point in points]
        assert radii == pytest.approx([side / 2**0.5] * 2)


def test_every_benchmark_and_example_can_be_swept(optatlas, tmp_path):
    shutil.copytree(WORKFLOW / "config/examples", tmp_path, dirs_exist_ok=True)
    cases = {name: read_yaml(tmp_path / f"{name}.yaml")["cases"][name] for name in study_names()}
    sweeps = {name: {"seeds": [[0], [1]]} for name in cases}
    sweeps |= {f"{name}/{case}": {"seed": [0, 1]} for name in cases for case in cases[name]}
    config = {"size": "smoke", "benchmarks": list(cases), "cases": cases, "sweeps": sweeps}
    (tmp_path / "all.json").write_text(json.dumps(config))
    said = optatlas(tmp_path, "run", "--config=all.json", "--", "--dry-run", "--quiet", "rules")
    assert re.search(rf"^compare_results +{len(sweeps)}$", said, re.M)


def test_points_have_folders_and_files_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "x.csv").write_text("x,y\n0,1\n")
    sweep = parse_sweeps(["input=[a/x.csv, b/x.csv]", "kernel_size=[4, 8]"])
    config = compose(tmp_path / "elsewhere", ["extent"], inputs=[BORE], sweep=sweep)
    assert config["sweeps"]["extent/bore"]["input"] == [str(tmp_path / n / "x.csv") for n in "ab"]
    plan = Plan(load_config(config), cache=None)
    assert len({run.folder for run in plan.runs}) == 4
    assert all(folder.count("/") == 2 for folder in plan.publishers)


@pytest.mark.parametrize(
    ("sweeps", "sets", "message"),
    [
        (["kernel_size=8"], [], "needs a list of values"),
        (["kernel_size=[]"], [], "needs a list of values"),
        (["kernel_sise=[8]"], [], "kernel_size"),
        (["kernel_size=[8, -1]"], [], "at the sweep's point kernel_size=-1"),
        (["kernel_size=[8, 8.0]"], [], "twice"),
        (["kernel_size=[8]"], ["kernel_size=4"], "both set and swept"),
        ([f"{key}={list(range(4, 40))}" for key in ("seed", "kernel_size")], [], "limit is 500"),
    ],
)
def test_a_wrong_sweep_is_refused(sweeps, sets, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compose(tmp_path, ["extent"], inputs=[BORE], assignments=sets, sweep=parse_sweeps(sweeps))


def test_a_problem_may_have_a_decimal_point_in_its_name(tmp_path):
    sweep = parse_sweeps(["problems.matern-2.5.steps=[64, 128]"])
    sets = ["problems.matern-2.5.side=32"]
    config = compose(tmp_path, ["gp_ucb"], size="smoke", assignments=sets, sweep=sweep)
    problems = [run.settings.problems["matern-2.5"] for run in load_config(config).requests]
    assert [(problem.side, problem.steps) for problem in problems] == [(32, 64), (32, 128)]


def test_a_comparison_in_a_config_follows_its_results():
    cases = {"extent": {name: {"input": BORE, "method": "greedy"} for name in "ab"}}
    config = {"cases": cases, "comparisons": {"both": ["cases/extent/a", "results/cases/extent/b"]}}
    plan = Plan(load_config(config), cache=None)
    links = plan.publishers["comparisons/extent/both"].links
    assert links == tuple(plan.publishers[f"cases/extent/{name}"] for name in "ab")
    with pytest.raises(InputError, match="no run of this config makes cases/extent/c"):
        load_config(config | {"comparisons": {"both": ["cases/extent/a", "cases/extent/c"]}})


def test_a_sweep_keeps_another_inputs_points(tmp_path):
    about = dict.fromkeys(("key", "study", "kind", "name", "title", "purpose", "outcome"), "")
    about |= {name: {} for name in ("headline", "verdicts", "figures", "inputs")}
    about |= {"sentence": "", "files": [], "warnings": [], "settings": {"input": "/other/bore.csv"}}
    write_json(tmp_path / "results/cases/extent/bore@kernel_size=8/summary.json", about)
    with pytest.raises(InputError, match="already holds the result of /other"):
        compose(tmp_path, ["extent"], inputs=[BORE], sweep={"kernel_size": [8]})


def test_a_method_that_stops_on_a_saddle_is_not_shown_as_cheaper(optatlas, tmp_path):
    pd.DataFrame([[3, 0, 0], [0, 2, 0], [0, 0, 1]] * 4).to_csv(
        tmp_path / "m.csv", index=False, header=False
    )
    run = ["run", "generalized_smoothness", "--input=m.csv", "--set=rank=1"]
    optatlas(tmp_path, *run, "--sweep=method=[quasi_newton, gd]")
    table = pd.read_csv(tmp_path / "results/sweeps/generalized_smoothness/m/table.csv")
    assert table["metric"].tolist() == ["loss", "loss"]
    assert table["difference"][1] > 0
