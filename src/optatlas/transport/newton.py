"""Exact cells and damped Newton steps, for a uniform source on a rectangle and p = 2."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import ConvexHull

from optatlas.core.progress import track
from optatlas.transport.semidiscrete import DEFAULT_EFFORT, Effort, Problem, Solution, Unsuited
from optatlas.transport.sources import Box

MASS_ERROR, MAX_STEPS, MAX_HALVINGS = 1e-12, 500, 40


def is_planar(problem: Problem) -> bool:
    """Whether the cells are polygons in a rectangle of uniform mass."""
    source = problem.source
    uniform = type(source) is Box and bool((source.high > source.low).all())
    return uniform and problem.dimension == 2 and problem.cost == 2


class Diagram:
    """The power diagram of a planar problem.

    It works on a rectangle of area 1, with the sites moved strictly inside: sites a y + t have
    the same cells as y under the potentials |a y + t|² - a (|y|² - g).
    """

    def __init__(self, problem: Problem) -> None:
        box = problem.source
        if not is_planar(problem) or not isinstance(box, Box):
            raise Unsuited("Newton's method needs 2-D sites, power 2 and a uniform box as source")
        self._area = float(np.prod(box.high - box.low))
        self.half = (box.high - box.low) / 2 / np.sqrt(self._area)
        given = (problem.sites - (box.low + box.high) / 2) / np.sqrt(self._area)
        low, high = given.min(axis=0), given.max(axis=0)
        self._shrink = 0.95 / (float(((high - low) / 2 / self.half).max()) or 1.0)
        self.sites = self._shrink * (given - (low + high) / 2)
        self._given_norms, self._norms = (given**2).sum(axis=1), (self.sites**2).sum(axis=1)
        # A site's images in the four sides cut its cell off at the rectangle.
        images = np.tile(self.sites, (5, 1, 1))
        for image, (axis, side) in zip(images[1:], np.ndindex(2, 2), strict=True):
            image[:, axis] = (4 * side - 2) * self.half[axis] - image[:, axis]
        self._images = images.reshape(-1, 2)

    def inward(self, potentials: np.ndarray) -> np.ndarray:
        """The problem's potentials as those of the moved sites."""
        inner = self._norms - self._shrink * (self._given_norms - potentials / self._area)
        return inner - inner.mean()

    def outward(self, inner: np.ndarray) -> np.ndarray:
        """The reverse, centred."""
        potentials = self._area * (self._given_norms - (self._norms - inner) / self._shrink)
        return potentials - potentials.mean()

    def measure(self, inner: np.ndarray) -> tuple[np.ndarray, sparse.csc_array]:
        """The cells' masses [M], and their derivative in the potentials: a graph Laplacian."""
        count, points, g = len(inner), self._images, np.tile(inner, 5)
        heights = (points**2).sum(axis=1) - g
        hull = ConvexHull(np.column_stack([points, heights]), qhull_options="Qt Q12")
        normals = hull.equations
        with np.errstate(divide="ignore", invalid="ignore"):
            corners = -normals[:, :2] / (2 * normals[:, 2:3])  # a lower facet is a cell's corner
        j, k = hull.simplices[:, [1, 2, 0]].ravel(), hull.simplices[:, [2, 0, 1]].ravel()
        here, there = np.repeat(np.arange(len(normals)), 3), hull.neighbors.ravel()
        j, k = np.minimum(j, k), np.maximum(j, k)
        edges = (here < there) & (j < count) & (normals[here, 2] < 0) & (normals[there, 2] < 0)
        j, k, here, there = j[edges], k[edges], here[edges], there[edges]
        apart = np.linalg.norm(points[j] - points[k], axis=1)
        stiffness = np.linalg.norm(corners[here] - corners[there], axis=1) / (2 * apart)
        masses = np.bincount(j, stiffness * (apart**2 + g[j] - g[k]) / 2, 5 * count)
        masses += np.bincount(k, stiffness * (apart**2 + g[k] - g[j]) / 2, 5 * count)
        real = k < count
        return masses[:count], laplacian(j[real], k[real], stiffness[real], count)


def laplacian(j: np.ndarray, k: np.ndarray, weights: np.ndarray, count: int) -> sparse.csc_array:
    """The Laplacian of the graph with edges (j, k); repeated edges add up."""
    links = sparse.csc_array((weights, (j, k)), shape=(count, count))
    links = links + links.T
    return sparse.csc_array(sparse.diags_array(links.sum(axis=0)) - links)


def solve_laplacian(matrix: sparse.csc_array, residual: np.ndarray) -> np.ndarray:
    """Solve with the first unknown pinned at 0."""
    factors = splu(matrix[1:, 1:], permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    return np.concatenate([[0.0], factors.solve(residual[1:])])


def exact_masses(problem: Problem, potentials: np.ndarray) -> np.ndarray:
    """The share of the rectangle in each cell."""
    diagram = Diagram(problem)
    return diagram.measure(diagram.inward(potentials))[0]


def newton(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """Newton's method, damped so that no cell empties. It draws no samples.

    It stops when every mass is right to 1e-12, or when rounding lets no step improve them.

    Args:
        problem: A uniform ``Box`` in the plane, with the squared distance as the cost.
        effort: Not used. It is there so that all solvers are called alike.

    Returns:
        The ``potentials`` [M] and the count of ``steps``.

    Raises:
        Unsuited: The problem is of another kind, or two sites are too close.
    """
    diagram, weights, g = Diagram(problem), problem.weights, np.zeros(problem.count)
    masses, hessian = diagram.measure(g)
    floor, steps, length = min(masses.min(), weights.min()) / 2, 0, 1.0
    if floor <= 0:
        raise Unsuited("two sites are too close for Newton's method to part; round them together")
    for _ in track(range(MAX_STEPS), "Newton step"):
        if (worst := np.abs(weights - masses).max()) <= MASS_ERROR:
            break
        direction = solve_laplacian(hessian, weights - masses)
        error, length = np.linalg.norm(weights - masses), min(1.0, 4 * length)
        for _ in range(MAX_HALVINGS if worst > 1e3 * MASS_ERROR else 3):
            tried = diagram.measure(g + length * direction)
            shrinks = np.linalg.norm(weights - tried[0]) <= (1 - length / 2) * error
            if shrinks and tried[0].min() >= floor:
                break
            length /= 2
        else:
            break
        g, (masses, hessian), steps = g + length * direction, tried, steps + 1
    return Solution(diagram.outward(g), steps=steps)
