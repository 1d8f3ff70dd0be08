"""Fitting rewards to labelled pairs, and choosing the pairs to label next."""

from dataclasses import replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from optatlas.bilevel.bracket import Bracket as Bracket
from optatlas.bilevel.models import Reward, Scales, quadratic_features
from optatlas.bilevel.pairs import Pairs
from optatlas.bilevel.resuming import Resumable

PRIORS = (0.02, 0.5)
"""The range of the precision of the normal prior on a quadratic reward's weights."""
OUTER_STEP = 20.0
_FEWEST_TO_CHOOSE = 40


class Fit(Protocol):
    """A reward that is being fitted."""

    reward: Reward

    def update(self, pairs: Pairs, bracket: Bracket | None = None) -> None:
        """Descend the mean loss on all labels so far, plus the bracket."""

    def choose(self, candidates: Pairs, count: int) -> np.ndarray:
        """The positions of the candidates whose labels would teach most, best first."""


def clipped(vector: np.ndarray, most: float) -> np.ndarray:
    """The vector, shortened to a norm of at most ``most``."""
    return vector * (most / max(float(np.linalg.norm(vector)), most))


def logistic_fit(
    x: np.ndarray, y: np.ndarray, prior: float, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The most probable weights by Newton's method, and the Hessian there."""

    def loss(weights: np.ndarray) -> float:
        logits = x @ weights
        return np.logaddexp(0, logits).sum() - y @ logits + prior / 2 * weights @ weights

    weights = start
    for _ in range(50):
        chance = expit(x @ weights)
        hessian = (x.T * (chance * (1 - chance))) @ x + prior * np.eye(len(weights))
        gradient = x.T @ (chance - y) + prior * weights
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-10:
            break
        while loss(weights - step) > loss(weights):
            step /= 2
        weights = weights - step
    return weights, hessian


class QuadraticFit(Resumable):
    """Bayesian logistic regression on the monomials of a step."""

    kept = ("prior", "seen", "best", "hessian", "shift", "reward")

    def __init__(self, scales: Scales, length: int) -> None:
        self.scales, seen = scales, len(scales.mean)
        blank = np.zeros((1, seen + scales.outputs + 1))
        self.units = np.ones(quadratic_features(blank, seen).shape[1])
        # One terminal step may outweigh a whole segment.
        self.units[-seen - 1 :] = length
        self.units[-seen - 1] *= 20
        self.prior, self.seen = PRIORS[1], 0
        self.best, self.hessian = np.zeros(len(self.units)), self.prior * np.eye(len(self.units))
        self.shift = np.zeros(len(self.units))
        """How far the brackets so far hold the reward from the best fit to the labels."""
        self.reward = Reward("quadratic", scales, [self.best])

    def features(self, rows: np.ndarray) -> np.ndarray:
        """Each row's features, in units where all weights have the same prior."""
        monomials = quadratic_features(self.scales.inputs(rows), len(self.scales.mean))
        return monomials * self.units.astype(np.float32)

    def update(self, pairs: Pairs, bracket: Bracket | None = None) -> None:
        """Fit the labels exactly. Then the shift takes one damped Newton step on the loss plus
        the bracket, so an earlier bracket counts until the labels have pulled it back."""
        x = pairs.differences(self.features(pairs.rows))
        # MacKay's updates of the prior: a teacher who seldom errs calls for large weights.
        for _ in range(min(1 + (len(pairs) - self.seen) // 10, 8)):
            self.best, self.hessian = logistic_fit(x, pairs.labels, self.prior, self.best)
            known = len(self.best) - self.prior * np.trace(np.linalg.inv(self.hessian))
            self.prior = float(np.clip(known / (self.best @ self.best + 1e-12), *PRIORS))
        self.seen = len(pairs)
        if bracket:
            first, second = (self.features(rows).mean(0, dtype=float) for rows in bracket[:2])
            curvature = self.hessian / len(pairs)
            gradient = clipped((first - second) / bracket.penalty, bracket.clip)
            damped = curvature + np.eye(len(curvature)) / OUTER_STEP
            self.shift = self.shift - np.linalg.solve(damped, curvature @ self.shift + gradient)
        self.reward = Reward("quadratic", self.scales, [(self.best + self.shift) * self.units])

    def choose(self, candidates: Pairs, count: int) -> np.ndarray:
        """Greedily, by the information that a label carries under the Laplace posterior."""
        x = candidates.differences(self.features(candidates.rows))
        spread = np.linalg.solve(self.hessian, x.T).T
        logits = x @ self.best
        chosen: list[int] = []
        for _ in range(min(count, len(x))):
            variance = (spread * x).sum(1).clip(0)
            chance = expit(logits / np.sqrt(1 + np.pi * variance / 8))
            weight = chance * (1 - chance)
            worth = weight * variance
            worth[chosen] = -1
            chosen.append(i := int(worth.argmax()))
            spread -= np.outer(x @ spread[i], spread[i]) * weight[i] / (1 + weight[i] * variance[i])
        return np.array(chosen, int)


def start_fit(kind: str, scales: Scales, length: int, seed: int, device: str = "cpu") -> Fit:
    """A reward that has seen no label; ``auto`` starts quadratic."""
    if kind != "neural":
        return QuadraticFit(scales, length)
    from optatlas.bilevel.ensemble import EnsembleFit  # a quadratic fit needs no torch

    return EnsembleFit(scales, length, seed, device)


def neural_if_better(
    pairs: Pairs, scales: Scales, seed: int, device: str = "cpu", enough: float = 0.95
) -> Fit | None:
    """Networks fitted to three quarters of the labels, if they beat a quadratic on the rest.

    They are not tried where the quadratic expects to order a share ``enough`` of pairs correctly.
    """
    if len(pairs) < _FEWEST_TO_CHOOSE:
        return None
    rng = np.random.default_rng(seed)
    unseen = rng.permutation(len(pairs)) % 4 == 0
    quadratic = QuadraticFit(scales, pairs.length)
    quadratic.update(pairs[~unseen])
    # The labelled pairs may have been chosen for being hard, so their segments are paired anew.
    shuffled = replace(pairs, spans=rng.permutation(pairs.spans.reshape(-1, 2)).reshape(-1, 2, 2))
    if expit(np.abs(shuffled.logits(quadratic.reward))).mean() >= enough:
        return None
    neural = start_fit("neural", scales, pairs.length, seed, device)
    neural.update(pairs[~unseen])
    lead = pairs[unseen].losses(quadratic.reward) - pairs[unseen].losses(neural.reward)
    return neural if lead.mean() > lead.std() / len(lead) ** 0.5 else None
