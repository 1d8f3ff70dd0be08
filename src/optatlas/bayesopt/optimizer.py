"""Bayesian optimisation by ask and tell, in categorical, ordered, numeric and mixed spaces."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from optatlas.bayesopt.acquisition import Acquisition, FrontScore, RuleScore
from optatlas.bayesopt.campaign import Campaign, SpaceUsedUp
from optatlas.bayesopt.gp import GaussianProcess
from optatlas.bayesopt.kernels import KernelFactory, hamming_kernel
from optatlas.bayesopt.rules import Rule, expected_improvement
from optatlas.bayesopt.search import POPULATION, Moves, ascend, evolve, polish, refine, sobol
from optatlas.bayesopt.space import Goal, Row, Space
from optatlas.bayesopt.surrogate import Surrogate
from optatlas.bayesopt.trust import Schedule, TrustRegion, untested_changes
from optatlas.core.errors import InputError

_HEAT, _SCHEDULE = hamming_kernel(), Schedule()
_SOBOL_POINTS, _POLISHED, _DESIGNED = 2048, 8, 512
_NOISY = 0.2
"""A campaign is noisy if replicates differ by this share of the spread of all its results."""


@dataclass(frozen=True)
class Recommendation:
    """The tried row with the best posterior mean, which need not be the best noisy reading."""

    row: Row
    mean: float
    sd: float
    reading: float
    """The mean of its readings."""
    acceptable: bool = True
    """False if no run is predicted to meet every requirement, and this one only comes nearest."""


class Optimizer(Campaign):
    """Suggests experiments from a Gaussian process of the runs so far.

    Args:
        space: What may be tried.
        goal: Whether results should be high or low.
        seed: The seed of every random choice.
        targets: In place of ``goal``, what is wanted of each result by name: ``"max"``, ``"min"``,
            or a mapping with ``goal`` or ``near``, ``at_least``, ``at_most`` and ``bounds``.
        replicates: Whether a tried row may be suggested again. With ``"auto"`` it may once
            replicates have shown much noise, or no other row is left.
        rule: The acquisition rule for one high or low target. Others get expected hypervolume.
        kernel: Builds the kernel; by default heat kernels for labels and Matern 5/2 for numbers.
        trust: How suggestions keep near the best run, for one target; None searches everywhere.
        initial: Runs in the starting design; by default twice the factors, from 5 to 20.
        generations: Generations of the genetic search for each suggestion.

    Attributes:
        wide: The positions of the numeric factors that have many values.
    """

    def __init__(
        self,
        space: Space,
        goal: Goal = "min",
        seed: int = 0,
        *,
        targets: Mapping[str, Any] | None = None,
        replicates: bool | Literal["auto"] = False,
        rule: Rule = expected_improvement,
        kernel: KernelFactory = _HEAT,
        trust: Schedule | None = _SCHEDULE,
        initial: int | None = None,
        generations: int = 10,
    ) -> None:
        super().__init__(space, goal, seed, targets=targets)
        if replicates not in (True, False, "auto"):
            raise InputError(f"replicates should be true, false or auto, not {replicates!r}")
        self.replicates = replicates
        self.rule, self.kernel, self.generations = rule, kernel, generations
        self.initial = min(max(5, 2 * len(space)), 20) if initial is None else initial
        self._moves = Moves(space)
        self.wide = [i for i in space.numeric if not self._moves.local[i]]
        bounded = self.targets.plain and self._moves.local.any()
        self._region = TrustRegion(space, trust) if trust and bounded else None
        self._probes = trust.probes if trust and bounded else 0
        self._surrogates = [Surrogate(space, seed, smooth=bool(self.wide)) for _ in self.targets]

    @property
    def modelled(self) -> list[str]:
        """The targets whose results differ, so that there is something to learn from."""
        low = np.fmin.reduce(self.results, initial=math.inf)
        varies = np.fmax.reduce(self.results, initial=-math.inf) > low
        return [name for name, own in zip(self.targets.names, varies, strict=True) if own]

    @property
    def has_model(self) -> bool:
        """Whether there are results that differ, and so something to learn from."""
        return bool(self.modelled)

    def model(self, target: str | None = None) -> GaussianProcess:
        """A target's Gaussian process on scaled points, by default the first's, brought up to date.

        That of a target which should be low is fitted to minus its results.
        """
        own = self.targets[i := 0 if target is None else self.targets.index(target)]
        if own.name not in self.modelled:
            raise InputError("a model needs two runs with different results")
        known = ~np.isnan(values := own.sign * self.results[:, i])
        return self._surrogates[i].of(self.kernel, self.points[known], values[known])

    def predict(
        self, rows: Iterable[Mapping[str, Any]], target: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predict the function at some rows.

        Args:
            rows: Each maps every factor's name to its setting.
            target: Which result to predict; by default the first.

        Returns:
            The posterior mean [rows] and standard deviation [rows], in the results' unit and
            within their bounds.

        Raises:
            InputError: There are not yet two runs with different results.
        """
        own = self.targets[0 if target is None else self.targets.index(target)]
        mean, sd = self.model(target).predict(self.space.scaled(self.space.encode(rows)))
        return own.bounded(own.sign * mean, sd)

    def best(self) -> Recommendation:
        """Recommend the run with the best posterior mean.

        With several targets it is a balanced one on the front, and the figures are the first's.

        Returns:
            Its row, the posterior mean and deviation there, and the mean of its readings.

        Raises:
            InputError: No run has a result yet.
        """
        if not len(self.results):
            raise InputError("no run has a result yet")
        means = self.results.copy()
        for i in map(self.targets.index, self.modelled):
            model = self.model(self.targets.names[i])
            means[:, i] = self.targets[i].sign * model.mean(self.space.scaled(self.points))
        chosen = self.targets.merit(means).argmax()
        point, acceptable = self.points[chosen], bool(self.targets.acceptable(means)[chosen])
        row, readings = self.space.decode(point), self.results[(self.points == point).all(1), 0]
        readings = readings[~np.isnan(readings)]
        reading = float(readings.mean()) if len(readings) else math.nan
        if self.targets.names[0] not in self.modelled:
            return Recommendation(row, reading, math.nan, reading, acceptable)
        mean, sd = self.predict([row])
        return Recommendation(row, float(mean[0]), float(sd[0]), reading, acceptable)

    @property
    def repeating(self) -> bool:
        """Whether tried rows compete with the untried ones."""
        if self.replicates != "auto":
            return bool(self.replicates)
        for name in self.modelled:
            known = ~np.isnan(values := self.results[:, self.targets.index(name)])
            values = values[known]
            at = np.unique(self.points[known], axis=0, return_inverse=True)[1]
            scatter = ((values - (np.bincount(at, values) / np.bincount(at))[at]) ** 2).sum()
            if scatter > _NOISY**2 * values.var() * max(len(values) - at.max() - 1, 1):
                return True
        return False

    def repeatable(self) -> np.ndarray:
        """The tried points that are allowed and not pending, if replicates are."""
        points, space = np.unique(self.points, axis=0), self.space
        if not self.replicates:
            return points[:0]
        pending = {point.tobytes() for point in self.pending}
        keys = [point.tobytes() for point in points]
        free = [k not in pending and (space.listed is None or k in self._positions) for k in keys]
        return points[np.array(free, bool) & space.allows(points) & space.on_steps(points)]

    def propose(self) -> np.ndarray:
        """A point of the starting design, or the one that scores highest."""
        runs = len(self.results) + len(self.pending) + len(self.failed)
        try:
            if runs < self.initial or not self.has_model:
                return self._design(runs)
            acquisition = self._acquisition()
            points, scores = self._candidates(acquisition)
        except SpaceUsedUp:
            if not len(again := self.repeatable()):
                raise
            if not self.has_model:
                return again[np.argmin([(self.points == own).all(1).sum() for own in again])]
            return again[self._acquisition().smooth(self.space.scaled(again)).argmax()]
        if self.repeating and len(again := self.repeatable()):
            points = np.vstack([points[scores.argmax()], again])
            scores = acquisition.smooth(self.space.scaled(points))
        return points[scores.argmax()]

    def _acquisition(self) -> Acquisition:
        return RuleScore(self) if self.targets.plain else FrontScore(self)

    def _candidates(self, acquisition: Acquisition) -> tuple[np.ndarray, np.ndarray]:
        """Untried points that include the most promising, and their scores."""
        if self.space.listed is not None:
            points = self.untried()
            tried = np.vstack([self.points, *self.pending, *self.failed])
            if self._probes and len(tried) % self._probes == 0:
                near = untested_changes(points, acquisition.leaders[0], tried)
                points = points[near] if len(near) else points
            return points, acquisition.smooth(self.space.scaled(points))
        scores = acquisition(points := self._search(acquisition))
        if scores.max() == -math.inf:  # the ball is used up, or all that was found is forbidden
            scores = acquisition(points := self.untried())
        return points, scores

    def _design(self, runs: int) -> np.ndarray:
        """Sobol points for numbers; otherwise the row least like those taken."""
        space = self.space
        if len(self.wide) == len(space) and space.listed is None and not space.entangled:
            point = space.draw(sobol(runs + 1, len(space), self.seed)[-1:])
            if self.is_new(point)[0]:
                return point[0]
        points = self.rng.permutation(self.untried())[:_DESIGNED]
        scaled, likeness = space.scaled(points), np.zeros(len(points))
        reach = np.where(self._moves.local, 1e-9, 0.25)
        for taken in space.scaled(np.vstack([self.points, *self.pending, *self.failed])):
            alike = np.maximum(1 - np.abs(scaled - taken) / reach, 0)
            for i, graph in space.graphs.items():
                levels = scaled[:, i].astype(int), taken[[i]].astype(int)
                alike[:, i] = graph.heat(graph.time, *levels)[:, 0]
            # Squared, so that pairs of levels are balanced as well as single ones.
            likeness += alike.sum(1) ** 2
        return points[likeness.argmin()]

    def _search(self, acquisition: Acquisition) -> np.ndarray:
        """The most promising points of a space that is too large to list."""
        space, rng = self.space, self.rng
        leaders = acquisition.leaders
        if space.entangled:
            leaders = space.repair(self._moves.nudge(leaders, 0.02, rng), rng)
            seeds = np.vstack([leaders, space.sample(2 * POPULATION, rng)])
            return refine(acquisition, space, self._moves, seeds, rng)
        if len(self.wide) == len(space):
            points = space.draw(sobol(_SOBOL_POINTS, len(space), rng))
            if not self.targets.plain:  # the gaps in a front are too thin for Sobol points to find
                near = self._moves.nudge(np.resize(leaders, (_DESIGNED, len(space))), 0.1, rng)
                points = np.vstack([points[:_DESIGNED], near])
            points = points[np.argsort(-acquisition(points))[:_POLISHED]]
            starts = np.vstack([points, leaders[:2]])
        else:
            radius = len(space)
            if self._region and isinstance(acquisition, RuleScore):
                self._region.update(self.points, self.gains, self.initial)
                if self._region.centre is None:
                    return self._restart(self._region.finished)
                radius = self._region.radius
                leaders = np.vstack([self.points[self._region.centre], leaders])
                if radius == 1 and not self.wide:
                    near = self._moves.neighbours(leaders[0])
                    if len(near := near[self.is_new(near)]):
                        fresh = self._region.freshest(near, leaders[0])
                        return near[fresh | acquisition.may_win(near)]
                    radius = 3
            seeds = np.vstack([leaders, space.sample(POPULATION // 4, rng)])
            points = evolve(acquisition, self._moves, seeds, radius, self.generations, rng)
            points[0] = ascend(acquisition, self._moves, points[0], leaders[0], radius)
            starts = points[:_POLISHED]
        if not self.wide or acquisition.is_random(starts):
            return points
        return np.vstack([polish(acquisition.smooth, space, starts, self.wide), points])

    def _restart(self, centres: list[int]) -> np.ndarray:
        """A new centre: the best confidence bound under a model of earlier regions' best runs."""
        space = self.space
        model = GaussianProcess(self.kernel(space, len(centres), self.rng))
        model.fit(space.scaled(self.points[centres]), self.gains[centres])
        points = np.vstack([self.untried(), space.sample(min(100 * len(space), 5000), self.rng)])
        mean, sd = model.predict(space.scaled(points))
        return points[[(mean + 2 * sd).argmax()]]
