"""The penalty method itself, for any arrays and any source of gradients.

It minimises Phi(x) = f(x, y*(x)), where y*(x) minimises g(x, .). Two points are kept: y descends g,
and z descends g + s f. Then d_x f(x, z) + [d_x g(x, z) - d_x g(x, y)] / s is within O(s) of the
gradient of Phi, if g is Polyak-Lojasiewicz in y. No Hessian is needed.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self


@dataclass(frozen=True)
class Schedule:
    """The step sizes and counts of a run."""

    steps: int = 100
    """T, the outer steps."""
    inner: int = 10
    """K, the inner steps before each."""
    first: int = 100
    """The inner steps before the first."""
    inner_rate: float = 0.1
    """The step size of y."""
    outer_rate: float = 0.2
    """The step size of x."""
    penalty: float = 0.01
    """s, the weight of the upper function in the penalised inner problem."""

    @classmethod
    def for_accuracy(cls, eps: float, first: int, inner_rate: float) -> Self:
        """The theory's schedule for a mean squared gradient of about ``eps``."""
        inner = math.ceil(2 * math.log(1 / eps)) + 2
        return cls(round(4 / eps), inner, first, inner_rate, 0.2, math.sqrt(eps))

    def inner_steps(self, step: int) -> int:
        """The inner steps before outer step ``step``."""
        return self.inner if step else self.first


class Gradients(Protocol):
    """Estimates for both points at once, so that they can share their random numbers."""

    def inner(self, x: Any, y: Any, z: Any, s: float) -> tuple[Any, Any]:
        """The gradients of g(x, .) at y, and of g(x, .) + s f(x, .) at z."""

    def outer(self, x: Any, y: Any, z: Any, s: float) -> Any:
        """d_x f(x, z) + [d_x g(x, z) - d_x g(x, y)] / s."""


def two_point(
    gradients: Gradients, x: Any, y: Any, schedule: Schedule
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield x, y and the estimate of Phi's gradient there, before each outer step."""
    z, s = y, schedule.penalty
    for step in range(schedule.steps):
        for _ in range(schedule.inner_steps(step)):
            down_y, down_z = gradients.inner(x, y, z, s)
            y, z = y - schedule.inner_rate * down_y, z - schedule.inner_rate * down_z
        gradient = gradients.outer(x, y, z, s)
        yield x, y, gradient
        x = x - schedule.outer_rate * gradient
