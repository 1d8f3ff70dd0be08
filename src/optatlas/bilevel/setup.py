"""What every learning method starts from: a task, its scales, and learners that run in it."""

from copy import deepcopy
from dataclasses import replace
from typing import Protocol

import numpy as np

from optatlas.bilevel import pendulum
from optatlas.bilevel.environments import Task
from optatlas.bilevel.models import Policy, Scales
from optatlas.bilevel.natural import NaturalLearner
from optatlas.bilevel.resuming import Resumable
from optatlas.bilevel.rollouts import Batch, blind, collect, draw_noise, gumbel
from optatlas.bilevel.settings import Training
from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed

MOST_FOR_LINEAR = 6
_SLOW, _SMOOTH, _FURTHER = 0.25, 0.9, 1.7


class Learner(Protocol):
    """A Gaussian or softmax policy, and the way it is improved."""

    @property
    def deviation(self) -> np.ndarray:
        """The standard deviation of the exploration, in scaled actions."""

    def policy(self) -> Policy:
        """The policy as it stands."""

    def improve(self, batch: Batch, rewards: np.ndarray, extra: np.ndarray, pace: float) -> None:
        """Ascend the return of ``rewards``, with ``extra`` added to the advantages."""


class Setup(Resumable):
    """A task with every null of the settings chosen, from batches of random actions.

    Attributes:
        first: The batch with the noise that was chosen.
        steps: The environment steps taken so far.
        rounds: How many times two batches fit into what is left of the budget.
    """

    kept = ("steps",)

    def __init__(self, task: Task, settings: Training, seed: int, device: str = "cpu") -> None:
        self.task, self.settings, self.seed, self.device = task, settings, seed, device
        self.count, self.lanes = settings.lanes, task.lanes
        if settings.fast and task.name == pendulum.NAME and task.limit >= pendulum.EPISODE:
            self.count, self.lanes = max(settings.batch // pendulum.EPISODE, 1), pendulum.Pendulums
        self.shape = (self.count, max(settings.batch // self.count, 2), blind(task).outputs)
        self.size, self.steps = self.shape[0] * self.shape[1], 0
        self.smoothing = settings.smoothing or 0.0
        self.first, self.scales = self._probe(self.smoothing)
        if settings.smoothing is None and self._change() < _SLOW:
            # In a slow system independent noise cancels out, and smooth noise may get further.
            first, scales = self._probe(_SMOOTH)
            if (scales.spread / self.scales.spread).max() > _FURTHER:
                self.smoothing, self.first, self.scales = _SMOOTH, first, scales
        small = task.observations <= MOST_FOR_LINEAR
        self.linear = settings.policy == "linear" or (settings.policy == "auto" and small)
        budget = settings.steps or (320_000 if self.linear else 640_000)
        self.rounds = (budget - self.steps) // (2 * self.size)
        if self.rounds < 1:
            least = self.steps + 2 * self.size
            raise InputError(f"steps: {budget:,} is too few; allow at least {least:,}")
        limit = self._limit() if self.lanes is task.lanes else task.limit
        self.discount = settings.discount or (0.97 if limit <= 200 else 0.99)
        wanted = settings.segment or int(np.clip(limit // 8, 25, 100))
        self.segment = min(wanted, limit, self.shape[1])

    def _probe(self, smoothing: float) -> tuple[Batch, Scales]:
        units, rng = blind(self.task), np.random.default_rng(derive_seed(self.seed, "probe"))
        lanes = self.lanes(self.count, derive_seed(self.seed, "probe"))
        noise = draw_noise(rng, self.shape, smoothing)
        batch = collect(lanes, lambda _, drawn: units.action(0.7 * drawn), noise)
        seen = batch.observations.reshape(self.size, -1)
        scales = Scales.of(seen, units.low, units.high, units.choices)
        self.steps += self.size
        return batch, scales if self.task.box is None else replace(scales, box=self.task.box)

    def _limit(self) -> int:
        """An environment may end its episodes at a fixed time without saying so beforehand."""
        pieces = self.first.pieces()
        ended = pieces[~self.first.goes_on.ravel()[pieces[:, 1] - 1]]
        lengths = np.diff(ended)[:, 0]
        fixed = len(ended) >= self.count and not np.ptp(lengths)
        return int(lengths.max()) if fixed or self.first.truncated.any() else self.task.limit

    def _change(self) -> float:
        """How far the fastest observation moves in a step, over its spread."""
        moves = (self.first.reached - self.first.observations) / self.scales.spread
        return float(np.sqrt((moves**2).mean((0, 1))).max())

    def pace(self, done: int) -> float:
        """The share of a full step to take after so many rounds: it falls in the second half."""
        return min(1.0, 0.2 + 1.6 * (1 - done / self.rounds))


class Agent(Resumable):
    """A learner with lanes of its own. All agents of a setup get the same starts and noise."""

    kept = ("lanes", "noise", "learner")

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.lanes = setup.lanes(setup.count, derive_seed(setup.seed, "lanes"))
        self.noise = np.random.default_rng(derive_seed(setup.seed, "noise"))
        rng = np.random.default_rng(derive_seed(setup.seed, "learner"))
        self.learner: Learner
        if setup.linear:
            self.learner = NaturalLearner(setup.scales, setup.discount, rng)
        else:
            from optatlas.bilevel.ppo import PpoLearner

            self.learner = PpoLearner(setup.scales, setup.discount, rng, setup.device)

    def policy(self) -> Policy:
        """The policy as it stands."""
        return replace(self.learner.policy(), shapes=self.setup.task.shapes)

    def run(self) -> Batch:
        """One batch of exploring."""
        policy, deviation = self.policy(), self.learner.deviation
        self.setup.steps += self.setup.size

        def act(seen: np.ndarray, noise: np.ndarray) -> np.ndarray:
            shift = gumbel(noise) if policy.scales.choices else deviation * noise
            return policy.scales.action(policy.mean(seen) + shift)

        return collect(
            self.lanes, act, draw_noise(self.noise, self.setup.shape, self.setup.smoothing)
        )

    def improve(
        self, batch: Batch, rewards: np.ndarray, done: int, extra: np.ndarray | None = None
    ) -> None:
        """One update after ``done`` rounds; ``rewards`` and ``extra`` have a value for each row."""
        shape = batch.rewards.shape
        extra = np.zeros(shape) if extra is None else extra.reshape(shape)
        self.learner.improve(batch, rewards.reshape(shape), extra, self.setup.pace(done))

    def follow(self, other: "Agent") -> None:
        """Start again from another agent's policy."""
        self.learner = deepcopy(other.learner)
