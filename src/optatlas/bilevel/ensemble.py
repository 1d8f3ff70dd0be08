"""A reward that is the mean of three networks, which are trained as one batch."""

import numpy as np
import torch
from scipy.special import expit

from optatlas.bilevel.bracket import Bracket
from optatlas.bilevel.models import Reward, Scales, forward, neural_rewards
from optatlas.bilevel.networks import arrays, make_weights, tensor
from optatlas.bilevel.pairs import Pairs
from optatlas.bilevel.resuming import Resumable

MEMBERS, WIDTH, RATE, DECAY = 3, 32, 1e-2, 0.05
ENDING = 10
"""The reward of termination is learned in units of so many segments."""
STEPS, ROWS = 20, 3200
"""The fewest steps in an update, and about how many rows each member sees in one."""


class EnsembleFit(Resumable):
    """Each member draws its own minibatches, so they disagree where labels are missing."""

    kept = ("weights", "optimiser", "rng", "seen", "reward")

    def __init__(self, scales: Scales, length: int, seed: int, device: str = "cpu") -> None:
        self.scales, self.device, self.rng = scales, device, np.random.default_rng(seed)
        sizes = (len(scales.mean) + scales.outputs, WIDTH, WIDTH, 2)
        self.weights = make_weights(sizes, 0.3, self.rng, device, (MEMBERS,))
        self.units = tensor(np.array([1.0, ENDING * length]), device)
        with torch.no_grad():
            self.weights[-3][..., 1] /= ENDING
        self.optimiser = torch.optim.AdamW(self.weights, RATE, weight_decay=DECAY, fused=True)
        self.seen = 0
        self.reward = Reward("neural", scales, arrays(self._scaled()))

    def _scaled(self) -> list[torch.Tensor]:
        weights = [*self.weights[:-3], *(weight * self.units for weight in self.weights[-3:])]
        # The offset would drift, and a positive one makes never finishing pay. So the reward at
        # the origin is the last bias alone, which only pairs with a termination can move.
        origin = forward(weights, torch.zeros_like(weights[0][:, None, :, 0]), torch.tanh)
        drift = (origin - weights[-1]) * (torch.arange(2, device=self.device) == 0)
        return [*weights[:-1], weights[-1] - drift]

    def _rewards(self, inputs: torch.Tensor) -> torch.Tensor:
        return neural_rewards(self._scaled(), inputs, torch.tanh)

    def _gradient(self, bracket: Bracket) -> list[torch.Tensor]:
        first, second = (
            self._rewards(tensor(self.scales.inputs(rows), self.device)).mean(1).sum()
            for rows in bracket[:2]
        )
        parts = torch.autograd.grad((first - second) / bracket.penalty, self.weights)
        norms = torch.cat([part.flatten(1) for part in parts], 1).norm(dim=1)
        shrink = bracket.clip / norms.clamp(min=bracket.clip)
        return [part * shrink[:, None, None] for part in parts]

    def update(self, pairs: Pairs, bracket: Bracket | None = None) -> None:
        """Take steps of Adam in proportion to the new labels, each with the bracket added."""
        inputs = tensor(self.scales.inputs(pairs.rows), self.device)
        spans = torch.as_tensor(pairs.spans, device=self.device)
        labels = tensor(pairs.labels, self.device)
        offsets = torch.arange(int(np.diff(pairs.spans).max()), device=self.device)
        extra = self._gradient(bracket) if bracket else []
        size = int(np.clip(ROWS // (2 * len(offsets)), 8, 32))
        steps, self.seen = int(np.clip(len(pairs) - self.seen, STEPS, 2000)), len(pairs)
        for _ in range(steps):
            drawn = self.rng.integers(len(pairs), size=(MEMBERS, size))
            which = torch.as_tensor(drawn, device=self.device)
            rows, stops = spans[which][..., :1] + offsets, spans[which][..., 1:]
            rewards = self._rewards(inputs[torch.minimum(rows, stops - 1).flatten(1)])
            means = (rewards.view(rows.shape) * (rows < stops)).sum(-1) / pairs.length
            logits = means[..., 1] - means[..., 0]
            losses = torch.nn.functional.softplus(logits) - labels[which] * logits
            self.optimiser.zero_grad()
            losses.mean(1).sum().backward()
            if extra:
                torch.autograd.backward(self.weights, extra)  # adds them to the gradients
            self.optimiser.step()
        self.reward = Reward("neural", self.scales, arrays(self._scaled()))

    def choose(self, candidates: Pairs, count: int) -> np.ndarray:
        """By the spread of the members' predictions; a fifth weigh termination against going on.

        Members that have seen no termination can agree about it, and would never ask.
        """
        chances = expit(candidates.differences(self.reward.members(candidates.rows).T))
        worth, ended = chances.std(1), candidates.ended()
        worth[np.flatnonzero(ended[:, 0] != ended[:, 1])[: -(-count // 5)]] = 1
        return np.argsort(-worth, kind="stable")[:count]
