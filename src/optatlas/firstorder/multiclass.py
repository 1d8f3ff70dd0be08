"""Several classes, each fitted against the rest."""

from collections.abc import Sequence

import numpy as np

from optatlas.firstorder.objectives import Objective


class OneVsRest(Objective):
    """The sum of one linear model's loss for each class, as a function of all their weights.

    The models share no weight, so the sum is as smooth and as strongly convex as each of them.
    """

    def __init__(self, models: Sequence[Objective]) -> None:
        self.models, self.convex = models, all(model.convex for model in models)

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient, at the weights of one class after another."""
        parts = zip(self.models, np.split(x, len(self.models)), strict=True)
        values, gradients = zip(*(model.both(weights) for model, weights in parts), strict=True)
        return sum(values), np.concatenate(gradients)
