"""The paper's averaged projected SGD, one sample a step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np

from optatlas.transport.cells import cost_matrix
from optatlas.transport.descent import Blocks, power_of_two
from optatlas.transport.semidiscrete import DEFAULT_EFFORT, Effort, Problem, Solution

DECAY = 0.75
"""b, which the theory allows anywhere in (1/2, 1)."""


@numba.njit(cache=True)
def descend(
    costs: np.ndarray,
    weights: np.ndarray,
    g: np.ndarray,
    average: np.ndarray,
    done: int,
    gamma: float,
    radius: float,
) -> None:
    """Take a step for each row of ``costs`` [n, M], changing ``g`` and ``average`` in place."""
    for i in range(len(costs)):
        k, best, least = done + i + 1, 0, np.inf
        for j in range(len(g)):
            if costs[i, j] - g[j] < least:
                best, least = j, costs[i, j] - g[j]
        step = gamma * k**-DECAY
        g[best] -= step
        for j in range(len(g)):
            g[j] = min(max(g[j] + step * weights[j], -radius), radius)
            average[j] += (g[j] - average[j]) * (1 / k)


@dataclass(frozen=True)
class Iterate:
    """The state after some samples. Its arrays are copies."""

    samples: int
    average: np.ndarray
    last: np.ndarray
    unprojected: np.ndarray
    """The average of a twin run on the same samples, without the projection."""


def iterates(problem: Problem, counts: list[int], radius: float, seed: int) -> Iterator[Iterate]:
    """One run's state after each of some rising counts of independent samples."""
    rng, done = np.random.default_rng(seed), 0
    g, average, free, free_average = np.zeros((4, problem.count))
    for count in counts:
        while done < count:
            points = problem.source.draw(min(count - done, 2**13), rng)
            costs = cost_matrix(points, problem.sites, problem.cost)
            descend(costs, problem.weights, g, average, done, radius, radius)
            descend(costs, problem.weights, free, free_average, done, radius, np.inf)
            done += len(points)
        yield Iterate(count, average.copy(), g.copy(), free_average.copy())


def projected_sgd(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """From g = 0, steps of R k^(-3/4), clipped to [-R, R]; returns the plain average."""
    problem.refuse_ceilings()
    radius, (g, average) = problem.projection_radius(), np.zeros((2, problem.count))
    size = power_of_two(min(2**18 / problem.count, effort.budget(problem)))
    blocks = Blocks(problem, effort, size, sobol=False, average=average, g=g)
    for number, points in blocks:
        costs = cost_matrix(points, problem.sites, problem.cost)
        descend(costs, problem.weights, g, average, number * size, radius, radius)
    return Solution(average - average.mean(), blocks.samples, blocks.samples)
