"""Bilevel problems given as two torch functions: the penalty method, and its rivals."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import cycle, repeat
from typing import Any, NamedTuple

import torch
from torch import Tensor

from optatlas.bilevel.two_point import Schedule, two_point
from optatlas.core.errors import InputError, suggest

Level = Callable[..., Tensor]
"""``f(x, y)``, or ``f(x, y, batch)`` where there are batches; it returns a scalar."""
Iterates = Iterator[tuple[Tensor, Tensor, Tensor]]
_NO_BATCH = object()


def _grad(
    value: Tensor, point: Tensor, seed: Tensor | None = None, *, keep: bool = False
) -> Tensor:
    """A gradient, which is zero where the value does not depend on the point."""
    if not value.requires_grad:
        return torch.zeros_like(point)
    return torch.autograd.grad(
        value, point, seed, retain_graph=True, create_graph=keep, materialize_grads=True
    )[0]


def _leaf(point: Tensor) -> Tensor:
    return point.detach().requires_grad_()


class Problem:
    """The two levels, with a count of their evaluations."""

    def __init__(self, upper: Level, lower: Level, batches: Iterable[Any] | None = None) -> None:
        self.upper, self.lower, self.evaluations = upper, lower, 0
        self._batches = repeat(_NO_BATCH) if batches is None else _endless(batches)

    def draw(self) -> tuple[Level, Level]:
        """f(x, y) and g(x, y) on the next batch."""
        batch = next(self._batches)
        given = () if batch is _NO_BATCH else (batch,)

        def on_batch(level: Level, name: str) -> Level:
            def call(x: Tensor, y: Tensor) -> Tensor:
                self.evaluations += 1
                if not isinstance(value := level(x, y, *given), Tensor) or value.numel() != 1:
                    raise InputError(f"{name} must return a tensor that holds one number")
                return value.reshape(())

            return call

        return on_batch(self.upper, "upper"), on_batch(self.lower, "lower")

    def inner(self, x: Tensor, y: Tensor, z: Tensor, s: float) -> tuple[Tensor, Tensor]:
        """See :class:`optatlas.bilevel.two_point.Gradients`."""
        (f, g), y, z = self.draw(), _leaf(y), _leaf(z)
        return _grad(g(x, y), y), _grad(g(x, z) + s * f(x, z), z)

    def outer(self, x: Tensor, y: Tensor, z: Tensor, s: float) -> Tensor:
        """Likewise. Both points see one batch, or its noise would be divided by s."""
        (f, g), x = self.draw(), _leaf(x)
        return _grad(f(x, z) + (g(x, z) - g(x, y)) / s, x)

    def descend(self, x: Tensor, y: Tensor, steps: int, rate: float) -> Tensor:
        """Gradient descent on g(x, .)."""
        for _ in range(steps):
            y = _leaf(y)
            y = y.detach() - rate * _grad(self.draw()[1](x, y), y)
        return y


def _endless(batches: Iterable[Any]) -> Iterator[Any]:
    """A loader is read again, so that it reshuffles; an iterator that ends is replayed."""
    source = cycle(batches) if isinstance(batches, Iterator) else batches
    while True:
        empty = True
        for batch in source:
            empty = False
            yield batch
        if empty:
            raise InputError("batches is empty; pass None for functions that take no batch")


def direct(problem: Problem, x: Tensor, y: Tensor, schedule: Schedule) -> Tensor:
    """Alternating descent's gradient, which ignores that y* moves with x."""
    x = _leaf(x)
    return _grad(problem.draw()[0](x, y), x)


def implicit(problem: Problem, x: Tensor, y: Tensor, schedule: Schedule) -> Tensor:
    """The implicit function theorem, by as many conjugate gradient steps as inner ones."""
    (f, g), x, y = problem.draw(), _leaf(x), _leaf(y)
    value, slope = f(x, y), _grad(g(x, y), y, keep=True)
    residual = direction = _grad(value, y)
    solution, small = torch.zeros_like(y), 1e-20 * (residual**2).sum()
    for _ in range(schedule.inner):
        if (size := (residual**2).sum()) <= small:
            break
        product = _grad(slope, y, direction)
        problem.evaluations += 1
        if (curvature := (direction * product).sum()) <= 0:
            break
        solution = solution + size / curvature * direction
        residual = residual - size / curvature * product
        direction = residual + (residual**2).sum() / size * direction
    return _grad(value, x) - _grad(slope, x, solution)


