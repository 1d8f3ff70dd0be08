"""What the runs say about each factor, and how surely."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.bayesopt.gp import GaussianProcess
from optatlas.bayesopt.optimizer import Optimizer

_LEVELS, _GRID, _DRAWS = 40, 11, 1200
_SETTINGS, _JOINT_POINTS, _KERNEL_CELLS = 256, 400, 2e7
_MODELS, _SAMPLED_RUNS, _SAMPLED_FACTORS = 24, 120, 30
_TAILS = (0.05, 0.95)
_ENOUGH_RUNS = 28
"""Fewer results often miss the range of the rest, as when all yields are low, and the model takes
its scale from them. The levels' intervals are widened in proportion, as generated screens need."""


@dataclass(frozen=True)
class Effect:
    """The change in the result that each level of a factor makes, averaged over the space.

    Intervals are 90% credible.
    """

    factor: str
    levels: list[Any]
    changes: list[float]
    """By level, relative to the mean over the levels."""
    relevance: float
    """This factor's share of the variance of all such changes."""
    numeric: bool
    log: bool
    low: list[float]
    """By level, the lower end of the change's interval."""
    high: list[float]
    relevance_low: float
    relevance_high: float
    chance_to_lead: float
    """The probability that no factor has a larger share."""


class _Factor:
    """One factor's levels, each at the same spread of the other factors' settings."""

    def __init__(self, optimizer: Optimizer, i: int, others: np.ndarray) -> None:
        space, rng = optimizer.space, np.random.default_rng(i)
        codes = _codes(optimizer, i)
        points = np.tile(others, (len(codes), 1))
        points[:, i] = codes.repeat(len(others))
        # In a recipe, more of one part means less of the others.
        points = space.repair(points, rng, keep=i)
        kept = space.meets_constraints(points).reshape(len(codes), -1)
        kept |= not kept.any()
        reached = kept.any(1)
        self.codes, self._kept = codes[reached], kept[reached]
        self._points = space.scaled(points).reshape(*kept.shape, -1)[reached]

    def _weights(self, kept: np.ndarray) -> np.ndarray:
        """[levels, points] weights that give each level's mean less that of all levels."""
        means = np.eye(len(kept))[:, np.nonzero(kept)[0]] / kept.sum(1)[:, None]
        return means - means.mean(0)

    def belief(
        self, model: GaussianProcess, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The changes' mean, and a root of their covariance, which is judged on fewer points."""
        mean = self._weights(self._kept) @ model.mean(self._points[self._kept])
        order = rng.permutation(self._kept.shape[1])
        few = np.zeros_like(self._kept)
        each = _JOINT_POINTS // max(len(self.codes), _GRID)
        few[:, order] = self._kept[:, order].cumsum(1) <= each
        few &= self._kept
        variances, vectors = np.linalg.eigh(model.doubt(self._points[few], self._weights(few)))
        return mean, vectors * np.sqrt(np.maximum(variances, 0))


def _codes(optimizer: Optimizer, i: int) -> np.ndarray:
    """A grid of numbers; or the labels, of very many only those most tried."""
    space, factor = optimizer.space, optimizer.space.factors[i]
    if factor.size <= (_GRID if i in space.numeric else _LEVELS):
        return factor.codes
    if i in space.numeric:
        return np.unique(space.numeric[i].nearest((np.arange(_GRID) + 0.5) / _GRID))
    counts = np.bincount(optimizer.points[:, i].astype(int), minlength=_LEVELS)
    return np.sort(np.argsort(-counts, kind="stable")[:_LEVELS]).astype(float)


def factor_effects(optimizer: Optimizer, target: str | None = None) -> list[Effect]:
    """Each factor's main effect on a target, with intervals.

    A short sheet fits many kernels, so the intervals pool models drawn from the posterior of the
    kernel's parameters.

    Args:
        optimizer: It needs two runs with different results.
        target: Which result; by default the first.

    Returns:
        For each factor its ``levels``, their ``changes`` between ``low`` and ``high``, and its
        ``relevance`` between ``relevance_low`` and ``relevance_high``.
    """
    space, rng, runs = optimizer.space, np.random.default_rng(0), len(optimizer.points)
    sign = optimizer.targets[0 if target is None else optimizer.targets.index(target)].sign
    models = [optimizer.model(target)]
    if runs <= _SAMPLED_RUNS and len(space) <= _SAMPLED_FACTORS:
        models = models[0].plausible(_MODELS, rng)
    cost = np.minimum(space.sizes, _LEVELS).sum() * runs * len(models) * max(len(space) / 10, 1)
    count = 2 ** round(math.log2(np.clip(_KERNEL_CELLS / cost, 16, _SETTINGS)))
    others = space.sample(count, rng) if space.constraints else np.empty(0)
    if not len(others):
        # A Latin hypercube: Sobol points would need scipy.stats, which takes a second to import.
        strata = np.tile((np.arange(count) + 0.5) / count, (len(space), 1))
        others = space.draw(rng.permuted(strata, axis=1).T)
    factors = [_Factor(optimizer, i, others) for i in range(len(space))]
    means, draws = [], []
    for factor in factors:
        beliefs = [factor.belief(model, rng) for model in models]
        noise = rng.standard_normal((len(models), _DRAWS // len(models), len(factor.codes)))
        pooled = [mean + own @ root.T for (mean, root), own in zip(beliefs, noise, strict=True)]
        means.append(sign * np.mean([mean for mean, _ in beliefs], 0))
        draws.append(sign * np.vstack(pooled))
    shares = np.array([own.var(1) for own in draws])
    shares /= np.maximum(shares.sum(0), 1e-300)
    leads = np.bincount(shares.argmax(0), minlength=len(space)) / shares.shape[1]
    effects = []
    for i, setting in enumerate(space.factors):
        (low, high), (least, most) = (np.quantile(own[i], _TAILS, 0) for own in (draws, shares))
        low, high = means[i] + max(1, _ENOUGH_RUNS / runs) * (np.array([low, high]) - means[i])
        share = float(shares[i].mean())
        effects.append(
            Effect(
                setting.name,
                [setting.decode(code) for code in factors[i].codes],
                means[i].tolist(),
                share,
                numeric=i in space.numeric,
                log=i in space.numeric and space.numeric[i].log,
                low=low.tolist(),
                high=high.tolist(),
                relevance_low=math.floor(100 * min(least, share)) / 100,
                relevance_high=math.ceil(100 * max(most, share)) / 100,
                chance_to_lead=float(leads[i]),
            )
        )
    return effects
