"""Shaping Pendulum's reward for a learner that looks only a few steps ahead.

Such a learner cannot swing the pendulum up even on the true reward, which is the best that fitting
a reward to labels can give it. Only the hypergradient sees that another reward would serve better.
"""

import numpy as np
import torch
from torch import Tensor

from optatlas.bilevel import pendulum
from optatlas.bilevel.design import design_reward
from optatlas.bilevel.models import Policy
from optatlas.bilevel.preferences import learn, true_reward

LEARNER, DESIGNER, TERMS = 0.8, 0.97, 8
"""The two discounts, and the number of terms that may be added to the reward."""
RATE, PENALTY = 1.0, 1.0


def shaped_reward(p: Tensor, observations: Tensor, actions: Tensor) -> Tensor:
    """The true reward, plus p times some products of the angle, the speed and the torque."""
    (cos, sin, speed), torque = observations.T, actions[:, 0]
    true = pendulum.true_reward(torch.atan2(sin, cos).numpy(), speed.numpy(), torque.numpy())
    v, u = speed / 4, torque / 2
    terms = [cos, sin * sin, v * v, cos * v * v, sin * v, sin * cos * v, v * u, sin * u]
    return torch.from_numpy(true) + torch.stack(terms, 1) @ p


def shaped(steps: int, seed: int) -> Policy:
    """The short-sighted learner's policy, on a reward that the two-policy method shapes."""
    return design_reward(
        pendulum.NAME,
        shaped_reward,
        np.zeros(TERMS),
        rate=RATE,
        score_discount=DESIGNER,
        seed=seed,
        steps=steps,
        discount=LEARNER,
        penalty=PENALTY,
    ).policy


def unshaped(steps: int, seed: int) -> Policy:
    """Its policy on the true reward, with the second policy's steps as well."""
    return learn(pendulum.NAME, method=true_reward, seed=seed, steps=steps, discount=LEARNER).policy