def unrolled(problem: Problem, x: Tensor, y: Tensor, schedule: Schedule) -> Tensor:
    """Differentiation through further inner steps."""
    x, y = _leaf(x), _leaf(y)
    for _ in range(schedule.inner):
        y = y - schedule.inner_rate * _grad(problem.draw()[1](x, y), y, keep=True)
    return _grad(problem.draw()[0](x, y), x)


def differences(problem: Problem, x: Tensor, y: Tensor, schedule: Schedule) -> Tensor:
    """Central differences of Phi over a distance of s, for few parameters."""
    (f, g), gradient = problem.draw(), torch.zeros(x.numel(), dtype=x.dtype, device=x.device)
    fixed = Problem(f, g)
    for i in range(x.numel()):
        nudge = torch.zeros_like(gradient)
        nudge[i] = schedule.penalty
        for sign in (1, -1):
            moved = x + sign * nudge.view_as(x)
            value = f(moved, fixed.descend(moved, y, schedule.inner, schedule.inner_rate))
            gradient[i] += sign * value.detach() / (2 * schedule.penalty)
    return gradient.view_as(x)


RIVALS = {
    "alternating": direct,
    "implicit": implicit,
    "unrolled": unrolled,
    "differences": differences,
}
SOLVERS = ("penalty", *RIVALS)


def _one_point(method: str, problem: Problem, x: Tensor, y: Tensor, schedule: Schedule) -> Iterates:
    for step in range(schedule.steps):
        y = problem.descend(x, y, schedule.inner_steps(step), schedule.inner_rate)
        gradient = RIVALS[method](problem, x, y, schedule)
        yield x, y, gradient
        x = x - schedule.outer_rate * gradient


class Row(NamedTuple):
    """One outer step."""

    upper: float
    lower: float
    gradient_norm: float
    """Of the method's own estimate of Phi's gradient."""
    evaluations: int
    """Of either function so far, most with a gradient; a Hessian product counts as one."""


@dataclass
class Solution:
    """The last x, the y that was fitted to it, and the way there."""

    x: Tensor
    y: Tensor
    trace: list[Row] = field(default_factory=list)


def solve(
    upper: Level,
    lower: Level,
    x: Any,
    y: Any,
    method: str = "penalty",
    *,
    batches: Iterable[Any] | None = None,
    **schedule: Any,
) -> Solution:
    """Minimise ``upper(x, y*(x))``, where y*(x) minimises ``lower(x, .)``.

    Args:
        upper: f, a torch function.
        lower: g, which need not be convex.
        x: The start. A tensor keeps its type and device; anything else becomes float64.
        y: Likewise.
        method: One of ``SOLVERS``.
        batches: If given, each is passed to both functions as a third argument.
        schedule: The fields of :class:`optatlas.bilevel.two_point.Schedule`.

    Returns:
        The last ``x``, the ``y`` fitted to it, and a ``trace`` with a row for each outer step.
    """
    if method not in SOLVERS:
        raise InputError(f"there is no method '{method}'; {suggest(method, SOLVERS)}")
    plan, problem = Schedule(**schedule), Problem(upper, lower, batches)
    if min(plan.steps, plan.inner, plan.penalty, plan.inner_rate, plan.outer_rate) <= 0:
        raise InputError("steps, inner, penalty and both rates must be positive")
    x, y = (
        p.detach().clone()
        if isinstance(p, Tensor) and p.is_floating_point()
        else torch.as_tensor(p, dtype=torch.float64).clone()
        for p in (x, y)
    )
    if method == "penalty":
        iterates = two_point(problem, x, y, plan)
    else:
        iterates = _one_point(method, problem, x, y, plan)
    result = Solution(x, y)
    for result.x, result.y, gradient in iterates:
        spent = problem.evaluations
        f, g = (float(level(result.x, result.y).detach()) for level in problem.draw())
        problem.evaluations = spent
        result.trace.append(row := Row(f, g, float(gradient.norm()), spent))
        if not torch.tensor(row[:3], dtype=torch.float64).isfinite().all():
            raise InputError(
                f"outer step {len(result.trace)} gave NaN or infinity; "
                "lower inner_rate or outer_rate"
            )
    return result
