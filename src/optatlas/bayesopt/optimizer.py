"""Bayesian optimisation by ask and tell, in categorical, ordered, numeric and mixed spaces."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.gp import GaussianProcess
from optatlas.bayesopt.kernels import KernelFactory, hamming_kernel
from optatlas.bayesopt.rules import Belief, Rule, continuous_beta, expected_improvement, grid_beta
from optatlas.bayesopt.search import POPULATION, Moves, ascend, evolve, polish, sobol
from optatlas.bayesopt.space import Goal, Row, Space
from optatlas.bayesopt.trust import Schedule, TrustRegion
from optatlas.core.errors import InputError

_HEAT, _SCHEDULE = hamming_kernel(), Schedule()
_SOBOL_POINTS, _POLISHED, _JOINTLY_DRAWN = 2048, 8, 256
_WARM_STEPS, _COLD_GROWTH = 15, 1.5
_SEPARATION = 0.01
"""A suggestion differs from each pending or failed point by this share of some range."""


@dataclass(frozen=True)
class Recommendation:
    """The tried row with the best posterior mean, which need not be the best noisy reading."""

    row: Row
    mean: float
    sd: float
    reading: float
    """The mean of its readings."""


class Optimizer(Campaign):
    """Suggests experiments from a Gaussian process of the runs so far.

    Args:
        space: What may be tried.
        goal: Whether results should be high or low.
        seed: The seed of every random choice.
        rule: The acquisition rule.
        kernel: Builds the kernel; by default heat kernels for labels and Matern 5/2 for numbers.
        trust: The trust region's schedule, for spaces too large to list; None searches everywhere.
        initial: Runs in the starting design; by default twice the factors, from 5 to 20.
        generations: Generations of the genetic search for each suggestion.
    """

    def __init__(
        self,
        space: Space,
        goal: Goal = "min",
        seed: int = 0,
        *,
        rule: Rule = expected_improvement,
        kernel: KernelFactory = _HEAT,
        trust: Schedule | None = _SCHEDULE,
        initial: int | None = None,
        generations: int = 10,
    ) -> None:
        super().__init__(space, goal, seed)
        self.rule, self.kernel, self.generations = rule, kernel, generations
        self.initial = min(max(5, 2 * len(space)), 20) if initial is None else initial
        self._moves = Moves(space)
        self._wide = [i for i in space.numeric if not self._moves.local[i]]
        bounded = trust is not None and self._moves.local.any()
        self._region = TrustRegion(space, trust) if trust and bounded else None
        self._model: GaussianProcess | None = None
        self._conditioned = self._fitted = self._cold = 0

    @property
    def has_model(self) -> bool:
        """Whether there are results that differ, and so something to learn from."""
        return len(self.gains) > 1 and bool(np.ptp(self.gains) > 0)

    def model(self) -> GaussianProcess:
        """The Gaussian process of ``gains`` on scaled points, brought up to date."""
        if not self.has_model:
            raise InputError("a model needs two runs with different results")
        points, runs = self.space.scaled(self.points), len(self.gains)
        small = self.space.listed is not None or self._wide
        if self._model is None or runs - self._fitted >= max(2 if small else 5, runs // 50):
            kernel = self.kernel(self.space, runs, np.random.default_rng([self.seed, runs, 1]))
            old, model = self._model, GaussianProcess(kernel, 1e-6 if self._wide else 1e-5)
            if old and len(old.theta) == len(model.theta) and runs < _COLD_GROWTH * self._cold:
                self._model = model.fit(points, self.gains, _WARM_STEPS, old.theta)
            else:  # now and then a fresh start, to leave a mode that few runs led into
                self._model, self._cold = model.fit(points, self.gains), runs
            self._fitted = runs
        elif runs > self._conditioned:
            self._model.condition(points, self.gains)
        self._conditioned = runs
        return self._model

    def predict(self, rows: Iterable[Mapping[str, Any]]) -> tuple[np.ndarray, np.ndarray]:
        """Predict the function at some rows.

        Args:
            rows: Each maps every factor's name to its setting.

        Returns:
            The posterior mean [rows] and standard deviation [rows], in the results' unit.

        Raises:
            InputError: There are not yet two runs with different results.
        """
        mean, sd = self.model().predict(self.space.scaled(self.space.encode(rows)))
        return self.sign * mean, sd

    def best(self) -> Recommendation:
        """Recommend the run with the best posterior mean.

        Returns:
            Its row, the posterior mean and deviation there, and the mean of its readings.

        Raises:
            InputError: No run has a result yet.
        """
        if not len(self.gains):
            raise InputError("no run has a result yet")
        point = self.points[self.model().fitted().argmax() if self.has_model else 0]
        row = self.space.decode(point)
        reading = self.sign * float(self.gains[(self.points == point).all(1)].mean())
        if not self.has_model:
            return Recommendation(row, reading, math.nan, reading)
        mean, sd = self.predict([row])
        return Recommendation(row, float(mean[0]), float(sd[0]), reading)

    def propose(self) -> np.ndarray:
        """A point of the starting design, or the one that the rule scores highest."""
        runs = len(self.gains) + len(self.pending) + len(self.failed)
        if runs < self.initial or not self.has_model:
            return self._design(runs)
        acquisition = _Acquisition(self, runs + 1)
        if self.space.listed is not None:
            points = self.untried()
            return points[acquisition.smooth(self.space.scaled(points)).argmax()]
        points = self._search(acquisition)
        scores = acquisition(points)
        if scores.max() == -math.inf:  # the ball is used up, or all that was found is forbidden
            points = self.untried()
            scores = acquisition(points)
        return points[scores.argmax()]

    def _design(self, runs: int) -> np.ndarray:
        """Sobol points for numbers; otherwise the row least like those taken."""
        space = self.space
        if len(self._wide) == len(space) and space.listed is None:
            point = space.draw(sobol(runs + 1, len(space), self.seed)[-1:])
            if self.is_new(point)[0]:
                return point[0]
        points = self.rng.permutation(self.untried())[:512]
        scaled, likeness = space.scaled(points), np.zeros(len(points))
        reach = np.where(self._moves.local, 1e-9, 0.25)
        for taken in space.scaled(np.vstack([self.points, *self.pending, *self.failed])):
            # Squared, so that pairs of levels are balanced as well as single ones.
            likeness += np.maximum(1 - np.abs(scaled - taken) / reach, 0).sum(1) ** 2
        return points[likeness.argmin()]

    def _search(self, acquisition: "_Acquisition") -> np.ndarray:
        """The most promising points of a space that is too large to list."""
        space, rng = self.space, self.rng
        leaders = self.points[np.argsort(-self.model().fitted(), kind="stable")[:5]]
        if len(self._wide) == len(space):
            points = space.draw(sobol(_SOBOL_POINTS, len(space), rng))
            points = points[np.argsort(-acquisition(points))[:_POLISHED]]
            starts = np.vstack([points, leaders[:2]])
        else:
            radius = len(space)
            if self._region:
                self._region.update(self.points, self.gains, self.initial)
                if self._region.centre is None:
                    return self._restart(self._region.finished)
                radius = self._region.radius
                leaders = np.vstack([self.points[self._region.centre], leaders])
                if radius == 1 and not self._wide:
                    near = self._moves.neighbours(leaders[0])
                    if len(near := near[self.is_new(near)]):
                        fresh = self._region.freshest(near, leaders[0])
                        return near[fresh | acquisition.may_win(near)]
                    radius = 3
            seeds = np.vstack([leaders, space.sample(POPULATION // 4, rng)])
            points = evolve(acquisition, self._moves, seeds, radius, self.generations, rng)
            points[0] = ascend(acquisition, self._moves, points[0], leaders[0], radius)
            starts = points[:_POLISHED]
        if not self._wide or acquisition.is_random(starts):
            return points
        return np.vstack([polish(acquisition.smooth, space, starts, self._wide), points])

    def _restart(self, centres: list[int]) -> np.ndarray:
        """A new centre: the best confidence bound under a model of earlier regions' best runs."""
        space = self.space
        model = GaussianProcess(self.kernel(space, len(centres), self.rng))
        model.fit(space.scaled(self.points[centres]), self.gains[centres])
        points = np.vstack([self.untried(), space.sample(min(100 * len(space), 5000), self.rng)])
        mean, sd = model.predict(space.scaled(points))
        return points[[(mean + 2 * sd).argmax()]]


