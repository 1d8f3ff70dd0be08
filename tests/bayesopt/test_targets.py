import math

import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.bayesopt import tradeoffs
from optatlas.bayesopt.baselines import HillClimber
from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.hypervolume import HypervolumeGain
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.space import Space
from optatlas.bayesopt.targets import Targets
from optatlas.core.errors import InputError

LINE = Space({"x": {"low": 0, "high": 1}})


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(0, 12))
def test_a_sure_gain_is_moocores(seed, goals, points):
    rng, reference = np.random.default_rng(seed), np.zeros(goals)
    front, new = rng.random((points, goals)).round(1), rng.random((5, goals))
    targets = list(Targets(dict.fromkeys("abcd"[:goals], "max")))
    gain = HypervolumeGain(targets, front, reference, reference + 9)

    def volume(rows):
        return moocore.hypervolume(np.vstack([reference, rows]), ref=reference, maximise=True)

    expected = [volume(np.vstack([front, own])) - volume(front) for own in new]
    assert gain(new, np.full(new.shape, 1e-12)) == pytest.approx(expected, abs=1e-9)


def test_the_expected_gain_is_the_mean_over_draws():
    targets = Targets({"a": "min", "b": {"near": 7}})
    front, reference = np.array([[-1, -1.5], [-3, -0.2]]), np.array([-5.0, -3])
    mean, sd = np.array([[2, 7.5]]), np.array([[1, 0.8]])
    draws = targets.utilities(mean + sd * np.random.default_rng(0).standard_normal((4000, 2)))
    volumes = [
        moocore.hypervolume(np.vstack([front, d]), ref=reference, maximise=True) for d in draws
    ]
    gain = HypervolumeGain(list(targets), front, reference, np.array([50, 0]))(mean, sd)
    assert gain[0] == pytest.approx(np.mean(volumes) - 8.6, rel=0.05)


def test_the_front_averages_replicates_and_heeds_requirements():
    targets = {"yield": "max", "cost": "min", "purity": {"at_least": 95}}
    campaign = Campaign(LINE, targets=targets)
    for x, values in [
        (0.1, [90, 9, 96]),
        (0.2, [99, 1, 94]),
        (0.3, {"yield": 50, "cost": 2}),
        (0.3, {"yield": 60, "purity": 99}),
        (0.4, [80, 9, 99]),
        (0.5, [99, 1, None]),
        (0.6, None),
    ]:
        campaign.tell({"x": x}, values)
    assert [(row["x"], own["yield"]) for row, own in campaign.front()] == [(0.1, 90), (0.3, 55)]
    assert len(campaign.failed) == 1


def test_hypervolume_nears_that_of_the_true_front():
    problem = tradeoffs.branin_currin()
    searches = (Optimizer(problem.space, seed=seed, targets=problem.targets) for seed in range(3))
    found = [problem.hypervolume(optimize(problem, own, 34, batch=4).values) for own in searches]
    assert sorted(found)[1] > 0.92 * 59.36  # the median, since a search may miss an end


def test_one_batch_spreads_along_the_front_though_results_are_missing():
    optimizer = Optimizer(LINE, targets={"a": "max", "b": "min"})
    for i, x in enumerate([0, 0.02, 0.04, 0.06, 0.5, 0.94, 0.96, 0.98, 1]):
        optimizer.tell({"x": x}, {"a": x, "b": x * x if i % 3 else None})
    batch = sorted(row["x"] for row in optimizer.ask(4))
    assert np.diff(batch).min() > 0.08
    assert batch[0] < 0.5 < batch[-1]


@pytest.mark.parametrize(
    ("targets", "best"),
    [
        ({"pH": {"near": 7}}, 0.5),
        ({"x": "max", "pH": {"at_most": 9}}, 0.7),
        ({"x": "min", "pH": {"at_least": 10, "at_most": 11}}, 0.8),
    ],
)
def test_a_wanted_value_or_a_requirement_is_reached(targets, best):
    def measure(row):
        return {name: (row | {"pH": 2 + 10 * row["x"]})[name] for name in targets}

    optimize(measure, optimizer := Optimizer(LINE, targets=targets), 12)
    assert optimizer.front()[0][0]["x"] == pytest.approx(best, abs=0.02)


def test_several_targets_among_very_many_labels():
    space = Space({f"x{i}": list("abcd") for i in range(9)})

    def counts(row):
        return [list(row.values()).count(level) for level in "ab"]

    for kind, least in ((Optimizer, 8), (HillClimber, 6)):
        trials = optimize(counts, kind(space, targets={"a": "max", "b": "max"}), 36, batch=3)
        assert trials.values.sum(1).max() >= least


def test_no_prediction_passes_its_bounds():
    free, bounded = (
        Optimizer(LINE, targets={"yield": {"goal": "max", "bounds": ends}})
        for ends in (None, [0, 100])
    )
    for x in (0, 0.2, 0.4, 0.6, 0.7):
        free.tell({"x": x}, 30 + 99 * x)
        bounded.tell({"x": x}, 30 + 99 * x)
    (mean, sd), (cut, spread) = (own.predict([{"x": 0.75}, {"x": 1}]) for own in (free, bounded))
    draws = np.minimum(mean + sd * np.random.default_rng(0).standard_normal((10**5, 1)), 100)
    assert mean.min() > 100 >= cut.max()
    assert [*cut, *spread] == pytest.approx([*draws.mean(0), *draws.std(0)], abs=0.05)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("biggest", "should be max, min"),
        ({"atleast": 3}, "did you mean 'at_least'"),
        ({"near": "neutral"}, "near should be a number"),
        ({"near": 7, "goal": "max"}, "not both"),
        ({"at_least": 101, "bounds": [0, 100]}, "no room"),
        ({"goal": "max", "bounds": [100, 0]}, "two rising numbers"),
    ],
)
def test_a_bad_target_is_named(given, message):
    with pytest.raises(InputError, match=f"target 'y': .*{message}"):
        Targets({"y": given})


def test_a_bad_result_changes_nothing():
    optimizer = Optimizer(LINE, targets={"yield": "max", "cost": "min"})
    for value, message in (({"yeild": 1}, "did you mean 'yield'"), (3.0, "each of yield, cost")):
        with pytest.raises(InputError, match=message):
            optimizer.tell({"x": 0}, value)
    optimizer.tell({"x": 0}, math.nan)
    assert (len(optimizer.results), len(optimizer.failed)) == (0, 1)
