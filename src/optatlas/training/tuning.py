"""A search over rates and variants with a fixed number of trials."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from optatlas.training.settings import Tuning

LEAST_RATES = 3


@dataclass(frozen=True)
class Trial:
    """Settings, and the validation loss that they gave: infinite if the run diverged."""

    lr: float
    options: Mapping[str, Any]
    loss: float


def tune(
    loss: Callable[[float, Mapping[str, Any]], float],
    tuning: Tuning,
    variants: Sequence[Mapping[str, Any]] = (),
    *,
    rates_first: bool = False,
) -> list[Trial]:
    """Call ``loss(lr, options)`` ``tuning.trials`` times, and return the trials in order.

    An optimiser without variants spends all its trials on rates. Each variant is tried on top of
    the best settings so far. With ``rates_first``, variants give up their trials for as long as
    the best rate is on the edge.
    """
    variants = variants if tuning.trials >= LEAST_RATES + len(variants) else ()
    trials, found = list[Trial](), dict[float, float]()
    while len(trials) < tuning.trials - len(variants) or (
        rates_first and len(trials) < tuning.trials and on_edge(trials)
    ):
        lr = tuning.rate * tuning.factor ** (power := _next_power(found))
        found[power] = loss(lr, {})
        trials.append(Trial(lr, {}, found[power]))
    for variant in variants[: tuning.trials - len(trials)]:
        best = best_trial(trials)
        options = {**best.options, **variant}
        trials.append(Trial(best.lr, options, loss(best.lr, options)))
    return trials


def best_trial(trials: Sequence[Trial]) -> Trial:
    """The first with the least loss."""
    return min(trials, key=lambda trial: trial.loss)


def on_edge(trials: Sequence[Trial]) -> bool:
    """Whether the best rate is the lowest or the highest that was tried."""
    rates = [trial.lr for trial in trials]
    return best_trial(trials).lr in (min(rates), max(rates))


def _next_power(found: Mapping[float, float]) -> float:
    if not found:
        return 0.0
    powers = sorted(found)
    best = min(powers, key=found.__getitem__)
    if best == powers[0]:
        return best - (1 if math.isfinite(found[best]) else 3)
    if best == powers[-1]:
        return best + 1
    at = powers.index(best)
    wider = max(powers[at - 1], powers[at + 1], key=lambda p: (abs(p - best), -found[p]))
    return (best + wider) / 2
