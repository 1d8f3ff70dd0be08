import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse

from optatlas.core.errors import InputError
from optatlas.core.intervals import log_slope
from optatlas.firstorder.convex import baselines, methods, optim
from optatlas.firstorder.convex.conversion import Conversion, Convex, StronglyConvex, Universal
from optatlas.firstorder.convex.lbfgs import lbfgs, lbfgs_tuned
from optatlas.firstorder.convex.problems import generated_model, spread_quadratic
from optatlas.firstorder.convex.reference import reference
from optatlas.firstorder.convex.task import Problem, minimize
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.objectives import Quadratic
from optatlas.firstorder.sets import Ball, Box, L1Ball, Simplex, norm
from optatlas.formats.functions import load_function
from optatlas.formats.libsvm import read_examples
from optatlas.studies.online_to_batch.spec import METHODS

LOSSES = ["logistic", "squared", "hinge", "squared_hinge", "huber", "absolute"]
MODEL = generated_model("logistic", 60, 5, 1, 0.01, 0)


def problem_of(model, **more):
    return Problem(model, np.zeros(model.size), model.smoothness, model.l2, **more)


def outputs(learner, objective, start, rounds):
    conversion = Conversion(learner, start)
    for _ in range(rounds):
        conversion.update(objective.gradient(conversion.z))
        yield conversion.b


def test_the_first_rounds_by_hand():
    found = [b[0] for b in outputs(Convex(1.0), Quadratic(1.0), np.ones(1), 4)]
    assert found == pytest.approx([0.75, 0.5, 0.2734375, 0.1096875], abs=1e-15)


def test_the_universal_and_strongly_convex_learners_by_hand():
    # x1 = 1 - 0.5 and x2 = x1 - 0.5 * 2 * 0.5 / sqrt(1 + 0.25), with the weights 1 and 2.
    found = [b[0] for b in outputs(Universal(0.5, lambda x: x), Quadratic(1.0), np.ones(1), 2)]
    assert found == pytest.approx([0.5, 0.5 - 2 / 3 / 5**0.5])
    # c = 1/4 and tau = 1/5: x1 = 0.75, z2 = 0.91 and x2 = 0.75 - 0.1875 + 0.05.
    learner = StronglyConvex(1.0, 1.0, tight=False)
    found = [b[0] for b in outputs(learner, Quadratic(1.0), np.ones(1), 2)]
    assert found == pytest.approx([0.95, 0.8825])


def test_the_iterates_are_nesterovs():
    b = z = np.zeros(5)
    for t, ours in enumerate(outputs(Convex(MODEL.smoothness), MODEL, b, 500), 1):
        before, b = b, z - t / (2 * (t + 1) * MODEL.smoothness) * MODEL.gradient(z)
        z = b + (t - 1) / (t + 2) * (b - before)
        assert norm(ours - b) < 1e-10
    ours, fista = (
        minimize(problem_of(MODEL), method, calls=100, tolerance=0).trace["objective"]
        for method in (methods.tight, baselines.nag)
    )
    assert ours == pytest.approx(fista, abs=1e-13)


@pytest.mark.parametrize("method", [methods.convex, methods.universal])
def test_the_gap_falls_like_one_over_t_squared(method):
    problem = Problem(spread_quadratic(1e9), np.zeros(400), 1.0, enclosure=Ball(2), optimum=0)
    found = minimize(problem, method, calls=3000, tolerance=0)
    t, gaps = found.trace["calls"], found.trace["objective"]
    assert log_slope(t[t >= 100], gaps[t >= 100]).value <= -1.85
    assert (found.status, found.calls, found.converged) == ("budget exhausted", 3000, False)
    assert method is methods.universal or (gaps * t * (t + 1) <= 4).all()


def test_the_tight_strongly_convex_learner_contracts_every_round():
    quadratic, learner = spread_quadratic(100, 20), StronglyConvex(1.0, 0.01)
    conversion, potentials = Conversion(learner, np.zeros(20)), []
    for _ in range(100):
        distance = norm(conversion.x - quadratic.centre)
        potentials.append(quadratic.value(conversion.b) + 0.005 * distance**2)
        conversion.update(quadratic.gradient(conversion.z))
    assert (np.diff(np.log(potentials)) <= -np.log1p(learner.c) + 1e-9).all()


def test_pepit_confirms_the_bound():
    pepit = pytest.importorskip("PEPit")
    pep = pepit.PEP()
    f = pep.declare_function(pytest.importorskip("PEPit.functions").SmoothConvexFunction, L=1)
    best, start = f.stationary_point(), pep.set_initial_point()
    pep.set_initial_condition((start - best) ** 2 <= 1)
    *_, last = outputs(Convex(1.0), f, start, 4)
    pep.set_performance_metric(f(last) - f(best))
    assert 0.05 < pep.solve(verbose=0, solver="CLARABEL") <= 4 / (4 * 5)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_converges_and_leaves_the_start_alone(name):
    squared = generated_model("squared_hinge", 60, 5, 1, 0.01, 0)
    model = squared if name == "dual_coordinate" else MODEL  # it takes no logistic loss
    weights, least = reference(model)
    problem = problem_of(model, enclosure=Ball(2 * norm(weights)))
    found = minimize(problem, load_function(METHODS[name].target), tolerance=1e-5)
    assert found.status == "certified"
    assert found.bound - 1e-15 <= least <= found.value <= least + 1e-5
    assert not problem.start.any()


