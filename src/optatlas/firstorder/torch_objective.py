"""A torch function as an objective on arrays."""

import numpy as np
import torch

from optatlas.firstorder.objectives import Smooth
from optatlas.numerics.certificate import Certificate
from optatlas.numerics.differences import Judge
from optatlas.numerics.hessian import Curvature, Function, ScalarFunction
from optatlas.numerics.lanczos import Product


class TorchObjective(Smooth):
    """A torch function as an objective, with derivatives by autograd.

    Args:
        function: From a float64 tensor to a scalar.
        shape: The shape in which it gets its argument, whatever the array's shape.
        device: Where to compute, such as ``cpu`` or ``cuda``.
    """

    def __init__(self, function: Function, shape: tuple[int, ...], device: str = "cpu") -> None:
        self.function = (
            function if isinstance(function, ScalarFunction) else ScalarFunction(function)
        )
        self.shape, self.device = tuple(shape), device
        self.warnings: tuple[str, ...] = ()
        """Doubts about the last Hessian."""

    def tensor(self, x: np.ndarray) -> torch.Tensor:
        """A copy of ``x`` as the function takes it."""
        return torch.tensor(x.reshape(self.shape), dtype=torch.float64, device=self.device)

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        value, gradient = self.function.gradient(self.tensor(x).requires_grad_())
        return float(value.detach()), np.array(gradient.cpu().numpy().reshape(x.shape))

    def hessian(self, x: np.ndarray) -> Product:
        """Products with the Hessian at ``x``, which share one graph."""
        curvature = Curvature(self.function, self.tensor(x))
        self.warnings = curvature.warnings
        return curvature.product

    def examine(self, x: np.ndarray, judge: Judge) -> Certificate:
        """The verdict on ``x``, with the reasons to doubt the Hessian."""
        return Curvature(self.function, self.tensor(x)).examine(judge)
