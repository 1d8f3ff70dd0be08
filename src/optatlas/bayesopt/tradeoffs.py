"""Benchmark problems with several targets, all minimised."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np

from optatlas.bayesopt.problems import branin
from optatlas.bayesopt.space import Space


@dataclass(frozen=True)
class Tradeoff:
    """A space and a function of its points, with a value for each target. Call it on a row."""

    space: Space
    function: Callable[[np.ndarray], Iterable[float]]
    reference: tuple[float, ...]
    """The worst values that count towards the hypervolume."""

    @property
    def targets(self) -> dict[str, str]:
        """The targets, as an optimiser takes them."""
        return {f"f{i + 1}": "min" for i in range(len(self.reference))}

    def __call__(self, row: Mapping[str, Any]) -> dict[str, float]:
        """The results at a row."""
        values = self.function(self.space.encode([row])[0])
        return dict(zip(self.targets, map(float, values), strict=True))

    def hypervolume(self, values: np.ndarray) -> float:
        """The volume that [runs, targets] results dominate."""
        return float(moocore.hypervolume(values, ref=self.reference))


def _cube(factors: int) -> Space:
    return Space({f"x{i + 1}": {"low": 0, "high": 1} for i in range(factors)})


def branin_currin() -> Tradeoff:
    """Branin's and Currin's functions on the unit square."""
    first = branin().function

    def function(point: np.ndarray) -> tuple[float, float]:
        x, y = point
        ratio = np.polyval([2300, 1900, 2092, 60], x) / np.polyval([100, 500, 4, 20], x)
        return first(15 * point - [5, 0]), (1 - math.exp(-0.5 / max(y, 1e-9))) * float(ratio)

    return Tradeoff(_cube(2), function, (18, 6))


def dtlz2(factors: int = 5, targets: int = 3) -> Tradeoff:
    """DTLZ2 of Deb et al., whose front is a part of the unit sphere."""

    def function(point: np.ndarray) -> np.ndarray:
        angles, rest = point[: targets - 1] * math.pi / 2, point[targets - 1 :]
        direction = np.append(1, np.cos(angles).cumprod()) * np.append(np.sin(angles), 1)
        return (1 + ((rest - 0.5) ** 2).sum()) * direction

    return Tradeoff(_cube(factors), function, (1.1,) * targets)
