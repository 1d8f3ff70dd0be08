import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from optatlas.bayesopt import rules, theory
from optatlas.bayesopt.grid import GridPosterior, grid_kernel, play, square_root, unit_grid
from optatlas.core.errors import InputError

POINTS = unit_grid(32)
KERNEL = grid_kernel(POINTS, 2.5, 0.1)
PATH = square_root(KERNEL) @ np.random.default_rng(0).standard_normal(32)


@pytest.mark.parametrize(("nu", "points"), [(2.5, unit_grid(256)), (math.inf, unit_grid(9, 2))])
def test_posterior_equals_scikit_learns_across_folds(nu, points):
    rng, kernel = np.random.default_rng(0), grid_kernel(points, nu, 0.2)
    asked, values = rng.integers(len(points), size=300), rng.standard_normal(300)
    posterior = GridPosterior(kernel, 0.01)
    for index, value in zip(asked, values, strict=True):
        posterior.observe(index, value)
    peer = GaussianProcessRegressor(Matern(0.2, nu=nu), alpha=0.01, optimizer=None)
    mean, sd = peer.fit(points[asked], values).predict(points, return_std=True)
    assert np.abs(posterior.mean - mean).max() < 1e-8
    assert np.abs(posterior.sd() - sd).max() < 1e-8
    determinant = np.linalg.slogdet(np.eye(300) + kernel[np.ix_(asked, asked)] / 0.01)[1]
    assert posterior.information == pytest.approx(determinant / 2, abs=1e-8)


def test_one_point_read_many_times():
    posterior, values = GridPosterior(KERNEL, 3.0), np.arange(200.0)
    for value in values:
        posterior.observe(5, value)
    assert posterior.information == pytest.approx(math.log(1 + 200 / 3) / 2)
    assert posterior.variance[5] == pytest.approx(3 / 203)
    assert posterior.mean[5] == pytest.approx(values.sum() / 203)


@given(st.lists(st.integers(0, 31), min_size=1, max_size=80), st.floats(0.01, 5))
def test_information_bounds_the_summed_deviations(asked, noise):
    posterior, total = GridPosterior(KERNEL, noise), 0
    for index in asked:
        total += posterior.sd()[index]
        posterior.observe(index, 0)
    assert total <= math.sqrt(2 * len(asked) * posterior.information / math.log1p(1 / noise)) + 1e-9


def test_draws_follow_the_posterior():
    rng, posterior = np.random.default_rng(0), GridPosterior(KERNEL, 0.5)
    for step in range(70):
        posterior.observe(step % 7, 1.0)
        posterior.draw(rng)
    draws = np.array([posterior.draw(rng) for _ in range(4000)])
    assert draws.mean(0) == pytest.approx(posterior.mean, abs=0.06)
    assert draws.std(0) == pytest.approx(posterior.sd(), rel=0.06)


def test_paths_are_exact_where_cholesky_fails():
    kernel = grid_kernel(unit_grid(256), math.inf, 0.1)
    root = square_root(kernel)
    assert np.abs(root @ root.T - kernel).max() < 1e-11


@pytest.mark.parametrize(
    ("nu", "noise", "gain"), [(2.5, 0.01, 124.9), (2.5, 1, 42.8), (math.inf, 0.01, 67.2)]
)
def test_greedy_information_gain(nu, noise, gain):
    found = play(
        rules.max_variance, np.zeros(256), grid_kernel(unit_grid(256), nu, 0.1), noise, 4096
    )
    assert found.information[-1] == pytest.approx(gain, rel=0.005)


@pytest.mark.parametrize(
    "name", ["gp_ucb", "ucb_1", "ucb_4", "ucb_9", "expected_improvement", "thompson"]
)
def test_rules_have_far_less_regret_than_random(name):
    found, blind = (
        play(rule, PATH, KERNEL, 0.1, 400) for rule in (getattr(rules, name), rules.uniform)
    )
    assert found.regret[-1] < 0.5 * blind.regret[-1]
    assert found.regret[-1] == pytest.approx((PATH.max() - PATH[found.queries]).sum())


def test_gp_ucb_stays_under_its_bound_and_grows_slowly():
    found = play(rules.gp_ucb, PATH, KERNEL, 1.0, 2000)
    assert found.regret[-1] < theory.regret_bound(
        2000, rules.grid_beta(2000, 32), found.information[-1], 1
    )
    assert theory.late_slope(found.regret) < 0.7
    assert theory.late_slope(3 * np.arange(1, 500) ** 0.4) == pytest.approx(0.4)


def test_upper_bounds_by_hand():
    belief = rules.Belief(np.array([1.0]), np.array([0.5]), 0, 25, None, None)
    widths = (rules.gp_ucb, rules.ucb_1, rules.ucb_4, rules.ucb_9)
    assert [rule(belief)[0] for rule in widths] == [3.5, 1.5, 2, 2.5]


def test_confidence_widths():
    assert rules.grid_beta(10, 256) == pytest.approx(25.90126)
    assert rules.continuous_beta(10, 2, a=1, b=20) == pytest.approx(53.7147)


def test_the_theorems_condition():
    assert all(
        theory.meets_condition(*pair) for pair in [(2.5, 1), (3, 3), (3.5, 5), (math.inf, 9)]
    )
    assert not any(theory.meets_condition(*pair) for pair in [(2.5, 2), (3.5, 6), (1.5, 1)])


def test_a_rule_must_score_every_point():
    with pytest.raises(InputError, match="one score a point"):
        play(lambda belief: 3, PATH, KERNEL, 1.0, 2)
