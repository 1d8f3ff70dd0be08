import csv
import json
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

from optatlas.bayesopt.sheets import read_sheet
from optatlas.core.errors import InputError
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import WORKFLOW
from optatlas.studies.shared.campaigns.artefacts import write_workbook
from optatlas.studies.shared.campaigns.objectives import load_objective
from tests.cases import run_case

EXAMPLE = WORKFLOW / "config/examples/heat_kernels"


def rows(path):
    with path.open() as stream:
        return list(csv.DictReader(stream))


@pytest.mark.slow
def test_pasting_the_suggestions_back_gives_the_next_batch(optatlas, tmp_path):
    sheet = shutil.copy(EXAMPLE / "runs.csv", tmp_path / "runs.csv")
    command = ["run", "heat_kernels", "--input", sheet, "--set", f"space={EXAMPLE}/space.yaml"]
    result = tmp_path / "results/cases/heat_kernels/runs"
    optatlas(tmp_path, *command, "--set", "method=heat")
    first = rows(result / "next.csv")
    assert list(first[0]) == [*rows(sheet)[0], "predicted_mean", "predicted_sd", "upper_bound"]
    assert [row["ligand"] for row in first].count("XPhos") >= 3  # the best in the simulation
    assert rows(result / "effects.csv")[0]["factor"] == "ligand"
    with sheet.open("a") as stream:
        csv.writer(stream).writerows(
            (row | {"yield": 80 + i}).values() for i, row in enumerate(first)
        )
    optatlas(tmp_path, *command, "--set", "method=heat")
    settings = [tuple(row.values())[1:6] for row in rows(sheet) + rows(result / "next.csv")]
    assert len(set(settings[24:]) - set(settings[:24])) == 10
    assert float(rows(result / "best.csv")[1]["yield"]) == 84

    with sheet.open("a") as stream:
        stream.write("30,XPhoss,K2CO3,DMF,slow,90,1,\n")
    assert "row 31, column 'ligand'" in optatlas(tmp_path, *command, fails=True)
    assert len(rows(result / "next.csv")) == 5


def test_a_workbook_of_recipes_with_three_targets(tmp_path):
    folder = WORKFLOW / "config/examples/gp_ucb"
    runs = pd.read_csv(folder / "recipes.csv")
    runs.to_excel(tmp_path / "recipes.xlsx", index=False)
    space = folder / "recipes.yaml"
    result = run_case(tmp_path, "gp_ucb", input="recipes.xlsx", space=str(space), plot=True)
    batch = pd.read_excel(result / "next.xlsx", engine="openpyxl")
    pd.testing.assert_frame_equal(batch, pd.read_csv(result / "next.csv"), check_dtype=False)
    assert batch.loc[:, "resin":"fibre"].sum(axis=1).tolist() == [100] * 5
    assert (batch.loc[:, "silica":"fibre"] == 0).any(axis=1).all()
    assert batch["chance_to_meet"].min() > 0.5
    good = runs[runs.gloss >= 80]
    beaten = [
        ((good.strength > r.strength) & (good.cost <= r.cost)).any() for r in good.itertuples()
    ]
    assert set(pd.read_csv(result / "front.csv").cost) == set(good.cost[~np.array(beaten)])
    assert (result / "figures/front.png").exists()
    pasted = (folder / "recipes.csv").read_text() + (result / "next.csv").read_text().split(
        "\n", 1
    )[1]
    (tmp_path / "more.csv").write_text(pasted)
    assert len(read_sheet(tmp_path / "more.csv", space=space).pending) == 5


def test_text_stays_text_in_a_workbook(tmp_path):
    write_workbook(tmp_path / "a.xlsx", ["=a", "b"], [["=1+1", 2.5], ["007", float("nan")]])
    cells = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows())
    assert [(row[0].value, row[0].data_type) for row in cells[1:]] == [("=1+1", "s"), ("007", "s")]
    assert [row[1].value for row in cells] == ["b", 2.5, None]


def test_a_wcnf_file_is_searched_until_its_space_is_used_up(tmp_path):
    (tmp_path / "a.wcnf").write_text("h -1 -2 0\n5 1 0\n3 2 0\n1 -3 0\n")
    result = run_case(tmp_path, "heat_kernels", input="a.wcnf")
    summary = json.loads((result / "findings.json").read_text())
    assert (summary["score"]["metric"], summary["score"]["higher_is_better"]) == (
        "best_value",
        False,
    )
    assert (summary["headline"]["value"], summary["baseline"]) == (3, "hill_climbing")
    assert "used up" in summary["warnings"][0]
    assert (len(rows(result / "runs.csv")), rows(result / "next.csv")) == (6, [])


def test_a_forced_search_has_its_score_and_claims_no_lead(tmp_path):
    (tmp_path / "a.wcnf").write_text("h -1 -2 0\n5 1 0\n3 2 0\n1 -3 0\n")
    result = run_case(tmp_path, "heat_kernels", input="a.wcnf", method="random")
    findings = json.loads((result / "findings.json").read_text())
    assert (findings["score"]["metric"], findings["leads"]) == ("best_value", [])


@pytest.mark.slow
def test_a_function_that_sometimes_crashes_is_minimised(optatlas, tmp_path):
    (tmp_path / "f.py").write_text("def f(x):\n    assert x < 0.8\n    return (x - 0.3) ** 2\n")
    (tmp_path / "s.yaml").write_text("factors: {x: {low: 0, high: 1}}")
    keys = ["--set=space=s.yaml", "--set=evaluations=14", "--set=method=gp_ucb"]
    optatlas(tmp_path, "run", "gp_ucb", "--input", "f.py:f", *keys)
    result = tmp_path / "results/cases/gp_ucb/f-f"
    assert float(rows(result / "best.csv")[0]["x"]) == pytest.approx(0.3, abs=0.03)
    assert "failed" in [row["result"] for row in rows(result / "runs.csv")]
    assert "stand in" in " ".join(json.loads((result / "summary.json").read_text())["notes"])


def test_objectives_and_their_faults(tmp_path):
    code = "def row(r): return r['x']\ndef two(a, b): return 0\ndef text(x): return 'a'\n"
    (file := tmp_path / "g.py").write_text(code + "def broken(x): return 1 / 0\n")
    assert load_objective(f"{file}:row", ["x"])({"x": 2}) == 2
    for name, message in [("two", "one dict"), ("text", "one number"), ("broken", "all failed")]:
        with pytest.raises(InputError, match=message):
            list(map(load_objective(f"{file}:{name}", ["x"]), [{"x": 1}] * 5))
    with pytest.raises(InputError, match="needs space or candidates"):
        load_config({"cases": {"gp_ucb": {"a": {"input": f"{file}:row"}}}})
