import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.space import Space
from optatlas.core.errors import InputError

PERCENT = {"low": 0, "high": 100}


def mixture(names, *more, **factor):
    rules = [{"sum": list(names), "equals": 100}, *more]
    return Space(dict.fromkeys(names, PERCENT | factor), constraints=rules)


@settings(max_examples=60)
@given(
    st.lists(
        st.lists(st.integers(-3, 9), min_size=1, max_size=5, unique=True), min_size=3, max_size=3
    ),
    st.lists(st.integers(-2, 3), min_size=3, max_size=3),
    st.sampled_from(["equals", "at_most", "at_least"]),
    st.integers(-5, 25),
    st.sampled_from([("at_most", 1), ("at_most", 2), ("at_most", 3)]),
)
def test_small_spaces_agree_with_enumeration(levels, weights, kind, limit, count):
    holds = {"equals": np.equal, "at_most": np.less_equal, "at_least": np.greater_equal}
    expected = {
        row
        for row in itertools.product(*levels)
        if holds[kind](np.dot(row, weights), limit) and np.count_nonzero(row) <= count[1]
    }
    factors = dict(zip("abc", ({"levels": own} for own in levels), strict=True))
    rules = [{"weights": dict(zip("abc", weights, strict=True)), kind: limit}]
    rules.append({"nonzero": list("abc"), count[0]: count[1]})
    if not expected:
        with pytest.raises(InputError, match="can meet constraint"):
            Space(factors, constraints=rules)
        return
    space = Space(factors, constraints=rules)
    drawn = space.sample(20, np.random.default_rng(0))
    assert {tuple(space.decode(point).values()) for point in space.listed} == expected
    assert set() < {tuple(space.decode(point).values()) for point in drawn} <= expected


@pytest.mark.parametrize(
    "steps", [(None,) * 5, (0.1,) * 5, (5, 3, 7, 2, 0.5), (5, None, 2, None, 1)]
)
def test_every_suggestion_is_feasible_and_on_its_steps(steps):
    factors = {n: PERCENT | ({"step": s} if s else {}) for n, s in zip("abcde", steps, strict=True)}
    rules = [
        {"sum": list("abcde"), "equals": 100},
        {"weights": {"a": 1, "b": 3}, "at_most": 110},
        {"nonzero": list("cde"), "at_most": 2, "at_least": 1},
    ]
    space = Space(factors | {"mixer": ["slow", "fast"]}, constraints=rules)

    def loss(row):
        x = [row[name] for name in "abcde"]
        assert sum(x) == pytest.approx(100, abs=1e-8)
        assert x[0] + 3 * x[1] <= 110 + 1e-8
        assert min(x) >= 0 and 1 <= np.count_nonzero(x[2:]) <= 2  # noqa: PT018
        assert all(abs(v / s - round(v / s)) < 1e-9 for v, s in zip(x, steps, strict=True) if s)
        return np.linalg.norm(np.subtract(x, [40, 21, 0, 24, 15]))

    assert optimize(loss, Optimizer(space, initial=8), 24, batch=4).values.min() < 16


def test_draws_are_uniform_on_the_simplex_and_the_design_reaches_every_corner():
    space = mixture("abcde")
    drawn = space.sample(600, np.random.default_rng(0))
    assert len(drawn) == 600
    assert stats.kstest(drawn[:, 0] / 100, stats.beta(1, 4).cdf).statistic < 0.07
    assert space.encode(Optimizer(space).ask(10)).max(0).min() > 35


def test_steps_that_fit_together_in_one_way_are_found():
    factors = {name: {"low": 0, "high": 900, "step": 1} for name in "abc"}
    rule = {"weights": {"a": 1009, "b": 1013, "c": 1019}, "equals": 1009 * 3 + 1013 * 2}
    assert Optimizer(Space(factors, constraints=[rule])).ask() == [{"a": 3, "b": 2, "c": 0}]


def test_few_of_many_switches():
    names = [f"x{i}" for i in range(30)]
    space = Space(dict.fromkeys(names, "binary"), constraints=[{"nonzero": names, "at_most": 3}])
    trials = optimize(
        lambda row: np.dot(list(row.values()), range(30)), Optimizer(space, "max"), 32
    )
    assert space.encode(trials.rows).sum(1).max() == 3
    assert trials.values.max() >= 75


@pytest.mark.parametrize(
    ("more", "factor", "message"),
    [
        ([], {"high": 30}, r"meet constraint 1 \(a \+ b \+ c equals 100\);"),
        ([], {"step": 3}, "steps can meet constraint 1"),
        (
            [{"sum": ["a"], "at_most": 50}, {"name": "few", "nonzero": list("abc"), "at_most": 1}],
            {"high": 60},
            r"constraint 1 \([^)]*\) together with constraint 'few'",
        ),
        ([{"sum": ["a", "bb"], "at_most": 5}], {}, "constraint 2: there is no factor 'bb'"),
        ([{"sum": ["a"], "equal": 5}], {}, "did you mean 'equals'"),
        ([{"sum": ["a"]}], {}, "needs a number"),
    ],
)
def test_bad_constraints_are_refused_by_name(more, factor, message):
    with pytest.raises(InputError, match=message):
        mixture("abc", *more, **factor)


def test_candidates_are_filtered():
    rows, factors = [{"a": 1, "b": 2}, {"a": 3, "b": 3}], dict.fromkeys("ab", PERCENT)
    space = Space(factors, (), rows, constraints=[{"sum": ["a", "b"], "at_most": 4}])
    assert Optimizer(space).ask(2) == rows[:1]
    with pytest.raises(InputError, match="no candidate can meet constraint 1"):
        Space(factors, (), rows, constraints=[{"sum": ["a", "b"], "at_least": 7}])
