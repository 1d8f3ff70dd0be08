"""Exact transport from a table of customers, by POT's network simplex on the pairs that matter.

Potentials from a coarser table say which few sites each customer could go to. The simplex
solves that sparse problem, and its potentials are then checked against every pair. Pairs that
would lower the cost are added until there is none, so the pruning loses nothing.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from optatlas.core.errors import InputError
from optatlas.core.progress import track
from optatlas.core.seeds import derive_seed
from optatlas.transport.bans import capped
from optatlas.transport.cells import paired_costs, refuse_unserved
from optatlas.transport.descent import power_of_two
from optatlas.transport.laguerre.tree import LEAF, halve
from optatlas.transport.pot_peers import load_pot
from optatlas.transport.semidiscrete import DEFAULT_EFFORT, Effort, Problem, Solution, Unsuited
from optatlas.transport.sources import Samples, Stream

MAX_CUSTOMERS, MAX_PAIRS = 2_000_000, 5 * 10**9
ALL_PAIRS, SHORTLIST, MAX_ROUNDS = 50_000, 8, 500
BORDER = 30
"""How many pairs for each site, beyond the customers' best, the simplex starts with."""
TIE, DUST = 1e-10, 1e-7
"""Scores tie within this share of the costs' size, and this share of a customer is rounding."""


