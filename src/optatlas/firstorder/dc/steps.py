"""Steps from a point towards a vertex."""

import numpy as np

from optatlas.firstorder.objectives import Objective

MAX_HALVINGS = 60


class LineSearch:
    """Follows a function along Frank-Wolfe steps, at one gradient a step.

    The search is exact for a quadratic, whose gradient is interpolated from that at the vertex.
    Otherwise it backtracks on min(1, q / (L |d|²)), with an estimate of L that it keeps.

    Attributes:
        x: The point.
        gradient: The function's gradient there.
    """

    def __init__(self, function: Objective, start: np.ndarray) -> None:
        self.function, self.x = function, start
        self._value, self.gradient = function.both(start)
        self._smoothness = 0.0

    def jump(self, vertex: np.ndarray, step: float) -> None:
        """Take a given step."""
        self.x = self.x + step * (vertex - self.x)
        self.gradient = self.function.gradient(self.x)

    def search(self, vertex: np.ndarray, direction: np.ndarray, gap: float) -> None:
        """Lower the function less a linear term, whose slope along ``direction`` is ``-gap``."""
        if self.function.quadratic:
            change = self.function.gradient(vertex) - self.gradient
            bend = float(np.vdot(direction, change))
            step = gap / bend if bend > gap else 1.0
            self.x, self.gradient = self.x + step * direction, self.gradient + step * change
            return
        length, slope = (
            float(np.vdot(direction, direction)),
            float(np.vdot(self.gradient, direction)),
        )
        self._smoothness = 0.9 * self._smoothness or gap / length
        for _ in range(MAX_HALVINGS):
            step = min(1.0, gap / (self._smoothness * length))
            value = self.function.value(x := self.x + step * direction)
            model = self._value + step * slope + self._smoothness * step * step * length / 2
            if value <= model + 1e-15 * abs(model):
                self.x, self._value, self.gradient = x, value, self.function.gradient(x)
                return
            self._smoothness *= 2
        self._smoothness = 0.0
