"""The equation beside PySINDy, the FNO beside neuraloperator's, and the solvers beside exponax."""

import math
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from optatlas.core.errors import require
from optatlas.emulators import spectral
from optatlas.emulators.problems import fourier_states
from optatlas.report.speed import Row, best_seconds
from speed._neuraloperator import fno_rows
from speed._pysindy import equation_rows


def rows() -> Iterator[Row]:
    yield from equation_rows()
    yield from solver_rows()
    yield from fno_rows()


def solver_rows() -> Iterator[Row]:
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    exponax, jax = require("exponax", "exponax"), require("jax", "exponax")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")

    line, square = spectral.Grid(128, 60.0), spectral.Grid(64, 2 * math.pi, 2)
    yield compared(
        "Kuramoto-Sivashinsky",
        spectral.ETDRK(spectral.kuramoto_sivashinsky(line), 0.1),
        exponax.stepper.KuramotoSivashinskyConservative(1, 60.0, 128, 0.1, order=4),
        states=64,
        steps=200,
        at_most=2,
    )
    yield compared(
        "Kolmogorov flow",
        spectral.ETDRK(spectral.kolmogorov(square, 0.01), 0.05),
        exponax.stepper.KolmogorovFlowVorticity(
            2, 2 * math.pi, 64, 0.05, diffusivity=0.01, order=4
        ),
        states=8,
        steps=20,
        at_most=1,
    )
    yield compared(
        "Burgers",
        spectral.ETDRK(spectral.burgers(square, 0.03), 0.01),
        exponax.stepper.Burgers(2, 2 * math.pi, 64, 0.01, diffusivity=0.03, order=4),
        states=8,
        steps=20,
        at_most=1,
    )


def compared(
    name: str, solver: spectral.ETDRK, stepper: Any, *, states: int, steps: int, at_most: float
) -> Row:
    exponax, jax = require("exponax", "exponax"), require("jax", "exponax")
    grid = solver.equation.grid.shape
    rng, channels = np.random.default_rng(0), stepper.num_channels
    first = fourier_states(states, rng, grid=grid, modes=3, channels=channels)
    compiled = jax.jit(jax.vmap(exponax.rollout(stepper, steps, include_init=True)))
    ours = partial(solver.rollout, first, steps)

    def theirs() -> np.ndarray:
        return np.asarray(compiled(first))

    np.testing.assert_allclose(ours(), theirs(), atol=1e-8)
    work = f"{name}, ETDRK4 in float64: {steps} steps of {states} × {' × '.join(map(str, grid))}"
    peer = "exponax, compiled and warm"
    return Row(work, best_seconds(ours, 10), peer, best_seconds(theirs, 10), at_most=at_most)
