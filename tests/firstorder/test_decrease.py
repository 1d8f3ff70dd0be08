import json
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from optatlas.core.errors import InputError
from optatlas.firstorder.decrease import descent, escapes, newton
from optatlas.firstorder.decrease.advice import safe_steps
from optatlas.firstorder.decrease.driver import descend
from optatlas.firstorder.decrease.files import read_pca, read_phase
from optatlas.firstorder.decrease.landscape import Landscape, noisy, on_sphere
from optatlas.firstorder.decrease.models import descend_model
from optatlas.firstorder.decrease.problems import (
    LowRank,
    PopulationPhase,
    SampledPhase,
    powers_diverge,
)
from optatlas.firstorder.decrease.task import Task
from optatlas.firstorder.meter import Meter
from optatlas.firstorder.objectives import Quadratic
from optatlas.firstorder.sets import norm
from optatlas.formats.functions import load_function
from optatlas.studies.generalized_smoothness.inputs import pose
from optatlas.studies.generalized_smoothness.keys import DecreaseCase
from optatlas.studies.generalized_smoothness.spec import METHODS
from tests.cases import run_case

RNG = np.random.default_rng(0)
A, SIGNAL = RNG.standard_normal((60, 6)), on_sphere(6, 1, RNG)
PHASE, SADDLE = PopulationPhase(20), np.append(0, on_sphere(19, 3**-0.5, RNG))
EXAMPLES = [PopulationPhase(6), SampledPhase(A, (A @ SIGNAL) ** 2), LowRank(A[:, :3], 2, rows=True)]


def dense_hessian(objective, w):
    return np.array([objective.hessian(w)(e) for e in np.eye(len(w))])


def examined(objective, w):
    return descend(objective.landscape(w), descent.stay).certificate


@given(st.sampled_from(EXAMPLES), st.floats(-2, 1.3), st.integers(0, 99))
def test_derivatives_are_right_and_within_their_rhos(objective, exponent, seed):
    rng = np.random.default_rng(seed)
    w, v = on_sphere(6, 10**exponent, rng), on_sphere(6, 1e-5, rng)
    (value, gradient), hessian = objective.both(w), dense_hessian(objective, w)
    above, below = objective.both(w + v), objective.both(w - v)
    assert above[0] - below[0] == pytest.approx(2 * gradient @ v, abs=1e-9 * (1 + value))
    assert np.allclose(above[1] - below[1], 2 * hessian @ v, atol=1e-9)
    assert np.linalg.norm(hessian, 2) <= objective.rho1(value)
    third = np.linalg.norm(dense_hessian(objective, w + v) - hessian, 2) / 1e-5
    assert third <= 1.001 * objective.rho2(value)
    assert norm(gradient) <= objective.landscape().slope(value)


def test_the_stationary_points_of_phase_retrieval():
    for w, loss, least, verdict in [
        (-np.eye(20)[0], 0, 8, "second-order stationary"),
        (SADDLE, 8 / 3, -8, "saddle"),
        (np.zeros(20), 3, -12, "saddle"),
    ]:
        found = examined(PHASE, w)
        assert (found.loss, found.least_eigenvalue) == pytest.approx((loss, least))
        assert found.verdict == verdict
    assert PHASE.landscape().slope(3) == pytest.approx(math.sqrt(2 * (96 + 72)))


@pytest.mark.parametrize("name", [name for name in METHODS if name != "certify"])
def test_every_method_reaches_a_minimum_and_keeps_its_promises(name):
    objective, start = EXAMPLES[1 if name == "spectral" else 0], np.linspace(0.5, -0.2, 6)
    landscape = replace(objective.landscape(start), sample=noisy(objective, 0.2))
    found = descend(landscape, load_function(METHODS[name].target), eps=0.05, eager=False)
    assert (found.status, found.certified) == ("small gradient", True)
    assert found.certificate.loss < 1e-3
    assert found.broken <= 0.1 * len(found.ledger) * ("sgd" in name)
    assert found.ledger["calls"].sum() <= found.bound
    assert np.array_equal(landscape.start, np.linspace(0.5, -0.2, 6))


@pytest.mark.parametrize(
    "method", [escapes.perturbed_gd, escapes.restarted_sgd, escapes.quasi_newton]
)
def test_an_exact_saddle_is_escaped(method):
    landscape = replace(PHASE.landscape(SADDLE), sample=noisy(PHASE, 0.5))
    runs = [descend(landscape, method, eps=0.1, seed=seed, eager=False) for seed in range(20)]
    assert sum(run.certified and abs(run.x[0]) > 0.99 for run in runs) >= 19


