"""What the stochastic solvers share: their start, their scales and their loop over samples."""

from collections.abc import Iterator

import numpy as np

from optatlas.core.checkpoints import Loop
from optatlas.core.seeds import derive_seed
from optatlas.transport.bans import capped
from optatlas.transport.cells import cost_matrix, meeting_at, paired_costs
from optatlas.transport.quality import mass_error, noise_floor
from optatlas.transport.semidiscrete import Effort, Problem
from optatlas.transport.sources import Stream

SINGLE_PRECISION_GAP = 2e-5
"""float32 is used where the median gap between the two best sites is this share of the range."""
PATH_STEPS = 8


def power_of_two(count: float) -> int:
    """The least power of two that is at least ``count``."""
    return 1 << max(int(np.ceil(count)) - 1, 0).bit_length()


class Start:
    """Potentials to start from, and the problem's scales, all in the user's units.

    The sites are shifted and scaled onto the source, and each moved site is put in its own cell.
    For p = 2 the cells are then the Voronoi cells of the moved sites, so few are empty. On a line
    the cells start at the quantiles of a sample.

    Attributes:
        potentials: The start; 0 for a cost that is a function.
        gap: The median gap between a point's two best scores.
        spread: The usual size of a difference between two sites' costs.
        cells: What assigns points, in float32 where that resolves the gaps.
    """

    def __init__(self, problem: Problem, device: str = "cpu") -> None:
        problem.refuse_ceilings()
        sites, cost, weights = problem.sites, problem.cost, problem.weights
        pilot = np.clip(problem.pilot, *np.quantile(problem.pilot, [0.005, 0.995], axis=0))
        middle = weights @ sites
        of_source = float(pilot.var(axis=0).sum())
        of_sites = float(weights @ ((sites - middle) ** 2).sum(axis=1))
        self.potentials = np.zeros(problem.count)
        if not callable(cost) and problem.dimension == 1:
            order = np.argsort(sites[:, 0])
            drawn = problem.source.draw(64 * problem.count, np.random.default_rng(0))
            meets = np.quantile(drawn, np.cumsum(weights[order])[:-1].clip(max=1), axis=0)
            self.potentials[order] = meeting_at(meets, sites[order], cost)
        elif not callable(cost) and of_sites:
            offsets = sites - middle
            step = np.sqrt(of_source / of_sites) * offsets / PATH_STEPS
            x = np.broadcast_to(problem.center, sites.shape)
            for i in range(PATH_STEPS):  # integrates the source's potential from the centre
                y = middle + (i + 0.5) / PATH_STEPS * offsets
                self.potentials += paired_costs(x, y, cost) - paired_costs(x + step, y, cost)
                x = x + step
            self.potentials += paired_costs(x, sites, cost)
            self.potentials -= self.potentials.mean()

        self.costs = capped(cost_matrix(pilot[:128], sites, cost), 0)
        """[128, M], at pilot points."""
        if cost == 2:
            self.spread = float(np.sqrt(of_source * of_sites / problem.dimension))
        else:
            self.spread = float(np.median((self.costs - self.costs.mean(axis=0)).std(axis=1)) / 2)
        self.spread = self.spread or float(np.ptp(self.costs)) or 1.0
        cells = problem.cells()
        gaps = cells.best_two(cells.lift(problem.pilot), self.potentials)[2]
        gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
        self.gap = float(np.median(gaps)) if len(gaps) else self.spread
        size = self.spread if cost == 2 else float(np.median(np.abs(self.costs).max(axis=1)))
        single = self.gap > SINGLE_PRECISION_GAP * size and 1e-12 < size < 1e24
        self.cells = problem.cells(single=single, device=device)


class Blocks:
    """The blocks of samples of one run, until the budget or the tolerance is met.

    ``average`` is what the tolerance is tested on. It and the other ``state``, arrays that the
    solver changes in place, are checkpointed.
    """

    def __init__(
        self,
        problem: Problem,
        effort: Effort,
        size: int,
        *,
        sobol: bool = True,
        average: np.ndarray,
        **state: object,
    ) -> None:
        self.problem, self.effort, self.average = problem, effort, average
        self.stream = Stream(problem.source, size, derive_seed(effort.seed, "fit"), sobol=sobol)
        self.count = -(-effort.budget(problem) // size) if problem.count > 1 else 0
        self.samples = self.count * size
        self._loop = Loop(self.count, "block of samples", average=average, **state)

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        tolerance, weights = self.effort.tolerance, self.problem.weights
        for number in self._loop:
            yield number, self.stream[number]
            drawn = (number + 1) * self.stream.size
            if tolerance and (number + 1).bit_count() == 1:
                needed = int((noise_floor(weights, 1) / tolerance) ** 2) + 1
                seed = derive_seed(self.effort.seed, "stop", number)
                affordable = needed <= 4 * drawn
                if affordable and mass_error(self.problem, self.average, needed, seed) <= tolerance:
                    self.samples = drawn
                    return