@pytest.mark.parametrize("loss", LOSSES)
def test_losses_with_an_intercept_agree_with_cvxpy(loss):
    cp = pytest.importorskip("cvxpy")
    data = generated_model(loss, 41, 4, 1, 0, 1)
    x, y, w, b = data.features + 3, data.labels, cp.Variable(4), cp.Variable()
    margin, residual = cp.multiply(y, x @ w + b), x @ w + b - y
    terms = {
        "logistic": cp.logistic(-margin),
        "squared": residual**2 / 2,
        "hinge": cp.pos(1 - margin),
        "squared_hinge": cp.pos(1 - margin) ** 2,
        "huber": cp.huber(residual) / 2,
        "absolute": cp.abs(residual),
    }
    goal = cp.sum(terms[loss]) / 41 + 0.005 * cp.sum_squares(w)
    least = cp.Problem(cp.Minimize(goal)).solve(cp.CLARABEL)
    for features, method, accuracy in [
        (x, lbfgs_tuned, 1e-7),
        (sparse.csr_array(x), methods.universal, 1e-3),
    ]:
        model = LinearModel(features, y, loss, 0.01, intercept=True)
        found = minimize(problem_of(model), method, calls=1000)
        w.value, b.value = found.x, model.intercept(found.x)
        assert goal.value == pytest.approx(least, abs=accuracy)
        assert least - 100 * accuracy <= found.bound <= least + 1e-7


@pytest.mark.parametrize("region", [Ball(0.5), Box(0, 0.3), Simplex(), L1Ball()], ids=repr)
def test_constrained_runs_are_feasible_and_certified(region):
    problem = problem_of(generated_model("logistic", 60, 5, 1, 0, 0), region=region)
    ours, fista = (minimize(problem, m, tolerance=1e-5) for m in (methods.universal, baselines.nag))
    assert ours.status == fista.status == "certified"
    assert ours.value == pytest.approx(fista.value, abs=1e-5)
    assert np.allclose(region.project(ours.x), ours.x)


@pytest.mark.parametrize("distance", [0, 1e-3, 1e4])
def test_the_universal_form_needs_no_scale(distance):
    quadratic = Quadratic(np.array([1e3, 1e2]), distance)
    found = minimize(Problem(quadratic, np.zeros(2)), methods.universal)
    assert found.converged
    assert found.x == pytest.approx(distance, rel=1e-4)


def test_wrong_problems_are_named():
    with pytest.raises(InputError, match="not convex"):
        minimize(Problem(Quadratic(-1.0), np.ones(2) / 9, region=Ball()), methods.universal)
    too_small = replace(problem_of(generated_model("squared", 60, 5, 1, 0, 0)), smoothness=1e-3)
    assert minimize(too_small, methods.convex).status == "diverged"
    for features, message in [(np.ones((3, 2)), "do not match"), (np.ones((2, 2)) * 1j, "real")]:
        with pytest.raises(InputError, match=message):
            LinearModel(features, np.array([1, -1]))


@pytest.mark.parametrize(
    ("name", "smoothness", "least", "length"),
    [
        ("heart_scale", 0.69461468, 0.355646692412, 2.581378),
        ("a1a", 1.56815752, 0.32706213126, 4.968075),
    ],
)
def test_public_logistic_problems(public_data, name, smoothness, least, length):
    data = read_examples(public_data / "firstorder/libsvm" / name)
    model = LinearModel(data.features, data.signs(), "logistic", 1e-3)
    weights, value = reference(model)
    assert (model.smoothness / 1.01, norm(weights)) == pytest.approx((smoothness, length))
    assert value == pytest.approx(least, abs=1e-11)
    peer = pytest.importorskip("sklearn.linear_model").LogisticRegression(
        C=1e3 / model.rows, fit_intercept=False, tol=1e-10, max_iter=1000
    )
    assert peer.fit(data.features, data.labels).coef_[0] == pytest.approx(weights, abs=1e-4)
    problem = problem_of(model, enclosure=Ball(2 * length), optimum=value)
    ours, rival, best = (
        minimize(problem, method, tolerance=1e-6).calls
        for method in (methods.universal, baselines.unixgrad, lbfgs)
    )
    assert best < ours <= rival / 2


@pytest.mark.parametrize(
    ("loss", "least"), [("absolute", 3.2868500431), ("squared", 12.1357766242)]
)
def test_public_regression(public_data, loss, least):
    data = read_examples(public_data / "firstorder/libsvm/housing_scale")
    model = LinearModel(data.features, data.values(), loss)
    assert reference(model)[1] == pytest.approx(least, abs=1e-9)
    assert minimize(problem_of(model), lbfgs_tuned).value == pytest.approx(least, abs=1e-7)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    ("make", "learner"),
    [
        (lambda p: optim.ConvexO2B(p, 2.0, restart=True), lambda: Convex(2.0, restart=True)),
        (
            lambda p: optim.StronglyConvexO2B(p, 2.0, 0.1, tight=False),
            lambda: StronglyConvex(2.0, 0.1, tight=False),
        ),
        (optim.UniversalO2B, Universal),
    ],
)
def test_torch_optimisers_match_and_resume(make, learner, device):
    quadratic = Quadratic(np.array([2, 1, 0.1]), 3.0)
    *_, expected = outputs(learner(), quadratic, np.zeros(3), 60)
    params = [
        torch.zeros(n, dtype=torch.float64, device=device, requires_grad=True) for n in (2, 1)
    ]
    optimiser, weights = make(params), torch.tensor(quadratic.curvature, device=device)
    for step in range(60):
        if step == 30:
            saved, optimiser = copy.deepcopy(optimiser.state_dict()), make(params)
            optimiser.load_state_dict(saved)
            with optimiser.averaged():
                pass
        optimiser.zero_grad()
        ((torch.cat(params) - 3) ** 2 @ weights / 2).backward()
        optimiser.step()
    optimiser.finish()
    assert torch.cat(params).tolist() == pytest.approx(expected, abs=1e-11)