@pytest.mark.parametrize("method", [descent.level_gd, newton.lbfgs, newton.trust_krylov])
def test_others_stop_on_it_and_are_told_so(method):
    found = descend(PHASE.landscape(2 * SADDLE), method)
    assert (found.status, found.certificate.verdict) == ("small gradient", "saddle")


@pytest.mark.parametrize("method", [descent.gd, descent.adaptive_gd, descent.level_gd])
def test_the_first_step_is_the_theorys(method):
    landscape = EXAMPLES[0].landscape(start := np.linspace(0.9, -0.2, 6))
    (loss, gradient), rho0, rho1 = EXAMPLES[0].both(start), landscape.slope, landscape.curvature
    smooth = max(1, rho0(loss + 1), rho1(loss + 1))
    step = {
        descent.gd: 1 / max(smooth, rho0(loss) * rho0(loss + 1)),
        descent.adaptive_gd: min(1 / smooth, 1 / (rho0(loss + 1) * norm(gradient))),
        descent.level_gd: 1 / (32 + 36 * math.sqrt(loss / 3)),
    }[method]
    move = method(Task(landscape, Meter(10), 1e-3, None, 0, 10), start)
    assert move.point == pytest.approx(start - step * gradient)
    assert move.promised == pytest.approx(step * norm(gradient) ** 2 / 2)


def test_a_kick_grows_as_gradient_descent_with_one_over_l_makes_it():
    seen, objective = [], PopulationPhase(20)
    objective.both = lambda x: seen.append(x) or PHASE.both(x)
    task = Task(objective.landscape(SADDLE), Meter(1000), 1e-3, None, 0, 10)
    escapes.perturbed_gd(task, SADDLE)
    first, second = [x for x in seen if x[0]][:2]
    smoothness = task.landscape.smoothness
    assert 0.7 < norm(first - SADDLE) * smoothness / 1e-3 <= 1
    assert second[0] / first[0] == pytest.approx(1 + 8 / smoothness, rel=1e-4)  # lambda_min is -8


def test_quasi_newton_needs_a_fiftieth_of_the_calls():
    landscape = PopulationPhase(1000).landscape(np.eye(1000)[1] / 3**0.5)
    ours, theirs = (
        sum(descend(landscape, method, eager=False).counts.values())
        for method in (escapes.quasi_newton, escapes.perturbed_gd)
    )
    assert 50 * ours <= theirs


def test_the_theorys_constants_escape_too():
    found = descend(PHASE.landscape(SADDLE), escapes.perturbed_theory, eps=0.1, eager=False)
    assert (found.certified, found.broken) == (True, 0)


def test_a_wrong_rho_a_spent_budget_and_a_missing_minimum_are_reported():
    bowl = Landscape(Quadratic(np.array([1.0, 10])), np.ones(2), rho1=lambda loss: 6)
    assert descend(bowl, descent.level_gd).broken > 0
    assert descend(replace(bowl, rho1=lambda loss: 1), descent.level_gd).status == "diverged"
    short = descend(PHASE.landscape(np.ones(20)), descent.gd, calls=10)
    assert (short.status, short.certificate.verdict) == ("budget exhausted", "not stationary")
    for method in (escapes.quasi_newton, escapes.perturbed_gd):
        found = descend(Landscape(Quadratic(np.array([1, -1.05])), np.zeros(2)), method)
        assert (found.status, found.certificate.verdict) == ("unbounded below", "saddle")
    with pytest.raises(InputError, match="below its lower_bound"):
        descend(replace(bowl, lower_bound=1), descent.level_gd)
    with pytest.raises(InputError, match="one positive number"):
        descend(replace(bowl, rho1=lambda loss: -1), descent.level_gd)


def test_safe_steps_on_a_bowl():
    steps = safe_steps(Landscape(Quadratic(np.array([1.0, 10])), np.ones(2), lambda loss: 10))
    assert (steps["level_step"], steps["backtracked_step"]) == (0.1, 1 / 16)
    assert steps["hessian_norm"] == pytest.approx(10, rel=1e-3)
    assert steps["theory_step"] == pytest.approx(1 / math.sqrt(110 * 130))


def test_on_a_square_descent_diverges_past_two_over_the_curvature():
    fails = powers_diverge(2, np.ones((2, 20)), np.array([0.99, 1.05]), 100)
    assert fails.tolist() == [False, True]


