"""Points, gaps and stopping rules that look right and are not, each with its known answer."""

import json

import numpy as np
import pytest
import torch
from scipy.optimize import minimize as scipy_minimize
from torch.autograd.function import once_differentiable

from optatlas.core.errors import InputError
from optatlas.firstorder.convex import methods
from optatlas.firstorder.convex import task as convex
from optatlas.firstorder.convex.lbfgs import lbfgs, lbfgs_tuned
from optatlas.firstorder.dc import task as dc
from optatlas.firstorder.dc.baselines import frank_wolfe, projected_gradient
from optatlas.firstorder.dc.methods import dc_frank_wolfe
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.inverse.baselines import lsqr
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import solve
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.objectives import Quadratic
from optatlas.firstorder.sets import Ball, Birkhoff, Box, L1Ball, Oracle
from optatlas.firstorder.torch_objective import TorchObjective
from optatlas.numerics.certificate import INCONCLUSIVE, SADDLE, STATIONARY
from optatlas.numerics.differences import REPLACED
from optatlas.numerics.hessian import certify
from optatlas.transport.flows import solve as flows


class Bell(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return (-x * x).exp()

    @staticmethod
    @once_differentiable
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return -2 * grad * x * (-x * x).exp()


@pytest.mark.parametrize(
    ("function", "least"),
    [
        (lambda x: Bell.apply(x).sum() + x @ x / 4, -1.5),
        (lambda x: x @ x / 4 - Bell.apply(x).sum(), 2.5),
        (lambda x: x @ x - 4 * x.std() ** 2, 2 - 8 / 3),
        (lambda x: x @ x - 2 * x[:2].norm() ** 2, -2),
    ],
)
def test_differences_replace_a_wrong_hessian(function, least):
    found = certify(function, torch.zeros(4))
    assert found.verdict == (SADDLE if least < 0 else STATIONARY)
    assert found.least_eigenvalue == pytest.approx(least, rel=1e-3)
    assert REPLACED in found.warnings


@pytest.mark.parametrize("size", [3, 200])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x @ x - x[1].abs() / 2,
        lambda x: x @ x - x[0].relu(),
        lambda x: x @ x - x.norm(),
        lambda x: x @ x + torch.where(x[2] < 0, -2 * x[2] ** 2, 0),
        lambda x: x @ x - 5 * (x[0].relu() * x[1].relu()),
    ],
)
def test_a_kink_is_inconclusive(function, size):
    found = certify(function, torch.zeros(size))
    assert found.verdict == INCONCLUSIVE
    assert "kink" in found.reason


@pytest.mark.parametrize("size", [4, 600])
@pytest.mark.parametrize("stiffness", [1e10, 1e14, 1e15, 1e17, 1e25])
def test_a_stiff_direction_hides_no_saddle(stiffness, size):
    bends = torch.tensor([stiffness, -0.5, *np.linspace(1, 3, size - 2)])
    found = certify(lambda x: bends @ x**2 / 2, torch.zeros(size))
    if stiffness < 1e13 or found.verdict == SADDLE:
        assert found.verdict == SADDLE
        assert bends.numpy() @ found.direction**2 < 0
    else:
        assert found.verdict == INCONCLUSIVE
        assert "rounding" in found.reason


@pytest.mark.parametrize("stiffness", [30, 1e3, 1e6])
def test_a_flow_leaves_a_soft_ridge_beside_a_stiff_valley(stiffness):
    def ridge(x):
        return (stiffness * (x[:, 0] - x[:, 1]) ** 2 + 1 + (x[:, 0] + x[:, 1]).cos()).mean()

    start = np.zeros((7, 2))
    assert flows.certify(ridge, start).full.verdict == SADDLE
    found = flows.minimise(ridge, start)
    assert found.walk.at.loss < 1e-5
    assert found.certificate.full.verdict == STATIONARY


@pytest.mark.parametrize("centre", [7e4, -2e6, 5e8])
@pytest.mark.parametrize("method", [methods.restart, methods.strong, methods.universal, lbfgs])
def test_a_gap_is_a_bound_far_from_the_origin(centre, method):
    bowl = Quadratic(np.linspace(2, 50, 6), centre)
    found = convex.minimize(convex.Problem(bowl, centre + np.arange(6.0), 50.0, 2.0), method)
    assert found.status == "certified"
    assert -1e-8 * found.trace["objective"][0] < found.bound <= 0


@pytest.mark.parametrize("size", [1e4, 1e8, 1e12])
@pytest.mark.parametrize("method", [methods.restart, lbfgs, lbfgs_tuned])
def test_one_huge_column_does_not_end_a_fit(size, method):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((120, 4))
    labels = np.sign(x[:, 1] - x[:, 2] + rng.standard_normal(120))
    least = scipy_minimize(LinearModel(x, labels).both, np.zeros(4), jac=True, tol=1e-12).fun
    model = LinearModel(x * [size, 1, 1, 1], labels)
    found = convex.minimize(convex.Problem(model, np.zeros(4), model.smoothness), method, calls=500)
    assert found.converged == (found.value < least + 1e-8)
    assert found.converged or method is not lbfgs_tuned


