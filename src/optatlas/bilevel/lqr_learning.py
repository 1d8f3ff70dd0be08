"""Designing the regulator's reward from rollouts alone."""

import math
from typing import NamedTuple

import numpy as np

from optatlas.bilevel.fitting import clipped
from optatlas.bilevel.lqr import DESIGNER, EXPLORE, LEARNER, PUSH, Regulator
from optatlas.bilevel.two_point import Schedule, two_point

SCHEDULE = Schedule(steps=100, inner=3, first=20, inner_rate=0.05, outer_rate=0.2, penalty=0.1)
INNER_CLIP, OUTER_CLIP = 2.0, 1.0
_FARTHEST = 1e3


class Paths(NamedTuple):
    """Rollouts of one policy, as [time, episodes, states] arrays."""

    states: np.ndarray
    actions: np.ndarray
    noise: np.ndarray

    def squares(self, discount: float) -> tuple[np.ndarray, np.ndarray]:
        """Discounted x^2 and |u|^2."""
        decay = discount ** np.arange(len(self.states))[:, None]
        return decay[..., None] * self.states**2, decay * (self.actions**2).sum(-1)

    def costs(self, weights: np.ndarray, discount: float) -> np.ndarray:
        """Each step's discounted cost."""
        states, actions = self.squares(discount)
        return states @ weights + actions

    def advantages(self, costs: np.ndarray) -> np.ndarray:
        """The costs to go, less their regression on |x|^2 at each time."""
        ahead, size = costs[::-1].cumsum(0)[::-1], (self.states**2).sum(-1)
        ahead, size = ahead - ahead.mean(1, keepdims=True), size - size.mean(1, keepdims=True)
        return ahead - size * ((ahead * size).sum(1) / ((size**2).sum(1) + 1e-12))[:, None]

    def reinforce(self, costs: np.ndarray) -> np.ndarray:
        """The gradient in the gain of the sum of ``costs``."""
        weighted = self.advantages(costs)[..., None] * self.noise
        flat = (-1, self.states.shape[-1])
        return -weighted.reshape(flat).T @ self.states.reshape(flat) / (EXPLORE * costs.shape[1])


class Rollouts:
    """Gradients from ``episodes`` rollouts of each policy; with ``common``, on the same noise."""

    def __init__(
        self, system: Regulator, episodes: int, horizon: int, seed: int, common: bool = True
    ) -> None:
        self.system, self.common, self.transitions = system, common, 0
        self.shape, self.rng = (horizon, episodes, system.states), np.random.default_rng(seed)

    def run(self, *gains: np.ndarray) -> list[Paths]:
        """Roll out all these policies as one array."""
        horizon, episodes, size = self.shape
        draws = (horizon, 1 if self.common else len(gains), episodes, size)
        noise, push = self.rng.standard_normal((2, *draws))
        shocks, turned = EXPLORE * noise + PUSH * push, np.swapaxes(gains, 1, 2)
        product = np.multiply if size == 1 else np.matmul
        closed, states = (
            self.system.dynamics.T - turned,
            np.empty((horizon, len(gains), *draws[2:])),
        )
        states[0] = self.rng.standard_normal(draws[1:])
        for t in range(1, horizon):
            states[t] = product(states[t - 1], closed) + shocks[t - 1]
        states = states.clip(-_FARTHEST, _FARTHEST)  # a noisy step can leave the stable gains
        actions = EXPLORE * noise - product(states, turned)
        self.transitions += len(gains) * horizon * episodes
        noise = np.broadcast_to(noise, states.shape)
        return [Paths(states[:, i], actions[:, i], noise[:, i]) for i in range(len(gains))]

    def inner(
        self, p: np.ndarray, w: np.ndarray, v: np.ndarray, s: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """See :class:`optatlas.bilevel.two_point.Gradients`."""
        first, second = self.run(w, v)
        penalised = second.costs(np.exp(p), LEARNER) + s * second.costs(np.ones_like(p), DESIGNER)
        down_w = first.reinforce(first.costs(np.exp(p), LEARNER))
        return clipped(down_w, INNER_CLIP), clipped(second.reinforce(penalised), INNER_CLIP)

    def outer(self, p: np.ndarray, w: np.ndarray, v: np.ndarray, s: float) -> np.ndarray:
        """Likewise. The designer's cost does not depend on p, so only the bracket is left."""
        first, second = (paths.squares(LEARNER)[0].sum(0).mean(0) for paths in self.run(w, v))
        return clipped(np.exp(p) * (second - first) / s, OUTER_CLIP)


def design_by_penalty(rollouts: Rollouts, schedule: Schedule = SCHEDULE) -> np.ndarray:
    """The [steps, states] iterates of p under the two-policy method."""
    size = rollouts.system.states
    start = np.zeros(size), np.zeros((size, size))
    return np.array([p for p, _, _ in two_point(rollouts, *start, schedule)])


def design_by_implicit(rollouts: Rollouts, schedule: Schedule = SCHEDULE) -> np.ndarray:
    """Likewise under implicit gradients, with a running mean of likelihood-ratio Hessians."""
    size = rollouts.system.states
    p, gain, path = np.zeros(size), np.zeros((size, size)), []
    hessian = np.zeros((size**2, size**2))
    for step in range(schedule.steps):
        for _ in range(schedule.inner_steps(step)):
            (paths,) = rollouts.run(gain)
            down = paths.reinforce(paths.costs(np.exp(p), LEARNER))
            gain = gain - schedule.inner_rate * clipped(down, INNER_CLIP)
        path.append(p)
        (paths,) = rollouts.run(gain)
        upper = paths.reinforce(paths.costs(np.ones(size), DESIGNER)).ravel()
        terms = np.exp(p) * paths.squares(LEARNER)[0]
        mixed = np.array([paths.reinforce(terms[..., i]).ravel() for i in range(size)])
        hessian += (lower_hessian(paths, np.exp(p)) - hessian) / min(step + 1, 10)
        values, vectors = np.linalg.eigh(hessian)
        # The price of the action alone gives a curvature of 2, so anything less is noise.
        solution = vectors @ (vectors.T @ upper / values.clip(2))
        p = p - schedule.outer_rate * clipped(-mixed @ solution, OUTER_CLIP)
    return np.array(path)


def lower_hessian(paths: Paths, weights: np.ndarray) -> np.ndarray:
    """The Hessian of the learner's cost in the flattened gain."""
    ahead = paths.advantages(paths.costs(weights, LEARNER))
    costs = -np.diff(ahead, axis=0, append=0)
    size, flat = len(weights), paths.states.reshape(costs.size, -1)
    scores = (paths.noise[..., :, None] * paths.states[..., None, :]).cumsum(0)
    scores = scores.reshape(costs.size, -1)
    bend = np.kron(np.eye(size), (flat.T * ahead.ravel()) @ flat)
    return ((scores.T * costs.ravel()) @ scores - bend) / (EXPLORE**2 * costs.shape[1])


def run_to_accuracy(system: Regulator, eps: float, seed: int) -> tuple[int, float]:
    """The transitions of a run on the theory's schedule, and its mean squared gradient."""
    horizon = math.ceil(math.log(eps) / math.log(DESIGNER))
    rollouts = Rollouts(system, round(eps**-2), horizon, seed)
    path = design_by_penalty(rollouts, Schedule.for_accuracy(eps, 20, SCHEDULE.inner_rate))
    return rollouts.transitions, float(np.mean([system.hypergradient(p) ** 2 for p in path]))
