"""How promising each point is for one suggestion, given what is pending and what failed."""

import math
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from optatlas.bayesopt.gp import GaussianProcess
from optatlas.bayesopt.hypervolume import HypervolumeGain
from optatlas.bayesopt.rules import Belief, Rule, continuous_beta, grid_beta
from optatlas.bayesopt.space import Space
from optatlas.bayesopt.targets import Targets
from optatlas.core.errors import InputError

_JOINTLY_DRAWN, _LEADERS = 256, 5
_SEPARATION = 0.01
"""A suggestion differs from each pending or failed point by this share of some range."""
_MARGIN = 0.1
"""The reference point is below the front by this share of the front's extent."""
_STRAY, _EDGE = 2.0, 0.15
"""What it costs in the score to stray from the front's settings, and to sit at a range's end."""
_HOPE = 1e-12


class Modelled(Protocol):
    """What a score reads of an optimiser."""

    space: Space
    targets: Targets
    rule: Rule
    rng: np.random.Generator
    wide: list[int]
    points: np.ndarray
    results: np.ndarray
    pending: list[np.ndarray]
    failed: list[np.ndarray]

    @property
    def gains(self) -> np.ndarray:
        """The runs' results, where more is better."""

    @property
    def modelled(self) -> list[str]:
        """The targets that have a model."""

    @property
    def repeating(self) -> bool:
        """Whether tried rows compete with the untried ones."""

    def model(self, target: str | None = None) -> GaussianProcess:
        """A target's model."""

    def is_new(self, points: np.ndarray) -> np.ndarray:
        """Which points may be suggested."""


