"""LSQR, filtered back-projection and SART. All start from zero, whatever the task's start."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import norm as sparse_norm

from optatlas.firstorder.inverse.corrections import filled
from optatlas.firstorder.inverse.radon import Geometry
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import Task
from optatlas.firstorder.meter import CONVERGED, STALLED, Stop, Unsuitable
from optatlas.firstorder.sets import norm
from optatlas.numerics.lanczos import EPSILON

TOLERANCE, RELAXATION = 1e-14, 0.3
ACCURACY, FITTED, LIGHT, UNEVEN = 1e-4, 1e-11, 1e-7, 100.0


def _unit(vector: np.ndarray) -> tuple[np.ndarray, float]:
    length = norm(vector)
    return vector / (length or 1), length


def _lsqr(
    task: Task,
    matrix: sparse.csr_array,
    data: np.ndarray,
    report: Callable[[np.ndarray, float], None] = lambda x, misfit: None,
) -> tuple[np.ndarray, float]:
    """Iterate until rounding ends it. Returns x, and an estimate of its relative error."""
    transposed = matrix.T
    u, misfit = _unit(data)
    v, alpha = _unit(transposed @ u)
    x, direction, diagonal, size, cosine = np.zeros_like(v), v, alpha, alpha, 1.0
    length, inverse = misfit, 0.0
    while alpha * abs(cosine) > TOLERANCE * size and misfit > EPSILON * length:
        task.spend(1, 1)
        u, beta = _unit(matrix @ v - alpha * u)
        v, alpha = _unit(transposed @ u - beta * v)
        pivot, size = math.hypot(diagonal, beta), max(size, math.hypot(alpha, beta))
        cosine, sine = diagonal / pivot, beta / pivot
        x = x + (cosine * misfit / pivot) * direction
        inverse = math.hypot(inverse, norm(direction) / pivot)  # of A, as far as it has been seen
        direction = v - (sine * alpha / pivot) * direction
        diagonal, misfit = -cosine * alpha, sine * misfit
        report(x, misfit)
    if not inverse:
        return x, 0.0
    if task.system.stored:
        columns = sparse_norm(matrix, axis=0)
        if np.count_nonzero(columns) <= len(data):  # a small column may not have been seen at all
            inverse = max(inverse, 1 / columns[columns > 0].min())
    # The perturbation bound of least squares, for errors in the last digits.
    return x, EPSILON * size * inverse * (1 + inverse * misfit / max(norm(x), length / size))


def _uneven(sizes: np.ndarray) -> bool:
    return bool(sizes.max() > UNEVEN * sizes[sizes > 0].min())


def _reciprocal(sizes: np.ndarray) -> np.ndarray:
    return np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)


def _across_columns(
    task: Task, matrix: sparse.csr_array, data: np.ndarray, x: np.ndarray, error: float
) -> tuple[np.ndarray, float]:
    """A result and its error again, where small columns may have been overlooked."""
    if not _uneven(columns := sparse_norm(matrix, axis=0)):
        return x, error
    scales = _reciprocal(columns)
    even = matrix @ sparse.diags_array(scales)
    # Scaling the columns changes which solution is shortest, unless there is only one. Then,
    # and only then, a random vector can be recovered from its image.
    if np.count_nonzero(columns) <= len(data):
        planted = task.rng.standard_normal(len(x)) * (columns > 0)
        if norm(_lsqr(task, even, even @ planted)[0] - planted) <= ACCURACY:
            y, error = _lsqr(task, even, data)
            return scales * y, error * norm(y) * scales.max() / (norm(scales * y) or 1)
    # The shortest correction is no longer than the one that scaled columns find.
    correction = scales * _lsqr(task, even, data - matrix @ x)[0]
    return x, max(error, norm(correction) / (norm(x) or 1))


def _unfitted(system: System, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which rows miss their data by more than rounding, each in its own units."""
    matrix, columns = system.matrix, sparse_norm(system.matrix, axis=0)
    even_rows = sparse_norm(matrix @ sparse.diags_array(_reciprocal(columns)), axis=1)
    sizes = np.minimum(rows * norm(x), even_rows * norm(columns * x))
    return (np.abs(matrix @ x - system.data) > FITTED * (sizes + np.abs(system.data))) & (rows > 0)


