import math

import numpy as np
import pytest

from optatlas.bayesopt.campaign import SpaceUsedUp
from optatlas.bayesopt.effects import factor_effects
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.screens import covered
from optatlas.bayesopt.sheets import read_sheet
from optatlas.bayesopt.space import Space
from optatlas.core.errors import InputError
from optatlas.formats.account import accounting
from optatlas.studies.shared.campaigns.spec import tables_of_space

BLENDS = "Oil (%),Wax (%),Water (%),Speed,Gloss,Cost\n" + "".join(
    f"{a},{b},{100 - a - b},{speed},{a * b / 10},{cost}\n"
    for a, b, speed, cost in [(20, 9, 3, 4), (35, 20, 9, ""), (27, 31, 4, 6), (50, 12, 7, "<2")]
)


@pytest.fixture
def read(tmp_path):
    def run(files, **keys):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        space = tmp_path / "space.yaml" if "space.yaml" in files else None
        with accounting(quiet=True) as account:
            return read_sheet(tmp_path / "runs.csv", space=space, **keys), " ".join(
                account.warnings
            )

    return run


def test_a_sum_that_every_row_has_is_kept_unless_stated_otherwise(read):
    targets = {"gloss": "max", "cost": "min"}
    sheet, said = read({"runs.csv": BLENDS}, targets=targets)
    assert "Oil (%), Wax (%), Water (%) add up to 100" in said
    assert [list(own.values()) for _, own in sheet.runs][3] == [60, 1]
    assert math.isnan(sheet.runs[1][1]["Cost"])
    sheet.tell(optimizer := Optimizer(sheet.space, targets=sheet.wishes(), initial=4))
    assert [sum(list(row.values())[:3]) for row in optimizer.ask(4)] == [100] * 4
    sheet, said = read({"runs.csv": BLENDS}, targets=targets, constraints=[])
    assert (sheet.space.constraints, "add up" in said) == ([], False)
    stated = [{"sum": ["oil", "wax"], "at_most": 40}]
    sheet, _ = read({"runs.csv": BLENDS}, targets=targets, constraints=stated)
    assert [own.text for own in sheet.space.constraints] == ["Oil (%) + Wax (%) at most 40"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"targets": {"gloss": "max", "price": "min"}}, "no column 'price'"),
        ({"targets": {"gloss": "max", "Gloss": "min"}}, "one column twice"),
        ({"targets": {"gloss": "max"}, "goal": "min"}, "not both"),
        ({"target": "gloss", "bounds": {"glos": [0, 1]}}, "no target for the bounds 'glos'"),
    ],
)
def test_targets_that_do_not_fit_the_sheet(read, keys, message):
    with pytest.raises(InputError, match=message):
        read({"runs.csv": BLENDS}, **keys)


def test_a_table_of_descriptors_adds_untried_levels(read, tmp_path):
    files = {
        "runs.csv": "ligand,yield\nA,10\nC,50\nD,72\n",
        "space.yaml": "target: yield\nbounds: {yield: [0, 70]}\ndescriptors: {ligand: known.csv}",
        "known.csv": "No.;Name;Cone angle (°);Supplier\n"
        "1;A;110,5;p\n2;B;115;q\n3;C;150;r\n4;D;170;s\n5;E;175;t\n",
    }
    sheet, said = read(files)
    assert said == "runs.csv: 'yield' is past its bounds in row 4; check bounds"
    sheet.tell(optimizer := Optimizer(sheet.space, targets=sheet.wishes(), initial=3))
    assert optimizer.ask() == [{"ligand": "E"}]
    assert tables_of_space(tmp_path / "space.yaml") == [tmp_path / "known.csv"]
    with pytest.raises(InputError, match="'ligand': nothing is given for 'F'"):
        read(files | {"runs.csv": files["runs.csv"] + "F,1\n"})


def test_settings_rounded_at_the_bench_close_their_run():
    factors = {"heat": {"low": 60, "high": 120}, "dose": {"low": 0.01, "high": 1, "log": True}}
    optimizer = Optimizer(Space(factors | {"minutes": {"type": "integer", "low": 5, "high": 90}}))
    rows = optimizer.ask(12)
    optimizer.tell({"heat": 60, "dose": 1, "minutes": 5}, 0)  # not one of them
    for left, row in enumerate(rows):
        assert len(optimizer.pending) == 12 - left
        rounded = {name: 5 * round(row[name] / 5) for name in ("heat", "minutes")}
        optimizer.tell(rounded | {"dose": float(f"{row['dose']:.0e}")}, left)
    assert optimizer.pending == []


