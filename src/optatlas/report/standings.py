"""How methods stand on a score: each one's average, and paired contrasts between two."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.intervals import (
    Estimate,
    exact,
    geometric_interval,
    mean_interval,
    median_interval,
)
from optatlas.report.claims import Claim, Verdict, untested
from optatlas.report.findings import Outcome, Score, compare
from optatlas.report.wording import number

COLUMNS = ["problem", "method", "metric", "unit", "value", "low", "high", "seeds", "reference"]
_INTERVALS = {"mean": mean_interval, "geometric": geometric_interval, "median": median_interval}
_VERDICTS: dict[Outcome, Verdict] = {"better": "holds", "worse": "does not hold"}
_NO_SEED = -1
STEADY_SEEDS, STEADY_MARGIN = 3, 0.1


class Standings:
    """The methods of one result, ranked by one score.

    Attributes:
        samples: Each method's value on each seed, averaged over the score's problems; best first.
        estimates: Their averages over the seeds.
    """

    def __init__(self, metrics: pd.DataFrame, score: Score) -> None:
        rows = metrics[metrics["metric"] == score.metric]
        methods = rows.groupby("problem", sort=False)["method"].nunique()
        problems = list(score.problems or methods.index[methods == methods.max()])
        rows = rows[rows["problem"].isin(problems)]
        self.score = replace(score, problems=problems)
        self.unit = str(rows["unit"].iloc[0]) if len(rows) else ""
        self.timed = bool(rows["timed"].any())
        found = {}
        for method, own in rows.groupby("method", sort=False):
            # An average over other problems than its rivals' would not compare with theirs.
            if own["problem"].nunique() == len(problems):
                seeds = own["value"].groupby(own["seed"].fillna(_NO_SEED))
                found[str(method)] = seeds.agg(lambda values: self._average(values).value)
        estimates = {method: self._average(values) for method, values in found.items()}
        sign = {True: -1, False: 1, None: 0}[score.higher_is_better]
        keys = {
            m: math.inf if math.isnan(e.value) else sign and sign * e.value
            for m, e in estimates.items()
        }
        self.samples = {method: found[method] for method in sorted(keys, key=keys.__getitem__)}
        self.estimates = {method: estimates[method] for method in self.samples}

    @property
    def is_ratio(self) -> bool:
        """Whether two methods are set against each other by a ratio, and not a difference."""
        return self.score.average == "geometric"

    @property
    def tools(self) -> list[str]:
        """The methods that a user could choose, best first."""
        return [method for method in self.samples if method not in self.score.references]

    def _average(self, values: pd.Series) -> Estimate:
        found = _INTERVALS[self.score.average](values.to_numpy(float))
        if self.score.exact:
            return exact(found.value) if len(values) == 1 else found
        # Seeds that all give one value have sampled nothing, and so bound nothing.
        same = math.isclose(found.low, found.high, rel_tol=1e-9)
        same |= self.is_ratio and (found.low, found.high) == (0, math.inf)
        return Estimate(found.value, -math.inf, math.inf, found.count) if same else found

    def contrast(self, own: pd.Series, other: pd.Series) -> Estimate:
        """``own`` against ``other``, on the seeds that both have."""
        if list(own.index) == [_NO_SEED]:  # it draws nothing at random
            own = pd.Series(own.iloc[0], other.index)
        if list(other.index) == [_NO_SEED]:
            other = pd.Series(other.iloc[0], own.index)
        own, other = own.align(other, join="inner")
        if own.empty:
            return Estimate(math.nan, -math.inf, math.inf, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._average(own / other if self.is_ratio else own - other)

    def outcome(self, method: str, other: str) -> Outcome:
        """How ``method`` did against ``other``."""
        found = self.contrast(self.samples[method], self.samples[other])
        return compare(found, self.is_ratio, higher_is_better=bool(self.score.higher_is_better))

    def plainly_apart(self, method: str, other: str) -> bool:
        """Whether two methods differ although no interval can show it: they are well apart, and
        either no seed moves them, or one of them never ends."""
        pair = self.samples[method], self.samples[other]
        if min((len(s) for s in pair if list(s.index) != [_NO_SEED]), default=0) < STEADY_SEEDS:
            return False
        steady = all(np.isclose(s, s.iloc[0], rtol=1e-9).all() for s in pair)
        endless = any(np.isinf(a).all() and np.isfinite(b).all() for a, b in (pair, pair[::-1]))
        values = (self.estimates[name].value for name in (method, other))
        return endless or (
            steady and not math.isclose(*values, rel_tol=STEADY_MARGIN, abs_tol=1e-9)
        )

    def table(self) -> pd.DataFrame:
        """A row for each method, best first."""
        problem = " + ".join(self.score.problems)
        rows = [
            [problem, method, self.score.metric, self.unit, e.value, *bounded(e), e.count]
            for method, e in self.estimates.items()
        ]
        table = pd.DataFrame(rows, columns=COLUMNS[:-1])
        return table.assign(reference=table["method"].isin(self.score.references))


def bounded(estimate: Estimate) -> tuple[float, float]:
    """An interval's ends for a table, where one seed has none."""
    return (estimate.low, estimate.high) if math.isfinite(estimate.low) else (math.nan, math.nan)


