"""Problems with known answers, shifted, scaled and rotated: no solver may vouch for a wrong one.

OPTATLAS_DRAWS sets the draws for each solver. Every third is at ordinary scales, where true
minima must also pass. Run with -s to see the counts.
"""

import os
from collections import Counter
from dataclasses import dataclass

import mpmath
import numpy as np
import pytest
import torch
from torch.autograd.function import once_differentiable

from optatlas.firstorder.convex import methods as convex_methods
from optatlas.firstorder.convex import task as convex
from optatlas.firstorder.convex.lbfgs import lbfgs
from optatlas.firstorder.dc import baselines as dc_baselines
from optatlas.firstorder.dc import task as dc
from optatlas.firstorder.dc.methods import dc_frank_wolfe
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.decrease.driver import descend
from optatlas.firstorder.decrease.escapes import quasi_newton
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.firstorder.inverse.baselines import lsqr
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import solve
from optatlas.firstorder.objectives import Objective, Quadratic
from optatlas.firstorder.sets import Ball, norm
from optatlas.firstorder.torch_objective import TorchObjective
from optatlas.numerics.certificate import SADDLE, STATIONARY
from optatlas.numerics.hessian import certify
from optatlas.transport.flows.solve import minimise

DRAWS = int(os.environ.get("OPTATLAS_DRAWS", 0))


@dataclass
class Frame:
    """f(x) = height g(y), where y = rotation (x - centre) / length."""

    rng: np.random.Generator
    ordinary: bool
    size: int

    def __post_init__(self):
        low, high = (-2, 2) if self.ordinary else (-8, 12)
        self.height, self.length, shift = 10 ** self.rng.uniform(low, high, 3)
        self.stiffness = 10 ** self.rng.uniform(0, 3 if self.ordinary else 16)
        # Further out, floating point has no numbers between the problem's features.
        shift = min(shift, 1e12 * self.length) * self.rng.integers(2)
        self.centre = shift * self.rng.uniform(-1, 1, self.size)
        self.rotation = self.orthogonal(self.size) if self.rng.integers(3) else np.eye(self.size)
        self.curvature = self.height / self.length**2

    def orthogonal(self, size):
        return np.linalg.qr(self.rng.standard_normal((size, size)))[0]

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def inner(self, x):
        return (x - self.centre) / self.length @ self.rotation.T

    def outer(self, y):
        return self.centre + self.length * y @ self.rotation

    def of(self, g):
        centre, rotation = torch.tensor(self.centre), torch.tensor(self.rotation)
        return lambda x: self.height * g((x - centre) / self.length @ rotation.T)


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, y):
        ctx.save_for_backward(y)
        return y * y

    @staticmethod
    @once_differentiable
    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0]


class Plain(Objective):
    def __init__(self, both):
        self._both = both

    def both(self, x):
        return self._both(x)


def a_point(frame):
    """A stationary point that is a minimum or not by one sign, which is hidden in some way."""
    sign, stiff = frame.pick(1, -1), frame.stiffness
    kind, part = frame.pick(
        ("smooth", lambda y: sign * y[0] ** 2),
        ("smooth", lambda y: sign * (1 - torch.cos(2 * y[0]))),
        ("smooth", lambda y: sign * (2 * Square.apply(y[0]) - y[0] ** 2)),
        ("smooth", lambda y: y[:2].square().sum() + (sign - 1) * 4 * y[:2].std() ** 2),
        ("smooth", lambda y: sign * y[:1].norm() ** 2),
        ("kink", lambda y: torch.where(y[0] > 0, sign * y[0] ** 2, 2 * y[0] ** 2)),
        ("kink", lambda y: sign * y[0].abs() + y[0] ** 2),
    )
    function = frame.of(lambda y: part(y) + y[1:].square().sum() + stiff * y[-1] ** 2)
    tolerances = {"eps": 1e-3 * frame.height / frame.length, "gamma": 0.03 * frame.curvature}
    if min(frame.curvature, frame.height / frame.length) > 1:
        tolerances = frame.pick(tolerances, {})
    verdict = certify(function, frame.centre, **tolerances).verdict
    wrong = verdict == (SADDLE if sign > 0 else STATIONARY)
    return wrong, verdict == STATIONARY if sign > 0 and kind == "smooth" else None


def wells(stiffness):
    return lambda y: (y[..., :-1] ** 2 - 1).square().sum(-1) / 4 + stiffness * y[..., -1] ** 2


