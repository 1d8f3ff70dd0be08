"""A torch function as a problem."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from optatlas.core.errors import InputError
from optatlas.firstorder.feedback.problems import Problem
from optatlas.numerics.hessian import Curvature, ScalarFunction
from optatlas.numerics.lanczos import extreme_eigenpair


class TorchProblem(Problem):
    """``function(x)`` gives one loss, or a vector with one for each worker."""

    def __init__(self, function: Callable[..., Any], start: np.ndarray, name: str = "f") -> None:
        self.start, self.shape, self._name = np.array(start, float).ravel(), start.shape, name
        sizes = []

        def whole(x: torch.Tensor) -> Any:
            losses = function(x)
            sizes.append(losses.numel() if isinstance(losses, torch.Tensor) else 1)
            return losses.mean() if sizes[-1] > 1 else losses

        ScalarFunction(whole, name)(self._point(self.start))
        self.workers = sizes[0]
        self._whole = ScalarFunction(lambda x: function(x).mean(), name)
        self._parts = [
            ScalarFunction(lambda x, i=i: function(x).reshape(-1)[i], name)
            for i in range(self.workers)
        ]
        first = self.start[None]
        if (
            not np.isfinite(self.values(first)).all()
            or not np.isfinite(self.gradients(first)).all()
        ):
            raise InputError(f"{name}: its value or gradient is NaN or infinite at the start")

    def _point(self, x: np.ndarray) -> torch.Tensor:
        return torch.tensor(x).reshape(self.shape)

    def values(self, x: np.ndarray) -> np.ndarray:
        """f at each point."""
        with torch.no_grad():
            return np.array([float(self._whole(self._point(point))) for point in x])

    def gradients(self, x: np.ndarray) -> np.ndarray:
        """[runs, workers, size]."""
        points = [self._point(point).requires_grad_() for point in x]
        return np.array([[f.gradient(p)[1].numpy().ravel() for f in self._parts] for p in points])

    def curvature(self, pooled: bool = False) -> tuple[float, float]:
        """Local estimates: mu at the minimiser, and L there and at the start."""

        def end(f: ScalarFunction, x: np.ndarray, largest: bool) -> float:
            product = Curvature(f, self._point(x)).product
            return extreme_eigenpair(product, len(x), largest=largest).value

        parts, best = [self._whole] if pooled else self._parts, self.minimiser
        top = max(end(f, x, True) for f in parts for x in (self.start, best))
        return min(end(f, best, False) for f in parts), top
