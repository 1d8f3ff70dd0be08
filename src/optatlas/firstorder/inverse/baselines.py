"""LSQR, filtered back-projection and SART. All start from zero, whatever the task's start."""

import math

import numpy as np

from optatlas.firstorder.inverse.radon import Geometry
from optatlas.firstorder.inverse.task import Task
from optatlas.firstorder.meter import CONVERGED, Stop, Unsuitable
from optatlas.firstorder.sets import norm

TOLERANCE, RELAXATION = 1e-13, 0.3


def _unit(vector: np.ndarray) -> tuple[np.ndarray, float]:
    length = norm(vector)
    return vector / (length or 1), length


def lsqr(task: Task) -> None:
    """Paige and Saunders' method. Its iterates are scipy's, which does not show them."""
    matrix, transposed = task.system.matrix, task.system.matrix.T
    u, misfit = _unit(task.system.data)
    v, alpha = _unit(transposed @ u)
    x, direction, diagonal, size, cosine = np.zeros_like(v), v, alpha, alpha, 1.0
    task.last = x
    while alpha * abs(cosine) > TOLERANCE * size and misfit > TOLERANCE * task.length:
        task.spend(1, 1)
        u, beta = _unit(matrix @ v - alpha * u)
        v, alpha = _unit(transposed @ u - beta * v)
        pivot, size = math.hypot(diagonal, beta), max(size, math.hypot(alpha, beta))
        cosine, sine = diagonal / pivot, beta / pivot
        x = x + (cosine * misfit / pivot) * direction
        direction = v - (sine * alpha / pivot) * direction
        diagonal, misfit = -cosine * alpha, sine * misfit
        task.report(x, urgent=misfit <= task.enough)
    raise Stop(CONVERGED)


def _geometry(task: Task) -> Geometry:
    if task.system.geometry is None:
        raise Unsuitable("it needs a sinogram")
    return task.system.geometry


def back_projection(task: Task) -> None:
    """Filtered back-projection. A ray that was held out is filled in from its neighbours."""
    geometry, system = _geometry(task), task.system
    order, rays = system.rows.argsort(), np.arange(len(geometry.angles) * geometry.size)
    sinogram = np.interp(rays, system.rows[order], system.data[order])
    task.spend(1, 0.5)
    task.last = geometry.back_project(sinogram.reshape(-1, geometry.size)).ravel()


def sart(task: Task) -> None:
    """The simultaneous algebraic reconstruction technique. A step is a sweep over the angles."""
    _geometry(task)
    parts, x = [], np.zeros_like(task.start)
    for rows in task.system.blocks():
        block = task.system.matrix[rows]
        # A ray that only grazes the circle would amplify its noise without bound.
        lengths, weights = block.sum(1).clip(1), block.sum(0).clip(1e-9)
        parts.append((block, block.T, task.system.data[rows], lengths, RELAXATION / weights))
    while True:
        task.spend(1, 1)
        for index in task.rng.permutation(len(parts)):
            block, transposed, data, lengths, rates = parts[index]
            x = x + rates * (transposed @ ((data - block @ x) / lengths))
        task.report(x)
