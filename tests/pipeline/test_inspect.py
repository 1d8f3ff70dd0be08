"""`optatlas inspect`, and the account that a run gives of its input."""

import json
import subprocess
import sys

import pandas as pd

from optatlas.cli import run_command
from optatlas.pipeline.layout import WORKFLOW

EVERY_EXAMPLE = """
import pathlib, sys, yaml
from optatlas.pipeline.describe import describe_input
from optatlas.pipeline.study import load_study
for file in sorted(pathlib.Path().glob("*.yaml")):
    for study, cases in yaml.safe_load(file.read_text())["cases"].items():
        __import__(f"optatlas.studies.{study}.reading")
        for keys in cases.values():
            print("study", study, describe_input(load_study(study), keys.pop("input"), keys))
print({"torch", "numba"} & set(sys.modules))
"""


def test_every_example_reads_with_no_warning_and_no_torch():
    command = [sys.executable, "-c", EVERY_EXAMPLE]
    done = subprocess.run(command, cwd=WORKFLOW / "config/examples", capture_output=True, text=True)
    assert done.stdout.endswith("\nset()\n"), done.stdout + done.stderr
    assert "warning:" not in done.stdout


def test_a_run_records_what_inspect_shows(optatlas, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"<u>a": [0.5, 1.5, 2, 3.5], "Part ID": list("wxyz"), "b": [0, 0, 1, 1]})
    with pd.ExcelWriter("book.xlsx") as book:
        rows.iloc[::-1].to_excel(book, sheet_name="Old", index=False)
        rows.to_excel(book, sheet_name="New rows", index=False)
    assert run_command(["inspect", "online_to_batch", "book.xlsx"]) == 1
    assert "New rows" in capsys.readouterr().err
    assert run_command(["inspect", "online_to_batch", "book.xlsx", "--set", "sheet=New rows"]) == 0
    (warning,) = [line for line in capsys.readouterr().out.splitlines() if "warning:" in line]
    assert [path.name for path in tmp_path.iterdir()] == ["book.xlsx"]

    run = ["run", "online_to_batch", "--input", "book.xlsx", "--set", "method=lbfgs"]
    assert warning in optatlas(tmp_path, *run, "--set", "sheet=New rows")
    case = tmp_path / "results/cases/online_to_batch/book"
    summary = json.loads((case / "summary.json").read_text())
    roles = {part["name"]: (part["role"], part["guessed"]) for part in summary["read"]}
    assert [roles[name] for name in rows] == [("feature", True), ("id", True), ("target", True)]
    assert [f"warning: {line}" for line in summary["warnings"]] == [warning]
    assert "<td>&lt;u&gt;a</td>" in (case / "report.html").read_text()
    assert "already holds" in optatlas(tmp_path, *run, "--set", "sheet=Old", fails=True)
    apply = ["apply", str(case), "book.xlsx", "--set", "sheet=Old", "--out", "out.csv"]
    assert run_command(apply) == 0
    assert pd.read_csv("out.csv")["prediction"].tolist() == [1, 1, 0, 0]
