"""The benchmark problems."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from optatlas.bayesopt.space import Goal, Space
from optatlas.bayesopt.wcnf import MaxSat
from optatlas.core.seeds import derive_seed


@dataclass(frozen=True)
class Problem:
    """A space and a function of its points. Call it on a row."""

    space: Space
    function: Callable[[np.ndarray], float]
    goal: Goal = "min"
    optimum: float | None = None
    """The best value, where it is known."""

    def __call__(self, row: Mapping[str, Any]) -> float:
        """The value at a row."""
        return float(self.function(self.space.encode([row])[0]))

    def relocated(self, seed: int) -> "Problem":
        """The same values, with each categorical factor's levels shuffled."""
        rng = np.random.default_rng(derive_seed(seed, "relocation"))
        shuffles = {i: rng.permutation(int(self.space.sizes[i])) for i in self.space.unordered}

        def function(point: np.ndarray) -> float:
            moved = point.copy()
            moved[list(shuffles)] = [order[int(point[i])] for i, order in shuffles.items()]
            return self.function(moved)

        return replace(self, function=function)


def _categorical(factors: int, levels: int) -> Space:
    factor = {"type": "categorical", "levels": range(levels)}
    return Space({f"x{i + 1}": factor for i in range(factors)})


@cache
def _beta(seed: int, b: float, shape: int | tuple[int, int] = 100) -> np.ndarray:
    """The published tasks take every draw from a fresh legacy generator."""
    return np.random.RandomState(seed).beta(1, b, shape)


def labs() -> Problem:
    """Low-autocorrelation binary sequences of length 50: minus the merit factor."""

    def function(bits: np.ndarray) -> float:
        signs = 2 * bits - 1
        return -(50**2) / (2 * (np.correlate(signs, signs, "full")[50:] ** 2).sum())

    return Problem(_categorical(50, 2), function, optimum=-2500 / 306)


def pest() -> Problem:
    """Pest control: 25 stations, each with no pesticide or one of four."""
    tolerance, price = np.array([1, 2.5, 2, 0.5]) / 7, (1, 0.8, 0.7, 0.5)
    discount = (0.2, 0.3, 0.3, 0)

    def function(point: np.ndarray) -> float:
        pests, resistance, cost = _beta(0, 30), np.array([2, 3, 3, 5]) / 7, 0.0
        for level in point.astype(int).tolist():
            cost += np.count_nonzero(pests > 0.1) / 100
            if not level:
                pests = pests + (1 - pests) * _beta(0, 17 / 3)
                continue
            j = level - 1
            pests = pests * (1 - _beta(0, resistance[j]))
            resistance[j] += tolerance[j] / 25
            cost += price[j] * (1 - discount[j] * np.count_nonzero(point == level) / 25)
        return cost

    return Problem(_categorical(25, 5), function)


def contamination() -> Problem:
    """Contamination control: whether to act at each of 25 stages of a food supply chain."""
    growth, cure = _beta(42, 17 / 3, (25, 100)), _beta(42, 3 / 7, (25, 100))

    def function(bits: np.ndarray) -> float:
        share, cost = _beta(42, 30), 0.0
        for act, grown, cured in zip(bits.tolist(), growth, cure, strict=True):
            share = (1 - cured) * share if act else grown * (1 - share) + share
            cost += 1.01 * act - (np.count_nonzero(share < 0.1) / 100 - 0.95)
        return cost

    return Problem(_categorical(25, 2), function)


def ackley() -> Problem:
    """Ackley's function of 20 factors, each with 11 levels whose order is hidden."""

    def function(point: np.ndarray) -> float:
        v = 6.5536 * (point - 5)
        bowl, ripple = math.sqrt(np.mean(v * v)), np.mean(np.cos(2 * np.pi * v))
        return 20 + math.e - 20 * math.exp(-0.2 * bowl) - math.exp(ripple)

    return Problem(_categorical(20, 11), function, optimum=0.0)


