"""Costs, and sending points to the site of least c(x, y_j) - g_j without an n x M matrix."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from scipy.spatial.distance import cdist

from optatlas.core.errors import InputError
from optatlas.transport.sphere import GreatCircle


class CostFunction(Protocol):
    """A cost of your own."""

    def __call__(self, points: np.ndarray, sites: np.ndarray, /) -> np.ndarray:
        """The [n, M] costs from [n, d] points to [M, d] sites. An infinite one is a ban."""


Cost = float | CostFunction
"""The power p of |x - y|^p, or a function."""
CPU_ENTRIES, GPU_ENTRIES = 2**17, 2**26
TREE_SITES = 2000
"""From so many sites on, a tree finds the best sooner than a matrix product does."""


def cost_matrix(points: np.ndarray, sites: np.ndarray, cost: Cost) -> np.ndarray:
    """c(x_i, y_j), as [n, M]."""
    if not callable(cost):
        return _raise_squares(cdist(points, sites, "sqeuclidean"), cost)
    costs = np.array(cost(points, sites), float)
    if costs.shape != (wanted := (len(points), len(sites))):
        raise InputError(f"the cost must return an array of shape {wanted}, not {costs.shape}")
    if not (costs > -np.inf).all():
        raise InputError("the cost returned NaN or -inf; return inf for a pair that is banned")
    return costs


def paired_costs(points: np.ndarray, sites: np.ndarray, cost: Cost) -> np.ndarray:
    """c(x_i, y_i), as [n]."""
    if not callable(cost):
        return _raise_squares(((points - sites) ** 2).sum(axis=1), cost)
    if isinstance(cost, GreatCircle):
        return cost.paired(points, sites)
    parts = (slice(i, i + 64) for i in range(0, len(points), 64))
    return np.concatenate([cost_matrix(points[p], sites[p], cost).diagonal() for p in parts])


def refuse_unserved(points: np.ndarray, least: np.ndarray) -> None:
    """Name the first of [n, d] points whose ``least`` cost [n] is a ban."""
    if np.isinf(least).any():
        point = ", ".join(f"{x:.8g}" for x in points[np.isinf(least).argmax()])
        raise InputError(f"the cost bans every site for the point ({point}); allow it one")


def meeting_at(meets: np.ndarray, sites: np.ndarray, cost: Cost) -> np.ndarray:
    """On a line, the centred potentials whose cells meet at ``meets``, for rising sites [M, 1]."""
    rises = paired_costs(meets, sites[1:], cost) - paired_costs(meets, sites[:-1], cost)
    potentials = np.concatenate([[0.0], np.cumsum(rises)])
    return potentials - potentials.mean()


def _raise_squares(squares: Any, power: float) -> Any:
    """Squared distances to |x - y|^p. Roots are several times faster than a general power."""
    if power == 1.5:
        root = squares**0.5
        return root * root**0.5
    if power == 3:
        return squares * squares**0.5
    return squares if power == 2 else squares ** (power / 2)


class Cells:
    """The cells of a set of sites, for any potentials.

    Args:
        sites: [M, d].
        cost: A power, or a function.
        center: A point amid those to be assigned; centring there saves precision.
        single: Use float32 products, which are twice as fast. Potentials stay float64.
        device: Where torch does the products; ``cpu`` uses numpy.
    """

    def __init__(
        self,
        sites: np.ndarray,
        cost: Cost = 2.0,
        center: np.ndarray | None = None,
        *,
        single: bool = False,
        device: str = "cpu",
    ) -> None:
        self.sites, self.cost = sites, cost
        self.center = sites.mean(axis=0) if center is None else center
        self.device = "cpu" if callable(cost) else device
        self.dtype = np.float32 if single else np.float64
        entries = CPU_ENTRIES if self.device == "cpu" else GPU_ENTRIES
        self._rows = max(entries // len(sites), 16)
        # For p = 2 the origin of the sites is free: moving it adds the same to every cost.
        origin = sites.mean(axis=0) if cost == 2 else self.center
        self._norms = ((sites - self.center) ** 2).sum(axis=1)
        factors = [-2 * (sites - origin).T, self._norms, *[np.ones(len(sites))] * (cost != 2)]
        self._factors = np.vstack(factors).astype(self.dtype, order="C")

    def lift(self, points: np.ndarray) -> np.ndarray:
        """Points in the form that :meth:`best` takes: [x, 1], and |x|² unless p = 2."""
        if callable(self.cost):
            return points
        lifted = np.ones((len(points), len(self._factors)), self.dtype)
        lifted[:, : points.shape[1]] = centred = points - self.center
        if self.cost != 2:
            lifted[:, -1] = np.einsum("ij,ij->i", centred, centred)
        return lifted

    def best(self, lifted: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """Each lifted point's site."""
        found = [self._back(block.argmin(1)) for block in self._scores(lifted, potentials)]
        return found[0] if len(found) == 1 else np.concatenate(found)

    def best_two(
        self, lifted: np.ndarray, potentials: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each lifted point's site, its next best, and the gap between their scores."""
        found = []
        for block in self._scores(lifted, potentials):
            rows, first = np.arange(len(block)), block.argmin(1)
            least = block[rows, first]
            block[rows, first] = np.inf
            second = block.argmin(1)
            found.append([self._back(a) for a in (first, second, block[rows, second] - least)])
        first, second, gap = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return first, second, gap.astype(float)

    def assign(self, points: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """Each point's site, as an index into the sites."""
        if isinstance(self.cost, GreatCircle):
            return self.shortlist(points, potentials, 1)[0][:, 0]
        many = min(len(points), len(self.sites)) >= TREE_SITES and self.sites.shape[1] <= 3
        if many and self.cost == 2 and self.device == "cpu":
            from optatlas.transport.laguerre.tree import Tree

            middle = self.sites.mean(axis=0)
            tree = Tree(self.sites - middle)
            return tree.best(points - self.center, self._norms - potentials)
        parts = (self.lift(points[i : i + 2**16]) for i in range(0, len(points), 2**16))
        return np.concatenate([self.best(part, potentials) for part in parts])

    def shortlist(
        self, points: np.ndarray, potentials: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each point's ``count`` best sites, the best first, and their c - g: both [n, count]."""
        from optatlas.transport.shortlists import least_in_rows, least_on_sphere

        sites = np.zeros((len(points), count), np.int64)
        scores = np.full(sites.shape, np.inf)
        if isinstance(cost := self.cost, GreatCircle):
            least_on_sphere(cost.place(points), cost.place(self.sites), potentials, sites, scores)
            return sites, scores
        for i in range(0, len(points), self._rows):
            part = slice(i, i + self._rows)
            costs = np.ascontiguousarray(cost_matrix(points[part], self.sites, cost))
            least_in_rows(costs, potentials, sites[part], scores[part])
        return sites, scores

    def _scores(self, lifted: np.ndarray, potentials: np.ndarray) -> Iterator[Any]:
        """Blocks of c - g, each row up to a constant."""
        cost, starts = self.cost, range(0, len(lifted), self._rows)
        if callable(cost):
            for i in starts:
                costs = cost_matrix(points := lifted[i : i + self._rows], self.sites, cost)
                refuse_unserved(points, costs.min(axis=1))
                yield costs - potentials
            return
        if cost == 2:
            bias = self._norms - potentials
            self._factors[-1] = bias - bias[0]
        left, right = self._out(lifted), self._out(self._factors)
        offset = None if cost == 2 else self._out((potentials - potentials[0]).astype(self.dtype))
        for i in starts:
            block = left[i : i + self._rows] @ right
            yield block if offset is None else _raise_squares(abs(block), cost) - offset

    def _out(self, array: np.ndarray) -> Any:
        if self.device == "cpu":
            return array
        import torch

        return torch.as_tensor(array, device=self.device)

    def _back(self, array: Any) -> np.ndarray:
        return array if self.device == "cpu" else array.cpu().numpy()