def stored_score(content: Mapping[str, Any] | None) -> Score | None:
    """The score of a ``summary.json``, which an earlier release did not write."""
    return Score(**content) if content else None


def every_score(metrics: pd.DataFrame) -> list[Score]:
    """A score for each metric of each problem."""
    pairs = metrics[["problem", "metric"]].drop_duplicates().itertuples(index=False)
    return [Score(metric, metric.replace("_", " "), [problem], None) for problem, metric in pairs]


def _outcome(
    standings: Standings, own: Collection[str], findings: Mapping[str, Any], method: str, other: str
) -> Outcome:
    """How ``method`` did against ``other``. Where the study has compared the two, its outcome may
    rest on finer pairs than seeds, such as test buyers. It must agree with the standings."""
    if (leads := findings.get("leads")) is not None:
        wins, loses = [method, other] in leads, [other, method] in leads
        return "better" if wins else "worse" if loses else "no clear difference"
    stated, outcome = (findings.get("method"), findings.get("baseline")), findings.get("outcome")
    order = list(standings.samples)
    ahead, behind = sorted((method, other), key=order.index)
    winner, loser = {"better": stated, "worse": stated[::-1]}.get(str(outcome), (None, None))
    # With one run there is no interval, and what trails a beaten method is beaten too.
    trailing = order[order.index(ahead) + 1 : order.index(behind)]
    alone = len(standings.samples[behind]) == 1 and behind in own
    told = winner == ahead and (loser == behind or (alone and loser in trailing))
    if told or ({method, other} & {*own} and standings.plainly_apart(method, other)):
        return "better" if method == ahead else "worse"
    return (
        "no clear difference" if {*stated} == {method, other} else standings.outcome(method, other)
    )


def own_claims(
    standings: Standings,
    own: Collection[str],
    findings: Mapping[str, Any],
    labels: Mapping[str, str],
) -> list[Claim]:
    """A verdict on each of a user's methods, against the best built-in one."""
    if (best := next((method for method in standings.tools if method not in own), None)) is None:
        return []
    claims, rival = [], standings.estimates[best]
    for method in own:
        said = (
            f"own_{method}",
            f"{method} beats the best built-in method, {labels.get(best, best)}.",
        )
        if method not in standings.samples:
            reason = f"It has no {standings.score.metric} on {', '.join(standings.score.problems)}."
            claims.append(untested(*said, "user", reason))
            continue
        found = standings.contrast(standings.samples[method], standings.samples[best])
        even, value = float(standings.is_ratio), standings.estimates[method].value
        verdict = _VERDICTS.get(_outcome(standings, own, findings, method, best), "inconclusive")
        reason = f"{standings.score.label}: {number(value)} against {number(rival.value)}."
        finer = findings.get("leads") is not None
        if standings.samples[method].equals(standings.samples[best]):
            verdict, reason = "does not hold", f"{reason} They tie."
        elif found.low < found.high and math.isfinite(found.low) and not finer:
            reason += (
                f" The paired {'ratio' if even else 'difference'} is {number(found.value)} "
                f"({number(found.low)} to {number(found.high)} over {found.count} seeds)."
            )
        elif not finer and standings.plainly_apart(method, best):
            reason += " Every seed says the same, so this speaks of these problems alone."
        if verdict == "inconclusive":
            once = "One run cannot show how much of that is chance."
            reason += " " + (once if found.count == 1 else "The difference is not clear.")
        interval = None if finer else (found.low, found.high)
        claims.append(Claim(*said, "user", found.value, interval, even, verdict, reason))
    return claims


def own_headline(
    standings: Standings,
    own: Collection[str],
    findings: Mapping[str, Any],
    labels: Mapping[str, str],
) -> dict:
    """The findings that change where a user's method leads a benchmark; none where it does not."""
    leader, *rest = standings.tools or [""]
    rival = next((method for method in rest if method not in own), None)
    if leader not in own or rival is None:
        return {}
    found, other = standings.estimates[leader], standings.estimates[rival]
    if found.value == other.value or math.isnan(found.value):
        return {}
    figure = {"value": found.value, "interval": [found.low, found.high], "unit": standings.unit}
    return {
        "headline": {"label": f"{standings.score.label}, with {leader}", **figure},
        "method": leader,
        "baseline": rival,
        "outcome": _outcome(standings, own, findings, leader, rival),
        "sentence": f"Your method {leader} leads with {number(found.value)}; the best built-in "
        f"one ({labels.get(rival, rival)}) has {number(other.value)}.",
    }


def ranking(
    standings: Standings,
    findings: Mapping[str, Any],
    labels: Mapping[str, str],
    own: Collection[str] = (),
) -> dict:
    """The standings as ``summary.json`` holds them, with the best tool for the job."""
    rows = [
        {"method": method, "label": labels.get(method, method.replace("_", " "))}
        | {"value": found.value, "interval": [found.low, found.high]}
        for method, found in standings.estimates.items()
    ]
    best = None
    if len(pair := standings.tools[:2]) == 2:
        clear = _outcome(standings, own, findings, *pair) == "better"
        names = {row["method"]: row["label"] for row in rows}
        best = {"method": pair[0], "label": names[pair[0]], "next": names[pair[1]], "clear": clear}
    return {"standings": {"unit": standings.unit, "rows": rows}, "best": best}
