"""How well a detector ranks, what a correction did, and how alike two samples are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from optatlas.core.intervals import UPPER, Estimate, proportion_interval


def share(flags: np.ndarray) -> Estimate:
    """The share of true flags, with Wilson's interval."""
    return proportion_interval(int(np.sum(flags)), len(flags))


def _placements(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of ``among`` below each value, with ties as half."""
    among = np.sort(among)
    below = np.searchsorted(among, values, "left") + np.searchsorted(among, values, "right")
    return below / (2 * len(among))


def auc(scores: np.ndarray, bad: np.ndarray) -> Estimate:
    """The chance that a bad sample outscores a clean one, with DeLong's interval."""
    return mean_auc([(scores, bad)])


def mean_auc(models: Sequence[tuple[np.ndarray, np.ndarray]]) -> Estimate:
    """The mean of several models' AUCs. The interval is over samples, given those models."""
    values, variance, count = [], 0.0, sum(len(bad) for _, bad in models)
    for scores, bad in models:
        if bad.all() or not bad.any():
            return Estimate(math.nan, 0.0, 1.0, count)
        sides = _placements(scores[bad], scores[~bad]), _placements(scores[~bad], scores[bad])
        values.append(sides[0].mean())
        variance += sum(s.var(ddof=1) / len(s) if len(s) > 1 else math.inf for s in sides)
    value, half = float(np.mean(values)), float(ndtri(UPPER)) * math.sqrt(variance) / len(values)
    return Estimate(value, max(value - half, 0.0), min(value + half, 1.0), count)


def recall_at(scores: np.ndarray, bad: np.ndarray, false_rates: np.ndarray) -> np.ndarray:
    """The ROC curve at these false-positive rates. Ties are broken at random, on average."""
    if bad.all() or not bad.any():
        return np.full(len(false_rates), math.nan)
    cuts = np.unique(scores)[::-1]
    false, true = (
        np.append(0, 1 - np.searchsorted(np.sort(side), cuts) / len(side))
        for side in (scores[~bad], scores[bad])
    )
    return np.interp(false_rates, false, true)


@dataclass(frozen=True)
class Repairs:
    """Labels of the same seeds, under Euler and under another method."""

    before: np.ndarray
    after: np.ndarray

    @property
    def corrected(self) -> Estimate:
        """Of Euler's hallucinations, the share that is now clean."""
        return share(~self.after[self.before])

    @property
    def broken(self) -> Estimate:
        """Of Euler's clean samples, the share that now is not."""
        return share(self.after[~self.before])


def total_variation(first: np.ndarray, second: np.ndarray) -> float:
    """The distance between the frequencies of two sets of small whole numbers."""
    size = int(max(first.max(), second.max())) + 1
    shares = [np.bincount(values, minlength=size) / len(values) for values in (first, second)]
    return float(np.abs(shares[0] - shares[1]).sum() / 2)


def sliced_wasserstein(first: np.ndarray, second: np.ndarray, directions: int = 256) -> float:
    """The sliced 2-Wasserstein distance of two sets of equal size, along fixed directions."""
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    axes = np.random.default_rng(0).normal(size=(first.shape[1], directions))
    axes /= np.linalg.norm(axes, axis=0)
    gaps = np.sort(first @ axes, axis=0) - np.sort(second @ axes, axis=0)
    return float(np.sqrt(np.mean(gaps**2)))
