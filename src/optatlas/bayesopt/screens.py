"""Generated reaction screens of many shapes. The optimiser's defaults are chosen on these."""

import itertools

import numpy as np

from optatlas.bayesopt.effects import factor_effects
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.problems import Problem, lookup
from optatlas.bayesopt.space import Space

_ROWS = (800, 5000)


def screen(seed: int) -> Problem:
    """A full table of yields. Its shape, effects, interactions and noise all follow the seed."""
    rng, shape = np.random.default_rng([seed, 7]), np.zeros(1, int)
    while not _ROWS[0] <= shape.prod() <= _ROWS[1]:
        labelled = rng.integers(3, 5)
        shape = np.append(
            rng.choice([3, 4, 4, 6, 8, 12, 16, 24], labelled), [3, 4][: rng.integers(3)]
        )
        shape = shape.astype(int)
    factors: dict[str, list[object]] = {
        f"x{i + 1}": [f"level {n}" if i < labelled else n for n in range(size)]
        for i, size in enumerate(shape)
    }

    def along(axes: tuple[int, ...]) -> np.ndarray:
        """Heavy-tailed effects of some factors, which are smooth along the numbers."""
        effect = rng.standard_t(5, np.where(np.isin(range(len(shape)), axes), shape, 1))
        for axis in (axis for axis in axes if axis >= labelled):
            effect = effect.cumsum(axis) / 2
        return effect - effect.mean()

    weights = rng.lognormal(0, 0.5, len(shape)) * shape**0.3
    weights /= np.linalg.norm(weights)
    logit = sum(1.5 * weight * along((i,)) for i, weight in enumerate(weights))
    for order, strength in ((2, rng.uniform(0.5, 1.8)), (3, rng.uniform(0.3, 2))):
        for axes in itertools.combinations(range(len(shape)), order):
            logit = logit + strength * weights[list(axes)].prod() * along(axes)
    for i in np.flatnonzero(shape > 4):  # some ligands do nothing at all
        logit = logit - 3 * (along((int(i),)) < rng.uniform(-2, 0))
    logit = logit + rng.uniform(0.1, 0.4) * rng.standard_normal(shape)
    logit = logit + rng.uniform(0.5, 2.5) - np.quantile(logit, 0.99)
    yields = 106 / (1 + np.exp(-logit)) - 3 + rng.uniform(0, 3) * rng.standard_normal(shape)
    space = Space(factors)
    points = np.array(list(itertools.product(*(factor.codes for factor in space.factors))))
    return lookup(space, points, yields.ravel().clip(0, 100))


def covered(seed: int, runs: int, noise: float = 3.0) -> tuple[list[bool], list[bool]]:
    """Run a noisy campaign on a screen, and check its intervals against the whole table.

    Returns:
        Whether each level's true effect is in its interval, and likewise each factor's share.
    """
    problem, rng = screen(seed), np.random.default_rng(seed)
    space, optimizer = problem.space, Optimizer(problem.space, "max", seed)
    optimize(lambda row: problem(row) + noise * rng.standard_normal(), optimizer, runs, batch=4)
    assert space.listed is not None
    yields = np.array(list(map(problem.function, space.listed)))
    truths = [
        np.array([yields[column == code].mean() for code in factor.codes]) - yields.mean()
        for factor, column in zip(space.factors, space.listed.T, strict=True)
    ]
    levels, shares, total = list[bool](), [], sum(truth.var() for truth in truths)
    for effect, truth in zip(factor_effects(optimizer), truths, strict=True):
        levels += ((effect.low <= truth) & (truth <= effect.high)).tolist()
        shares.append(bool(effect.relevance_low <= truth.var() / total <= effect.relevance_high))
    return levels, shares
