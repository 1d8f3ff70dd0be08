import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sklearn_kernels

from optatlas.bayesopt import equivalents, formulas, kernels, rules
from optatlas.bayesopt.bodi import dictionary_kernel
from optatlas.bayesopt.gp import GaussianProcess
from optatlas.bayesopt.space import Space
from optatlas.bayesopt.structured import additive_kernel, invariant_kernel
from optatlas.core.errors import InputError

LETTERS = Space({name: ["a", "b", "c"] for name in "pqrs"})
MIXED = Space(
    {name: ["a", "b", "c"] for name in "pqrs"}
    | {"t": {"type": "ordered", "levels": list("uvwxy")}, "u": {"low": 1, "high": 9, "log": True}}
)
FACTORIES = {
    "heat": kernels.hamming_kernel(),
    "shared": kernels.hamming_kernel(per_factor=False),
    "matern": kernels.hamming_kernel(kernels.matern52),
    "rational": kernels.hamming_kernel(kernels.rational),
    "additive": additive_kernel((1, 2, 3)),
    "counts": invariant_kernel(),
    "rotations": invariant_kernel([[1, 2, 3, 0]]),
    "bodi": dictionary_kernel,
}


def build(name, space=LETTERS):
    return FACTORIES[name](space, 30, np.random.default_rng(0))


def matrix(kernel, a, b, theta=None):
    theta = kernel.prior_mean if theta is None else theta
    return kernel.matrix(theta, kernel.features(a), kernel.features(b))


def test_closed_form_is_the_exponential_of_the_laplacian():
    levels = (2, 3, 4)
    points = np.array(list(itertools.product(*map(range, levels))))
    adjacent = (points[:, None] != points).sum(2) == 1
    heat = expm(-0.3 * (np.diag(adjacent.sum(0)) - adjacent))
    assert heat[0, 0] == pytest.approx(0.22273593)
    assert formulas.heat_kernel(points, points, 0.3, levels) == pytest.approx(heat / heat[0, 0])
    rho = formulas.heat_correlation(0.3, levels)
    assert rho == pytest.approx([0.29131261, 0.32729440, 0.36710032])
    assert rho[0] == pytest.approx(math.tanh(0.3))


@given(st.lists(st.tuples(st.integers(2, 9), st.floats(0.02, 1.5)), min_size=1, max_size=5))
def test_published_kernels_and_the_fitted_one_are_the_heat_kernel(factors):
    levels, beta = map(np.array, zip(*factors, strict=True))
    points = np.random.default_rng(0).integers(levels, size=(12, len(levels)))
    heat, rho = (
        formulas.heat_kernel(points, points, beta, levels),
        formulas.heat_correlation(beta, levels),
    )
    for other in (equivalents.combo, equivalents.casmopolitan, equivalents.one_hot_rbf):
        assert np.abs(other(points, beta, levels) - heat).max() < 1e-10
    space = Space({str(i): list("abcdefghi"[:count]) for i, count in enumerate(levels)})
    theta = np.append(0, np.log(-np.log(rho)))
    assert np.abs(matrix(build("heat", space), points, points, theta) - heat).max() < 1e-10
    assert formulas.heat_time(rho, levels) == pytest.approx(beta)


def test_path_kernel_is_the_exponential_of_the_laplacian():
    adjacent = np.eye(6, k=1) + np.eye(6, k=-1)
    heat = expm(-0.7 * (np.diag(adjacent.sum(0)) - adjacent))
    expected = heat / np.sqrt(np.outer(heat.diagonal(), heat.diagonal()))
    space = Space({"x": {"type": "ordered", "levels": list("abcdef")}})
    found = matrix(kernels.PathHeat(space), space.listed, space.listed, np.log([0.7]))
    assert found == pytest.approx(expected)


def test_additive_kernel_sums_over_subsets_of_factors():
    points = LETTERS.listed[::7]
    single = np.where(points[:, None] == points, 1, math.exp(-1))
    orders = [
        np.mean([single[..., list(s)].prod(2) for s in itertools.combinations(range(4), d)], axis=0)
        for d in (1, 2, 3)
    ]
    assert matrix(build("additive"), points, points) == pytest.approx(np.mean(orders, axis=0))


@pytest.mark.parametrize(("name", "order"), [("counts", [1, 0, 2, 3]), ("rotations", [2, 3, 0, 1])])
def test_invariant_kernels_are_blind_to_their_group(name, order):
    points = LETTERS.listed
    plain = matrix(build(name), points, points)
    assert matrix(build(name), points[:, order], points) == pytest.approx(plain)
    assert plain.min() < 0.7


