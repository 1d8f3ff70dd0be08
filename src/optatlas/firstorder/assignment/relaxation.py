"""Quadratic assignment relaxed to the doubly stochastic matrices, as a DC problem."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import svds

from optatlas.firstorder.assignment.instance import Plain
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.objectives import Objective
from optatlas.firstorder.sets import Birkhoff, norm

START_NOISE, _DENSE_SVD = 1e-3, 300


class _Form(Objective):
    """squares (|A X|² + |X B|²) / 4 + cross <A X, X B> / 2 + <C, X>."""

    quadratic = True

    def __init__(
        self, plain: Plain, polytope: Birkhoff, squares: float, cross: float, linear: float
    ) -> None:
        a, b = plain.a, plain.b
        self.polytope, self.squares, self.linear = polytope, squares, linear * plain.c
        if squares:
            self.left, self.right = squares / 2 * (a.T @ a), squares / 2 * (b @ b.T)
        if np.array_equal(a, a.T):
            self.terms = [(cross / 2 * a, b + b.T)]
        elif np.array_equal(b, b.T):
            self.terms = [(cross / 2 * (a + a.T), b)]
        else:
            self.terms = [(cross / 2 * a.T, b), (cross / 2 * a, b.T.copy())]

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = self.gradient(x)
        return float(np.vdot(x, gradient + self.linear)) / 2, gradient

    def gradient(self, x: np.ndarray) -> np.ndarray:
        # Times a vertex, a matrix only has its rows or columns reordered.
        order = self.polytope.order if x is self.polytope.vertex else None
        total = self.linear.copy()
        for a, b in self.terms:
            total += a @ (x @ b if order is None else b.take(order, 0))
        if self.squares and order is None:
            total += self.left @ x + x @ self.right
        elif self.squares and order is not None:
            total += self.left.take(order.argsort(), 1)
            total += self.right.take(order, 0)
        return total


def relax(plain: Plain, start: np.ndarray) -> Problem:
    """Variant 1: f = |A X + X B|² / 4 and g = |A X - X B|² / 4, with A and B of unit norm."""
    sizes = norm(plain.a) or 1.0, norm(plain.b) or 1.0
    unit, polytope = (
        Plain(plain.a / sizes[0], plain.b / sizes[1], plain.c / sizes[0] / sizes[1]),
        Birkhoff(),
    )
    f, g, phi = (_Form(unit, polytope, *weights) for weights in ((1, 1, 1), (1, -1, 0), (0, 2, 1)))
    a, b = (_spectral_norm(matrix) for matrix in (unit.a, unit.b))
    return Problem(f, g, polytope, start, 2 * a * b or 1.0, (a + b) ** 2 / 2, whole=phi)


def _spectral_norm(matrix: np.ndarray) -> float:
    if len(matrix) <= _DENSE_SVD or not matrix.any():
        return float(np.linalg.norm(matrix, 2))
    return 1.01 * float(svds(matrix, 1, tol=1e-2, return_singular_vectors=False, random_state=0)[0])


def near_barycentre(size: int, rng: np.random.Generator) -> np.ndarray:
    """1/n plus a little noise, since the barycentre itself can be stationary."""
    noise = START_NOISE * rng.standard_normal((size, size))
    noise += noise.mean() - noise.mean(0) - noise.mean(1, keepdims=True)
    return 1 / size + noise / max(1.0, -size * noise.min())


def halfway(order: np.ndarray) -> np.ndarray:
    """Halfway from the barycentre to a permutation."""
    return (1 / len(order) + np.eye(len(order))[order]) / 2


def rounded(x: np.ndarray, banned: np.ndarray | None = None) -> np.ndarray:
    """The nearest permutation that avoids the ``banned`` pairs."""
    return linear_sum_assignment(-x if banned is None else np.where(banned, np.inf, -x))[1]
