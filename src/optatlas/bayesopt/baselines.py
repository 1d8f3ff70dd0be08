"""Searchers with no model."""

from typing import Any

import numpy as np

from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.search import Moves, crossover
from optatlas.bayesopt.space import Goal, Space
from optatlas.bayesopt.task import Task


class HillClimber(Campaign):
    """First-improvement hill climbing from the best run, restarting at each local optimum.

    It goes round one shuffled list of moves, so a move that failed is the last to be tried again.
    """

    def __init__(self, space: Space, goal: Goal = "min", seed: int = 0, **wishes: Any) -> None:
        super().__init__(space, goal, seed, **wishes)
        self._moves, self._since = Moves(space), 0
        self._order = self.rng.permutation(len(self._moves))

    def propose(self) -> np.ndarray:
        """The next untried neighbour of this climb's best point."""
        if len(self.gains) > self._since:
            best = self.points[self._since + self.gains[self._since :].argmax()]
            near = self.space.repair(self._moves.applied(best)[self._order], self.rng)
            if len(new := np.flatnonzero(self.is_new(near))):
                self._order = np.roll(self._order, -new[0] - 1)
                return near[new[0]]
            self._since = len(self.gains)
        return super().propose()


class Genetic(Campaign):
    """A steady-state genetic algorithm: uniform crossover among the best runs, one mutation."""

    def __init__(
        self, space: Space, goal: Goal = "min", seed: int = 0, *, parents: int = 2, **wishes: Any
    ) -> None:
        super().__init__(space, goal, seed, **wishes)
        self._moves, self._parents = Moves(space), parents

    def propose(self) -> np.ndarray:
        """An untried child."""
        if len(self.gains) >= self._parents and (self.space.sizes > 1).any():
            parents = self.points[np.argsort(-self.gains, kind="stable")[: self._parents]]
            children = self._moves.mutate(crossover(parents, 32, self.rng), self.rng)
            children = self.space.repair(children, self.rng)
            if len(children := children[self.is_new(children)]):
                return children[0]
        return super().propose()


def hill_climbing(task: Task) -> Campaign:
    """See :class:`HillClimber`."""
    return HillClimber(task.space, task.goal, task.seed, targets=task.targets)


def genetic(task: Task) -> Campaign:
    """See :class:`Genetic`."""
    return Genetic(task.space, task.goal, task.seed, targets=task.targets)


def random_search(task: Task) -> Campaign:
    """Random untried rows."""
    return Campaign(task.space, task.goal, task.seed, targets=task.targets)
