"""The optimistic online-to-batch conversion and its learners (Yan, Zhao and Zhou, 2025).

Only arithmetic is used on vectors, and none is changed in place, so arrays and tensors both work.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from optatlas.core.errors import InputError
from optatlas.firstorder.sets import Ball, norm

Vector = Any
Projection = Callable[[Vector], Vector]

CHECK_EVERY, NEAR_BOUNDARY = 25, 0.95


def _free(x: Vector) -> Vector:
    return x


class Learner(ABC):
    """An online learner with weights a_t. Its attributes, but for ``project``, are its state."""

    @abstractmethod
    def share(self) -> float:
        """Begin round t, and return tau_t = a_t / A_t."""

    @abstractmethod
    def move(self, x: Vector, z: Vector, g: Vector) -> Vector:
        """x_t, from x_{t-1} and the gradient g_t at the look-ahead point z_t."""

    def restarts(self, g: Vector, before: Vector, after: Vector) -> bool:
        """Whether it starts again from the average, which has just moved."""
        return False


class Conversion:
    """One gradient a round: take it at :attr:`z`, pass it to :meth:`update`, and read :attr:`b`.

    Attributes:
        x: The learner's point.
        b: The weighted average of those points, which is the output.
        z: Where the average would be if the learner stayed put.
    """

    def __init__(self, learner: Learner, start: Vector) -> None:
        self.learner, self.tau = learner, learner.share()
        self.x = self.b = self.z = start

    def update(self, g: Vector) -> None:
        """Finish a round, and look ahead for the next."""
        before = self.b
        self.x = self.learner.move(self.x, self.z, g)
        self.b = before + self.tau * (self.x - before)
        if self.learner.restarts(g, before, self.b):
            self.x = self.b
        self.tau = self.learner.share()
        self.z = self.b + self.tau * (self.x - self.b)


class Convex(Learner):
    """Online gradient descent, for an L-smooth convex function.

    Args:
        smoothness: L.
        project: Onto the feasible set.
        tight: Use the largest weights and step that the proof allows, not a_t = t and 1/(4L).
        restart: Start again when the average moves uphill.
    """

    def __init__(
        self,
        smoothness: float,
        project: Projection | None = None,
        *,
        tight: bool = False,
        restart: bool = False,
    ) -> None:
        if not 0 < smoothness < math.inf:
            raise InputError(f"the smoothness must be positive, not {smoothness}")
        self.eta, self.project = (1 if tight else 0.25) / smoothness, project or _free
        self.tight, self.restart, self.weight, self.total = tight, restart, 0.0, 0.0

    def share(self) -> float:
        """Begin a round."""
        self.weight = (1 + math.sqrt(1 + 4 * self.total)) / 2 if self.tight else self.weight + 1
        self.total += self.weight
        return self.weight / self.total

    def move(self, x: Vector, z: Vector, g: Vector) -> Vector:
        """A projected gradient step."""
        return self.project(x - (self.eta * self.weight) * g)

    def restarts(self, g: Vector, before: Vector, after: Vector) -> bool:
        """Whether the average moved uphill."""
        if uphill := self.restart and float(g @ (after - before)) > 0:
            self.weight = self.total = 0.0
        return uphill


class StronglyConvex(Learner):
    """Geometric weights, for a mu-strongly convex, L-smooth function.

    ``tight`` has NAG's rate and allows a projection. Without it the learner is the paper's
    optimistic descent, which is four times slower and unconstrained.
    """

    def __init__(
        self,
        smoothness: float,
        mu: float,
        project: Projection | None = None,
        *,
        tight: bool = True,
    ) -> None:
        if not 0 < mu <= smoothness < math.inf:
            raise InputError(f"0 < mu <= smoothness must hold, but they are {mu} and {smoothness}")
        if project and not tight:
            raise InputError("only the tight strongly convex learner takes a constraint")
        kappa = smoothness / mu
        self.c = (1 + math.sqrt(1 + 4 * kappa)) / (2 * kappa) if tight else 0.25 / math.sqrt(kappa)
        self.mu, self.tight, self.project = mu, tight, project or _free
        self.previous: Vector = None

    def share(self) -> float:
        """The same in every round. A_t itself would overflow."""
        return self.c / (1 + self.c)

    def move(self, x: Vector, z: Vector, g: Vector) -> Vector:
        """A step on the surrogate <g, x> + mu |x - z|² / 2."""
        pull = z - x - g / self.mu
        if self.tight:
            return self.project(x + self.share() * pull)
        previous, self.previous = x if self.previous is None else self.previous, x
        return x + self.c * pull - self.share() * (x - previous)


class Universal(Learner):
    """Adaptive steps that need no L, for smooth and non-smooth functions alike.

    Give a set's ``diameter`` and ``project``, or neither. Then it works in a ball about the start,
    of radius 1 at first, which doubles whenever the average nears its boundary.
    """

    def __init__(self, diameter: float | None = None, project: Projection | None = None) -> None:
        if (diameter is None) != (project is None) or not (diameter is None or diameter > 0):
            raise InputError("give both a positive diameter and a projection, or neither")
        self.diameter, self.project, self.round, self.squares = diameter or 2.0, project, 0, 0.0
        self.centre: Vector = None
        self.previous: Vector = None

    def share(self) -> float:
        """Begin a round, with a_t = t."""
        self.round += 1
        return 2 / (self.round + 1)

    def move(self, x: Vector, z: Vector, g: Vector) -> Vector:
        """A step scaled by how much the gradients have varied."""
        change = norm(g) if self.round == 1 else (self.round - 1) * norm(g - self.previous)
        self.squares, self.previous = self.squares + change * change, g
        self.centre = x if self.centre is None else self.centre
        if not self.squares:  # the start is a minimum
            return x
        project = self.project or Ball(self.diameter / 2, self.centre).project
        return project(x - (self.diameter * self.round / math.sqrt(self.squares)) * g)

    def restarts(self, g: Vector, before: Vector, after: Vector) -> bool:
        """Whether its own ball has proved too small."""
        if self.project or self.round % CHECK_EVERY:
            return False
        if cramped := norm(after - self.centre) >= NEAR_BOUNDARY * self.diameter / 2:
            self.diameter, self.round, self.squares = 2 * self.diameter, 0, 0.0
        return cramped
