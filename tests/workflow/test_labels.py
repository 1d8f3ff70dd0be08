"""A user's names stay text, from the input's own name to each cell of the result."""

import csv
import json

import pytest

from optatlas.formats.tables import read_table
from optatlas.pipeline.layout import WORKFLOW

EXAMPLES = WORKFLOW / "config/examples"
ODD = "=a \"b\" 'c' {d} $e^$ <u>"
METRES = str(EXAMPLES / "dc_frank_wolfe/metres.csv")
CASES = {  # an example, the cell of it to rename, the case's keys, and a table that must name it
    "heat_kernels": (
        "heat_kernels/runs.csv",
        "solvent",
        {"target": "yield", "method": "heat"},
        "next.csv",
    ),
    "online_to_batch": (
        "online_to_batch/parts.csv",
        "pressure",
        {"method": "lbfgs_tuned"},
        "weights.csv",
    ),
    "semidiscrete_ot": (
        "semidiscrete_ot/depots.csv",
        "Harbour",
        {"method": "newton", "weight": "capacity"},
        "potentials.csv",
    ),
    "dc_frank_wolfe": (
        "dc_frank_wolfe/trips.csv",
        "Stores",
        {"distances": METRES, "seconds": 0.1, "method": "dcfw"},
        "assignment.csv",
    ),
    "extent": ("extent/bore.csv", "x", {"method": "greedy"}, "kernel.csv"),
    "rods": (
        "extent/bore.csv",
        "x",
        {"method": "rods", "updates": 5, "samples": 8, "calibration": 8, "steps": 8},
        "corrected.csv",
    ),
    "cdro": (
        "cdro/shifted.csv",
        "negative",
        {"method": "lora", "model": "builtin", "steps": 2, "trials": 1},
        "predictions.csv",
    ),
}


def cells(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


@pytest.fixture(scope="module")
def results(optatlas, tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("labels"), {}
    for study, (example, old, keys, _) in CASES.items():
        with (file := folder / f"{ODD}{study}.csv").open("w", newline="") as stream:
            rows = cells(EXAMPLES / example)
            csv.writer(stream).writerows([ODD if c == old else c for c in row] for row in rows)
        cases[study] = {ODD: {"input": file.name, **keys}}
    (folder / "cases.json").write_text(json.dumps({"cases": cases}))
    optatlas(folder, "run", "--config", "cases.json")
    return folder / "results"


@pytest.mark.xdist_group("labels")
@pytest.mark.parametrize("study", CASES)
def test_an_odd_name_stays_text(study, results):
    case = results / "cases" / study / ODD
    table = read_table(case / CASES[study][3])
    assert any(ODD in row for row in [table.columns, *table.rows])
    for file in case.glob("*.csv"):
        assert [cell for row in cells(file) for cell in row if cell.startswith("=")] == []
    for page in (case / "report.html", results / "report.html"):
        assert "<u>" not in page.read_text()
        assert "&lt;u&gt;" in page.read_text()
