"""Pendulum-v1's equations, for all lanes at once."""

import numpy as np

from optatlas.bilevel.environments import Outcome
from optatlas.bilevel.resuming import Resumable

NAME = "Pendulum-v1"
EPISODE = 100
"""Training episodes are half of Gymnasium's, whose second half is spent standing still."""


def observe(angle: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """The observations of these states."""
    seen = np.empty((*angle.shape, 3))  # stacking would take longer than the physics
    seen[..., 0], seen[..., 1], seen[..., 2] = np.cos(angle), np.sin(angle), speed
    return seen


def true_reward(angle: np.ndarray, speed: np.ndarray, torque: np.ndarray | float) -> np.ndarray:
    """The reward of acting in these states."""
    tilt = (angle + np.pi) % (2 * np.pi) - np.pi
    return -(tilt**2 + 0.1 * speed**2 + 0.001 * torque**2)


class Pendulums(Resumable):
    """Lanes of pendulums, whose episodes all end together."""

    kept = ("rng", "angle", "speed", "age", "observations")

    def __init__(self, count: int, seed: int) -> None:
        self.count, self.rng = count, np.random.default_rng(seed)
        self._flags = np.zeros(count, bool), np.ones(count, bool)
        self._reset()

    def _reset(self) -> None:
        self.angle = self.rng.uniform(-np.pi, np.pi, self.count)
        self.speed = self.rng.uniform(-1, 1, self.count)
        self.age, self.observations = 0, observe(self.angle, self.speed)

    def step(self, actions: np.ndarray) -> Outcome:
        """Step every lane."""
        torque = actions[:, 0]
        rewards = true_reward(self.angle, self.speed, torque)
        speed = self.speed + 0.05 * (15 * self.observations[:, 1] + 3 * torque)
        self.speed = np.minimum(np.maximum(speed, -8.0), 8.0)
        self.angle = self.angle + 0.05 * self.speed
        reached = self.observations = observe(self.angle, self.speed)
        self.age += 1
        if over := self.age == EPISODE:
            self._reset()
        return Outcome(reached, rewards, self._flags[0], self._flags[int(over)])