class Acquisition:
    """What the scores of one target and of several share.

    Attributes:
        leaders: The best runs, to search from.
    """

    leaders: np.ndarray

    def __init__(self, optimizer: Modelled) -> None:
        self._optimizer, space = optimizer, optimizer.space
        unread = np.array([*optimizer.failed, *optimizer.pending]).reshape(-1, len(space))
        self._unread, self._repeats = space.scaled(unread), optimizer.repeating

    def _believed(self, model: GaussianProcess, mediocre: float) -> GaussianProcess:
        """A failure may be an accident, so it counts as mediocre and not as the worst."""
        for i, point in enumerate(self._unread):
            model = model.believing(
                point, mediocre if i < len(self._optimizer.failed) else math.inf
            )
        return model

    def _belief(self, model: GaussianProcess, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where runs may be repeated, only the doubt that one noisy reading removes counts."""
        mean, sd = model.predict(scaled)
        return mean, sd * sd / np.hypot(sd, model.noise_sd) if self._repeats else sd

    def smooth(self, scaled: np.ndarray) -> np.ndarray:
        """Scores of scaled points, in standard units so that no tolerance depends on the user's."""
        raise NotImplementedError

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Likewise for points, with minus infinity for those that may not be suggested."""
        space = self._optimizer.space
        scaled, new = space.scaled(points), self._optimizer.is_new(points)
        if not space.finite:
            for point in self._unread:
                new &= np.abs(scaled - point).max(1) >= _SEPARATION
        return np.where(new, self.smooth(scaled), -math.inf)

    def is_random(self, points: np.ndarray) -> bool:
        """Whether the rule draws its scores, and so has no slope to climb."""
        scaled = self._optimizer.space.scaled(points)
        return not np.array_equal(self.smooth(scaled), self.smooth(scaled))


class RuleScore(Acquisition):
    """The optimiser's rule, for one target."""

    def __init__(self, optimizer: Modelled) -> None:
        super().__init__(optimizer)
        space, gains, fitted = optimizer.space, optimizer.gains, optimizer.model().fitted()
        self.leaders = optimizer.points[np.argsort(-fitted, kind="stable")[:_LEADERS]]
        self._model = self._believed(optimizer.model(), float(np.median(gains)))
        self._best = float(np.append(fitted, self._model.predict(self._unread)[0]).max())
        self._centre, self._scale = gains.mean(), gains.std()
        step = len(gains) + len(self._unread) + 1
        if space.finite:
            size = (
                np.log(space.sizes).sum() if space.listed is None else math.log(len(space.listed))
            )
            self._beta = grid_beta(step, 1) + 2 * size
        else:  # stand-ins for the unknown constants: a = 1, and b = 2 / the prior's length
            self._beta = continuous_beta(step, len(space), a=1, b=4 / math.sqrt(len(space)))

    def smooth(self, scaled: np.ndarray) -> np.ndarray:
        """See :class:`Acquisition`."""
        mean, sd = self._belief(self._model, scaled)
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

    def may_win(self, points: np.ndarray) -> np.ndarray:
        """Which points are predicted to be within one standard deviation of the best, or above."""
        mean, sd = self._model.predict(self._optimizer.space.scaled(points))
        return mean + sd > self._best


class FrontScore(Acquisition):
    """The logarithm of the expected gain in hypervolume, times the chance to meet requirements.

    The front is that of the posterior means, which discounts luck and fills in missing results.
    """

    def __init__(self, optimizer: Modelled) -> None:
        super().__init__(optimizer)
        space, names = optimizer.space, optimizer.modelled
        self._targets = targets = Targets({t.name: t for t in optimizer.targets if t.name in names})
        results = optimizer.results[:, list(map(optimizer.targets.index, names))]
        self._models = [self._believed(optimizer.model(name), math.inf) for name in names]
        self._scales = np.nanstd(results, 0)
        self._failed = self._unread[: len(optimizer.failed)]
        counted = np.vstack([optimizer.points, *optimizer.pending])
        means = self._beliefs(space.scaled(counted))[0]
        # A run that is known to break the space's rules is no rival to those that keep them.
        allowed = space.allows(counted)
        chosen = allowed if allowed.any() else ~allowed
        counted, means = counted[chosen], means[chosen]
        on_front, merit = targets.front(means), targets.merit(means)
        ranked = np.argsort(-merit - optimizer.rng.random(len(merit)) * on_front)
        self.leaders = counted[ranked[: min(max(on_front.sum(), _LEADERS), 4 * _LEADERS)]]
        self._near, self._numeric = space.scaled(self.leaders), optimizer.wide
        self._gain = self._hypervolume(means, on_front) if targets.goals else None

    def _hypervolume(self, means: np.ndarray, on_front: np.ndarray) -> HypervolumeGain:
        targets = self._targets
        goals, scales = [targets[i] for i in targets.goals], self._scales[targets.goals]
        utilities = targets.utilities(means)
        front = utilities[on_front]
        known = front if len(front) else utilities
        reference = known.min(0) - _MARGIN * np.maximum(np.ptp(known, axis=0), scales)
        ceiling = utilities.max(0) + 1e3 * scales
        for j, goal in enumerate(goals):
            bound = 0 if goal.goal == "near" else goal.utility(np.array(goal.bounds)).max()
            ceiling[j] = min(ceiling[j], max(bound, reference[j] + _MARGIN * scales[j]))
        self._unit = scales.prod()
        return HypervolumeGain(goals, np.minimum(front, ceiling), reference, ceiling)

    def _beliefs(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, sd = np.array([self._belief(m, scaled) for m in self._models]).transpose(1, 2, 0)
        return mean * [target.sign for target in self._targets], sd

    def smooth(self, scaled: np.ndarray) -> np.ndarray:
        """See :class:`Acquisition`."""
        (mean, sd), goals = self._beliefs(scaled), self._targets.goals
        # Where nothing is likely to help, the least known point comes first.
        doubt = (sd / self._scales).mean(1)
        gains = self._gain(mean[:, goals], sd[:, goals]) / self._unit if self._gain else doubt**0.1
        scores = np.log(gains + _HOPE * doubt)
        for i, target in enumerate(self._targets):
            if target.required:
                miss = target.shortfall(mean[:, i]) / sd[:, i]
                scores += np.log(target.chance(mean[:, i], sd[:, i]) + _HOPE / (1 + miss**2))
        # A factor that a few runs show no effect of would be sent to its ends, and teach nothing.
        numbers, near = scaled[:, self._numeric], self._near[:, self._numeric]
        if len(self._numeric):
            scores -= _STRAY * cdist(numbers, near, "sqeuclidean").min(1)
            scores -= _EDGE * ((2 * numbers - 1) ** 4).sum(1)
        if len(self._failed):
            scores += np.log(1 - 0.99 * self._models[0].likeness(scaled, self._failed)).sum(1)
        return scores

    def is_random(self, points: np.ndarray) -> bool:
        """See :class:`Acquisition`."""
        return False
