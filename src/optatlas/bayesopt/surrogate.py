"""One target's Gaussian process, refitted as the runs come in."""

import numpy as np

from optatlas.bayesopt.gp import GaussianProcess
from optatlas.bayesopt.kernels import KernelFactory
from optatlas.bayesopt.space import Space

_WARM_STEPS, _COLD_GROWTH = 15, 1.5


class Surrogate:
    """Keeps a model up to date. ``smooth`` says that some factor has very many values."""

    def __init__(self, space: Space, seed: int, *, smooth: bool) -> None:
        self._space, self._seed, self._smooth = space, seed, smooth
        self._model: GaussianProcess | None = None
        self._conditioned = self._fitted = self._cold = 0

    def of(self, factory: KernelFactory, points: np.ndarray, values: np.ndarray) -> GaussianProcess:
        """The model of these runs, which begin with those of the last call."""
        space, runs = self._space, len(values)
        small = space.listed is not None or self._smooth
        if self._model is None or runs - self._fitted >= max(2 if small else 5, runs // 50):
            kernel = factory(space, runs, np.random.default_rng([self._seed, runs, 1]))
            old, model = self._model, GaussianProcess(kernel, 1e-6 if self._smooth else 1e-5)
            if old and len(old.theta) == len(model.theta) and runs < _COLD_GROWTH * self._cold:
                self._model = model.fit(space.scaled(points), values, _WARM_STEPS, old.theta)
            else:  # now and then a fresh start, to leave a mode that few runs led into
                self._model, self._cold = model.fit(space.scaled(points), values), runs
            self._fitted = runs
        elif runs > self._conditioned:
            self._model.condition(space.scaled(points), values)
        self._conditioned = runs
        return self._model
