"""Acquisition rules: how promising each point looks. They maximise, on a grid or in a space."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import erfcx, ndtr

DELTA = 0.1


@dataclass(slots=True)
class Belief:
    """The posterior at the points to be scored."""

    mean: np.ndarray
    """[n] posterior means, with the sign that makes more better."""
    sd: np.ndarray
    """[n] posterior standard deviations."""
    best: float
    """The best posterior mean among the points tried so far."""
    beta: float
    """The theory's squared confidence width at this step."""
    rng: np.random.Generator
    """For the rule's own random choices."""
    draw: Callable[[], np.ndarray]
    """Gives one joint sample of the function at these points."""


class Rule(Protocol):
    """The form of an acquisition rule, built in or the user's."""

    def __call__(self, belief: Belief) -> np.ndarray:
        """Score the points.

        Args:
            belief: The posterior at n points.

        Returns:
            [n] scores. The highest is tried next.
        """


def grid_beta(step: int, points: float, delta: float = DELTA) -> float:
    """The width of Srinivas et al. for a finite set of points. It has no unknown constant."""
    return 2 * math.log(points * step**2 * math.pi**2 / (6 * delta))


def continuous_beta(
    step: int, dimension: int, *, a: float, b: float, side: float = 1.0, delta: float = DELTA
) -> float:
    """The paper's equation 6; a and b bound the tail of the sample path's Lipschitz constant."""
    cells = step**2 * dimension * b * side * math.sqrt(math.log(4 * dimension * a / delta))
    return 2 * math.log(2 * step**2 * math.pi**2 / (3 * delta)) + 2 * dimension * math.log(cells)


def gp_ucb(belief: Belief) -> np.ndarray:
    """GP-UCB with the theory's width.

    Args:
        belief: The posterior at n points.

    Returns:
        [n] upper bounds, mean + sqrt(beta) sd.
    """
    return belief.mean + math.sqrt(belief.beta) * belief.sd


def ucb_1(belief: Belief) -> np.ndarray:
    """GP-UCB with beta = 1."""
    return belief.mean + belief.sd


def ucb_4(belief: Belief) -> np.ndarray:
    """GP-UCB with beta = 4."""
    return belief.mean + 2 * belief.sd


def ucb_9(belief: Belief) -> np.ndarray:
    """GP-UCB with beta = 9."""
    return belief.mean + 3 * belief.sd


def expected_improvement(belief: Belief) -> np.ndarray:
    """The logarithm of the expected improvement, which stays accurate far below the best.

    Args:
        belief: The posterior at n points.

    Returns:
        [n] logarithms of the expected gain over ``belief.best``.
    """
    sd = np.maximum(belief.sd, 1e-150)
    z = np.clip((belief.mean - belief.best) / sd, -1e6, 1e6)
    log_density = -z * z / 2 - math.log(2 * math.pi) / 2
    low = np.minimum(z, -1)
    result = log_density + np.log1p(low * math.sqrt(math.pi / 2) * erfcx(low * -math.sqrt(0.5)))
    near = z > -1
    result[near] = np.log(np.exp(log_density[near]) + z[near] * ndtr(z[near]))
    return result + np.log(sd)


def thompson(belief: Belief) -> np.ndarray:
    """Thompson sampling."""
    return belief.draw()


def max_variance(belief: Belief) -> np.ndarray:
    """Maximum variance reduction, the greedy way to gain information."""
    return belief.sd


def uniform(belief: Belief) -> np.ndarray:
    """A point chosen uniformly at random."""
    return belief.rng.random(len(belief.mean))
