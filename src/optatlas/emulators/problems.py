"""The built-in problems: states, a coarse solver, a slightly better one and a reference."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from optatlas.core.errors import InputError
from optatlas.emulators.metrics import Metric, errors
from optatlas.emulators.schemes import advect, picard_burgers
from optatlas.emulators.settings import Domain, Problem

Solver = Callable[[np.ndarray, int], np.ndarray]
Sampler = Callable[[int, np.random.Generator], np.ndarray]

MAX_SUBSTEPS = 64


@dataclass(frozen=True)
class Setup:
    """A problem made concrete. Solvers take (states, steps); samplers take (count, rng)."""

    domain: Domain
    metric: Metric
    states: Sampler
    coarse: Solver
    better: Solver
    reference: Solver
    other_states: Sampler | None = None
    """A law that training never sees, to test state-space superiority."""
    constants: np.ndarray | None = None
    """Further inputs of the networks, [constant, *grid]."""


def fourier_states(
    count: int,
    rng: np.random.Generator,
    *,
    grid: tuple[int, ...],
    modes: int = 1,
    channels: int = 1,
    offset: float = 0.0,
) -> np.ndarray:
    """Sums of a sin + b cos over the waves up to ``modes``, with a and b in U(−1, 1), plus an
    offset in U(−offset, offset), scaled to max |u| = 1. The result is [count, channel, *grid]."""
    waves = np.array(list(np.ndindex(*[2 * modes + 1] * len(grid)))) - modes
    waves = waves[len(waves) // 2 + 1 :]  # one of each pair ±k
    places = np.meshgrid(*(np.arange(n) / n for n in grid), indexing="ij")
    angles = 2 * np.pi * np.tensordot(waves, places, 1)
    basis = np.concatenate([np.sin(angles), np.cos(angles), np.full((1, *grid), offset)])
    states = np.tensordot(rng.uniform(-1, 1, (count, channels, len(basis))), basis, 1)
    return states / np.abs(states).max(axis=tuple(range(1, states.ndim)), keepdims=True)


def shifted_waves(count: int, rng: np.random.Generator, *, points: int) -> np.ndarray:
    """The authors' Burgers states, [count, 1, points]: offset + A cos(x + phase), with A in
    U(−1, 1) and the offset in U(−0.5, 0.5), scaled to max |u| = 1."""
    amplitude, phase, offset = rng.uniform(-1, 1, (3, count, 1, 1))
    states = offset / 2 + amplitude * np.cos(np.pi * (2 * np.arange(points) / points + phase))
    return states / np.abs(states).max(-1, keepdims=True)


def set_up(problem: Problem, device: str = "cpu") -> Setup:
    """Build a problem's solvers and laws of states."""
    if problem.equation == "burgers":
        return _burgers(problem)
    if problem.equation in ("advection", "advection_2d"):
        return _advection(problem)
    return _spectral(problem, device)


def _advection(problem: Problem) -> Setup:
    flat = problem.equation == "advection"
    grid = (problem.points or 100,) if flat else (problem.points or 32,) * 2
    implicit = problem.scheme == "implicit"
    solver = partial(advect, gamma=-3.0 if implicit else -0.9)
    # Shorter steps help the implicit scheme, but add to the explicit one's damping.
    halved = partial(solver, scheme="implicit", substeps=2)
    return Setup(
        Domain.periodic(grid),
        "rmse",
        states=partial(fourier_states, grid=grid),
        coarse=partial(solver, scheme=problem.scheme),
        better=halved if implicit else partial(solver, scheme="lax_wendroff"),
        reference=partial(solver, scheme="exact"),
        other_states=partial(fourier_states, grid=grid, modes=5),
    )


def _burgers(problem: Problem) -> Setup:
    grid = (problem.points or 60,)
    return Setup(
        Domain.periodic(grid),
        "nrmse",
        states=partial(shifted_waves, points=grid[0]),
        coarse=partial(picard_burgers, iterations=problem.picard),
        better=partial(picard_burgers, iterations=problem.picard + 1),
        reference=partial(picard_burgers, iterations=100, tolerance=1e-5),
    )


def _spectral(problem: Problem, device: str) -> Setup:
    """Coarse is ETDRK1, better is ETDRK2, and the reference is a converged ETDRK4."""
    from optatlas.emulators import spectral  # only these problems need torch

    constants, substeps = None, 1
    if problem.equation == "burgers_2d":
        grid = spectral.Grid(problem.points or 32, 1.0, 2, device)
        equation, dt, warm_up = spectral.burgers(grid, 0.03), 0.005, 0
        domain = Domain.periodic(grid.shape, channels=("u", "v"), dt=dt)
    elif problem.equation == "kuramoto_sivashinsky":
        grid = spectral.Grid(problem.points or 128, 60.0, 1, device)
        equation, dt, warm_up = spectral.kuramoto_sivashinsky(grid), 0.1, 500
        domain = Domain.periodic(grid.shape, dt=dt)
    else:
        grid = spectral.Grid(problem.points or 64, 2 * math.pi, 2, device)
        equation, dt, warm_up = spectral.kolmogorov(grid, 0.01), 0.05, 200
        domain = Domain.periodic(grid.shape, channels=("vorticity",), constants=("forcing",), dt=dt)
        constants = spectral.kolmogorov_forcing(grid.shape[0])[None]
        substeps = math.ceil(grid.shape[0] / 8)  # ETDRK1 blows up at one step a frame

    def solver(order: int, substeps: int) -> Solver:
        return spectral.ETDRK(equation, dt, order, substeps).rollout

    def states(count: int, rng: np.random.Generator) -> np.ndarray:
        drawn = fourier_states(count, rng, grid=grid.shape, modes=3, channels=len(domain.channels))
        if not warm_up:
            return drawn
        leap = spectral.ETDRK(equation, warm_up * dt, 4, warm_up * math.ceil(substeps / 4))
        return leap.rollout(drawn, 1)[:, 1]

    coarse = solver(1, substeps)
    probes = states(4, np.random.default_rng(problem.seed))
    reference = converged(partial(solver, 4), coarse, probes, problem.steps)
    return Setup(domain, "nrmse", states, coarse, solver(2, substeps), reference, None, constants)


def converged(
    refined: Callable[[int], Solver], coarse: Solver, states: np.ndarray, steps: int
) -> Solver:
    """Double ``refined``'s substeps until that moves it by under 1% of the coarse error."""
    rough, substeps, current = coarse(states, steps), 1, refined(1)(states, steps)
    while (substeps := 2 * substeps) <= MAX_SUBSTEPS:
        previous, current = current, refined(substeps)(states, steps)
        moved, error = (errors(frames, current).mean(0)[1:] for frames in (previous, rough))
        if (moved < 0.01 * error).all():
            return refined(substeps)
    raise InputError(f"the reference does not converge in {MAX_SUBSTEPS} substeps; lower steps")
