"""The rate experiment: f(x) = sum x^2 / (1 + x^2), which has L = 2 and f* = 0, under noise."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numba
import numpy as np

from optatlas.training.l1.recipes import Recipe
from optatlas.training.l1.theory import Constants

_DRAWN_AT_ONCE = 1 << 16


def constants(steps: int, dimension: int, noise: float) -> Constants:
    """Those of the problem, which starts at x = 1/sqrt(d)."""
    return Constants(steps, dimension, 2.0, dimension / (dimension + 1), noise)


def first_l1(dimension: int) -> float:
    """The l1 norm of the gradient at the start, which a run that never moves keeps."""
    return 2 * dimension**0.5 / (1 + 1 / dimension) ** 2


@dataclass(frozen=True)
class Norms:
    """Of the true gradient, as means over a run; one entry for each run."""

    l1: np.ndarray
    late_l1: np.ndarray
    """Over the second half alone."""
    l2: np.ndarray
    largest_weight: np.ndarray


def descend(runs: Sequence[tuple[Recipe, float]], steps: int, dimension: int, seed: int) -> Norms:
    """Make each run, a recipe and a noise level s, on the same Gaussian draws."""
    rng = np.random.default_rng([seed, steps, dimension])
    state = np.zeros((len(runs), 6, dimension))
    state[:, 0] = state[:, 5] = dimension**-0.5
    settings = np.array(
        [[*astuple(recipe), noise / dimension**0.5] for recipe, noise in runs], float
    )
    l2, chunk = np.zeros(len(runs)), max(1, _DRAWN_AT_ONCE // dimension)
    for start in range(0, steps, chunk):
        draws = rng.standard_normal((min(chunk, steps - start), dimension), np.float32)
        for run in range(len(runs)):
            l2[run] += _advance(state[run], settings[run], draws, start, steps // 2)
    early, late = state[:, 3].sum(1), state[:, 4].sum(1)
    return Norms(
        (early + late) / steps, late / (steps - steps // 2), l2 / steps, state[:, 5].max(1)
    )


@numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
def _advance(
    state: np.ndarray, settings: np.ndarray, draws: np.ndarray, start: int, half: int
) -> float:
    lr, theta, beta, eps, decay, everyday, noise = settings
    x, m, v, largest = state[0], state[1], state[2], state[5]
    inside, outside, l2 = (1 - everyday) * eps, everyday * eps, 0.0
    fade_m, fade_v = everyday * theta**start, everyday * beta**start
    for k in range(len(draws)):
        # The floors keep subnormal numbers out, which are a hundred times slower.
        fade_m, fade_v = max(fade_m * theta, 1e-30), max(fade_v * beta, 1e-30)
        rate, unbias, squares = lr / (1 - fade_m), 1 / (1 - fade_v), 0.0
        l1, draw = state[3 if start + k < half else 4], draws[k]
        for i in range(len(x)):
            true = 2 * x[i] / (1 + x[i] * x[i]) ** 2
            l1[i] += abs(true)
            squares += true * true
            g = true + noise * draw[i] + 1e-100
            m[i] = theta * m[i] + (1 - theta) * g
            v[i] = beta * v[i] + (1 - beta) * g * g + 1e-200
            x[i] = (1 - decay * lr) * x[i] - rate * m[i] / (
                np.sqrt(v[i] * unbias + inside) + outside
            )
            largest[i] = max(largest[i], abs(x[i]))
        l2 += np.sqrt(squares)
    return l2