@pytest.mark.parametrize("shape", [(40, 7), (7, 40)])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_pca_agrees_with_eigh(shape, form):
    data = np.random.default_rng(1).standard_normal(shape) + 2
    values = np.linalg.eigvalsh(np.cov(data.T, bias=True))
    for method in (escapes.quasi_newton, newton.spectral):
        found = descend(LowRank(form(data), 3, rows=True).landscape(), method, eps=1e-8)
        assert found.certified
        assert found.certificate.loss == pytest.approx((values[:-3] ** 2).sum() / 2)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e7])
def test_files_are_solved_in_any_unit(tmp_path, unit):
    io.savemat(file := tmp_path / "a.mat", {"A": A, "y": np.abs(A @ SIGNAL) * unit})
    np.savetxt(table := tmp_path / "a.csv", A * unit, delimiter=",")
    top = np.linalg.eigh(np.cov(A.T, bias=True))
    for case, answer in [
        (DecreaseCase(input=file, magnitudes=True), SIGNAL),
        (DecreaseCase(input=table), top[1][:, -1] * top[0][-1] ** 0.5),
    ]:
        posed = pose(case, "cpu")
        for method in (escapes.quasi_newton, escapes.perturbed_gd, newton.spectral):
            found = descend(posed.landscape, method, eps=posed.eps, gamma=posed.gamma)
            assert found.certified
            assert min(norm(sign * found.x / unit - answer) for sign in (1, -1)) < 1e-4


def test_bad_files_and_keys_are_named(tmp_path):
    np.save(file := tmp_path / "a.npy", A)
    for values, message in [
        (np.ones(6), "transpose"),
        (np.ones(60) * 1j, "real"),
        (np.zeros(60), "zeros"),
    ]:
        np.save(data := tmp_path / "y.npy", values)
        with pytest.raises(InputError, match=message):
            read_phase(file, data)
    for keys, message in [({"rank": 7}, "rank is 7"), ({"rows": False}, "not symmetric")]:
        with pytest.raises(InputError, match=message):
            read_pca(file, **keys)
    with pytest.raises(ValueError, match="rank is a key of PCA"):
        DecreaseCase(input=file, data=file, rank=2)


def test_a_users_function_with_its_minibatch_and_rhos(tmp_path):
    (file := tmp_path / "f.py").write_text(
        "import torch\n"
        "def f(x): return (x @ x - 1) ** 2\n"
        "def batch(x): return f(x) + 0.05 * torch.randn(2).double() @ x\n"
        "def rho1(loss): return 8 + 12 * loss**0.5\n"
    )
    torch.manual_seed(0)
    names = {"input": f"{file}:f", "minibatch": f"{file}:batch", "rho1": f"{file}:rho1"}
    posed = pose(DecreaseCase(**names, shape=[2], eps=0.05, gamma=1), "cpu")
    found = descend(posed.landscape, escapes.restarted_sgd, eps=posed.eps, gamma=posed.gamma)
    assert found.certified
    assert norm(found.x) == pytest.approx(1, abs=0.01)
    assert "steps in one ball" in found.notes[0]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_model_is_trained_out_of_its_saddle(device):
    model = torch.nn.Sequential(*(torch.nn.Linear(1, 1, bias=False) for _ in range(2))).to(device)
    for parameter in model.parameters():
        torch.nn.init.zeros_(parameter)
    one = torch.ones(1, device=device)
    assert descend_model(model, lambda net: (net(one) - 3).square().sum(), eps=1e-6).certified
    assert model(one).item() == pytest.approx(3, abs=1e-5)


def test_the_papers_method_finds_a_public_files_component(public_data, tmp_path):
    file = public_data / "firstorder/libsvm/heart_scale"
    problem = read_pca(file)[0]
    values, vectors = np.linalg.eigh(problem.times(np.eye(13)))
    second = examined(problem, start := vectors[:, -2] * values[-2] ** 0.5)
    assert (second.loss, second.least_eigenvalue) == pytest.approx((2.1435756677, -1.2466237403))
    np.save(tmp_path / "second.npy", start)
    keys = {"start": str(tmp_path / "second.npy"), "method": "perturbed_gd"}
    result = run_case(tmp_path, "generalized_smoothness", file, **keys)
    stored = json.loads((result / "certificate.json").read_text())
    assert (stored["verdict"], stored["broken_promises"]) == ("second-order stationary", 0)
    assert stored["loss"] == pytest.approx(1.3149341782)
    assert norm(np.load(result / "solution.npy")) ** 2 == pytest.approx(1.64107308, rel=1e-5)
