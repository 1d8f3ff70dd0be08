import json
import math

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.numerics.hessian import ScalarFunction
from optatlas.pipeline.config import load_config
from optatlas.transport.flows import inputs
from optatlas.transport.flows.baselines import adam, langevin, lbfgs
from optatlas.transport.flows.curvature import Hessian, Parts, dense, is_of_a_measure
from optatlas.transport.flows.functionals import (
    double_well,
    generate,
    matrix_decomposition,
    network,
    variance_and_cosine,
)
from optatlas.transport.flows.perturbed import (
    eigenvector,
    hessian_noise,
    isotropic,
    plain,
    pwgf,
    pwgf_paper,
)
from optatlas.transport.flows.settings import FlowSettings, Instance
from optatlas.transport.flows.solve import certify, minimise
from optatlas.transport.flows.walk import Walk
from tests.cases import run_case

STATIONARY, UNITS = "second-order stationary", {"length": 1, "unit": 1}


def cloud(*shape):
    return torch.as_tensor(np.random.default_rng(0).normal(size=shape))


def repulsion(x):
    return torch.exp(-((x[:, None] - x) ** 2).sum(-1) / 2).mean() / 2


def walk_on(function, x, **keys):
    return Walk(ScalarFunction(function), x, FlowSettings(**keys))


@pytest.mark.parametrize("count", [6, 600])
@pytest.mark.parametrize(("at", "sign", "verdict"), [(0, -1, "saddle"), (1, 1, STATIONARY)])
def test_the_interaction_part_raises_a_false_alarm(count, at, sign, verdict):
    found = certify(variance_and_cosine, np.full(count, at))
    assert found.full.verdict == verdict
    assert found.full.least_eigenvalue == pytest.approx(sign * 0.986960, abs=1e-6)
    assert found.interaction.value == pytest.approx(sign * 0.986960 - 2, abs=1e-6)
    assert found.local == pytest.approx(2)


def test_only_the_default_mode_leaves_the_top_of_a_double_well():
    stuck = minimise(double_well, np.zeros(20), pwgf_paper)
    assert not stuck.particles.any()
    assert (stuck.certificate.full.verdict, stuck.certificate.interaction.value) == ("saddle", 0)
    assert stuck.certificate.full.least_eigenvalue == pytest.approx(-1)
    freed = minimise(double_well, np.zeros(20))
    assert freed.certificate.full.verdict == STATIONARY
    np.testing.assert_allclose(abs(freed.particles), 1, atol=0.02)


@pytest.mark.parametrize(
    "function",
    [
        repulsion,
        lambda x: torch.exp(-(torch.cdist(x, x) ** 2) / 2).mean() / 2,
        lambda x: torch.exp(-((x[:, None] - x).norm(dim=-1) ** 2) / 2).mean() / 2,
    ],
)
def test_the_interaction_part_is_the_kernels_mixed_derivative(function):
    x = cloud(5, 2)
    x[1] = x[0]
    r = (x[:, None] - x).numpy()
    k = np.exp(-(r**2).sum(-1) / 2)[..., None, None] * (np.eye(2) - r[..., None] * r[..., None, :])
    parts = Parts(ScalarFunction(function), x)
    interaction = dense(parts.interaction, 10)
    np.testing.assert_allclose(interaction, k.transpose(0, 2, 1, 3).reshape(10, 10) / 5, atol=1e-14)
    oracle = 5 * torch.autograd.functional.hessian(repulsion, x).reshape(10, 10)
    local = torch.block_diag(*torch.as_tensor(parts.local_blocks())).numpy()
    np.testing.assert_allclose(interaction + local, oracle, atol=1e-14)
    np.testing.assert_allclose(dense(Hessian(function, x).product, 10), oracle, atol=1e-14)


