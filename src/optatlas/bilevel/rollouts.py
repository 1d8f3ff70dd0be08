"""Running policies: batches to learn from, advantages, and whole episodes to score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from optatlas.bilevel.environments import Lanes, Task
from optatlas.bilevel.models import Policy, Scales
from optatlas.core.seeds import derive_seed

_SCORING_LANES = 50


@dataclass
class Batch:
    """Steps as [lanes, time, ...] arrays."""

    observations: np.ndarray
    actions: np.ndarray
    """As the environment got them."""
    noise: np.ndarray
    """The standard normal draws behind them, which clipping does not touch."""
    reached: np.ndarray
    rewards: np.ndarray
    """The environment's own."""
    terminated: np.ndarray
    truncated: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        """Observation, action and the flag of termination, lane after lane."""
        parts = [self.observations, self.actions, self.terminated[..., None]]
        return np.concatenate(parts, axis=-1).reshape(self.rewards.size, -1)

    @cached_property
    def goes_on(self) -> np.ndarray:
        """Whether the lane's next step belongs to the same episode."""
        return ~(self.terminated | self.truncated)

    def pieces(self) -> np.ndarray:
        """[start, stop) in ``rows`` of each stretch of one episode."""
        ends = ~self.goes_on
        ends[:, -1] = True
        stops = np.flatnonzero(ends) + 1
        return np.column_stack([np.r_[0, stops[:-1]], stops])


def draw_noise(rng: np.random.Generator, shape: tuple[int, ...], smoothing: float) -> np.ndarray:
    """Standard normal [lanes, time, actions] noise; neighbours in time correlate by smoothing."""
    noise = rng.standard_normal(shape)
    for t in range(1, shape[1] if smoothing else 0):
        noise[:, t] = smoothing * noise[:, t - 1] + (1 - smoothing**2) ** 0.5 * noise[:, t]
    return noise


def gumbel(noise: np.ndarray) -> np.ndarray:
    """From standard normal noise. Added to log-odds, it makes the highest a draw of their softmax,
    so two policies over discrete actions can share their noise too."""
    return -np.log(-log_ndtr(noise))


def collect(
    lanes: Lanes, act: Callable[[np.ndarray, np.ndarray], np.ndarray], noise: np.ndarray
) -> Batch:
    """Go on from where the lanes stand, with ``act(observations, noise)``."""
    steps = []
    for t in range(noise.shape[1]):
        seen = lanes.observations
        actions = act(seen, noise[:, t])
        steps.append((seen, actions, *lanes.step(actions)))
    seen, actions, *outcome = (np.array(part).swapaxes(0, 1) for part in zip(*steps, strict=True))
    return Batch(seen, actions, noise, *outcome)


def blind(task: Task) -> Scales:
    """The scales of the actions, before any observation has been seen."""
    mean, spread = np.zeros(task.observations), np.ones(task.observations)
    return Scales(mean, spread, task.low, task.high, choices=task.choices)


def advantages(
    batch: Batch,
    rewards: np.ndarray,
    now: np.ndarray,
    then: np.ndarray,
    discount: float,
    mix: float,
) -> np.ndarray:
    """GAE from the values ``now`` and of what was reached. Only termination stops the bootstrap."""
    result = rewards + discount * then * ~batch.terminated - now
    carry = discount * mix * batch.goes_on
    for t in reversed(range(result.shape[1] - 1)):
        result[:, t] += carry[:, t] * result[:, t + 1]
    return result


def play(task: Task, policy: Policy | None, episodes: int, seed: int) -> list[Batch]:
    """Whole episodes under the mean action, or uniformly random ones; each is a batch of one lane.

    Equal seeds give equal starts, so that policies can be compared in pairs.
    """
    played, rng, scales = [], np.random.default_rng(seed), blind(task)

    def act(observations: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return scales.action(policy.mean(observations) if policy else noise)

    for first in range(0, episodes, _SCORING_LANES):
        count = min(_SCORING_LANES, episodes - first)
        lanes, parts = task.lanes(count, derive_seed(seed, first)), []
        running = np.ones(count, bool)
        while running.any():
            parts.append(collect(lanes, act, rng.uniform(-1, 1, (count, 10, scales.outputs))))
            running &= parts[-1].goes_on.all(1)
        names = Batch.__dataclass_fields__
        whole = Batch(*(np.concatenate([getattr(p, name) for p in parts], 1) for name in names))
        for lane, last in enumerate(whole.goes_on.argmin(1)):
            played.append(Batch(*(getattr(whole, n)[lane : lane + 1, : last + 1] for n in names)))
    return played
