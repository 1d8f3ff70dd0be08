"""What a fitted model says about each factor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.bayesopt.optimizer import Optimizer

_RUNS, _LEVELS, _GRID = 64, 40, 11


@dataclass(frozen=True)
class Effect:
    """The change in the predicted result when the runs are all given one level of a factor."""

    factor: str
    levels: list[Any]
    changes: list[float]
    """By level, relative to the mean over the levels."""
    relevance: float
    """This factor's share of the variance of all such changes."""
    numeric: bool
    log: bool


def factor_effects(optimizer: Optimizer) -> list[Effect]:
    """Partial dependence of the posterior mean, for tried labels and on a grid of numbers."""
    space, model, tried = optimizer.space, optimizer.model(), optimizer.points
    runs = tried[np.linspace(0, len(tried) - 1, min(len(tried), _RUNS)).astype(int)]
    found = []
    for i, factor in enumerate(space.factors):
        if i in space.numeric:
            grid = space.numeric[i].nearest(np.linspace(0, 1, _GRID))
            codes = factor.codes if factor.size <= _GRID else np.unique(grid)
        else:
            codes, counts = np.unique(tried[:, i], return_counts=True)
            codes = np.sort(codes[np.argsort(-counts, kind="stable")[:_LEVELS]])
        points = np.tile(runs, (len(codes), 1))
        points[:, i] = codes.repeat(len(runs))
        means = model.predict(space.scaled(points))[0].reshape(len(codes), -1).mean(1)
        found.append((factor, codes, optimizer.sign * (means - means.mean())))
    total = sum(changes.var() for _, _, changes in found) or 1.0
    return [
        Effect(
            factor.name,
            [factor.decode(code) for code in codes],
            changes.tolist(),
            float(changes.var() / total),
            numeric=i in space.numeric,
            log=i in space.numeric and space.numeric[i].log,
        )
        for i, (factor, codes, changes) in enumerate(found)
    ]
