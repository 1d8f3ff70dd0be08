"""What a benchmark or a case concludes: the content of its card and the top of its page."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from optatlas.core.files import write_json
from optatlas.core.intervals import Estimate
from optatlas.report.claims import Claim

Outcome = Literal["better", "worse", "no clear difference", "not compared"]
FINDINGS = "findings.json"


@dataclass(frozen=True)
class Headline:
    """The one figure that sums a result up."""

    label: str
    estimate: Estimate
    unit: str = ""


@dataclass(frozen=True)
class Listing:
    """A table for the page, beside the one made from ``metrics.csv``."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Score:
    """The metric by which a result ranks its methods. Its main table, its card, the verdict on a
    user's method, sweeps and comparisons all follow from it."""

    metric: str
    """Its name in ``metrics.csv``."""
    label: str
    """What it measures, for people."""
    problems: Sequence[str] = ()
    """The problems to average over; by default, those on which every method ran."""
    higher_is_better: bool | None = False
    """None where that is not known, and the methods keep their order."""
    average: Literal["mean", "geometric", "median"] = "mean"
    """``geometric`` suits positive errors that span orders of magnitude."""
    references: Sequence[str] = ()
    """Yardsticks that no user could choose, such as training on the true reward."""
    exact: bool = False
    """Whether it has no sampling error, so that one value decides."""
    relative: bool = False
    """Whether it is measured against the result's other methods, and so means nothing outside."""


@dataclass(frozen=True)
class Findings:
    """The conclusions of one result."""

    headline: Headline
    method: str
    """The paper's method in a benchmark; the delivered one in a case."""
    baseline: str | None
    """The strongest other method that was run."""
    outcome: Outcome
    """How ``method`` did against ``baseline``."""
    sentence: str
    """That comparison in words, with its figures."""
    claims: Sequence[Claim] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """What the user must know before using the result; shown first."""
    tables: Sequence[Listing] = ()
    score: Score | None = None
    leads: Sequence[tuple[str, str]] | None = None
    """Every pair whose first method clearly beats the second, where seeds alone cannot tell that
    because they share their test data."""

    def save(self, folder: Path) -> None:
        """Leave the findings in a step's public folder."""
        content = asdict(self)
        headline = self.headline
        content["headline"] = {
            "label": headline.label,
            "value": headline.estimate.value,
            "interval": [headline.estimate.low, headline.estimate.high],
            "unit": headline.unit,
        }
        write_json(folder / FINDINGS, content)


def by_margin(own: float, other: float, factor: float) -> Outcome:
    """Judge two errors with no interval: the rival's must be ``factor`` times ours."""
    return "better" if other > factor * own else "no clear difference"


def compare(estimate: Estimate, even: float, *, higher_is_better: bool = True) -> Outcome:
    """Judge a ratio (``even`` = 1) or a difference (``even`` = 0) against the baseline."""
    if math.isnan(estimate.value):
        return "not compared"
    if estimate.low <= even <= estimate.high:
        return "no clear difference"
    return "better" if (estimate.low > even) == higher_is_better else "worse"
