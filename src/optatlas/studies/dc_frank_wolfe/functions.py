"""The problem that a case's functions and set describe."""

import contextlib
from typing import Any, Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.objectives import Smooth, operator_norm
from optatlas.firstorder.sets import Birkhoff, Oracle, Region, region_of
from optatlas.firstorder.starts import read_start, user_objective
from optatlas.formats.functions import guarded
from optatlas.studies.dc_frank_wolfe.keys import DcCase


class Lmo(Protocol):
    def __call__(self, gradient: Any, /) -> Any: ...


def function_problem(case: DcCase, device: str) -> tuple[Problem, str]:
    """The problem, and a sentence about it."""
    given = read_start(case.start, case.shape) if case.start else None
    shape = case.shape or () if given is None else given.shape
    region: Region
    if case.constraint:
        region = region_of(case.constraint, shape)
    else:
        import torch

        lmo = guarded(str(case.lmo), Lmo)
        region = Oracle(lambda gradient: lmo(torch.from_numpy(gradient)))
    start = region.centre(shape) if given is None else given
    if isinstance(region, Birkhoff):
        if start.min() < 0 or not np.allclose([start.sum(0), start.sum(1)], 1):
            raise InputError(
                f"{case.start}: its entries must be >= 0, and rows and columns sum to 1"
            )
    elif case.constraint:
        start = region.project(start)
    f = user_objective(str(case.input), start, device)
    if case.g:
        g = user_objective(case.g, start, device)
        return Problem(f, g, region, start, case.smoothness), "Your f - g; both must be convex."
    smoothness = case.smoothness or curvature(f, region, start)
    about = "Your function." + (
        f" Its smoothness is taken as {smoothness:.4g}." if smoothness else ""
    )
    return Problem(f, None, region, start, smoothness), about


def curvature(phi: Smooth, region: Region, start: np.ndarray) -> float | None:
    """The Hessian's largest norm at the start and towards a few vertices. It is only a guess."""
    rng, found = np.random.default_rng(0), 0.0
    for share in (0, 0.5, 0.9, 0.9):
        x = start + share * (region.lmo(rng.standard_normal(start.shape)) - start)
        with contextlib.suppress(InputError):  # it may have no second derivative
            found = max(found, operator_norm(phi.hessian(x), x.size))
    return 1.05 * found or None
