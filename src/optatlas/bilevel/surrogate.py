"""An environment fitted to logged episodes, for when the real one is not at hand."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree

from optatlas.bilevel.environments import Outcome, Task
from optatlas.bilevel.natural import Sines, solve_damped
from optatlas.bilevel.offline import log_scales
from optatlas.bilevel.records import Log
from optatlas.bilevel.resuming import Resumable
from optatlas.core.errors import InputError

EPISODE, FEATURES, FEWEST, MOST = 100, 256, 50, 100_000


class Surrogate:
    """Ridge regression of a step's change on random features of its observation and action.

    States stay within the logged range, and a step terminates if the nearest logged one did.

    Attributes:
        explained: For each observation, the share of its change's variance that is predicted on
            the last fifth of the steps, which the fit had not yet seen.
    """

    def __init__(self, log: Log, seed: int = 0) -> None:
        rng, self.scales = np.random.default_rng(seed), log_scales(log)
        self.states = log.rows[:, : len(log.observations)]
        self.range = np.array([self.states.min(0), self.states.max(0)])
        steps = np.setdiff1d(np.arange(len(log.rows)), log.pieces[:, 1] - 1)
        if len(steps) < FEWEST:
            raise InputError(
                f"the trajectories have {len(steps)} pairs of successive steps, too few to learn "
                f"how the system moves; log at least {FEWEST}, or name its environment with env"
            )
        steps = np.sort(rng.permutation(steps)[:MOST])
        inputs = self.scales.inputs(log.rows)[:, :-1]
        self.features = Sines(inputs.shape[1], FEATURES, rng)
        x, y = self.features(inputs[steps]).astype(float), np.diff(self.states, axis=0)[steps]
        cut, fits = len(steps) * 4 // 5, {}
        gram, moment, spread = x[:cut].T @ x[:cut], x[:cut].T @ y[:cut], y[cut:].var(0) + 1e-30
        for ridge in (1e-3, 1e-1, 10.0, 1e3):
            errors = x[cut:] @ solve_damped(gram, moment, ridge) - y[cut:]
            fits[ridge] = 1 - (errors**2).mean(0) / spread
        ridge = max(fits, key=lambda key: fits[key].mean())
        self.explained, self.weights = fits[ridge], solve_damped(x.T @ x, x.T @ y, ridge)
        self.ends = log.rows[:, -1] > 0
        self.nearest = KDTree(inputs[:, : self.states.shape[1]]) if self.ends.any() else None

    def task(self) -> Task:
        """The surrogate as something to learn in. Episodes start at any logged state."""
        low, high, lanes = self.scales.low, self.scales.high, partial(_Lanes, self)
        return Task(
            "the fitted environment",
            self.states.shape[1],
            low,
            high,
            None,
            EPISODE,
            lanes,
            self.range,
            self.scales.choices,
        )


class _Lanes(Resumable):
    kept = ("rng", "ages", "observations")

    def __init__(self, model: Surrogate, count: int, seed: int) -> None:
        self.model, self.rng, self.ages = model, np.random.default_rng(seed), np.zeros(count, int)
        self.observations = self._starts()

    def _starts(self) -> np.ndarray:
        return self.model.states[self.rng.integers(len(self.model.states), size=len(self.ages))]

    def step(self, actions: np.ndarray) -> Outcome:
        model, nothing = self.model, np.zeros(len(actions))
        inputs = model.scales.inputs(np.column_stack([self.observations, actions, nothing]))[:, :-1]
        reached = (self.observations + model.features(inputs) @ model.weights).clip(*model.range)
        terminated = nothing > 0
        if model.nearest is not None:
            terminated = model.ends[model.nearest.query(inputs[:, : reached.shape[1]], eps=1)[1]]
        self.ages += 1
        over = terminated | (self.ages >= EPISODE)
        self.ages[over] = 0
        self.observations = np.where(over[:, None], self._starts(), reached)
        return Outcome(reached, nothing, terminated, over & ~terminated)