def test_the_noise_has_the_covariance_of_the_squared_hessian():
    walk = walk_on(repulsion, cloud(3, 1))
    h = dense(Parts(walk.function, walk.at.x).interaction, 3)
    samples = np.array([hessian_noise(walk).ravel() for _ in range(600)])
    np.testing.assert_allclose(samples.T @ samples / 600, 3 * h @ h.T, atol=0.12)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.var(),
        lambda x: (x**2).sum(),
        lambda x: (x[:6] ** 2).mean(),
        lambda x: ((x - torch.ones(6, 2)) ** 2).mean(),
        lambda x: (1 / torch.pdist(x)).mean() + (x**2).mean(),
        lambda x: (x**2).mean() - torch.cdist(x, x).mean(),
    ],
)
def test_a_function_that_doubling_changes_uses_the_full_hessian(function):
    assert not is_of_a_measure(ScalarFunction(function), torch.zeros(6, 2).double())
    found = minimise(function, cloud(6, 2), trial_steps=10).certificate
    assert (found.full.verdict, found.interaction) == (STATIONARY, None)
    assert "held twice" in found.full.warnings[-1]


@settings(max_examples=15)
@given(st.permutations(range(5)), st.integers(1, 3))
def test_order_and_copies_change_no_fixed_step(order, copies):
    x = cloud(5, 2)
    walks = [walk_on(repulsion, y, step_size=0.5, steps=4) for y in (x, x[order].repeat(copies, 1))]
    bowl = walk_on(lambda y: (y**2).sum(1).mean() / 2, x.repeat(copies, 1), step_size=0.25, steps=2)
    for walk in (*walks, bowl):
        plain(walk)
    torch.testing.assert_close(walks[1].at.x[:5], walks[0].at.x[order])
    assert walks[1].trace[-1][2:4] == pytest.approx(walks[0].trace[-1][2:4])
    torch.testing.assert_close(bowl.at.x[:5], 0.75**2 * x)


@pytest.mark.parametrize("kind", ["matrix", "features"])
def test_the_published_flow_leaves_the_saddle_where_the_plain_one_stops(kind):
    function, x = generate(Instance(kind=kind, particles=20, samples=50))
    stuck, freed = (minimise(function, x, method, **UNITS) for method in (plain, pwgf_paper))
    assert stuck.certificate.full.verdict == "saddle"
    assert freed.certificate.full.verdict == STATIONARY
    assert freed.walk.at.loss < 0.02 * stuck.walk.at.loss
    assert freed.walk.trace[-1].event == "rollback"


def test_a_trial_has_the_set_norm_and_length_and_is_undone_at_a_minimum():
    start = torch.ones(8, 1).double()
    walk = walk_on(variance_and_cosine, start, noise=0.02, trial_steps=7, step_size=0.1)
    pwgf_paper(walk)
    events = [(row.step, row.event) for row in walk.trace if row.event]
    assert events == [(0, "start"), (0, "perturbation"), (7, "rollback")]
    assert np.sqrt(((walk.path[1] - 1) ** 2).mean()) == pytest.approx(0.02)
    assert torch.equal(walk.at.x, start)


def test_the_expanded_loss_is_the_frobenius_one():
    z, teacher, x = cloud(7, 2), cloud(7, 3), cloud(4, 5)
    outer = [h[:, :, None] * h[:, None] for h in (network(x, z), teacher)]
    direct = ((outer[0] - outer[1]) ** 2).sum((1, 2)).mean() / 2
    torch.testing.assert_close(matrix_decomposition(z, teacher)(x), direct)


@pytest.mark.parametrize("method", [pwgf, isotropic, eigenvector, langevin, lbfgs, adam])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_every_escaping_method_finds_the_minimum(method, device):
    start = torch.zeros(6, 1, device=device)
    result = minimise(variance_and_cosine, start, method)
    assert math.cos(math.pi * result.particles.mean()) == pytest.approx(-1, abs=1e-3)
    assert result.certificate.full.verdict == STATIONARY
    assert not start.any()


@pytest.mark.parametrize(
    ("scale", "factor", "spread"), [(1e3, 1, 1), (1e-3, 1e6, 1), (1, 1e-6, 1), (1, 1, 100)]
)
def test_tolerances_follow_the_units_and_not_a_far_start(scale, factor, spread):
    result = minimise(
        lambda x: factor * (5 + double_well(x / scale)), spread * scale * cloud(12, 1)
    )
    assert result.certificate.full.verdict == STATIONARY
    np.testing.assert_allclose(abs(result.particles) / scale, 1, atol=0.02)