class _Acquisition:
    """The rule's score for one suggestion, given what is pending and what failed."""

    def __init__(self, optimizer: Optimizer, step: int) -> None:
        self._optimizer, space = optimizer, optimizer.space
        model, gains = optimizer.model(), optimizer.gains
        self._best = float(model.fitted().max())
        unread = np.array([*optimizer.failed, *optimizer.pending]).reshape(-1, len(space))
        self._unread = space.scaled(unread)
        for i, point in enumerate(self._unread):
            # A failure may be an accident, so it counts as mediocre and not as the worst.
            at_most = float(np.median(gains)) if i < len(optimizer.failed) else math.inf
            model = model.believing(point, at_most)
        if len(unread):
            self._best = max(self._best, float(model.predict(self._unread)[0].max()))
        self._model, self._centre, self._scale = model, gains.mean(), gains.std()
        if space.finite:
            size = (
                np.log(space.sizes).sum() if space.listed is None else math.log(len(space.listed))
            )
            self._beta = grid_beta(step, 1) + 2 * size
        else:  # stand-ins for the unknown constants: a = 1, and b = 2 / the prior's length
            self._beta = continuous_beta(step, len(space), a=1, b=4 / math.sqrt(len(space)))

    def smooth(self, scaled: np.ndarray) -> np.ndarray:
        """Scores of scaled points, in standard units so that no tolerance depends on the user's."""
        mean, sd = self._model.predict(scaled)
        mean, sd = (mean - self._centre) / self._scale, sd / self._scale
        rng = self._optimizer.rng

        def draw() -> np.ndarray:
            values, hopeful = mean.copy(), np.argsort(-mean - 2 * sd)[:_JOINTLY_DRAWN]
            values[hopeful] = (self._model.draw(scaled[hopeful], rng) - self._centre) / self._scale
            return values

        best = (self._best - self._centre) / self._scale
        scores = np.asarray(self._optimizer.rule(Belief(mean, sd, best, self._beta, rng, draw)))
        if scores.shape != mean.shape:
            raise InputError(f"a rule must return one score a point, not shape {scores.shape}")
        return scores

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Likewise for points, with minus infinity for those that may not be suggested."""
        space = self._optimizer.space
        scaled, new = space.scaled(points), self._optimizer.is_new(points)
        if not space.finite:
            for point in self._unread:
                new &= np.abs(scaled - point).max(1) >= _SEPARATION
        return np.where(new, self.smooth(scaled), -math.inf)

    def may_win(self, points: np.ndarray) -> np.ndarray:
        """Which points are predicted to be within one standard deviation of the best, or above."""
        mean, sd = self._model.predict(self._optimizer.space.scaled(points))
        return mean + sd > self._best

    def is_random(self, points: np.ndarray) -> bool:
        """Whether the rule draws its scores, and so has no slope to climb."""
        scaled = self._optimizer.space.scaled(points)
        return not np.array_equal(self.smooth(scaled), self.smooth(scaled))
