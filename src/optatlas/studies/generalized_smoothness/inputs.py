"""The problem that a case describes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from optatlas.firstorder.decrease.files import read_pca, read_phase
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.firstorder.decrease.problems import SelfBounding
from optatlas.firstorder.starts import read_start, user_objective
from optatlas.formats.functions import guarded
from optatlas.formats.matrices import holds_vector
from optatlas.studies.generalized_smoothness.keys import DecreaseCase

EPS, GAMMA = 1e-6, 1e-3


class Rho(Protocol):
    def __call__(self, loss: float, /) -> Any: ...


@dataclass(frozen=True)
class Posed:
    landscape: Landscape
    shape: tuple[int, ...]
    eps: float
    gamma: float
    about: str
    names: Sequence[object] = ()
    """A PCA's features."""


def pose(case: DecreaseCase, device: str) -> Posed:
    if not isinstance(file := case.input, Path):
        return _function(case, device)
    objective: SelfBounding
    names: Sequence[object] = ()
    if case.data or case.magnitudes or (case.rows is None and holds_vector(file)):
        objective = read_phase(file, case.data, magnitudes=case.magnitudes)
        about = f"Phase retrieval of {objective.shape[0]:,} unknowns, up to their common sign."
        curvature = objective.magnitude / objective.length**2
    else:
        keys = {key: getattr(case, key) for key in ("rank", "rows", "centre", "ignore", "features")}
        objective, names, about = read_pca(file, **keys)
        curvature = objective.length**2
    landscape = objective.landscape(read_start(case.start, objective.shape) if case.start else None)
    landscape = replace(landscape, margin=objective.magnitude)  # so that no step depends on units
    eps, gamma = case.eps or EPS * curvature * objective.length, case.gamma or GAMMA * curvature
    return Posed(landscape, objective.shape, eps, gamma, about, names)


def _function(case: DecreaseCase, device: str) -> Posed:
    start = read_start(case.start, case.shape) if case.start else np.zeros(case.shape or ())
    rho1, rho2 = (guarded(name, Rho) if name else None for name in (case.rho1, case.rho2))
    objective = user_objective(str(case.input), start, device)
    landscape = Landscape(objective, start, rho1, rho2, case.lower_bound)
    if case.minibatch:
        batch = user_objective(case.minibatch, start, device)
        landscape = replace(landscape, sample=lambda w, rng: batch.gradient(w))
    eps = case.eps or EPS
    gamma = case.gamma or ((landscape.third * eps) ** 0.5 if landscape.third else GAMMA)
    return Posed(landscape, start.shape, eps, gamma, f"Your function of {start.size:,} variables.")