def simplex(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """The cheapest assignment of a table's rows to the sites, for any cost.

    A row is split between sites only where the weights force it, and at most M rows are.

    Args:
        problem: Its source is ``Samples``. Under ceilings it may be any source, and is then
            solved on a sample.
        effort: For that sample, which has a 16th of its points.

    Returns:
        The ``potentials`` [M], with the count of rounds as ``steps``. For a table, also the
        ``plan`` [n, M], which is ``exact`` once every pair has been checked.

    Raises:
        Unsuited: The source is of another kind, or the table is too large.
        InputError: No assignment keeps to both the bans and the weights.
    """
    source = problem.source
    if not isinstance(source, Samples):
        if not problem.has_room:
            raise Unsuited("the network simplex needs a table as source")
        size = power_of_two(effort.budget(problem) / 16)
        points = Stream(source, size, derive_seed(effort.seed, "fit"))[0]
        found = _solve(problem, points, np.full(size, 1 / size))
        return Solution(found.potentials, size, found.steps)
    rows = np.flatnonzero(source.weights)
    if len(rows) > MAX_CUSTOMERS or len(rows) * problem.count > MAX_PAIRS:
        raise Unsuited(
            f"the network simplex takes {MAX_CUSTOMERS:,} customers and {MAX_PAIRS:,} pairs of a "
            "customer and a site; group nearby customers into rows with weights"
        )
    found = _solve(problem, source.points[rows], source.weights[rows])
    assert found.plan is not None
    places, shape = (rows[found.plan.row], found.plan.col), (len(source.points), problem.count)
    plan = sparse.coo_array((found.plan.data, places), shape=shape)
    return Solution(found.potentials, 0, found.steps, found.exact, plan)


def overlaps(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lay two lists of masses end to end: the pairs (i, j) that overlap, and by how much.

    The last of ``second`` takes whatever is left of ``first``.
    """
    ends, others = np.cumsum(first), np.cumsum(second)[:-1]
    cuts = np.union1d(ends, others[(others > 0) & (others < ends[-1])])
    return np.searchsorted(ends, cuts), np.searchsorted(others, cuts), np.diff(cuts, prepend=0)


def _solve(
    problem: Problem, points: np.ndarray, masses: np.ndarray, *, final: bool = True
) -> Solution:
    """Unless it is ``final``, the answer is only a start for a larger table."""
    size, count, cells = len(points), problem.count, problem.cells()
    pairs, width = _Pairs(problem, points), min(SHORTLIST, count)
    if size * count <= ALL_PAIRS:
        pairs.add(*np.divmod(np.arange(size * count), count))
        refuse_unserved(points, pairs.costs.reshape(size, count).min(axis=1))
    else:
        g = _start(pairs, masses)
        sites, scores = cells.shortlist(points, g, width)
        refuse_unserved(points, scores[:, 0])
        pairs.add(np.arange(size), sites[:, 0])
        pairs.pick(sites, scores - scores[:, :1], min(3 * size, BORDER * count))
    penalty, exact, rounds = 4.0, False, 0
    for _ in track(range(MAX_ROUNDS), "simplex round"):
        (plan, g, paid, unit), rounds = pairs.solve(masses, penalty), rounds + 1
        sites, scores = cells.shortlist(points, g, width)
        regret, banned = scores - paid[:, None], pairs.banned(plan)
        if gaining := int((regret[:, 0] < -TIE * unit).sum()):
            # Pairs that nearly gain would be asked for next, so some come along.
            wanted = min(int((regret < -TIE * unit).sum()), 2 * gaining + BORDER * count)
            if pairs.pick(sites, regret, wanted + count) >= -TIE * unit:
                break
        elif not banned.any() or not final:
            exact = True
            break
        elif penalty <= count:  # at the last, no detour through all the sites costs as much
            penalty = min(100 * penalty, count + 1)
        else:
            raise InputError(
                f"the bans leave {100 * plan.data[banned].sum():.3g}% of the demand with no site "
                "that has room; allow more pairs, or set capacity=at_most with enough capacity"
            )
    if final and not exact:
        raise Unsuited("the network simplex did not reach the optimum")
    if final:
        g = _break_ties(problem, points, plan, g, regret, TIE * unit)
    return Solution(g, 0, rounds, exact, plan)


def _start(pairs: "_Pairs", masses: np.ndarray) -> np.ndarray:
    """Add pairs on which some plan fits, and return a guess at the potentials.

    Groups of near customers are solved first, each as its middle member.
    """
    problem, points, size = pairs.problem, pairs.points, len(masses)
    if size <= LEAF:
        pairs.add(*overlaps(masses, problem.limits)[:2])
        return np.zeros(problem.count)
    order, spans = halve(points)
    starts, stops = spans[len(spans) // 2 :].T
    group, ordered = np.repeat(np.arange(len(starts)), stops - starts), points[order]
    totals = np.add.reduceat(masses[order], starts)
    middles = np.add.reduceat(masses[order, None] * ordered, starts) / totals[:, None]
    nearest = np.lexsort((((ordered - middles[group]) ** 2).sum(axis=1), group))[starts]
    coarse = _solve(problem, ordered[nearest], totals, final=False)
    assert coarse.plan is not None
    inherited = coarse.plan.tocsr()[group].tocoo()
    pairs.add(order[inherited.row], inherited.col)
    return coarse.potentials


class _Pairs:
    """The pairs of a customer and a site that the simplex may use."""

    def __init__(self, problem: Problem, points: np.ndarray) -> None:
        self.problem, self.points = problem, points
        self.keys, self.costs = np.zeros(0, np.int64), np.zeros(0)

    def add(self, rows: np.ndarray, sites: np.ndarray) -> None:
        """Add those of these pairs that are new."""
        problem, keys = self.problem, np.unique(rows * self.problem.count + sites)
        if not len(new := keys[~self._has(keys)]):
            return
        rows, sites = np.divmod(new, problem.count)
        costs = paired_costs(self.points[rows], problem.sites[sites], problem.cost)
        places = np.searchsorted(self.keys, new)
        self.keys = np.insert(self.keys, places, new)
        self.costs = np.insert(self.costs, places, costs)

    def pick(self, shortlist: np.ndarray, regret: np.ndarray, most: int) -> float:
        """Add the ``most`` new entries of least ``regret``, and return the least of all."""
        rows, places = np.nonzero(np.isfinite(regret))
        sites, values = shortlist[rows, places], regret[rows, places]
        new = np.flatnonzero(~self._has(rows * self.problem.count + sites))
        if most < len(new):
            new = new[np.argpartition(values[new], most)[:most]]
        self.add(rows[new], sites[new])
        return float(values[new].min(initial=np.inf))

    def _has(self, keys: np.ndarray) -> np.ndarray:
        return np.append(self.keys, -1)[np.searchsorted(self.keys, keys)] == keys

    def banned(self, plan: sparse.coo_array) -> np.ndarray:
        """Which entries of a plan are bans."""
        return np.isinf(self.costs[self._places(plan)])

    def _places(self, plan: sparse.coo_array) -> np.ndarray:
        return np.searchsorted(self.keys, plan.row.astype(np.int64) * self.problem.count + plan.col)

    def solve(
        self, masses: np.ndarray, penalty: float
    ) -> tuple[sparse.coo_array, np.ndarray, np.ndarray, float]:
        """The best plan, its potentials, the c - g that each customer pays, and the costs' size."""
        problem, count, size = self.problem, self.problem.count, len(masses)
        (rows, sites), costs = np.divmod(self.keys, count), capped(self.costs, penalty)
        firsts = np.searchsorted(rows, np.arange(size))
        extra = costs - np.minimum.reduceat(costs, firsts)[rows]
        unit = float(extra.max()) or 1.0  # the network simplex has absolute tolerances
        # Customers with one pair have no choice, so those of a site count as one.
        settled = np.bincount(rows)[rows] == 1
        free, node = np.unique(rows[~settled], return_inverse=True)
        loads = np.bincount(sites[settled], masses[rows[settled]], count)
        loaded = np.flatnonzero(loads)
        supply = [masses[free], loads[loaded]]
        arcs = [(node, sites[~settled]), (len(free) + np.arange(len(loaded)), loaded)]
        if problem.has_room:  # a customer who is free everywhere takes the room that is left
            limits = problem.limits.clip(max=2)
            supply.append(np.array([limits.sum() - 1]))
            arcs.append((np.full(count, len(free) + len(loaded)), np.arange(count)))
        else:
            limits = problem.limits
        ends, prices = np.hstack(arcs), np.zeros(sum(len(arc[0]) for arc in arcs))
        prices[: len(node)], given = extra[~settled] / unit, np.concatenate(supply)
        matrix = sparse.coo_matrix((1 + prices, tuple(ends)), shape=(len(given), count))
        flows, log = load_pot().emd(given, limits, matrix, numItermax=2**62, log=True)
        if log["result_code"] != 1:
            raise Unsuited(f"the network simplex failed: {log['warning']}")
        g, own = problem.levelled(unit * log["v"]), flows.row < len(free)
        row = np.concatenate([free[flows.row[own]], rows[settled]])
        site = np.concatenate([flows.col[own], sites[settled]])
        sent = np.concatenate([flows.data[own], masses[rows[settled]]])
        real, scores = sent > DUST * masses[row], costs - g[sites]
        # A customer too light for the simplex to see goes to its best site.
        lost = np.flatnonzero(np.bincount(row[real], minlength=size) == 0)
        best = sites[np.lexsort((scores, rows))[firsts[lost]]] if len(lost) else lost
        row, site = np.concatenate([row[real], lost]), np.concatenate([site[real], best])
        plan = sparse.coo_array((np.r_[sent[real], masses[lost]], (row, site)), (size, count))
        paid = np.full(size, -np.inf)
        np.maximum.at(paid, row, scores[self._places(plan)])
        return plan, g, paid, unit + 1e-4 * float(np.abs(costs).max())


def _break_ties(
    problem: Problem,
    points: np.ndarray,
    plan: sparse.coo_array,
    g: np.ndarray,
    regret: np.ndarray,
    tie: float,
) -> np.ndarray:
    """Potentials under which a customer's site is its only best, unless another plan is as good.

    The simplex leaves about M customers on a border. Each site that tempts one is made a little
    dearer than the site that has it.
    """
    count, slack = problem.count, regret.min(where=regret > tie, initial=tie / TIE)
    torn = np.flatnonzero((regret[plan.row] <= tie).sum(axis=1) > 1)
    width = min(count, max(SHORTLIST, 2**22 // max(len(torn), 2**15)))
    sites, scores = problem.cells().shortlist(points[plan.row[torn]], g, width)
    tied = (regret := scores - scores[:, :1]) <= tie
    slack = regret.min(where=~tied, initial=slack)
    own, rival = np.repeat(plan.col[torn], tied.sum(axis=1)), sites[tied]
    if problem.has_room:  # node M stands for the room that is left
        top = np.flatnonzero(g >= -tie)
        roomy = top[plan.sum(axis=0)[top] < problem.limits[top] - 1e-12]
        own = np.concatenate([own, roomy, np.full(len(top), count)])
        rival = np.concatenate([rival, np.full(len(roomy), count), top])
    graph = sparse.coo_array((np.ones(len(own)), (own, rival)), shape=(count + 1, count + 1))
    groups, group = connected_components(graph, connection="strong")
    across = group[own] != group[rival]
    own, rival, depth = group[own[across]], group[rival[across]], np.zeros(groups)
    while (depth[rival] <= depth[own]).any():
        np.maximum.at(depth, rival, depth[own] + 1)
    return problem.levelled(g - slack / (2 * depth.max() + 2) * depth[group[:count]])