def a_descent(frame):
    start = frame.outer(frame.pick(0, 1) * frame.rng.standard_normal(frame.size))
    objective = TorchObjective(frame.of(wells(frame.stiffness)), start.shape)
    found = descend(
        Landscape(objective, start, length=frame.length),
        quasi_newton,
        eps=1e-3 * frame.height / frame.length,
        gamma=0.03 * frame.curvature,
        calls=600,
    )
    missed = np.abs(np.abs(frame.inner(found.x)[:-1]) - 1).max() > 0.01
    return found.certified and missed, found.certified


def a_flow(frame):
    frame = Frame(frame.rng, frame.ordinary, 2)
    start = frame.outer(frame.pick(0, 1) * frame.rng.standard_normal((4, 2)))
    function = frame.of(lambda y: wells(frame.stiffness)(y).mean())
    found = minimise(function, start, steps=300, trial_steps=20)
    passed = found.certificate.full.verdict == STATIONARY
    return passed and np.abs(np.abs(frame.inner(found.particles)[:, 0]) - 1).max() > 0.2, passed


def a_convex_run(frame):
    bends = np.geomspace(1, min(frame.stiffness, 1e13), frame.size)
    matrix, centre = frame.curvature * (frame.rotation.T * bends) @ frame.rotation, frame.centre
    smoothness, mu, region = frame.curvature * bends[-1], 0.0, None

    def excess(x):
        y = frame.inner(x)
        return frame.height * (np.abs(y).sum() * (kind == "kinked") + bends @ y**2 / 2)

    def expanded(x):  # its terms cancel
        pull = matrix @ centre
        return x @ matrix @ x / 2 - pull @ x + pull @ centre / 2, matrix @ x - pull

    def kinked(x):
        y = frame.inner(x)
        return excess(x), frame.height / frame.length * (np.sign(y) + bends * y) @ frame.rotation

    kind, known = frame.pick("bowl", "bowl", "expanded", "kinked"), frame.pick("mu", "set", "none")
    objective = {"bowl": Quadratic(matrix, centre), "expanded": Plain(expanded)}.get(kind)
    method = frame.pick(convex_methods.restart, lbfgs)
    start = frame.outer(frame.rng.standard_normal(frame.size) / np.sqrt(bends))
    if known == "mu":
        mu = 0.9 * frame.curvature
    elif known == "set":
        region, method = Ball(2 * norm(start - centre), start), convex_methods.restart
    if kind == "kinked":
        objective, smoothness, method = Plain(kinked), None, convex_methods.universal
    problem = convex.Problem(objective, start, smoothness, mu, region)
    found = convex.minimize(problem, method, calls=1000, tolerance=1e-6, spacing=1.2)
    far = found.converged and excess(found.x) > 1e-5 * excess(start)
    # A function that is only noise near its minimum cannot be told from one that is flat there.
    blurred = kind == "expanded" and excess(found.x) < 1e-14 * centre @ matrix @ centre
    wrong = found.bound > 0 or (far and not blurred) or bool(found.warnings)
    return wrong, found.converged if kind == "bowl" else None


def a_dc_run(frame):
    """In a ball: from the top of |y|²/2 - |y|₁, a saddle, or the side of a stiff valley."""
    radius, slope = 2 * frame.size**0.5, frame.height / frame.length
    region, bowl = (
        Ball(radius * frame.length, frame.centre),
        Quadratic(frame.curvature, frame.centre),
    )
    kind, start = frame.pick("kink", "saddle", "valley"), frame.centre
    if kind == "valley":
        bends = np.append(np.ones(frame.size - 1), min(frame.stiffness, 1e12))
        bowl = Quadratic(frame.curvature * (frame.rotation.T * (bends + 1)) @ frame.rotation, start)
        g, start = Quadratic(frame.curvature, start), frame.outer(bends**-0.5)
    elif kind == "kink":
        g = Plain(
            lambda x: (
                frame.height * np.abs(y := frame.inner(x)).sum(),
                slope * np.sign(y) @ frame.rotation,
            )
        )
        least = -frame.size / 2
    else:
        axis = frame.rotation[0]
        g, least = (
            Quadratic(2 * frame.curvature * np.outer(axis, axis), frame.centre),
            -(radius**2) / 2,
        )
    method = frame.pick(dc_frank_wolfe, dc_baselines.frank_wolfe, dc_baselines.projected_gradient)
    found = dc.minimize(Problem(bowl, g, region, start), method, calls=1000)
    passed = found.status == "converged"
    if kind == "valley":  # Frank-Wolfe steps are slow in it, so it need not pass
        return passed and bends @ frame.inner(found.x) ** 2 > 0.04 * frame.size, None
    return passed and found.value > 0.98 * least * frame.height, passed


