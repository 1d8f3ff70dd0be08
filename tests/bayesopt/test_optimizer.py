import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.bayesopt import problems, rules
from optatlas.bayesopt.campaign import Campaign, SpaceUsedUp
from optatlas.bayesopt.effects import factor_effects
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.methods import with_rule
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.peers import OptunaSearcher
from optatlas.bayesopt.sheets import read_sheet
from optatlas.bayesopt.space import Space
from optatlas.bayesopt.task import Task
from optatlas.bayesopt.trust import Schedule, TrustRegion
from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.formats.functions import load_function
from optatlas.studies.gp_ucb import spec as gp_ucb
from optatlas.studies.heat_kernels import spec as heat_kernels

MIXED = Space(
    {
        "solvent": ["water", "oil", "NA"],
        "grade": {"type": "ordered", "levels": ["low", "mid", "high"]},
        "layers": {"type": "integer", "low": 1, "high": 6},
        "rate": {"low": 1e-4, "high": 1, "log": True},
        "heat": {"low": 20, "high": 120},
    },
    [{"solvent": "water", "heat": {"low": 90}}, {"grade": {"high": "mid"}, "layers": [5, 6]}],
)


def mixed_loss(row):
    assert not (row["solvent"] == "water" and row["heat"] >= 90)
    assert row["grade"] == "high" or row["layers"] < 5
    smooth = (math.log10(row["rate"]) + 2) ** 2 / 4 + ((row["heat"] - 100) / 50) ** 2
    return (
        smooth
        + (row["solvent"] != "oil")
        + (row["grade"] != "mid") / 2
        + abs(row["layers"] - 3) / 4
    )


def distinct(rows):
    return len({tuple(row.values()) for row in rows})


@pytest.mark.parametrize("name", [*heat_kernels.METHODS, *(f"rule {n}" for n in gp_ucb.METHODS)])
def test_every_method_is_seeded_and_keeps_to_the_space(name):
    def search():
        task = Task(MIXED, seed=1, initial=6, generations=1)
        if name.startswith("rule "):
            method = with_rule(task, load_function(gp_ucb.METHODS[name[5:]].target))
        else:
            method = load_function(heat_kernels.METHODS[name].target)(task)
        return optimize(mixed_loss, method, 8, batch=2).rows

    rows = search()
    assert distinct(rows) == 8
    assert rows == search()


def test_a_mixed_space_is_optimised():
    optimizer = Optimizer(MIXED)
    assert optimize(mixed_loss, optimizer, 45, batch=3).values.min() < 0.05
    assert optimizer.best().row["solvent"] == "oil"


@pytest.mark.parametrize(
    ("name", "evaluations", "bar"), [("pest", 100, 12.8), ("ackley", 200, 11.5)]
)
def test_heat_kernel_quality(name, evaluations, bar):
    problem = problems.PROBLEMS[name]().relocated(0)
    trials = optimize(problem, Optimizer(problem.space), evaluations)
    assert trials.values.min() < bar
    assert distinct(trials.rows) == evaluations


def test_gp_ucb_quality():
    problem = problems.branin()
    trials = optimize(problem, with_rule(Task(problem.space)), 40)
    assert trials.values.min() - problem.optimum < 0.01


def test_direct_arylation(public_data):
    file = public_data / "bayesopt/direct_arylation.csv"
    sheet = read_sheet(file, candidates=file, target="yield")
    assert sheet.space.sizes.tolist() == [4, 12, 4, 3, 3]
    rows, values = zip(*sheet.runs, strict=True)
    problem = problems.lookup(sheet.space, sheet.space.encode(rows), np.array(values))
    best = [optimize(problem, Optimizer(sheet.space, "max", s), 50).values.max() for s in range(8)]
    assert np.mean(best) > 96


@settings(max_examples=20)
@given(
    st.lists(st.integers(1, 3), min_size=2, max_size=3),
    st.lists(st.dictionaries(st.sampled_from("ab"), st.just(0), min_size=2), max_size=1),
    st.lists(st.sampled_from([None, 0, 1, 2.5, "pending"]), min_size=1),
    st.integers(1, 5),
)
def test_each_allowed_row_comes_once_and_then_the_space_is_used_up(
    sizes, forbidden, results, batch
):
    factors = {name: range(size + (name == "a")) for name, size in zip("abc", sizes, strict=False)}
    optimizer, rows = Optimizer(Space(factors, forbidden), initial=2), []
    allowed = math.prod(map(len, factors.values())) - len(forbidden) * math.prod(sizes[2:])
    while len(rows) < allowed:
        for row in optimizer.ask(batch):
            if (result := results[len(rows) % len(results)]) != "pending":
                optimizer.tell(row, result)
            rows.append(row)
    assert distinct(rows) == len(rows) == allowed
    assert not forbidden or all(row["a"] or row["b"] for row in rows)
    with pytest.raises(SpaceUsedUp, match="used up"):
        optimizer.ask()


