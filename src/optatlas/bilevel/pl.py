"""A bilevel problem whose lower level is Polyak-Lojasiewicz but not convex.

g = sum of u^2 + 3 sin^2 u, with u = y - A x, and f = |y - b|^2 / 2 + 0.05 |x|^2.
"""

import numpy as np

from optatlas.bilevel.two_point import Schedule, two_point

A, B = np.array([[1.0, 0.5], [0.0, 1.0]]), np.array([1.0, -1.0])


def hypergradient(x: np.ndarray) -> np.ndarray:
    """The exact gradient of Phi at each row of ``x``."""
    return (x @ A.T - B) @ A + 0.1 * x


def _slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    u = y - x @ A.T
    return 2 * u + 3 * np.sin(2 * u)


class NoisyGradients:
    """Each gradient is the mean of ``batch`` samples with N(0, I) noise, drawn as one normal.

    With ``common``, the two points share their noise.
    """

    def __init__(self, batch: int, common: bool, rng: np.random.Generator) -> None:
        self.batch, self.common, self.rng, self.samples = batch, common, rng, 0

    def _noise(self, shape: tuple[int, ...]) -> np.ndarray:
        """That of g at y, of g at z, and of f at z."""
        self.samples += 3 * self.batch
        noise = self.rng.standard_normal((3, *shape)) / self.batch**0.5
        return noise[[0, 0, 2]] if self.common else noise

    def inner(
        self, x: np.ndarray, y: np.ndarray, z: np.ndarray, s: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """See :class:`optatlas.bilevel.two_point.Gradients`."""
        at_y, at_z, upper = self._noise(y.shape)
        return _slope(x, y) + at_y, _slope(x, z) + at_z + s * (z - B + upper)

    def outer(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, s: float) -> np.ndarray:
        """Likewise."""
        at_y, at_z, upper = self._noise(x.shape)
        return 0.1 * x + upper + ((_slope(x, y) - _slope(x, z)) @ A + at_z - at_y) / s


def run_to_accuracy(
    eps: float, power: int = 2, common: bool = False, runs: int = 32, seed: int = 0
) -> tuple[int, np.ndarray]:
    """The samples of one run with batches of eps^-power, and each run's mean squared gradient."""
    gradients = NoisyGradients(round(eps**-power), common, np.random.default_rng(seed))
    start, schedule = np.zeros((runs, 2)), Schedule.for_accuracy(eps, 100, 0.1)
    path = np.array([x for x, _, _ in two_point(gradients, start, start + 3, schedule)])
    return gradients.samples, (hypergradient(path) ** 2).sum(-1).mean(0)