def test_a_symmetry_must_be_a_permutation():
    with pytest.raises(InputError, match="each of the positions 0 to 3 once"):
        invariant_kernel([[0, 0, 1, 2]])(LETTERS, 1, None)


@pytest.mark.parametrize("name", FACTORIES)
def test_every_kernel_is_a_correlation_with_the_right_gradient(name):
    rng, kernel = np.random.default_rng(1), build(name, MIXED)
    points = MIXED.scaled(MIXED.sample(30, rng))
    gram = matrix(kernel, points, points)
    assert gram.diagonal() == pytest.approx(1)
    assert np.linalg.eigvalsh(gram).min() > -1e-10
    model, data = GaussianProcess(kernel), (kernel.features(points), rng.standard_normal(30))
    theta = model.theta + 0.3 * rng.standard_normal(len(model.theta))
    slopes = [
        (model.loss(theta + h, *data)[0] - model.loss(theta - h, *data)[0]) / 2e-5
        for h in 1e-5 * np.eye(len(theta))
    ]
    assert model.loss(theta, *data)[1] == pytest.approx(slopes, rel=1e-4, abs=1e-5)


def test_matern_values():
    expected = [0.3678794412, 0.4833577246, 0.5239941088, 0.5449424471, 0.6065306597]
    assert [formulas.matern(1, nu) for nu in (0.5, 1.5, 2.5, 3.5, math.inf)] == pytest.approx(
        expected
    )
    u = np.linspace(0, 4, 9)
    assert formulas.matern(u, 3) == pytest.approx(sklearn_kernels.Matern(nu=3)(u[:, None])[0])


@pytest.fixture(scope="module")
def fitted():
    space, rng = Space({name: {"low": 0, "high": 1} for name in "xy"}), np.random.default_rng(0)
    x = rng.random((60, 2))
    y = 40 + 5 * np.sin(6 * x[:, 0]) + 0.5 * rng.standard_normal(60)
    return GaussianProcess(build("heat", space)).fit(x, y), x, y, rng.random((9, 2))


def test_fitted_process_agrees_with_scikit_learn(fitted):
    model, x, y, new = fitted
    lengths, amplitude = np.exp(-model.theta[:2] / 2), math.exp(model.theta[2]) * y.var()
    assert lengths[1] > 5 * lengths[0]
    assert model.noise_sd == pytest.approx(0.5, rel=0.3)
    kernel = amplitude * sklearn_kernels.Matern(lengths, nu=2.5)
    level = model.predict(np.array([[1e4, 0]]))[0]  # far from the data: the constant mean

    def oracle(keep, at):
        peer = GaussianProcessRegressor(kernel, alpha=model.noise_sd**2, optimizer=None)
        mean, sd = peer.fit(x[keep], y[keep] - level).predict(at, return_std=True)
        return np.array([mean + level, sd])

    assert np.abs(model.predict(new) - oracle(slice(None), new)).max() < 1e-8
    assert model.fitted() == pytest.approx(model.predict(x)[0])
    (mean,), (sd,) = oracle(slice(1, None), x[:1])
    left_out = [values[0] for values in model.leave_one_out()]
    assert left_out == pytest.approx([mean, math.hypot(sd, model.noise_sd)])


def test_a_belief_removes_doubt_and_keeps_the_mean(fitted):
    model, *_, new = fitted
    (mean, sd), (after, doubt) = model.predict(new), model.believing(new[0]).predict(new)
    assert after == pytest.approx(mean)
    assert doubt[0] < 0.1 * sd[0]
    lowered = model.believing(new[0], at_most=mean[0] - 1).predict(new)[0]
    assert lowered[0] == pytest.approx(mean[0] - 1, abs=0.01)


def test_expected_improvement_is_accurate_far_below_the_best():
    z = np.array([2.0, 0, -1.5, -40])
    found = rules.expected_improvement(rules.Belief(3 * z, np.full(4, 3.0), 0, 0, None, None))
    gain = np.linspace(0, 12, 400_001)
    integrals = [np.trapezoid(gain * np.exp(gain * c - gain**2 / 2), gain) for c in z]
    expected = np.log(3 * np.array(integrals) / math.sqrt(2 * math.pi)) - z * z / 2
    assert found == pytest.approx(expected, abs=1e-5)
