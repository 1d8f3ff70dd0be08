"""Averaged SGD whose steps are scaled by a sampled Hessian, for clustered and unequal sites."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg, splu
from scipy.spatial import KDTree

from optatlas.transport.descent import Blocks, Start, power_of_two
from optatlas.transport.semidiscrete import DEFAULT_EFFORT, Effort, Problem, Solution

STEPS, NEIGHBOURS = 256, 4
STEP, MEMORY = 0.35, 0.8
SPRING, RESTING = 0.05, 0.05
"""A spring's stiffness beside an empty cell, and the share of it that full cells keep."""


def preconditioned_sgd(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """Solve a graph Laplacian against each batch's mass error, and average the iterates.

    The Hessian links two sites by the density of points that are nearly tied between them. So a
    cluster can move as one while its members are parted finely, which no single step size allows.
    An empty cell has no such points: springs to its nearest sites carry it along until it fills.
    """
    count, weights, start = problem.count, problem.weights, Start(problem, effort.device)
    batch = power_of_two(max(1024, 2 * count, effort.budget(problem) / STEPS))
    j, k, springs = _springs(problem, start)
    radius, cells = problem.projection_radius(), start.cells
    g, average = start.potentials.copy(), start.potentials.copy()
    lack = np.ones(count)
    previous: dict[str, list[np.ndarray]] = {}
    blocks = Blocks(problem, effort, batch, average=average, g=g, lack=lack, previous=previous)
    for t, points in blocks:
        best, second, gap = cells.best_two(cells.lift(points), g)
        got = np.bincount(best, minlength=count)
        alone = np.isinf(gap)  # bans leave such a point one site
        gap[alone] = start.spread
        band = (np.bincount(best, gap, count) / np.maximum(got, 1))[best]
        tied = (gap < band) & ~alone
        hessian = _laplacian(best[tied], second[tied], 1 / (2 * batch * band[tied]), count)
        if previous:  # a running mean, less the links that have died away
            stored = sparse.csc_array(tuple(previous["hessian"]), shape=(count, count))
            hessian = MEMORY * stored + (1 - MEMORY) * hessian
            hessian.data[np.abs(hessian.data) < 1e-3 * springs.min()] = 0
            hessian.eliminate_zeros()
        previous["hessian"] = [hessian.data, hessian.indices, hessian.indptr]
        lack += (1 - MEMORY) * (np.clip(1 - got / (batch * weights), 0, 1) - lack)
        pull = springs * (RESTING + np.maximum(lack[j], lack[k]) ** 2)
        anchor = sparse.diags_array(weights / start.spread * (0.2 + 4 * lack**2))
        matrix = sparse.csc_array(hessian + _laplacian(j, k, pull, count) + anchor)
        g += STEP / np.sqrt(1 + t / 10) * _solve(matrix, weights - got / batch, problem.dimension)
        np.clip(g - g.mean(), -radius, radius, out=g)
        average += 4 / (t + 4) * (g - average)
    return Solution(average - average.mean(), blocks.samples, blocks.samples // batch)


def _laplacian(j: np.ndarray, k: np.ndarray, weights: np.ndarray, count: int) -> sparse.csc_array:
    """The Laplacian of the graph with edges (j, k); repeated edges add up."""
    links = sparse.csc_array((weights, (j, k)), shape=(count, count))
    links = links + links.T
    return sparse.csc_array(sparse.diags_array(links.sum(axis=0)) - links)


def _springs(problem: Problem, start: Start) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Edges to each site's nearest others, as stiff as a face between their cells would be."""
    nearest = list(range(2, min(NEIGHBOURS + 1, problem.count) + 1)) or [1]
    k = KDTree(problem.sites).query(problem.sites, nearest)[1].ravel()
    j = np.repeat(np.arange(problem.count), len(nearest))
    swing = (start.costs[:, j] - start.costs[:, k]).std(axis=0)
    face = np.sqrt(problem.weights[j] * problem.weights[k]) ** (1 - 1 / problem.dimension)
    return j, k, SPRING * face / np.maximum(swing, 1e-9 * start.spread)


def _solve(matrix: sparse.csc_array, residual: np.ndarray, dimension: int) -> np.ndarray:
    if dimension <= 2:  # only a nearly planar graph has sparse factors
        return splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(residual)
    jacobi = sparse.diags_array(1 / matrix.diagonal())
    return cg(matrix, residual, rtol=1e-2, maxiter=200, M=jacobi)[0]
