"""Reward design for a short-sighted linear-quadratic regulator, where all is known exactly.

x' = A x + u + noise, and u = -K x + noise. The learner pays sum(e^p x^2) + |u|^2, discounted by
0.5. The designer chooses p, and pays |x|^2 + |u|^2, discounted by 0.9.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov
from scipy.optimize import approx_fprime, minimize

LEARNER, DESIGNER = 0.5, 0.9
PUSH, EXPLORE = 0.1, 0.3
"""The standard deviations of the two noises."""


def scalar_cost(gain: Any, weight: Any, discount: float) -> Any:
    """The one-state regulator's cost, for numbers or tensors."""
    source = 1 + (PUSH**2 + EXPLORE**2) * discount / (1 - discount)
    moment = source / (1 - discount * (0.9 - gain) ** 2)
    return (weight + gain**2) * moment + EXPLORE**2 / (1 - discount)


@dataclass(frozen=True, eq=False)
class Regulator:
    """The system, and its costs in closed form."""

    dynamics: np.ndarray

    @classmethod
    def chain(cls, states: int = 1) -> Self:
        """States that decay at rates from 0.9 to 0.6, each driven by the next."""
        return cls(np.diag(np.linspace(0.9, 0.6, states)) + 0.2 * np.eye(states, k=1))

    @property
    def states(self) -> int:
        """The size of x, of u and of p."""
        return len(self.dynamics)

    def moments(self, gain: np.ndarray, discount: float) -> np.ndarray:
        """The discounted sum of E x x'."""
        source = np.eye(self.states) * (1 + (PUSH**2 + EXPLORE**2) * discount / (1 - discount))
        return solve_discrete_lyapunov(discount**0.5 * (self.dynamics - gain), source)

    def cost(self, gain: np.ndarray, weights: np.ndarray | float, discount: float) -> float:
        """The expected discounted cost."""
        price = np.eye(self.states) * weights + gain.T @ gain
        noise = self.states * EXPLORE**2 / (1 - discount)
        return float(np.trace(price @ self.moments(gain, discount))) + noise

    def best_gain(self, weights: np.ndarray | float, discount: float) -> np.ndarray:
        """The gain of least cost, from the Riccati equation."""
        eye, root = np.eye(self.states), discount**0.5
        value = solve_discrete_are(root * self.dynamics, root * eye, eye * weights, eye)
        return np.linalg.solve(eye + discount * value, discount * value @ self.dynamics)

    def phi(self, p: np.ndarray) -> float:
        """The designer's cost when the learner is optimal for ``p``."""
        return self.cost(self.best_gain(np.exp(p), LEARNER), 1.0, DESIGNER)

    def hypergradient(self, p: np.ndarray) -> np.ndarray:
        """The gradient of :meth:`phi`, by central differences."""
        return (approx_fprime(p, self.phi, 1e-5) + approx_fprime(p, self.phi, -1e-5)) / 2

    @cached_property
    def best(self) -> np.ndarray:
        """The p of least :meth:`phi`."""
        return minimize(self.phi, np.zeros(self.states), jac=self.hypergradient, tol=1e-8).x

    def gap_closed(self, p: np.ndarray) -> float:
        """The share of phi(0) - phi(best) that ``p`` removes."""
        start = self.phi(np.zeros(self.states))
        return (start - self.phi(p)) / (start - self.phi(self.best))

    def penalty_gradient(self, p: np.ndarray, s: float) -> np.ndarray:
        """The penalty method's gradient, with both policies exact."""
        # The designer's cost has another discount, so no Riccati equation gives the second policy.
        weights, first = np.exp(p), self.best_gain(np.exp(p), LEARNER)

        def penalised(flat: np.ndarray) -> float:
            gain = flat.reshape(first.shape)
            return self.cost(gain, weights, LEARNER) + s * self.cost(gain, 1.0, DESIGNER)

        found = minimize(penalised, first.ravel(), jac="3-point", tol=1e-10).x.reshape(first.shape)
        return weights * np.diag(self.moments(found, LEARNER) - self.moments(first, LEARNER)) / s