def test_a_rounded_row_below_closes_a_sheets_pending_row(read):
    runs = "heat,base,y\n83.417,a,\n83.417,b,\n100,a,\n83,a,5\n100,a,6\n"
    space = "factors: {heat: {low: 60, high: 120}, base: [a, b]}"
    sheet, said = read({"runs.csv": runs, "space.yaml": space})
    assert sheet.pending == [{"heat": 83.417, "base": "b"}, {"heat": 100, "base": "a"}]
    assert "row 5" in said


def test_a_small_noisy_space_goes_on_with_replicates():
    space, rng = Space({"a": list("pqr"), "b": list("pq")}), np.random.default_rng(0)

    def result(row):
        return 2 * (row["a"] == "r") + (row["b"] == "q") + rng.standard_normal()

    optimizer = Optimizer(space, "max", replicates="auto")
    rows = optimize(result, optimizer, 40, batch=2).rows
    assert len({tuple(row.values()) for row in rows[:6]}) == 6
    assert max(rows, key=rows.count) == optimizer.best().row == {"a": "r", "b": "q"}
    optimize(result, once := Optimizer(space), 40)
    with pytest.raises(SpaceUsedUp):
        once.ask()


@pytest.mark.parametrize(("noise", "repeats"), [(0, False), (1.5, True)])
def test_replicates_compete_only_once_noise_has_shown(noise, repeats):
    optimizer = Optimizer(Space({"a": list("pqrstuvw"), "b": list("pq")}), "max", replicates="auto")
    rng = np.random.default_rng(0)
    for level in "pqrst" * 3:
        optimizer.tell({"a": level, "b": "p"}, 3 * (level in "pq") + noise * rng.standard_normal())
    tried = [row["b"] == "p" and row["a"] in "pqrst" for row in optimizer.ask(11)]
    assert any(tried) == repeats


def test_the_effects_intervals_cover_the_truth():
    for hits in zip(*map(covered, range(3), (14, 30, 60)), strict=True):
        assert np.concatenate(hits).mean() > 0.75


def test_factors_that_always_changed_together_are_not_told_apart():
    optimizer = Optimizer(Space({"base": list("pqr"), "ligand": list("pqr"), "c": list("pq")}))
    for i in range(12):
        row = {"base": "pqr"[i % 3], "ligand": "pqr"[i % 3], "c": "pq"[i % 2]}
        optimizer.tell(row, 10 * (i % 3) + math.sin(i))
    base, ligand, other = factor_effects(optimizer)
    assert min(base.chance_to_lead, ligand.chance_to_lead) > 0.2 > other.chance_to_lead
    assert base.relevance_high - base.relevance_low > 0.5


@pytest.mark.parametrize(
    ("slips", "kept"),
    [
        ([0, 1, 0, -1, 0, 1, 0, 0], True),
        ([0, 0, 0, 5, 0, 0, 0, 0], True),
        ([0, 9, 0, 7, 0, -8, 0, 6], False),
    ],
)
def test_a_sum_survives_rounding_and_one_slip(read, slips, kept):
    pairs = [(20, 9), (35, 20), (27, 31), (50, 12), (5, 60), (70, 3), (12, 44), (41, 38)]
    rows = [f"{a},{b},{100 - a - b + s},{a}.5\n" for (a, b), s in zip(pairs, slips, strict=True)]
    sheet, said = read({"runs.csv": "oil,wax,water,gloss\n" + "".join(rows)}, target="gloss")
    assert ("add up to 100" in said, bool(sheet.space.constraints)) == (kept, kept)


def test_no_word_or_percent_sign_passes_for_the_best_result(read):
    text = "ligand,IC50\na,0.3\nb,0.9\nc,NR\nd,n.d.\ne,not detected\n"
    sheet, _ = read({"runs.csv": text}, target="IC50", goal="min")
    assert np.array_equal([v for _, v in sheet.runs], [0.3, 0.9, math.nan, math.nan, 0], True)
    with pytest.raises(InputError, match="'<5%' stands among plain numbers"):
        read({"runs.csv": "ligand,yield\na,0.8\nb,0.55\nc,<5%\n"}, target="yield")


def test_the_best_run_says_whether_it_meets_the_requirements():
    for least, acceptable in ((80, True), (95, False)):
        optimizer = Optimizer(
            Space({"x": [1, 2, 3]}), targets={"y": "max", "p": {"at_least": least}}
        )
        for x in (1, 2, 3):
            optimizer.tell({"x": x}, {"y": x, "p": 91 - x})
        assert optimizer.best().acceptable == acceptable
