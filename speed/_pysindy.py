"""Equations from one trajectory, ours and PySINDy's, rolled out from states that neither saw."""

import math
import re
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from optatlas.core.errors import require
from optatlas.emulators.equations.discovery import Trial, find_equation
from optatlas.emulators.equations.samples import KNOWN, simulate
from optatlas.emulators.equations.stepping import Stepper
from optatlas.emulators.equations.terms import Equation, Term
from optatlas.emulators.metrics import errors
from optatlas.emulators.settings import Domain
from optatlas.report.speed import Row

SEEDS = (101, 102, 103)
TARGETS = {0.0: 10, 0.01: 30}
"""By the share of noise: the most error, in percent of persistence's."""


def equation_rows() -> Iterator[Row]:
    require("pysindy", "speed")
    for noise, target in TARGETS.items():
        seconds = np.zeros(2)
        for name in KNOWN:
            shares = np.zeros((2, len(SEEDS)))
            for place, seed in enumerate(SEEDS):
                data, domain = simulate(name, seed, count=4, noise=noise)
                for who, find in enumerate((find_equation, weak_sindy if noise else plain_sindy)):
                    start = time.process_time()
                    equation = find(data[:1], domain)
                    seconds[who] += time.process_time() - start
                    shares[who, place] = share_of_persistence(equation, data[1:], domain)
            ours, theirs = 100 * np.median(shares, axis=1)
            work = f"{name}, {noise:.0%} noise: error at step 100 over persistence's"
            yield Row(work, ours, "PySINDy", theirs, "%", budget=target)
        yield Row(
            f"find those {len(KNOWN) * len(SEEDS)} equations", seconds[0], "PySINDy", seconds[1]
        )


def share_of_persistence(equation: Equation, data: np.ndarray, domain: Domain) -> float:
    stepper, state = Stepper(equation, domain), data[:, 0]
    for _ in range(data.shape[1] - 1):
        state = stepper(state)
    own, still = (errors(found[:, None], data[:, -1:]).mean() for found in (state, data[:, 0]))
    return float(own / still)


def plain_sindy(data: np.ndarray, domain: Domain) -> Equation:
    """Spectral derivatives in space, and differences of order 8 in time."""
    ps, u = require("pysindy", "speed"), np.moveaxis(data[0], (0, 1), (-2, -1)).astype(float)
    library = ps.PDELibrary(
        spatial_grid=_mesh(domain.grid),
        differentiation_method=ps.SpectralDerivative,
        **_terms(domain),
    )
    rates = ps.FiniteDifference(order=8, axis=-2)(u, 1.0)
    return _best(library, u, np.asarray(rates), data, domain)


def weak_sindy(data: np.ndarray, domain: Domain) -> Equation:
    ps, u = require("pysindy", "speed"), np.moveaxis(data[0], (0, 1), (-2, -1)).astype(float)
    np.random.seed(0)  # noqa: NPY002 - it places its windows with the global generator
    windows = [n / 5 for n in u.shape[:-1]]
    library = ps.WeakPDELibrary(
        spatiotemporal_grid=_mesh(u.shape[:-1]), K=300, H_xt=windows, p=6, **_terms(domain)
    )
    return _best(library, u, library.convert_u_dot_integral(u), data, domain)


def _mesh(shape: tuple[int, ...]) -> np.ndarray:
    mesh = np.moveaxis(np.indices(shape, float), 0, -1)
    return mesh[:, 0] if len(shape) == 1 else mesh


def _terms(domain: Domain) -> dict[str, object]:
    """It is spared the terms that the true equation lacks, where they would cost it most."""
    return {
        "function_library": require("pysindy", "speed").PolynomialLibrary(3, include_bias=False),
        "derivative_order": 4 if len(domain.grid) == 1 else 2,
        "include_interaction": len(domain.channels) == 1,
    }


def _term(name: str, axes: int) -> Term | None:
    """One of PySINDy's features, such as x0^2 or x0x0_1; None if ours has no such term."""
    powers = re.findall(r"x(\d)(?![\d_])(?:\^(\d))?", name)
    factors = tuple(int(field) for field, power in powers for _ in range(int(power or 1)))
    if not (derived := re.search(r"x(\d)_(\d+)", name)):
        return Term(factors, (0,) * axes)
    field, along = int(derived[1]), [int(axis) - 1 for axis in derived[2]]
    if not factors:
        return Term((field,), tuple(along.count(axis) for axis in range(axes)))
    return Term(factors, (0,) * axes, (field, along[0])) if len(along) == 1 else None


def _best(
    library: Any, u: np.ndarray, rates: np.ndarray, data: np.ndarray, domain: Domain
) -> Equation:
    """Its threshold is chosen as our candidates are, by rollouts with our integrator."""
    ps, axes = require("pysindy", "speed"), len(domain.grid)
    columns = np.asarray(library.fit_transform(u))
    terms = [_term(name, axes) for name in library.get_feature_names()]
    kept = [i for i, term in enumerate(terms) if term]
    columns, rates = columns.reshape(-1, len(terms))[:, kept], rates.reshape(-1, u.shape[-1])
    norms, sizes = np.linalg.norm(columns, axis=0), np.linalg.norm(rates, axis=0)
    trial, least = Trial(data, domain, ()), math.inf
    best = still = Equation(rates=((),) * len(sizes), closures=(("free", "free"),) * axes)
    for threshold in np.geomspace(0.3, 1e-3, 8):
        with warnings.catch_warnings(action="ignore"):
            fit = ps.STLSQ(threshold, alpha=1e-10).fit(columns / norms, rates / sizes)
        values = fit.coef_ * sizes[:, None] / norms
        found = [[(row[i], terms[kept[i]]) for i in np.flatnonzero(row)] for row in values]
        equation = trial.stable(still.replace(rates=found))
        if (error := trial.error(equation, least)) < 0.97 * least:
            best, least = equation, error
    return trial.resolved(best)
