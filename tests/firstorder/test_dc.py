from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from optatlas.core.errors import InputError
from optatlas.firstorder.convex.problems import generated_model
from optatlas.firstorder.dc import baselines, problems
from optatlas.firstorder.dc.embeddings import read_pair
from optatlas.firstorder.dc.methods import dc_frank_wolfe, dc_gap, gradient_saving, proximal
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.dc.task import frank_wolfe_gap, minimize
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.sets import Ball, L1Ball, Simplex, norm, polar
from optatlas.studies.dc_frank_wolfe.functions import function_problem
from optatlas.studies.dc_frank_wolfe.keys import DcCase


def test_with_no_g_it_is_frank_wolfe():
    problem = Problem(generated_model("logistic", 50, 6, 1, 0, 0), None, L1Ball(2), np.zeros(6))
    ours = minimize(problem, partial(dc_frank_wolfe, accuracy=1e-30), calls=40, tolerance=0)
    plain = minimize(problem, baselines.frank_wolfe, calls=40, tolerance=0)
    assert np.allclose(ours.x, plain.x, atol=1e-12)
    assert (ours.status, ours.counts["lmo_calls"]) == ("budget exhausted", 40)


@pytest.mark.parametrize("method", [partial(dc_frank_wolfe, accuracy=1e-30), baselines.open_loop])
def test_the_open_loop_step_is_two_over_k_plus_one(method):
    # On (x - 1/5)² in [-1, 1] the steps 1, 2/3 and 1/2 lead from 0 to 1, -1/3 and 1/3.
    bowl = LinearModel(np.ones((1, 1)), np.array([0.2]), "squared")
    problem = Problem(bowl, None, L1Ball(), np.zeros(1), step="open_loop")
    assert minimize(problem, method, calls=3, tolerance=0).x == pytest.approx([1 / 3])


def test_each_inner_loop_ends_at_half_of_the_papers_tolerance():
    problem, steps = problems.indefinite_quadratic(Simplex(), 20), []
    watch = partial(dc_frank_wolfe, watch=lambda x, y, left: steps.append((x, left)))
    minimize(problem, watch, calls=2000)
    tolerance, shares = np.inf, []
    for x, left in steps:
        if (gap := frank_wolfe_gap(problem, x)) < tolerance:
            tolerance = 0.8 * gap
        shares.append(left / tolerance)
    assert 0.45 < max(shares) <= 0.5 + 1e-9


def test_an_exact_gradient_saving_step_is_a_projected_gradient_step():
    problem, ends = problems.indefinite_quadratic(Ball(0.1), 8), []
    method = partial(dc_frank_wolfe, accuracy=1e-15, watch=lambda x, y, left: ends.append(y))
    minimize(problem, method, calls=500)
    expected = problem.region.project(problem.start - problem.phi.gradient(problem.start))
    assert np.allclose(ends[0], expected, atol=1e-6)


@pytest.mark.parametrize("region", [Simplex(), L1Ball()], ids=repr)
def test_the_splits_descend_and_one_saves_gradients(region):
    problem = problems.indefinite_quadratic(region, 30)
    methods = gradient_saving, proximal, baselines.frank_wolfe, baselines.projected_gradient
    runs = [minimize(problem, method, calls=100_000) for method in methods]
    for run in runs:
        assert run.status == "converged"
        assert run.gap <= 1.0001e-3 * frank_wolfe_gap(problem, problem.start)
        assert np.allclose(region.project(run.x), run.x)
    assert all((np.diff(run.trace["objective"]) <= 1e-14).all() for run in runs[:3])
    assert runs[0].counts["subgradients_of_g"] < runs[2].counts["gradients_of_f"] / 2


def test_the_dc_gap_agrees_with_cvxpy():
    cp = pytest.importorskip("cvxpy")
    problem = problems.indefinite_quadratic(Simplex(), 10)
    x, y = problem.start, cp.Variable(10)
    fall = problem.phi.gradient(x) @ (x - y) - cp.sum_squares(x - y) / 2
    expected = cp.Problem(cp.Maximize(fall), [y >= 0, cp.sum(y) == 1]).solve(cp.CLARABEL)
    low, high = dc_gap(problem.gradient_saving(), x, 3000)
    assert low - 1e-8 <= expected <= high + 1e-8 <= 1.01 * expected
    assert high <= frank_wolfe_gap(problem, x)


@pytest.mark.parametrize("method", [dc_frank_wolfe, baselines.projected_gradient])
def test_sparse_regression_finds_the_support(method):
    features, truth = np.random.default_rng(0).standard_normal((40, 60)), np.zeros(60)
    truth[[3, 17]] = 2, -1.5
    model = LinearModel(features, features @ truth + 5, "squared", intercept=True)
    found = minimize(problems.sparse_regression(model, 0.02), method, calls=8000, tolerance=1e-6)
    weights = problems.signed(found.x)
    assert np.abs(weights - truth).max() < 0.05
    assert (
        found.value >= model.value(weights) + 0.02 * (np.abs(weights).sum() - norm(weights)) - 1e-12
    )


def test_alignment_recovers_a_rotation_with_few_subgradients():
    source, target, rotation = problems.planted_alignment(10, 600, 0)
    problem = problems.alignment(source, target, step="open_loop")
    found = minimize(problem, dc_frank_wolfe, calls=1000, tolerance=0)
    assert norm(polar(found.x) - rotation) < 0.05 * norm(rotation)
    assert found.counts["subgradients_of_g"] <= 100
    slow = minimize(replace(problem, step="search"), baselines.khamaru_wainwright, calls=1000)
    assert found.gap < slow.gap
    with pytest.raises(InputError, match="do not match"):
        problems.alignment(source, target[1:])


def test_the_papers_largest_alignment_takes_two_steps():
    source, target, _ = problems.planted_alignment(300, 10_000, 0)
    problem = problems.alignment(source, target)
    assert minimize(problem, dc_frank_wolfe, calls=2).value < problem.phi.value(problem.start)


def test_vec_files_are_matched_by_word(tmp_path):
    (first := tmp_path / "a.vec").write_text("3 2\ncat 1 2 \ndog 3 4 \nowl 5 6 \n")
    (second := tmp_path / "b.vec").write_text("dog 7 nan\ncat 8 9\n")
    source, target = read_pair(first, second)
    assert (source.tolist(), target[:, 0].tolist()) == ([[1, 2], [3, 4]], [8, 7])
    first.write_text("3 2\ncat 1 2\ndog 3")
    with pytest.raises(InputError, match="cut off"):
        read_pair(first, second)


def test_a_users_functions_and_oracle(tmp_path):
    (file := tmp_path / "f.py").write_text(
        "def f(x): return ((x - 0.1) ** 2).sum()\n"
        "def g(x): return x.abs().sum()\n"
        "def cube(gradient): return -gradient.sign()\n"
    )
    case = DcCase(input=f"{file}:f", g=f"{file}:g", lmo=f"{file}:cube", shape=[3])
    found = minimize(function_problem(case, "cpu")[0], dc_frank_wolfe, tolerance=1e-8)
    assert found.x == pytest.approx(0.6)
    whole, _ = function_problem(
        DcCase(input=f"{file}:f", constraint="birkhoff", shape=[2, 2]), "cpu"
    )
    assert whole.smoothness == pytest.approx(2.1)
    with pytest.raises(ValueError, match="penalty is a key of regression"):
        DcCase(input=file, penalty=1)
