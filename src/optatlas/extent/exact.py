"""The least ball, ellipsoid and shell.

Each solves a few points, adds those that the answer misses, and repeats. ``start`` gives the first
few as row numbers: a kernel's rows make this the kernel-then-solve route.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optatlas.extent.frames import as_cloud, chunked, normalise, squares, triangular
from optatlas.extent.shapes import Ball, Ellipsoid, Shape, Shell, Slab

BALL_TOLERANCE, ELLIPSOID_TOLERANCE, SHELL_TOLERANCE = 1e-10, 1e-8, 1e-11
MAX_PASSES, GROUPS, FAR = 200, 32, 1e4


def _spanning(points: np.ndarray) -> list[int]:
    """Both extremes along d directions, each normal to the chords so far."""
    rows, free = [], np.eye(points.shape[1])
    while len(free):
        along = points @ free[0]
        rows += [int(along.argmin()), int(along.argmax())]
        free = np.linalg.svd(free @ (points[rows[-1]] - points[rows[-2]])[:, None])[0].T[1:] @ free
    return rows


def _grow(
    points: np.ndarray,
    start: ArrayLike | None,
    solve: Callable[[np.ndarray], Any],
    excess: Callable[[Any, np.ndarray], np.ndarray],
    tolerance: float,
) -> tuple[Any, int]:
    """Solve ever more rows, until no point exceeds the answer by more than those rows do."""
    rows = np.unique(np.asarray([] if start is None else start, int))
    if len(points) <= 4 * GROUPS and start is None:
        rows = np.arange(len(points))
    if (
        not len(rows)
        or np.linalg.matrix_rank(points[rows] - points[rows[0]], 1e-3) < points.shape[1]
    ):
        rows = np.union1d(rows, _spanning(points))
    size, passes = min(-(-len(points) // GROUPS), 2**18), 0
    while passes < MAX_PASSES:
        answer, passes = solve(points[rows]), passes + 1
        allowed, missed = excess(answer, points[rows]).max() + tolerance, []
        for i, group in enumerate(chunked(points, size)):  # the worst of each, for variety
            found = excess(answer, group)
            if found[worst := int(found.argmax())] > allowed:
                missed.append(i * size + worst)
        if not missed:
            break
        rows = np.union1d(rows, missed)
    return answer, passes


@cache
def _subsets(count: int) -> np.ndarray:
    return (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)


def _pivot(points: np.ndarray) -> tuple[np.ndarray, int]:
    """The least ball's centre: a support of at most d + 1 points takes in the farthest, in turn."""
    norms, support, center, radius = squares(points), points[:1], points[0], 0.0
    for passes in range(1, MAX_PASSES + 1):
        scores = points @ (-2 * center)
        scores += norms
        new = points[scores.argmax()]
        if (new - center) @ (new - center) <= radius * (1 + BALL_TOLERANCE):
            return center, passes
        # The new point is on the next sphere. Least squares keeps ties and duplicates safe.
        edges, masks = support - new, _subsets(len(support))
        masks = masks[masks.sum(axis=1) <= points.shape[1]]
        inverses = np.linalg.pinv(edges * masks[..., None], rcond=1e-12)
        centers = inverses @ (squares(edges) / 2)
        weights = np.einsum("sdk,sd->sk", inverses, centers)
        radii = np.maximum(((centers[:, None] - edges) ** 2).sum(axis=2).max(1), squares(centers))
        among = (weights.min(axis=1) >= -1e-9) & (weights.sum(axis=1) <= 1 + 1e-9)
        best = np.where(among, radii, np.inf).argmin()
        support, center = np.vstack([support[masks[best]], new]), new + centers[best]
        radius = radii[best]
    return center, MAX_PASSES


def least_ball(points: ArrayLike, start: ArrayLike | None = None) -> Ball:
    """Find the smallest ball that holds the points.

    Args:
        points: [n, d] coordinates.
        start: Row numbers to solve on first, such as a kernel's. They change only the speed.

    Returns:
        The ball, in the points' units.
    """
    cloud = as_cloud(points)
    shifted = cloud - cloud[0]
    if start is None:
        center, passes = _pivot(shifted)
    else:
        tolerance = BALL_TOLERANCE * squares(shifted).max() / 4
        center, passes = _grow(
            shifted, start, lambda few: _pivot(few)[0], lambda c, p: squares(p - c), tolerance
        )
    return Ball(cloud[0] + center, 0.0, passes).enclosing(cloud)