def test_float32_constants_a_domain_and_no_minimum():
    matrix = torch.tensor([[2.0, 0.0], [0.0, 1.0]])
    result = minimise(lambda x: (x @ matrix - x.log()).sum(1).mean(), np.full((3, 2), 1e-3), lbfgs)
    np.testing.assert_allclose(result.particles, [[0.5, 1]] * 3, atol=1e-4)
    for function in (torch.mean, lambda x: -(x**2).mean()):
        for method in (pwgf, lbfgs):
            found = minimise(function, cloud(3, 2), method, steps=40).certificate
            assert found.full.verdict == "not stationary"


def test_bad_functions_and_starts_name_the_step_or_row():
    def trap(x):  # the branch that is not taken still poisons the gradient
        return torch.where(x > 0, x.sqrt(), x).mean() + x.mean()

    with pytest.raises(InputError, match=r"gradient is NaN .* at step [1-9]\d*, for particle 2"):
        minimise(trap, [30.0, 1.0])
    with pytest.raises(InputError, match="NaN or infinite at step 0"):
        minimise(lambda x: x.log().mean(), [-1.0])
    with pytest.raises(InputError, match="row 2 has a missing"):
        minimise(double_well, [0, np.nan])
    with pytest.raises(InputError, match="two values"):
        minimise(lambda x: (x * torch.rand(1)).sum(), [1.0])


@pytest.mark.parametrize("method", [pwgf, langevin])
def test_a_resumed_run_ends_as_an_unbroken_one(method, tmp_path):
    left = [math.inf]

    def failing(x):
        left[0] -= 1
        if left[0] < 0:
            raise KeyboardInterrupt
        return variance_and_cosine(x)

    def run():
        method(walk := walk_on(failing, torch.zeros(4, 1).double(), trial_steps=20))
        return walk.trace

    whole, left[0] = run(), 15
    with checkpointing(tmp_path, every=0), pytest.raises(KeyboardInterrupt):
        run()
    left[0] = math.inf
    with checkpointing(tmp_path):
        assert run() == whole


def test_a_function_gets_its_data_and_a_table_is_regressed_on(tmp_path):
    (tmp_path / "f.py").write_text("def f(x, y):\n    return ((x - y.mean(0)) ** 2).mean()\n")
    (table := tmp_path / "t.csv").write_text("u;v\n" + "".join(f"{u};{u * u}\n" for u in range(9)))
    brought = inputs.from_function(f"{tmp_path}/f.py:f", [table])
    found = minimise(brought.function, inputs.make_start(brought, "zeros", 2, 2, 0), lbfgs)
    np.testing.assert_allclose(found.particles, [[4, 204 / 9]] * 2, atol=1e-5)
    with pytest.raises(InputError, match=r"callable as f\(particles\)"):
        inputs.from_function(f"{tmp_path}/f.py:f")
    brought = inputs.from_table(table, "V")
    with pytest.raises(InputError, match=r"shape \(9, 2\); save one particle a row, as \[N, 3\]"):
        inputs.make_start(brought, table, 5, None, 0)
    found = minimise(brought.function, inputs.make_start(brought, "normal", 5, None, 0), lbfgs)
    assert found.walk.at.loss < 1e-3
    with pytest.raises(InputError, match="needs start"):
        load_config({"cases": {"pwgf": {"a": {"input": f"{tmp_path}/f.py:f"}}}})


def test_a_forced_case_fits_the_public_airports(public_data, tmp_path):
    file = public_data / "transport/2011_february_us_airport_traffic.csv"
    case = run_case(tmp_path, "pwgf", file, method="pwgf", particles=20, start="zeros")
    airports = pd.read_csv(file)
    found, trace = (
        json.loads((case / "certificate.json").read_text()),
        pd.read_csv(case / "trace.csv"),
    )
    assert found["verdict"] == STATIONARY
    assert found["loss"] < 0.01 * trace["loss"][0]
    centre = np.average(airports[["long", "lat"]], axis=0, weights=airports["cnt"])
    np.testing.assert_allclose(np.load(case / "particles.npy").mean(0), centre, atol=3)
