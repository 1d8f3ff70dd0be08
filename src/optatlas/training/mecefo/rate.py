"""The theorem's setting: momentum SGD with a biased gradient, on a noisy non-convex problem."""

import numpy as np

DIMENSION, NOISE, MOMENTUM = 16, 1.0, 0.9


def mean_square_gradient(replicas: int, steps: int, error: float, seed: int) -> float:
    """The mean of |grad f|^2 over a run on f = sum x^2 / (1 + x^2), at a step of sqrt(n / T).

    Each averaged stochastic gradient g is replaced by g + error Q g, with Q a fixed rotation, so
    its relative error is exactly ``error``.
    """
    rng = np.random.default_rng([seed, replicas, steps])
    distortion = np.eye(DIMENSION) + error * np.linalg.qr(rng.standard_normal((DIMENSION,) * 2))[0]
    draws = rng.standard_normal((steps, DIMENSION)) * NOISE / np.sqrt(replicas * DIMENSION)
    x, m, total = np.full(DIMENSION, DIMENSION**-0.5), np.zeros(DIMENSION), 0.0
    rate = 0.25 * np.sqrt(replicas / steps)
    for noise in draws:
        true = 2 * x / (1 + x * x) ** 2
        total += true @ true
        m += (1 - MOMENTUM) * (distortion @ (true + noise) - m)
        x -= rate * m
    return total / steps