def _design(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and Cholesky factor of a few points' least ellipsoid.

    Interior-point steps maximise log det Σ u_i y_i y_iᵀ over weights u, for y = (p, 1). Unlike
    coordinate steps, they do not slow down when the points lie near one sphere.
    """
    count, dimension = points.shape
    y = np.column_stack([points, np.ones(count)])
    u, slack = np.full(count, 1 / count), np.full(count, dimension + 1.0)
    for _ in range(100):
        root = np.linalg.solve(triangular(y * np.sqrt(u)[:, None]).T, y.T)
        gram = root.T @ root
        leverage = gram.diagonal()
        if leverage.max() * u.sum() <= (dimension + 1) * (1 + ELLIPSOID_TOLERANCE / 10):
            break
        target = 0.1 * (u @ slack) / count
        matrix = gram**2 + np.diag(slack / u + 1e-12)
        du = np.linalg.solve(matrix, target / u - (dimension + 1 - leverage))
        ds = (target - slack * du) / u - slack
        length = 0.99 / max(0.99, (-du / u).max(), (-ds / slack).max())
        u, slack = u + length * du, slack + length * ds
    center = u @ points / u.sum()
    weighted = (points - center) * np.sqrt(dimension * u / u.sum())[:, None]
    return center, triangular(weighted).T


def least_ellipsoid(points: ArrayLike, start: ArrayLike | None = None) -> Ellipsoid:
    """The ellipsoid of least volume; for a flat cloud, that in its own subspace.

    Args:
        points: [n, d] coordinates.
        start: Row numbers to solve on first, such as a kernel's. They change only the speed.

    Returns:
        The ellipsoid, which holds every point.
    """
    cloud = as_cloud(points)
    frame, inner = normalise(cloud, whiten=True)
    if not frame.rank:
        return Ellipsoid(frame.origin, 0 * cloud[0], np.eye(cloud.shape[1])).enclosing(cloud)

    def solve(few: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        center, factor = _design(few)
        return center, factor, np.linalg.inv(factor).T

    (center, factor, _), passes = _grow(
        inner, start, solve, lambda e, p: squares((p - e[0]) @ e[2]), ELLIPSOID_TOLERANCE
    )
    factor = frame.axes.T @ (frame.scales[:, None] * factor)
    return Ellipsoid.of_factor(frame.outward(center), factor, passes).enclosing(cloud)


def _heights(points: np.ndarray, center: np.ndarray) -> np.ndarray:
    """|p - c|² - |c|², which is linear in c and keeps its digits when c is far away."""
    return squares(points) - points @ (2 * center)


def _beyond(shell: tuple[np.ndarray, float, float], points: np.ndarray) -> np.ndarray:
    heights = _heights(points, shell[0])
    return np.maximum(shell[1] - heights, heights - shell[2]) / (1 + np.abs(shell[0]).max())


def _about(center: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, float, float]:
    heights = _heights(points, center)
    return center, heights.min(), heights.max()


def _programme(points: np.ndarray) -> tuple[np.ndarray, float, float]:
    """min b - a subject to a <= |p|² - 2 ⟨p, c⟩ <= b."""
    from scipy.optimize import linprog

    stretch = np.ptp(points, axis=0)  # or the solver would drop a thin axis's small coefficients
    scaled, ones, norms = 2 * points / stretch, np.ones((len(points), 1)), squares(points)
    found = linprog(
        np.append(0 * stretch, [-1, 1]),
        np.block([[scaled, ones, 0 * ones], [-scaled, 0 * ones, -ones]]),
        np.append(norms, -norms),
        bounds=(None, None),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if found.x is None:
        raise ArithmeticError(f"the shell's linear programme failed: {found.message}")
    return _about(found.x[:-2] / stretch, points)


def least_shell(points: ArrayLike, start: ArrayLike | None = None) -> Shell:
    """The shell of least R² - r², which in the plane is the annulus of least area.

    Args:
        points: [n, d] coordinates.
        start: Row numbers to solve on first, such as a kernel's. They change only the speed.

    Returns:
        The shell, which holds every point.
    """
    cloud = as_cloud(points)
    frame, inner = normalise(cloud, whiten=False)
    if not frame.rank:
        return Shell(frame.origin, 0.0, 0.0).enclosing(cloud)
    (center, *_), passes = _grow(inner, start, _programme, _beyond, SHELL_TOLERANCE)
    return Shell(frame.outward(center), 0.0, 0.0, passes).enclosing(cloud)


def thinnest_shell(points: ArrayLike, near: Shell | None = None) -> Shell | Slab:
    """An upper bound on the least R - r, a non-convex problem; a slab where that is as thin.

    Nelder-Mead moves the centre from that of ``near``, by default the least shell, and from afar.

    Args:
        points: [n, d] coordinates.
        near: A shell around the same points, to start from.

    Returns:
        The thinnest shell or slab found, which holds every point.
    """
    from scipy.optimize import minimize

    cloud = as_cloud(points)
    near = near or least_shell(cloud)
    frame, inner = normalise(cloud, whiten=False)
    if frame.rank < 2:
        return near

    def within(center: np.ndarray) -> np.ndarray:
        return center / max(1, np.sqrt(center @ center) / FAR)

    def width(center: np.ndarray, few: np.ndarray) -> float:
        center, low, high = _about(within(center), few)
        radii = np.sqrt(np.maximum(np.array([low, high]) + center @ center, 0))
        return (high - low) / max(radii.sum(), 1e-300)

    def solve(few: np.ndarray) -> tuple[np.ndarray, float, float]:
        reach = 0.1 * width(best[0], few) * (1 + np.abs(best[0]).max()) + 1e-12
        corners = best[0] + reach * np.eye(frame.rank + 1, frame.rank, -1)
        options = {"initial_simplex": corners, "xatol": 1e-6 * reach, "fatol": 1e-12}
        best[0] = within(minimize(width, best[0], (few,), "Nelder-Mead", options=options).x)
        return _about(best[0], few)

    found: list[Shell | Slab] = [near]
    for first in (frame.inward(near.center[None])[0], FAR / 10 * np.eye(frame.rank)[-1]):
        best = [first]
        (center, *_), passes = _grow(inner, None, solve, _beyond, 1e-9)
        found.append(Shell(frame.outward(center), 0.0, 0.0, passes).enclosing(cloud))
        if (distance := np.linalg.norm(center)) > 1:
            found.append(Slab(frame.origin, center / distance @ frame.axes, 0.0).enclosing(cloud))
    return min(found, key=lambda shape: shape.size * (0.999 if isinstance(shape, Slab) else 1))


SOLVERS: dict[str, Callable[..., Any]] = {
    "ball": least_ball,
    "ellipsoid": least_ellipsoid,
    "shell": least_shell,
}


def gap(shape: Shape, exact: Shape) -> float:
    """How much larger a shape is than the exact one, as a share; negative where it is too small."""
    return shape.size / exact.size - 1 if exact.size else 0.0
