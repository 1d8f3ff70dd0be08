import numpy as np
import pandas as pd
import pytest
from scipy import stats

import optatlas
from optatlas.core.files import read_json, write_json
from optatlas.formats.frames import write_frame
from optatlas.pipeline.publishing import seal

LOSSES = np.array([3.0, 9.0, 1.0])
SCORE = {"metric": "loss", "label": "Loss", "problems": ["p"]}


def result(folder, losses=LOSSES, seeds=(0, 1, 2), method="a_1", **changes):
    folder.mkdir(parents=True)
    rows = {"problem": "p", "method": method, "seed": seeds, "metric": "loss", "value": losses}
    write_frame(folder / "metrics.csv", pd.DataFrame(rows | {"unit": "", "timed": False}))
    summary = dict.fromkeys(("key", "title", "purpose", "outcome", "sentence"), "")
    summary |= {name: {} for name in ("headline", "verdicts", "figures", "inputs")}
    summary |= {"study": "asgo", "kind": "benchmark", "name": "quick", "warnings": []}
    seal(folder, summary | {"settings": {"train": {"lr": 0.1}}, "score": SCORE} | changes)
    return folder


def test_differences_are_paired_by_seed_and_no_file_is_lost(tmp_path):
    later = LOSSES - [0.5, 0.6, 0.4]
    first = result(tmp_path / "old/quick")
    second = result(tmp_path / "=<b>/quick", later[::-1], (2, 1, 0), settings={"train": {"lr": 1}})
    (out := tmp_path / "out").mkdir()
    (out / "notes.txt").write_text("mine")
    table = optatlas.compare([first, second], out).table
    assert table[["result", "train.lr"]].to_numpy().tolist() == [["old", 0.1], ["=<b>", 1]]
    known = stats.ttest_rel(later, LOSSES).confidence_interval()
    assert table.loc[1, ["difference_low", "difference_high"]].tolist() == pytest.approx(known)
    assert r"1 & a 1 & $3.83$" in (out / "table.tex").read_text()
    assert "<b>" not in (out / "report.html").read_text()

    (out / "table.tex").write_text("edited")
    with pytest.raises(optatlas.InputError, match=r"table\.tex: would be written over"):
        optatlas.compare([first, second], out)
    assert [(out / name).read_text() for name in ("notes.txt", "table.tex")] == ["mine", "edited"]
    with pytest.raises(optatlas.InputError, match="holds a benchmark"):
        optatlas.compare([first, second], first)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"study": "rods"}, "the other a benchmark of rods"),
        ({"name": "standard"}, "quick and standard size"),
        ({"seeds": (3, 4, 5)}, "no seed in common"),
        ({"method": "b"}, "no problem and method in common"),
    ],
)
def test_what_cannot_be_compared_is_refused(changes, reason, tmp_path):
    with pytest.raises(optatlas.InputError, match=reason):
        optatlas.compare(
            [result(tmp_path / "a"), result(tmp_path / "b", **changes)], tmp_path / "c"
        )
    assert not (tmp_path / "c").exists()


def test_cases_go_by_their_inputs_content(tmp_path):
    def case(name, content):
        files = {"settings": {"input": f"/{name}.csv"}, "inputs": {f"/{name}.csv": content}}
        return result(tmp_path / name, kind="case", score=None, **files)

    first = case("a", "1")
    assert optatlas.compare([first, case("moved", "1")], tmp_path / "c").table["difference"][1] == 0
    with pytest.raises(optatlas.InputError, match="different inputs"):
        optatlas.compare([first, case("other", "2")], tmp_path / "d")


def test_forced_methods_meet_each_other_and_other_data_is_flagged(tmp_path):
    def case(name, losses, share):
        settings = {"input": "/x.csv", "method": name, "holdout": {"test": share}}
        folder = result(tmp_path / name, losses, method=name, kind="case", settings=settings)
        write_json(folder / "summary.json", read_json(folder / "summary.json") | {"method": name})
        return folder

    found = optatlas.compare([case("a", LOSSES, 0.1), case("b", LOSSES - 1, 0.4)], tmp_path / "c")
    assert found.table.loc[1, ["against", "difference"]].tolist() == ["a", -1]
    assert "holdout.test may change the data" in found.summary["warnings"][0]
    assert "from 3.33 (b" in found.summary["sentence"]
