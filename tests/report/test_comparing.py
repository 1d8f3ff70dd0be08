import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import optatlas
from optatlas.comparing import load_members, write_comparison
from optatlas.core.files import read_json, write_json
from optatlas.formats.frames import write_frame
from optatlas.pipeline.publishing import seal

LOSSES = np.array([3.0, 9.0, 1.0])
SCORE = {"metric": "loss", "label": "Loss", "problems": ["p"]}


def result(folder, losses=LOSSES, seeds=(0, 1, 2), method="a_1", more=(), **changes):
    """``more`` holds further measurements, each a problem, a metric and its values."""
    folder.mkdir(parents=True)
    rows = {"problem": "p", "method": method, "seed": seeds, "metric": "loss", "value": losses}
    parts = [
        rows,
        *(rows | dict(zip(("problem", "metric", "value"), m, strict=True)) for m in more),
    ]
    write_frame(
        folder / "metrics.csv", pd.concat(map(pd.DataFrame, parts)).assign(unit="", timed=False)
    )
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


@pytest.mark.parametrize("forced", ["ab", "a", "b"])
def test_a_forced_method_meets_the_delivered_one_and_other_data_is_flagged(forced, tmp_path):
    def case(name, losses, share):
        settings = {"input": "/x.csv", "method": name if name in forced else None, "context": share}
        folder = result(tmp_path / name, losses, method=name, kind="case", settings=settings)
        write_json(folder / "summary.json", read_json(folder / "summary.json") | {"method": name})
        return folder

    found = optatlas.compare([case("a", LOSSES, 0.1), case("b", LOSSES - 1, 0.4)], tmp_path / "c")
    assert found.table.loc[1, ["against", "difference"]].tolist() == ["a", -1]
    assert "context may change the data or how it is scored" in found.summary["warnings"][0]
    assert "from 3.33 (b" in found.summary["sentence"]


def test_the_problem_that_was_changed_is_shown_and_named(tmp_path):
    def run(name, kappa, losses):
        settings = {"problems": {"q": {"kappa": kappa}}}
        return result(tmp_path / name, more=[("q", "loss", losses)], settings=settings)

    found = optatlas.compare([run("a", 1, LOSSES), run("b", 9, LOSSES + 2)], tmp_path / "c")
    assert found.table[["problem", "difference"]][2:].to_numpy().tolist() == [["p", 0], ["q", 2]]
    assert found.summary["sentence"].startswith("Loss on p: the leading method's figure is 4.33 ")
    assert "9 & q & a 1 & $6.33$" in (tmp_path / "c/table.tex").read_text()


def test_a_table_with_no_change_points_to_what_did_change(tmp_path):
    pair = [result(tmp_path / f"{i}", more=[("q", "size", LOSSES + i)]) for i in (0, 1)]
    (warning,) = optatlas.compare(pair, tmp_path / "c").summary["warnings"]
    assert "size changed on q" in warning
    assert "Loss on p" in (tmp_path / "c/table.tex").read_text()


def test_results_that_rank_by_different_metrics_share_one(tmp_path):
    calls = {"metric": "calls", "label": "Calls", "problems": ["p"]}
    ended = result(tmp_path / "a", more=[("p", "calls", 7)], score=calls)
    cut_short = result(tmp_path / "b", LOSSES + 1, more=[("p", "calls", np.inf)])
    found = optatlas.compare([ended, cut_short], tmp_path / "c")
    assert found.table["metric"].tolist() == ["loss", "loss"]
    assert "from 4.33 (a 1, result = a) to 5.33" in found.summary["sentence"].replace("_", " ")
    assert "different metrics: calls, loss" in found.summary["warnings"][0]


def test_what_else_differs_is_flagged(tmp_path):
    def case(name, side="/d/b.csv", role="coordinate", **changes):
        changes |= {"settings": {"input": "/x.csv", "data": side}, "inputs": {side: side}}
        return result(tmp_path / name, kind="case", read=[{"name": "z", "role": role}], **changes)

    first = case("first")
    for other, warning in (
        (case("file", side="/d/b2.csv"), "A change of data may change the data"),
        (case("columns", role="not used"), "columns or arrays differently"),
        (case("seeds", seeds=(1, 2, 3)), "different seeds"),
    ):
        (said,) = optatlas.compare([first, other], other / "out").summary["warnings"]
        assert warning in said
    assert "\nb2.csv & " in (tmp_path / "file/out/table.tex").read_text()


def test_panels_of_one_metric_put_a_value_at_one_height(tmp_path, monkeypatch):
    heights, save = [], Figure.savefig

    def measured(figure, *arguments, **keys):
        save(figure, *arguments, **keys)
        heights.append([axes.transData.transform((1, 30))[1] for axes in figure.axes])

    monkeypatch.setattr(Figure, "savefig", measured)
    points = [{"lr": lr, "deep": deep} for lr in "12" for deep in ("no", "yes")]
    folders = [result(tmp_path / f"{i}", LOSSES * size) for i, size in enumerate((1, 5, 1e3, 6))]
    (out := tmp_path / "out").mkdir()
    write_comparison(
        load_members(folders), out, out, {"kind": "sweep", "name": "s", "key": ""}, points=points
    )
    left, right = heights[0]
    assert left == pytest.approx(right)


def test_a_score_that_is_relative_to_its_result_is_not_compared(tmp_path):
    pair = [result(tmp_path / f"{i}", LOSSES + i, score=SCORE | {"relative": True}) for i in (0, 1)]
    summary = optatlas.compare(pair, tmp_path / "c").summary
    assert summary["warnings"] == ["loss ranks methods within a result, and not between results."]
    assert "runs from" not in summary["sentence"]
