"""Shares and intervals as text."""

import math
from collections.abc import Callable

from optatlas.core.intervals import Estimate
from optatlas.report.wording import number


def percent(share: float) -> str:
    return "undefined" if math.isnan(share) else f"{number(100 * share)}%"


def in_percent(share: Estimate) -> Estimate:
    return Estimate(100 * share.value, 100 * share.low, 100 * share.high, share.count)


def spanned(estimate: Estimate, spell: Callable[[float], str] = number) -> str:
    if math.isnan(estimate.value):
        return "undefined"
    return f"{spell(estimate.value)} ({spell(estimate.low)} to {spell(estimate.high)})"
