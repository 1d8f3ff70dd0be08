"""The penalty method where the hypergradient is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from optatlas.bilevel import lqr_learning, pl
from optatlas.bilevel.generic import solve
from optatlas.bilevel.lqr import DESIGNER, LEARNER, Regulator, scalar_cost
from optatlas.bilevel.lqr_learning import SCHEDULE, Rollouts
from optatlas.core.errors import InputError
from optatlas.core.intervals import log_slope

SCALAR, ZERO = Regulator.chain(), np.zeros(1)
A, B, BEST = torch.tensor(pl.A), torch.tensor(pl.B), [1.29554656, -0.85020243]


def upper(x, y):
    return ((y - B.to(y.device)) ** 2).sum() / 2 + 0.05 * (x**2).sum()


def lower(x, y):
    u = y - A.to(x.device) @ x
    return (u**2 + 3 * u.sin() ** 2).sum()


def test_the_regulators_closed_forms():
    assert SCALAR.best_gain(1.0, LEARNER).item() == pytest.approx(0.3582231, abs=1e-7)
    assert SCALAR.best_gain(1.0, DESIGNER).item() == pytest.approx(0.5110555, abs=1e-7)
    found = SCALAR.best[0], SCALAR.phi(SCALAR.best), SCALAR.phi(ZERO), SCALAR.hypergradient(ZERO)[0]
    assert found == pytest.approx((0.7737866, 3.6739050, 3.8134653, -0.3843882), abs=1e-6)
    assert scalar_cost(0.4, 2.0, 0.7) == pytest.approx(SCALAR.cost(np.array([[0.4]]), 2.0, 0.7))


@pytest.mark.parametrize(("s", "wanted"), [(0.1, -0.269977), (0.01, -0.368273), (0.001, -0.382703)])
def test_the_penalty_gradient_nears_the_hypergradient(s, wanted):
    assert SCALAR.penalty_gradient(ZERO, s)[0] == pytest.approx(wanted, abs=2e-5)


def test_rollouts_estimate_the_cost_and_its_derivatives():
    system, weights = Regulator.chain(2), np.array([1.0, 2.0])
    gain, nudges = np.array([[0.3, 0.1], [-0.1, 0.2]]), 1e-3 * np.eye(4).reshape(4, 2, 2)

    def slope(at):
        costs = [[system.cost(at + s * d, weights, LEARNER) for s in (1, -1)] for d in nudges]
        return -np.diff(costs)[:, 0] / 2e-3

    (paths,) = Rollouts(system, 40_000, 12, 0).run(gain)
    costs = paths.costs(weights, LEARNER)
    assert costs.sum(0).mean() == pytest.approx(system.cost(gain, weights, LEARNER), rel=0.02)
    assert paths.reinforce(costs).ravel() == pytest.approx(slope(gain), abs=0.15)
    bend = np.array([slope(gain + d) - slope(gain - d) for d in nudges]) / 2e-3
    assert lqr_learning.lower_hessian(paths, weights) == pytest.approx(bend, abs=1.2)


def test_shared_noise_keeps_the_two_policies_equal_without_an_upper_level():
    gain = np.full((1, 1), 0.2)
    assert np.array_equal(*Rollouts(SCALAR, 8, 5, 0).inner(ZERO, gain, gain, 0.0))
    assert not np.array_equal(*Rollouts(SCALAR, 8, 5, 0, False).inner(ZERO, gain, gain, 0.0))


@pytest.mark.parametrize("run", [lqr_learning.design_by_penalty, lqr_learning.design_by_implicit])
def test_reward_design_from_rollouts_closes_the_gap(run):
    path = run(Rollouts(SCALAR, 256, 30, 0), replace(SCHEDULE, steps=40))
    assert SCALAR.gap_closed(path[25:].mean(0)) > 0.95


@pytest.mark.parametrize(
    ("power", "common", "low", "high"), [(2, False, 2.7, 3.4), (1, True, 1.7, 2.4)]
)
def test_samples_against_achieved_error(power, common, low, high):
    runs = [pl.run_to_accuracy(2.0**-k, power, common) for k in (3, 4, 5)]
    assert low < log_slope([1 / e.mean() for _, e in runs], [n for n, _ in runs]).value < high


def test_small_batches_stall():
    assert pl.run_to_accuracy(2.0**-5, power=1)[1].mean() > 1
    assert pl.hypergradient(np.array(BEST)) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("method", ["penalty", "implicit", "unrolled", "differences"])
def test_the_torch_solvers_reach_the_known_minimum(method):
    start = torch.zeros(2, dtype=torch.float64)
    found = solve(upper, lower, start, [3, 3], method, steps=16, inner=4, first=40, outer_rate=0.8)
    assert found.x.tolist() == pytest.approx(BEST, abs=0.01)
    assert found.y.tolist() == pytest.approx((A @ found.x).tolist(), abs=0.01)
    assert found.trace[-1].gradient_norm < 0.01 < found.trace[0].gradient_norm
    assert not start.any()


def test_alternating_misses_what_flows_through_the_lower_level():
    assert not solve(upper, lower, [0, 0], [3, 3], "alternating", steps=3, first=5).x.any()


@pytest.mark.parametrize("wrap", [list, iter])
def test_both_points_see_the_same_batch(wrap):
    """Noise that is linear in x cancels in the bracket, where it would be multiplied by 1/s."""
    batches = wrap(torch.tensor([[5.0, -3.0], [-4.0, 2.0], [1.0, 9.0]], dtype=torch.float64))
    noisy = (lambda x, y, _: upper(x, y)), (lambda x, y, batch: lower(x, y) + batch @ x)
    given = {"x": [0, 0], "y": [0, 0], "steps": 3, "inner": 2, "first": 2}
    clean = solve(upper, lower, **given).x
    assert torch.allclose(solve(*noisy, batches=batches, **given).x, clean)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "implict"}, "did you mean 'implicit'"),
        ({"inner_rate": 1e4}, "lower inner_rate"),
        ({"penalty": 0}, "must be positive"),
        ({"lower": lambda x, y: y}, "lower must return a tensor that holds one number"),
        ({"batches": []}, "batches is empty"),
    ],
)
def test_the_solver_explains_bad_input(changes, message):
    with pytest.raises(InputError, match=message):
        solve(**{"upper": upper, "lower": lower, "x": [0, 0], "y": [3, 3]} | changes)


@pytest.mark.gpu
def test_the_solver_agrees_on_a_gpu():
    starts = [torch.zeros(2, dtype=torch.float64, device=device) for device in ("cpu", "cuda")]
    cpu, gpu = (solve(upper, lower, x, x + 3, steps=5).x for x in starts)
    assert gpu.is_cuda
    assert torch.allclose(cpu, gpu.cpu())
