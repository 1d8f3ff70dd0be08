"""A policy that is linear in random features: natural gradients, with an LSTD critic."""

import numpy as np
from scipy.special import softmax

from optatlas.bilevel.models import Policy, Scales
from optatlas.bilevel.resuming import Resumable
from optatlas.bilevel.rollouts import Batch, advantages

MIX = 0.9
RADIUS = 0.1
"""The squared length of a step in the Fisher metric, which is twice its KL divergence."""
FARTHEST_MOVE = 1.5
"""The most that a step moves the mean action in any visited state, in units of the noise."""
DAMPING, RIDGE = 2e-2, 1e-3
"""Of the Fisher matrix, and of the critic."""
FIRST_NOISE, LEAST_NOISE = 0.5, 0.05


class Sines:
    """The features [sin(x W + b), x, 1]."""

    def __init__(self, inputs: int, count: int, rng: np.random.Generator) -> None:
        # Beyond three inputs, unit frequencies would leave no two states alike.
        frequencies = rng.standard_normal((inputs, count)) * min(1.0, (3 / inputs) ** 0.5)
        self.frequencies = frequencies.astype(np.float32)
        self.phases = rng.uniform(0, 2 * np.pi, count).astype(np.float32)
        self._matrix = np.pad(self.frequencies, ((0, 0), (0, inputs + 1)))
        self._shift = np.pad(self.phases, (0, inputs + 1))

    def __call__(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The features along the last axis; in ``out``, if that contiguous array is given."""
        flat = x.reshape(-1, x.shape[-1])
        # One product fills all columns, which spares copying the waves beside the rest.
        features = np.matmul(
            flat, self._matrix, None if out is None else out.reshape(len(flat), -1)
        )
        features += self._shift
        np.sin(features, out=features)
        features[:, len(self.phases) : -1], features[:, -1] = flat, 1
        return features.reshape(*x.shape[:-1], -1)


def solve_damped(matrix: np.ndarray, vector: np.ndarray, damping: float) -> np.ndarray:
    """Solve with ``damping`` added to the diagonal."""
    return np.linalg.solve(matrix + damping * np.eye(len(matrix)), vector)


class NaturalLearner(Resumable):
    """Improves a linear policy by one step of fixed KL divergence a batch."""

    kept = ("weights", "deviation")

    def __init__(self, scales: Scales, discount: float, rng: np.random.Generator) -> None:
        inputs, actions = len(scales.mean), scales.outputs
        self.scales, self.discount = scales, discount
        self.count = 64 if inputs <= 3 else 128
        self.features = Sines(inputs, self.count, rng)
        self.weights = np.zeros((self.count + inputs + 1, actions), np.float32)
        self.deviation = np.full(actions, FIRST_NOISE)
        # Fresh arrays of a batch's features would spend a fifth of a run on page faults.
        self._room = np.empty(0, np.float32)

    def policy(self) -> Policy:
        """The policy as it stands."""
        last = [self.weights[: self.count], self.weights[self.count : -1], self.weights[-1]]
        weights = [self.features.frequencies, self.features.phases, *last]
        return Policy("linear", self.scales, weights)

    def gains(self, batch: Batch, rewards: np.ndarray) -> np.ndarray:
        """The advantages of a batch's actions for the return of ``rewards``."""
        if self._room.shape != (shape := (4, *rewards.shape, len(self.weights))):
            self._room = np.empty(shape, np.float32)
        now, then = (
            self.features(self.scales.seen(batch.observations), self._room[0]),
            self._room[1],
        )
        # Within an episode, what a step reached is what the next one sees.
        then[:, :-1], last = now[:, 1:], ~batch.goes_on
        last[:, -1] = True
        then[last] = self.features(self.scales.seen(batch.reached[last]))
        critic = self._critic(batch, rewards, now, then)
        return advantages(batch, rewards, now @ critic, then @ critic, self.discount, MIX)

    def improve(self, batch: Batch, rewards: np.ndarray, extra: np.ndarray, pace: float) -> None:
        """Ascend the return of ``rewards``, with ``extra`` added to the advantages."""
        gains = self.gains(batch, rewards) + extra
        gains = (gains - gains.mean()).reshape(-1, 1)
        flat = self._room[0].reshape(len(gains), -1)  # the features that the critic saw
        if self.scales.choices:
            self._step_softmax(flat, self.scales.chosen(batch.actions.reshape(-1, 1)), gains, pace)
        else:
            self._step_gaussian(flat, batch.noise.reshape(len(gains), -1), gains, pace)

    def _step_softmax(
        self, flat: np.ndarray, chosen: np.ndarray, gains: np.ndarray, pace: float
    ) -> None:
        chances = softmax(flat @ self.weights, axis=1)
        gradient = flat.T @ (gains * (chosen - chances)).astype(np.float32) / len(flat)
        # The Fisher matrix of two choices. With more it only shapes a step of exact length.
        doubt = 1 - (chances**2).sum(1) + 1e-6
        direction = solve_damped((flat.T * doubt) @ flat / doubt.sum(), gradient, DAMPING)
        moves = flat @ direction.astype(np.float32)
        centred = moves - (chances * moves).sum(1, keepdims=True)
        if (length := (chances * centred**2).sum(1).mean()) > 0:
            step = pace * min((RADIUS / length) ** 0.5, FARTHEST_MOVE / np.abs(moves).max())
            self.weights = (self.weights + step * direction).astype(np.float32)

    def _step_gaussian(
        self, flat: np.ndarray, noise: np.ndarray, gains: np.ndarray, pace: float
    ) -> None:
        # Both gradients are in units of the noise, where the Fisher matrices are E[ff'] and 2.
        gradient = flat.T @ (gains * noise).astype(np.float32) / len(flat)
        direction = solve_damped(flat.T @ flat / len(flat), gradient, DAMPING)
        widening = (gains * (noise**2 - 1)).mean(0) / 2
        if (length := (gradient * direction).sum() + 2 * widening @ widening) > 0:
            # The mean KL divergence hides a leap in a state that is seldom visited.
            leap = np.abs(flat @ direction.astype(np.float32)).max() + 1e-30
            step = pace * min((RADIUS / length) ** 0.5, FARTHEST_MOVE / leap)
            self.weights = (self.weights + step * direction * self.deviation).astype(np.float32)
            self.deviation = (self.deviation * np.exp(step * widening)).clip(LEAST_NOISE, 1.0)

    def _critic(
        self, batch: Batch, rewards: np.ndarray, now: np.ndarray, then: np.ndarray
    ) -> np.ndarray:
        """The weights of LSTD(MIX)."""
        traces, change = self._room[2:]
        traces[:] = now
        carry = (self.discount * MIX * batch.goes_on[..., None]).astype(np.float32)
        for t in range(1, traces.shape[1]):
            traces[:, t] += carry[:, t - 1] * traces[:, t - 1]
        np.multiply(
            then, (-self.discount * ~batch.terminated[..., None]).astype(np.float32), change
        )
        change += now
        flat = traces.reshape(rewards.size, -1).T
        matrix = flat @ change.reshape(rewards.size, -1) / rewards.size
        paid = flat @ rewards.ravel().astype(np.float32) / rewards.size
        return solve_damped(matrix, paid, RIDGE).astype(np.float32)
