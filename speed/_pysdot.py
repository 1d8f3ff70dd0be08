"""Damped Newton steps on pysdot's cells. Its own loop only backs off from empty cells."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg, splu

from optatlas.core.errors import require
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.sources import Image

LinearSolver = Callable[[sparse.csr_array, np.ndarray], np.ndarray]
MAX_TRIALS = 2000


def factorised(matrix: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    symmetric = {"SymmetricMode": True}
    return splu(matrix.T, "MMD_AT_PLUS_A", 0.0, options=symmetric).solve(right)


def iterated(matrix: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    return cg(matrix, right, rtol=1e-3, M=sparse.diags_array(1 / matrix.diagonal()))[0]


def potentials(problem: Problem, solve: LinearSolver, tolerance: float) -> np.ndarray:
    """For a source on the unit square or cube, with the sites inside it."""
    pysdot, count = require("pysdot", "speed"), problem.count
    corners = np.zeros(problem.dimension), np.ones(problem.dimension)
    if isinstance(source := problem.source, Image):
        domain = pysdot.ScaledImage(*corners, source.density[::-1] * source.density.size)
    else:
        domain = pysdot.ConvexPolyhedraAssembly()
        domain.add_box(*corners, cut_id=2**64 - 1)  # its default of -1 overflows in numpy 2
    diagram = pysdot.PowerDiagram(problem.sites, np.zeros(count), domain)

    def measure(g: np.ndarray) -> Any:
        diagram.set_weights(g)
        return diagram.der_integrals_wrt_weights(stop_if_void=True)

    cells, length, step = measure(g := np.zeros(count)), 1.0, None
    floor = min(cells.v_values.min(), problem.weights.min()) / 2
    for _ in range(MAX_TRIALS):
        if np.abs(lack := problem.weights - cells.v_values).max() <= tolerance:
            return g - g.mean()
        if step is None:
            entries = cells.m_values, cells.m_columns.astype(int), cells.m_offsets.astype(int)
            matrix = sparse.csr_array(entries, (count, count))
            matrix[0, 0] *= 2  # fixes the constant that changes no cell
            step = solve(matrix, lack)
        tried, goal = measure(g + length * step), (1 - length / 2) * np.linalg.norm(lack)
        whole = not tried.error and tried.v_values.min() >= floor
        if whole and np.linalg.norm(problem.weights - tried.v_values) <= goal:
            g, cells, length, step = g + length * step, tried, min(1.0, 2 * length), None
        else:
            length /= 2
    raise RuntimeError("Newton's method on pysdot's cells did not converge")
