"""Maximising an acquisition function: a genetic algorithm, steepest ascent, and L-BFGS-B."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from optatlas.bayesopt.space import Space
from optatlas.bayesopt.trust import local_factors

Score = Callable[[np.ndarray], np.ndarray]

POPULATION, PARENTS, ELITES = 100, 20, 10
_ASCENT_STEPS, _REFINEMENTS = 10, 8
_NEIGHBOURS_A_FACTOR = 64
_DIFFERENCE = 1e-5


def sobol(count: int, dimension: int, seed: int | np.random.Generator) -> np.ndarray:
    """The first ``count`` points of a scrambled Sobol sequence."""
    from scipy.stats import qmc  # slow to import, and discrete spaces never need it

    return qmc.Sobol(dimension, seed=seed).random_base2((count - 1).bit_length())[:count]


class Moves:
    """Changes to points that keep them in a space, though not always allowed."""

    def __init__(self, space: Space) -> None:
        self._space, self.local = space, local_factors(space)
        self._free = np.flatnonzero(space.sizes > 1)
        grid = (np.arange(_NEIGHBOURS_A_FACTOR) + 0.5) / _NEIGHBOURS_A_FACTOR
        levels = [
            factor.codes if few else np.unique(factor.draw(grid))
            for factor, few in zip(space.factors, self.local, strict=True)
        ]
        self._columns = np.arange(len(space)).repeat([len(codes) for codes in levels])
        self._codes = np.concatenate(levels)

    def __len__(self) -> int:
        return len(self._codes)

    def applied(self, point: np.ndarray) -> np.ndarray:
        """The point with each factor set to each level in turn; very many give way to a grid."""
        points = np.tile(point, (len(self), 1))
        points[np.arange(len(self)), self._columns] = self._codes
        return points

    def neighbours(self, point: np.ndarray) -> np.ndarray:
        """Those that differ from it."""
        return self.applied(point)[point[self._columns] != self._codes]

    def mutate(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Give one random factor of each point another value."""
        rows, columns = np.arange(len(points)), rng.choice(self._free, len(points))
        sizes, uniform = np.minimum(self._space.sizes[columns], 2**52), rng.random(len(points))
        changed = points.copy()
        changed[rows, columns] = (
            points[rows, columns] + 1 + np.floor(uniform * (sizes - 1))
        ) % sizes
        for i, factor in self._space.numeric.items():
            changed[columns == i, i] = factor.draw(uniform[columns == i])
        return changed

    def nudge(self, points: np.ndarray, reach: float, rng: np.random.Generator) -> np.ndarray:
        """Move most numbers by about a share of their range, and change one label if none moved."""
        moved = points.copy()
        steps = reach * rng.standard_normal(points.shape) * (rng.random(points.shape) < 0.7)
        for i, factor in self._space.numeric.items():
            moved[:, i] = factor.nearest((factor.unit(points[:, i]) + steps[:, i]).clip(0, 1))
        same = (moved == points).all(1)
        moved[same] = self.mutate(points[same], rng)
        return moved

    def inside(
        self, points: np.ndarray, centre: np.ndarray, radius: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Revert random factors to the centre's until each point is inside the ball."""
        if radius >= self.local.sum():
            return points
        keys = ((points != centre) & self.local) * rng.random(points.shape)
        cut = np.sort(keys, axis=1)[:, -radius - 1, None]
        return np.where((keys > 0) & (keys <= cut), centre, points)


def crossover(parents: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform crossover of random pairs of different parents."""
    first = rng.integers(len(parents), size=count)
    second = (first + rng.integers(1, max(len(parents), 2), size=count)) % len(parents)
    return np.where(rng.random((count, parents.shape[1])) < 0.5, parents[first], parents[second])


def evolve(
    score: Score,
    moves: Moves,
    seeds: np.ndarray,
    radius: int,
    generations: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The fittest points of a genetic search in the ball about ``seeds[0]``, best first."""
    centre = seeds[0]
    mutants = moves.mutate(np.tile(centre, (max(POPULATION - len(seeds), 0), 1)), rng)
    points = moves.inside(np.vstack([seeds, mutants]), centre, radius, rng)
    scores = score(points)
    for _ in range(generations):
        best = _best_distinct(points, scores)
        children = moves.mutate(crossover(points[best], POPULATION - ELITES, rng), rng)
        children = moves.inside(children, centre, radius, rng)
        points = np.vstack([points[best[:ELITES]], children])
        scores = np.concatenate([scores[best[:ELITES]], score(children)])
    return points[_best_distinct(points, scores)]


def refine(
    score: Score, space: Space, moves: Moves, seeds: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The fittest points of a search by ever smaller random steps, each repaired; best first."""
    points, scores = seeds, score(seeds)
    for reach in np.geomspace(0.3, 0.005, _REFINEMENTS):
        best = _best_distinct(points, scores)
        parents = points[best][(len(best) * rng.random(2 * POPULATION) ** 3).astype(int)]
        children = moves.nudge(parents, reach, rng)
        children[::4] = moves.mutate(parents[::4], rng)
        children[1::8] = moves.mutate(crossover(points[best], len(children[1::8]), rng), rng)
        children = space.repair(children, rng)
        points = np.vstack([points[best], children])
        scores = np.concatenate([scores[best], score(children)])
    return points[_best_distinct(points, scores)]


def _best_distinct(points: np.ndarray, scores: np.ndarray) -> list[int]:
    chosen: dict[bytes, int] = {}
    for i in np.argsort(-scores, kind="stable").tolist():
        chosen.setdefault(points[i].tobytes(), i)
        if len(chosen) == PARENTS:
            break
    return list(chosen.values())


def ascend(
    score: Score, moves: Moves, point: np.ndarray, centre: np.ndarray, radius: int
) -> np.ndarray:
    """Steepest ascent over changes of one factor, inside the ball."""
    for _ in range(_ASCENT_STEPS):
        near = np.vstack([point, moves.neighbours(point)])
        near = near[((near != centre) & moves.local).sum(1) <= radius]
        if not (best := int(score(near).argmax())):
            break
        point = near[best]
    return point


def polish(smooth: Score, space: Space, starts: np.ndarray, columns: list[int]) -> np.ndarray:
    """Climb ``smooth``, a function of scaled points, in some numeric factors from each start.

    The starts climb as one problem, so that each step is one batch of central differences.
    """
    scaled, count = space.scaled(starts), len(columns)
    offsets = np.zeros((2 * count + 1, len(space)))
    offsets[1:, columns] = _DIFFERENCE * np.vstack([np.eye(count), -np.eye(count)])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        scaled[:, columns] = flat.reshape(-1, count)
        values = smooth((scaled[:, None] + offsets).reshape(-1, len(space))).reshape(
            len(starts), -1
        )
        slopes = (values[:, 1 : count + 1] - values[:, count + 1 :]) / (2 * _DIFFERENCE)
        return -values[:, 0].sum(), -slopes.ravel()

    start = scaled[:, columns].ravel()
    found = minimize(
        loss,
        start,
        method="L-BFGS-B",
        jac=True,
        bounds=[(0, 1)] * len(start),
        options={"maxfun": 60, "ftol": 1e-8},
    ).x.reshape(-1, count)
    points = starts.copy()
    for i, unit in zip(columns, found.T, strict=True):
        points[:, i] = space.numeric[i].nearest(unit)
    return points