def test_a_convex_method_leaves_a_maximum_or_refuses():
    ripple = TorchObjective(lambda w: (w.cos() + w**4 / 100).sum(), (3,))
    found = convex.minimize(convex.Problem(ripple, np.zeros(3)), lbfgs)
    assert found.converged
    assert found.warnings == (convex.NOT_CONVEX,)
    assert np.sin(found.x) == pytest.approx(found.x**3 / 25, abs=1e-4)
    assert abs(found.x).min() > 2
    with pytest.raises(InputError, match="not convex"):
        convex.minimize(convex.Problem(ripple, np.zeros(3), region=Ball(1.0)), methods.universal)


@pytest.mark.parametrize("start", [np.zeros(30), np.arange(30) % 2 * 1.5])
@pytest.mark.parametrize(
    "region", [Box(-2.0, 2.0), Ball(10.0), L1Ball(60.0), Oracle(lambda g: 2.0 - 4 * (g > 0))]
)
def test_dc_frank_wolfe_leaves_a_kink_of_g(region, start):
    g = TorchObjective(lambda x: 3 * x.abs().sum(), (30,))
    found = dc.minimize(Problem(Quadratic(2.0), g, region, start), dc_frank_wolfe, calls=20_000)
    assert found.value == pytest.approx(-2.25 * 30, rel=5e-3)


@pytest.mark.parametrize("size", [5, 6, 7])
def test_dc_frank_wolfe_leaves_a_top_whose_gap_is_only_rounding(size):
    region = Birkhoff()
    problem = Problem(Quadratic(1.0), Quadratic(2.0), region, region.centre((size, size)))
    found = dc.minimize(problem, dc_frank_wolfe)
    assert found.status == "converged"
    assert found.value == pytest.approx(-size / 2, rel=1e-3)


@pytest.mark.parametrize("method", [dc_frank_wolfe, frank_wolfe, projected_gradient])
def test_a_stiff_direction_does_not_end_a_dc_run(method):
    f, start = Quadratic(np.array([1e9, 2, 2]), 1.0), np.array([1 - 2e-5, 0, 0])
    found = dc.minimize(Problem(f, Quadratic(1.0), Box(-3.0, 3.0), start), method, calls=300)
    assert found.status != "converged" or found.value == pytest.approx(-2.5, abs=0.1)


@pytest.mark.parametrize("rows", [12, 20, 50])
@pytest.mark.parametrize("factor", [1e-12, 1e9, 1e12, 1e15])
def test_lsqr_fits_the_small_rows_too(rows, factor):
    rng = np.random.default_rng(2)
    matrix = rng.standard_normal((rows, 20))
    answer = np.linalg.pinv(matrix) @ matrix @ rng.standard_normal(20)
    matrix[3] *= factor
    found = solve(System(matrix, matrix @ answer), lsqr)
    assert found.status == "converged"
    assert found.x == pytest.approx(answer, abs=1e-6)


def test_doubts_reach_the_terminal_the_summary_and_the_page(optatlas, tmp_path):
    (tmp_path / "f.py").write_text(
        "def rim(w): return (w @ w - 4) ** 2\n\ndef peak(w): return (w**2 - w.abs()).sum()\n"
    )
    rng = np.random.default_rng(3)
    matrix = rng.standard_normal((30, 5)) * np.where(np.arange(30) < 2, 1e14, 1)[:, None]
    np.save(tmp_path / "a.npy", matrix)
    np.save(tmp_path / "b.npy", rng.standard_normal(30))
    cases = {
        "online_to_batch": ({"input": "f.py:rim", "shape": 3}, "is not convex"),
        "generalized_smoothness": ({"input": "f.py:peak", "shape": 3, "method": "certify"}, "kink"),
        "reg_sgd": ({"input": "a.npy", "data": "b.npy", "method": "lsqr"}, "solution unsure"),
    }
    config = {"cases": {study: {"a": keys} for study, (keys, _) in cases.items()}}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    shown = optatlas(tmp_path, "run", "--config", "config.yaml", "--", "--cores", 1)
    for study, (_, words) in cases.items():
        folder = tmp_path / "results/cases" / study / "a"
        assert words in " ".join(json.loads((folder / "summary.json").read_text())["warnings"])
        assert words in shown
        assert words in (folder / "report.html").read_text()
    found = np.load(tmp_path / "results/cases/online_to_batch/a/solution.npy")
    assert found @ found == pytest.approx(4, abs=1e-4)


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return -grad


@pytest.mark.parametrize(
    "function",
    [
        lambda w: -(Reversed.apply(w) ** 2).sum(),
        lambda w: w[0] ** 2 - w[1].detach() ** 2,
        lambda w: 3 + w @ w + w[1].detach(),
    ],
)
def test_gradients_of_another_function_certify_nothing(function):
    found = certify(function, np.zeros(2))
    assert found.verdict == INCONCLUSIVE
    assert "do not follow the values" in found.reason


@pytest.mark.parametrize("method", [lbfgs, methods.universal])
def test_a_start_far_up_a_wall_is_no_reason_to_stop_early(method):
    objective = TorchObjective(lambda w: w[0].exp() + (-w[0]).exp() + (w[1] - 5) ** 2, (2,))
    found = convex.minimize(convex.Problem(objective, np.array([40.0, 0])), method, calls=400)
    assert found.value < 2.01 or not found.converged
    assert found.converged or method is not lbfgs
