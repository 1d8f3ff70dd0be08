"""What a benchmark and a case both say."""

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, mean_interval, proportion_interval, ratio_interval
from optatlas.report.metrics import by_seed

UNTOUCHED = "untouched"
SHIFTED = "shifted_accuracy"
ABLATIONS = ("frozen_selector", "no_cross_entropy", "cross_entropy_only")


def ranked(metrics: pd.DataFrame, problem: str) -> list[str]:
    """The methods that trained, best first on the validation triples: no test set chooses."""
    accuracy = by_seed(metrics, problem, "validation_accuracy").mean().drop(UNTOUCHED)
    loss = by_seed(metrics, problem, "validation_loss").mean()
    return sorted(accuracy.index, key=lambda method: (-accuracy[method], loss[method]))


def share_interval(shares: pd.Series) -> Estimate:
    mean = mean_interval(shares)
    return Estimate(mean.value, max(mean.low, 0), min(mean.high, 1), mean.count)


def by_group(values: pd.Series, groups: list[str]) -> Estimate:
    """The mean over rows. The members of a group are not independent, so groups are the samples."""
    grouped = values.astype(float).groupby(np.array(groups))
    return ratio_interval(grouped.sum(), grouped.size())


def accuracy(right: pd.Series, groups: list[str]) -> Estimate:
    """Wilson's interval on the number of groups, which stays open when all are right."""
    mean, count = float(right.mean()), len(set(groups))
    around = proportion_interval(round(mean * count), count)
    return Estimate(mean, min(around.low, mean), max(around.high, mean), count)
