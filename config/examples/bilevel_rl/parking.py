"""An environment and a teacher: push a cart to the middle of a rail, and stop it there."""

import gymnasium as gym
import numpy as np


class Parking(gym.Env):
    """An observation is the position and the speed. Episodes last 40 steps."""

    observation_space = gym.spaces.Box(-5.0, 5.0, (2,), np.float64)
    action_space = gym.spaces.Box(-1.0, 1.0, (1,), np.float64)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        """Start at rest, somewhere on the rail."""
        super().reset(seed=seed)
        self.position, self.speed, self.age = self.np_random.uniform(-2, 2), 0.0, 0
        return np.array([self.position, self.speed]), {}

    def step(self, action: np.ndarray) -> tuple:
        """Push. Distance costs most, and effort a little."""
        push = float(action[0])
        reward = -(self.position**2) - 0.1 * push**2
        self.speed = 0.9 * self.speed + 0.3 * push
        self.position = min(max(self.position + 0.2 * self.speed, -5.0), 5.0)
        self.age += 1
        return np.array([self.position, self.speed]), reward, False, self.age >= 40, {}


def prefer_right(a: tuple, b: tuple) -> int:
    """A teacher who wants the cart at position 1, whatever the environment pays."""
    miss_a, miss_b = (np.abs(segment.observations[:, 0] - 1).mean() for segment in (a, b))
    return int(miss_b < miss_a)
