"""Minimise f - g over a compact convex set, and the ways to split a smooth function so."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from optatlas.core.errors import check_choice
from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.objectives import Combined, Objective, Quadratic
from optatlas.firstorder.sets import Region

Step = Literal["search", "open_loop"]


@dataclass(frozen=True)
class Problem:
    """phi = f - g, where f is convex and smooth and g is convex."""

    f: Objective
    """The smooth part."""
    g: Objective | None
    """None if ``f`` is all of phi. It then need not be convex."""
    region: Region
    """The feasible set, which needs only its linear minimisation oracle."""
    start: np.ndarray
    """A point of the set."""
    smoothness: float | None = None
    """L of phi, if phi is smooth. The generic splits need it."""
    f_smoothness: float | None = None
    """L of f, for the step of Khamaru and Wainwright."""
    whole: Objective | None = None
    """phi, if there is a cheaper way to it than through f and g."""
    step: Step = "search"
    """DC-FW's inner step: a line search, exact for a quadratic, or 2 / (k + 1)."""

    def __post_init__(self) -> None:
        check_choice("step", self.step, Step)

    @property
    def phi(self) -> Objective:
        """The objective."""
        return self.whole or (Combined(self.f, -1.0, self.g) if self.g else self.f)

    def gradient_saving(self) -> Self:
        """f = L |x|² / 2: an outer step is a projected gradient step, solved by the oracle."""
        bowl = self._bowl()
        return replace(self, f=bowl, g=Combined(bowl, -1.0, self.phi), whole=self.phi)

    def proximal(self) -> Self:
        """g = L |x|² / 2: an outer step is a proximal step."""
        bowl = self._bowl()
        return replace(self, f=Combined(self.phi, 1.0, bowl), g=bowl, whole=self.phi)

    def _bowl(self) -> Quadratic:
        if self.smoothness is None:
            raise Unsuitable("it needs a smooth objective and its smoothness")
        return Quadratic(self.smoothness)