def _balanced(system: System, x: np.ndarray, rows: np.ndarray) -> bool:
    """Whether no row or column is left unfitted only because it is small beside the others."""
    if not (unfitted := _unfitted(system, x, rows)).any():
        return True
    matrix, residual = system.matrix, system.matrix @ x - system.data
    allowed = LIGHT * norm(residual) + FITTED * norm(abs(matrix) @ np.abs(x))
    orthogonal = np.abs(matrix.T @ residual) <= allowed * sparse_norm(matrix, axis=0)
    return bool(orthogonal.all() and rows[unfitted].min() > LIGHT * rows.max())


def lsqr(task: Task) -> None:
    """Paige and Saunders' method. Its iterates are scipy's, which does not show them.

    Its own tests follow the largest rows and columns. So it has converged only if the small ones
    are fitted too, and the condition number leaves four digits.
    """
    system, task.last = task.system, np.zeros_like(task.start)
    matrix, data = system.matrix, system.data
    found = _lsqr(task, matrix, data, lambda x, r: task.report(x, urgent=r <= task.enough))
    if not system.stored:  # a scan's rows and columns are alike in size
        raise Stop(CONVERGED if found[1] <= ACCURACY else STALLED)
    task.last, error = _across_columns(task, matrix, data, *found)
    rows = sparse_norm(matrix, axis=1)
    if error <= ACCURACY and _balanced(system, task.last, rows):
        raise Stop(CONVERGED)
    if _uneven(rows):
        # Scaling the rows changes the answer only if they cannot all be fitted.
        matrix, data = sparse.diags_array(_reciprocal(rows)) @ matrix, _reciprocal(rows) * data
        x, error = _across_columns(task, matrix, data, *_lsqr(task, matrix, data))
        if not _unfitted(system, x, rows).any():
            task.last = x
            raise Stop(CONVERGED if error <= ACCURACY else STALLED)
    raise Stop(STALLED)


def scan_geometry(task: Task) -> Geometry:
    """The task's geometry, for a method that only suits scans."""
    if task.system.geometry is None:
        raise Unsuitable("it needs a sinogram")
    return task.system.geometry


def back_projection(task: Task) -> None:
    """Filtered back-projection. A ray that is missing is filled in from its neighbours."""
    geometry, system = scan_geometry(task), task.system
    sinogram = np.full(len(geometry.angles) * geometry.size, np.nan)
    sinogram[system.rows] = system.data
    task.spend(1, 0.5)
    task.last = geometry.back_project(filled(sinogram.reshape(-1, geometry.size))).ravel()


def sart(task: Task) -> None:
    """The simultaneous algebraic reconstruction technique. A step is a sweep over the angles."""
    scan_geometry(task)
    system, x = task.system, np.zeros_like(task.start)
    blocks = [(system.matrix[rows], system.data[rows]) for rows in system.blocks()]
    # A ray that only grazes the circle would amplify its noise without bound.
    parts = [(a, a.T, b, (a @ np.ones_like(x)).clip(1)) for a, b in blocks]

    def weights(index: int) -> np.ndarray:
        return (parts[index][1] @ np.ones(len(parts[index][2]))).clip(1e-9)

    weigh = cache(weights) if system.stored else weights  # each is as large as the image
    while True:
        task.spend(1, 1)
        for index in task.rng.permutation(len(parts)):
            block, transposed, data, lengths = parts[index]
            x = x + RELAXATION / weigh(index) * (transposed @ ((data - block @ x) / lengths))
        task.report(x)