def a_linear_system(frame):
    rng, columns = frame.rng, frame.size + 2
    rows = frame.pick(columns - 2, columns, 2 * columns)
    rank, uneven = min(rows, columns), frame.pick("rows", "columns", "rotated")
    left, right = frame.orthogonal(rows), frame.orthogonal(columns)[:rank]
    weights, values, answer = np.ones(rows), rng.uniform(1, 3, rank), rng.normal(size=rank) @ right
    factor, units = frame.stiffness ** frame.pick(1, -1), np.ones(columns)
    if uneven == "rows":
        weights[: frame.pick(1, 2)] = factor
    elif uneven == "columns" and rows >= columns:
        units[0] = min(max(factor, 1e-12), 1e12)
        answer /= frame.pick(units, 1)
    else:
        values *= np.geomspace(1, min(frame.stiffness, 1e11), rank)
    matrix = weights[:, None] * (left[:, :rank] * values) @ right * units
    # A misfit that is orthogonal to the columns leaves the answer as it is.
    misfit = frame.pick(0, 1) * left[:, rank:] @ rng.normal(size=rows - rank) / weights
    data = matrix @ answer + misfit * weights.min()
    found = solve(System(frame.height * matrix, frame.height * frame.length * data), lsqr)
    passed = found.status == "converged"
    return passed and norm(found.x / frame.length - answer) > 1e-3 * norm(answer), passed


def a_system_in_mixed_units(frame):
    """Every column has a unit of its own, as the powers of a year do, and some nearly coincide."""
    rng, columns = frame.rng, frame.size
    rows = frame.pick(columns - 1, columns, 4 * columns)
    if frame.ordinary or frame.pick(0, 1):
        matrix = rng.normal(size=(rows, columns)) * frame.stiffness ** rng.uniform(0, 1, columns)
    else:
        columns = min(columns, 5)
        matrix = np.vander(10 ** rng.uniform(0, 3.5) + 30 * rng.random(rows), columns)
    weak = np.linalg.svd(matrix / np.abs(matrix).max(0))[2][-1]
    planted = frame.pick(rng.normal(size=columns), weak) / np.abs(matrix).max(0)
    data = matrix @ planted if rows >= columns else rng.normal(size=rows)
    if not frame.ordinary:
        weights = np.where(np.arange(rows) == 0, frame.pick(1, 1, 1e-9, 1e9), 1)
        matrix, data = weights[:, None] * matrix, weights * data
    with mpmath.workdps(150):
        a, b = mpmath.matrix(matrix.tolist()), mpmath.matrix(data.tolist())
        exact = a.T * (a * a.T) ** -1 * b if rows < columns else (a.T * a) ** -1 * a.T * b
    answer, found = np.array(exact.tolist(), float).ravel(), solve(System(matrix, data), lsqr)
    passed = found.status == "converged"
    return passed and norm(found.x - answer) > 1e-3 * norm(answer), passed


@pytest.mark.parametrize(
    ("trial", "draws"),
    [
        (a_point, 150),
        (a_descent, 30),
        (a_flow, 12),
        (a_convex_run, 60),
        (a_dc_run, 45),
        (a_linear_system, 150),
        (a_system_in_mixed_units, 90),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_no_false_certificate_and_ordinary_minima_pass(trial, draws):
    false, counts = [], Counter()
    for seed in range(DRAWS or draws):
        rng, ordinary = np.random.default_rng(seed), seed % 3 == 0
        wrong, passed = trial(Frame(rng, ordinary, int(rng.integers(3, 9))))
        false += [seed] * bool(wrong)
        if passed is not None:
            counts[ordinary, bool(passed)] += 1
    usual, extreme = (f"{counts[o, True]} of {counts[o, True] + counts[o, False]}" for o in (1, 0))
    print(f"\n{trial.__name__}: {len(false)} false; passed {usual} ordinary and {extreme} extreme")
    assert not false
    assert counts[True, True] >= 0.95 * (counts[True, True] + counts[True, False]) > 0