def test_rows_are_found_where_almost_all_are_forbidden():
    chain = [{f"x{i}": 1, f"x{i + 1}": 1} for i in range(59)]
    space = Space({f"x{i}": "binary" for i in range(60)}, chain)
    trials = optimize(lambda row: sum(row.values()), Optimizer(space, "max", initial=5), 12)
    bits = space.encode(trials.rows)
    assert distinct(trials.rows) == 12
    assert not (bits[:, 1:] * bits[:, :-1]).any()


def test_the_starting_design_is_balanced():
    space = Space({"a": list("pqrs"), "b": list("pqrs"), "c": [1, 2, 3, 4]})
    for column in space.encode(Optimizer(space).ask(8)).T:
        assert np.unique(column, return_counts=True)[1].tolist() == [2, 2, 2, 2]


def test_the_recommendation_is_not_the_luckiest_reading():
    optimizer, rng = Optimizer(Space({"x": {"low": 0, "high": 1}}), "max"), np.random.default_rng(0)
    for x in np.linspace(0, 1, 15).repeat(4):
        optimizer.tell({"x": x}, -8 * (x - 0.7) ** 2 + 0.5 * rng.standard_normal())
    optimizer.tell({"x": 0.3}, 1.5)
    assert optimizer.best().row["x"] == pytest.approx(0.7, abs=0.12)


def test_a_batch_spreads_out_and_leaves_a_failed_region():
    optimizer = Optimizer(Space({"x": {"low": 0, "high": 1}}), "max", rule=rules.ucb_4)
    for x in np.linspace(0, 0.6, 7):
        optimizer.tell({"x": x}, x)
    for x in (0.9, 0.95, 1):
        optimizer.tell({"x": x}, None)
    batch = sorted(row["x"] for row in optimizer.ask(4))
    assert np.diff(batch).min() >= 0.01
    assert 0.5 < batch[0] < batch[-1] < 0.9


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, 1e9)])
def test_units_of_the_result_do_not_matter(scale, shift):
    problem = problems.reaction()
    plain = optimize(problem, Optimizer(problem.space, "max"), 14)
    other = optimize(lambda row: shift - scale * problem(row), Optimizer(problem.space), 14)
    assert plain.rows == other.rows


def test_effects_find_the_factor_that_matters():
    space = Space({"a": ["p", "q"], "b": ["p", "q", "r"], "c": [1, 2, 3]})
    optimizer = Optimizer(space)
    optimize(lambda row: 10.0 * (row["a"] == "q") + row["c"] / 10, optimizer, 14)
    first = factor_effects(optimizer)[0]
    assert first.changes == pytest.approx([-5, 5], abs=0.2)
    assert first.relevance > 0.98


def test_the_radius_follows_the_runs_and_ignores_distant_ones():
    space = Space({str(i): "binary" for i in range(10)})
    near, region = np.vstack([np.zeros(10), np.eye(10)]), TrustRegion(space, Schedule(failures=5))
    region.update(near, -np.arange(11.0), initial=1)
    assert (region.centre, region.radius) == (0, 3)
    region.update(np.vstack([near, 1 - near]), -np.arange(22.0), initial=1)
    assert region.radius == 3


def test_a_collapsed_region_restarts():
    problem = problems.contamination()
    optimizer = Optimizer(problem.space, trust=Schedule(start=0.08, failures=2, floor=0), initial=3)
    points = problem.space.encode(optimize(problem, optimizer, 25).rows)
    jumps = [(points[:i] != points[i]).sum(1).min() for i in range(3, 25)]
    assert max(jumps) > 5 > np.median(jumps)


def test_a_killed_search_keeps_its_evaluations(tmp_path):
    calls = []

    def objective(row):
        calls.append(row)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return mixed_loss(row)

    with checkpointing(tmp_path, every=0), pytest.raises(KeyboardInterrupt):
        optimize(objective, Campaign(MIXED), 9, batch=2)
    with checkpointing(tmp_path, every=0):
        trials = optimize(objective, resumed := Campaign(MIXED), 9, batch=2)
    assert (len(calls), distinct(trials.rows), len(resumed.gains)) == (10, 9, 9)


def test_bad_tells_are_refused_and_change_nothing():
    optimizer = Optimizer(MIXED)
    (row,) = optimizer.ask()
    for bad, value, message in [
        (row | {"solvent": "oill"}, 1, "did you mean 'oil'"),
        ({}, 1, "has no 'solvent'"),
        (row, "high", "one number"),
    ]:
        with pytest.raises(InputError, match=message):
            optimizer.tell(bad, value)
    assert (len(optimizer.pending), len(optimizer.gains)) == (1, 0)


def test_a_peer_searches_the_same_space():
    start, peer = Campaign(MIXED).ask(5), OptunaSearcher("optuna_tpe", Task(MIXED, initial=5))
    assert optimize(mixed_loss, peer, 12, start=start).rows[:5] == start
