"""A policy whose means or log-odds are a network, trained by PPO."""

from dataclasses import replace

import numpy as np
import torch

from optatlas.bilevel.models import Policy, Scales, forward
from optatlas.bilevel.natural import FIRST_NOISE
from optatlas.bilevel.networks import arrays, make_weights, tensor
from optatlas.bilevel.resuming import Resumable
from optatlas.bilevel.rollouts import Batch, advantages

WIDTH, EPOCHS, MINIBATCH, RATE, MIX, CLIP = 64, 8, 400, 1.5e-3, 0.95, 0.2


class PpoLearner(Resumable):
    """Improves a neural policy and its critic by a few epochs a batch."""

    kept = (
        "actor",
        "critic",
        "log_deviation",
        "optimiser",
        "rng",
        "scales",
        "batches",
        "level",
        "unit",
    )

    def __init__(
        self, scales: Scales, discount: float, rng: np.random.Generator, device: str = "cpu"
    ) -> None:
        inputs, actions = len(scales.mean), scales.outputs
        self.scales, self.discount, self.rng, self.device = scales, discount, rng, device
        self.actor = make_weights((inputs, WIDTH, WIDTH, actions), 0.01, rng, device)
        self.critic = make_weights((inputs, WIDTH, WIDTH, 1), 0.1, rng, device)
        self.log_deviation = tensor(np.full(actions, np.log(FIRST_NOISE)), device).requires_grad_()
        groups = [{"params": [*self.actor, self.log_deviation]}, {"params": self.critic}]
        self.optimiser = torch.optim.Adam(groups, RATE, eps=1e-5, fused=True)
        self.batches, self.level, self.unit = 0, 0.0, 1.0
        """The critic predicts (value - level) / unit."""

    @property
    def deviation(self) -> np.ndarray:
        """The standard deviation of the exploration, in scaled actions."""
        return np.exp(arrays([self.log_deviation])[0])

    def policy(self) -> Policy:
        """The policy as it stands."""
        return Policy("neural", self.scales, arrays(self.actor))

    def _seen(self, observations: np.ndarray) -> torch.Tensor:
        return tensor(self.scales.seen(observations), self.device).flatten(0, 1)

    def _values(self, observations: np.ndarray) -> np.ndarray:
        values = forward(self.critic, self._seen(observations), torch.tanh)
        return self.level + self.unit * arrays([values])[0].reshape(observations.shape[:2])

    def _taken(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The actions, unclipped or one-hot, and their log-probabilities."""
        seen = self._seen(batch.observations)
        if self.scales.choices:
            taken = tensor(self.scales.chosen(batch.actions.reshape(-1, 1)), self.device)
            return taken, self._log_chance(seen, taken)
        noise = tensor(batch.noise, self.device).flatten(0, 1)
        taken = forward(self.actor, seen, torch.tanh) + noise * self.log_deviation.exp()
        return taken, -(noise**2 / 2 + self.log_deviation).sum(1)

    def _log_chance(self, seen: torch.Tensor, taken: torch.Tensor) -> torch.Tensor:
        outputs = forward(self.actor, seen, torch.tanh)
        if self.scales.choices:
            return (taken * outputs.log_softmax(1)).sum(1)
        drawn = (taken - outputs) / self.log_deviation.exp()
        return -(drawn**2 / 2 + self.log_deviation).sum(1)

    def improve(self, batch: Batch, rewards: np.ndarray, extra: np.ndarray, pace: float) -> None:
        """Ascend the return of ``rewards``, with ``extra`` added to the advantages."""
        with torch.no_grad():
            now, then = self._values(batch.observations), self._values(batch.reached)
            gains = advantages(batch, rewards, now, then, self.discount, MIX)
            taken, before = self._taken(batch)
            self._rescale(batch.observations, now + gains)
        seen = self._seen(batch.observations)
        targets = tensor((now + gains - self.level) / self.unit, self.device).flatten()
        gains = gains + extra
        weights = tensor((gains - gains.mean()) / (gains.std() + 1e-12), self.device).flatten()
        for group in self.optimiser.param_groups:
            group["lr"] = RATE * pace
        for _ in range(EPOCHS):
            order = torch.as_tensor(self.rng.permutation(len(seen)), device=self.device)
            for rows in order.split(MINIBATCH):
                x, weight = seen[rows], weights[rows]
                ratio = (self._log_chance(x, taken[rows]) - before[rows]).clamp(max=5).exp()
                gain = torch.minimum(ratio * weight, ratio.clamp(1 - CLIP, 1 + CLIP) * weight)
                error = forward(self.critic, x, torch.tanh)[:, 0] - targets[rows]
                self.optimiser.zero_grad()
                (error**2 - gain).mean().backward()
                self.optimiser.step()

    def _rescale(self, observations: np.ndarray, targets: np.ndarray) -> None:
        """Follow the drift of observations and values, leaving both networks' outputs alone."""
        self.batches += 1
        share, old = max(1 / self.batches, 0.1), self.scales
        flat = observations.reshape(targets.size, -1)
        mean = old.mean + share * (flat.mean(0) - old.mean)
        # Spreads only grow: a policy that holds a state still must not blow up its noise.
        spread = np.maximum(old.spread, old.spread + share * (1.4 * flat.std(0) - old.spread))
        self.scales = replace(old, mean=mean, spread=spread)
        shift = tensor((mean - old.mean) / old.spread, self.device)
        stretch = tensor(spread / old.spread, self.device)[:, None]
        for net in (self.actor, self.critic):
            for matrix, bias in (net[:2], net[-2:]):
                bias += shift @ matrix
                matrix *= stretch
        level = self.level + share * (float(targets.mean()) - self.level)
        unit = self.unit + share * (float(targets.std()) + 1e-8 - self.unit)
        if self.batches > 1:
            for weight in self.critic[-3:]:
                weight *= self.unit / unit
            self.critic[-1] += (self.level - level) / unit
        self.level, self.unit = level, unit
