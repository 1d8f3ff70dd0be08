"""A method and its strongest rival: which two they are, and how the first did."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, exact, mean_interval, ratio_interval
from optatlas.report.claims import Claim
from optatlas.report.findings import Findings, Headline, Listing, Outcome, Score, by_margin, compare

Samples: TypeAlias = Mapping[str, np.ndarray | pd.Series] | pd.DataFrame
"""Each method's samples, paired across methods."""
Scores: TypeAlias = Mapping[str, float] | pd.Series
"""One figure for each method."""


class Matchup(NamedTuple):
    """The two methods that a result compares. With no baseline, an outcome is "not compared"."""

    method: str
    baseline: str | None

    @classmethod
    def pick(
        cls, order: Iterable[str], ours: Sequence[str] = (), *, besides: Collection[str] = ()
    ) -> "Matchup":
        """Take the first of ``ours`` that ran, or else the best, and the best of the rest.

        Args:
            order: The methods that ran, best first.
            ours: The method and its variants, most wanted first. None of them is a baseline.
            besides: Other methods that are no baseline.
        """
        ran = list(order)
        method = next((name for name in ours if name in ran), ran[0])
        rivals = (name for name in ran if name not in (method, *ours, *besides))
        return cls(method, next(rivals, None))

    @property
    def names(self) -> list[str]:
        """The method, and the baseline if there is one."""
        return [self.method, self.baseline] if self.baseline else [self.method]

    def by(
        self, measure: Callable[[str, str], Estimate], even: float, *, higher_is_better: bool = True
    ) -> Outcome:
        """Judge ``measure(method, baseline)``, a ratio (``even`` = 1) or a difference (0)."""
        if not self.baseline:
            return "not compared"
        return compare(measure(self.method, self.baseline), even, higher_is_better=higher_is_better)

    def by_ratio(self, losses: Samples) -> Outcome:
        """Judge the ratio of the mean losses, with its interval."""
        return self.by(lambda a, b: ratio_interval(losses[a], losses[b]), 1, higher_is_better=False)

    def by_difference(self, losses: Samples) -> Outcome:
        """Judge the mean difference of the losses, with its interval."""
        return self.by(lambda a, b: mean_interval(losses[b] - losses[a]), 0)

    def by_value(self, losses: Scores) -> Outcome:
        """Judge losses that have no sampling error."""
        return self.by(lambda a, b: exact(losses[b] - losses[a]), 0)

    def by_rank(self, key: Callable[[str], Any]) -> Outcome:
        """Judge a method that ``key`` sorted first: it is better unless the two keys tie."""
        return self.by(lambda a, b: exact(key(a) < key(b)), 0)

    def by_margin(self, errors: Scores, factor: float) -> Outcome:
        """Judge errors with no interval: the baseline's must be ``factor`` times the method's."""
        if not self.baseline:
            return "not compared"
        return by_margin(errors[self.method], errors[self.baseline], factor)

    def findings(
        self,
        headline: Headline,
        outcome: Outcome,
        sentence: str,
        claims: Sequence[Claim] = (),
        notes: Sequence[str] = (),
        warnings: Sequence[str] = (),
        tables: Sequence[Listing] = (),
        score: Score | None = None,
        leads: Sequence[tuple[str, str]] | None = None,
    ) -> Findings:
        """The conclusions of a result that compares these two."""
        return Findings(
            headline, self.method, self.baseline, outcome, sentence, claims, notes, warnings,
            tables, score, leads,
        )  # fmt: skip