def standardised_maxsat(instance: MaxSat) -> Problem:
    """Minus the satisfied weight, after standardising the weights as the literature does."""
    weights = instance.weights
    weights = (weights - weights.mean()) / weights.std() if weights.std() else weights

    def function(bits: np.ndarray) -> float:
        return -float(weights @ instance.satisfied(bits))

    space, zeros = instance.space(), np.zeros(instance.variables)
    proved = (instance.satisfied(zeros) == (weights > 0)).all() and space.allows(zeros[None])[0]
    return Problem(space, function, optimum=function(zeros) if proved else None)


def maxsat() -> Problem:
    """A generated independent-set instance: 60 variables in ten cliques, and 638 edges."""
    pairs = list(itertools.combinations(range(60), 2))
    edges = [(a, b) for a, b in pairs if a // 6 == b // 6]
    others = [(a, b) for a, b in pairs if a // 6 != b // 6]
    edges += [others[i] for i in np.random.default_rng(0).permutation(len(others))[:488]]
    clauses = [*((v + 1,) for v in range(60)), *((-a - 1, -b - 1) for a, b in edges)]
    return standardised_maxsat(MaxSat(60, clauses, np.repeat([1.0, 61.0], [60, len(edges)]), []))


def lookup(space: Space, points: np.ndarray, values: np.ndarray, goal: Goal = "max") -> Problem:
    """A table of measured rows as a problem. Replicates are averaged."""
    distinct, index = np.unique(points, axis=0, return_inverse=True)
    means = np.bincount(index, values) / np.bincount(index)
    table = {point.tobytes(): mean for point, mean in zip(distinct, means.tolist(), strict=True)}
    optimum = float(means.max() if goal == "max" else means.min())
    return Problem(space, lambda point: table[point.tobytes()], goal, optimum)


def reaction() -> Problem:
    """A generated screen of 1,728 reactions: main effects, pair interactions and noise."""
    counts = {"base": 4, "ligand": 12, "solvent": 4}
    labels = {name: [f"{name} {i + 1}" for i in range(count)] for name, count in counts.items()}
    space = Space(labels | {"concentration": [0.05, 0.1, 0.15], "temperature": [90, 105, 120]})
    rng, shape = np.random.default_rng(0), space.sizes.astype(int)
    logit = 0.3 * rng.standard_normal(shape) - 2
    for order, spread in ((1, 0.8), (2, 0.35)):
        for axes in itertools.combinations(range(len(shape)), order):
            logit += spread * rng.standard_normal(np.where(np.isin(range(5), axes), shape, 1))
    points = np.array(list(itertools.product(*(factor.codes for factor in space.factors))))
    return lookup(space, points, np.clip(105 / (1 + np.exp(-logit.ravel())) - 5, 0, 100))


def branin() -> Problem:
    """Branin's function."""

    def function(point: np.ndarray) -> float:
        x, y = point
        valley = y - 5.1 * x * x / (4 * math.pi**2) + 5 * x / math.pi - 6
        return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10

    space = Space({"x1": {"low": -5, "high": 10}, "x2": {"low": 0, "high": 15}})
    return Problem(space, function, optimum=5 / (4 * math.pi))


def hartmann6() -> Problem:
    """Hartmann's function of six variables."""
    depths = np.array([1, 1.2, 3, 3.2])
    widths = np.array([
        [10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14],
    ])  # fmt: skip
    centres = 1e-4 * np.array([
        [1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381],
    ])  # fmt: skip
    space = Space({f"x{i + 1}": {"low": 0, "high": 1} for i in range(6)})
    return Problem(
        space,
        lambda point: -depths @ np.exp(-(widths * (point - centres) ** 2).sum(1)),
        optimum=-3.32236801141551,
    )


PROBLEMS = {
    problem.__name__: problem
    for problem in (maxsat, pest, labs, contamination, ackley, reaction, branin, hartmann6)
}
