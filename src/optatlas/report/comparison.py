"""Several results of one study, side by side: what differs, and paired differences."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.errors import InputError, listing
from optatlas.formats.workbooks import split_sheet
from optatlas.report.findings import Score
from optatlas.report.pages import flatten
from optatlas.report.standings import Standings, bounded, every_score, stored_score
from optatlas.report.tables import FIGURES

_MEASUREMENT = ["problem", "method", "metric"]
_CASE = "case"
_PROBLEM_KEYS = ("problems", "files")


@dataclass(frozen=True, eq=False)
class Member:
    """One of the results."""

    name: str
    folder: Path
    summary: Mapping[str, Any]
    metrics: pd.DataFrame

    @property
    def score(self) -> Score | None:
        """What it ranks its methods by."""
        return stored_score(self.summary.get("score"))

    @property
    def data(self) -> object:
        """What it ran on: a benchmark's size, or the content of a case's input."""
        if self.summary["kind"] != _CASE:
            return self.summary["name"]
        file, sheet = split_sheet(Path(self.summary["settings"]["input"]))
        return self.summary["inputs"].get(str(file), str(file)), sheet

    @property
    def forced(self) -> str | None:
        """The method that a case was told to deliver."""
        return self.summary["method"] if self.summary["settings"].get("method") else None

    def counterpart(self, method: str, other: "Member") -> str:
        """The method of ``other`` that this one's is set against: itself, unless a forced method
        is met there only by what was delivered."""
        delivered = method == self.summary.get("method") and (self.forced or other.forced)
        if delivered and not other.metrics["method"].eq(method).any():
            return str(other.summary["method"])
        return method

    @property
    def labels(self) -> dict[str, str]:
        """Its methods' names for people."""
        rows = (self.summary.get("standings") or {}).get("rows", [])
        return {row["method"]: row["label"] for row in rows}


def member(name: str, folder: Path, summary: Mapping[str, Any], metrics: pd.DataFrame) -> Member:
    """A result, made ready to join others. A case's problem is named after the case, which
    would keep two cases of one input apart."""
    if summary["kind"] == _CASE:
        own = {summary["name"]: _CASE}
        metrics = metrics.assign(problem=metrics["problem"].replace(own))
        if score := summary.get("score"):
            problems = [own.get(problem, problem) for problem in score["problems"]]
            summary = {**summary, "score": score | {"problems": problems}}
    return Member(name, folder, summary, metrics)


def obstacle(first: Member, other: Member) -> str | None:
    """Why two results have no paired differences; None if they have."""
    kinds = [f"{m.summary['kind']} of {m.summary['study']}" for m in (first, other)]
    if kinds[0] != kinds[1]:
        return f"one is a {kinds[0]}, and the other a {kinds[1]}"
    if first.data != other.data:
        if first.summary["kind"] == _CASE:
            return "they ran on different inputs"
        return f"they ran at {first.data} and {other.data} size, whose problems differ"
    alike = ["problem", "metric"] if first.forced or other.forced else _MEASUREMENT
    both = first.metrics.merge(other.metrics, on=alike)
    if both.empty:
        return "they have no problem and method in common"
    if not (both["seed_x"].eq(both["seed_y"]).fillna(False).any() or both["seed_x"].isna().all()):
        return "they have no seed in common, so nothing can be paired"
    return None


def check_comparable(members: Sequence[Member]) -> None:
    """Refuse results that cannot be set against the first."""
    if len(members) < 2:
        raise InputError("a comparison needs two results or more")
    for place, other in enumerate(members):
        if other.summary["kind"] not in (_CASE, "benchmark"):
            raise InputError(f"{other.folder}: is a {other.summary['kind']}; name its results")
        if other.folder in [earlier.folder for earlier in members[:place]]:
            raise InputError(f"{other.folder}: is named twice")
        if place and (why := obstacle(members[0], other)):
            raise InputError(f"{members[0].folder} and {other.folder} cannot be compared: {why}")


def differing(members: Sequence[Member]) -> pd.DataFrame:
    """The settings whose values differ, with a row for each result."""
    table = pd.DataFrame([dict(flatten(m.summary["settings"])) for m in members]).fillna("")
    if len({m.data for m in members}) == 1:  # one input may lie in two places
        table = table.drop(columns="input", errors="ignore")
    return table.loc[:, table.nunique() > 1]


def cautions(members: Sequence[Member], problem_keys: Sequence[str] = ()) -> list[str]:
    """What else may explain a difference. ``problem_keys`` are the study's."""
    said = []
    for key, what in (("libraries", "library versions"), ("inputs", "files of the same name")):
        known: dict[str, set[str]] = {}
        for m in members:
            for name, version in m.summary.get(key, {}).items():
                known.setdefault(name, set()).add(version)
        if changed := [name for name, versions in known.items() if len(versions) > 1]:
            said.append(f"The results used different {what}: {', '.join(changed)}.")
    differ = differing(members)
    files = {name for m in members for name in m.summary.get("inputs", {})}
    other_files = [key for key, values in differ.items() if values.isin(files).any()]
    starts = tuple(f"{key}." for key in (*_PROBLEM_KEYS, *problem_keys, *other_files))
    if changed := [key for key in differ if f"{key}.".startswith(starts)]:
        said.append(
            f"A change of {', '.join(changed)} may change the data or how it is scored, so a "
            "difference need not be the method's."
        )
    if relative := {m.score.metric: None for m in members if m.score and m.score.relative}:
        said.append(f"{listing(relative)} ranks methods within a result, and not between results.")
    roles = {frozenset((r["name"], r["role"]) for r in m.summary.get("read", ())) for m in members}
    if len(roles - {frozenset()}) > 1 and not changed:
        said.append("The results used their input's columns or arrays differently.")
    if len(metrics := {m.score.metric: None for m in members if m.score}) > 1:
        said.append(f"The results rank their methods by different metrics: {listing(metrics)}.")
    first, *others = (set(m.metrics["seed"].dropna()) for m in members)
    if any(seeds & first and seeds != first for seeds in others):
        said.append(
            "The results have different seeds. A value is over all of its own, and a difference "
            "over those that it shares with the first."
        )
    if len({m.summary.get("device") for m in members}) > 1:
        said.append("The results were computed on different devices.")
    code: dict[str, set[str]] = {}
    for m in members:
        settings = json.dumps(m.summary["settings"], sort_keys=True)
        code.setdefault(settings, set()).add(m.summary.get("fingerprint", ""))
    if any(len(fingerprints) > 1 for fingerprints in code.values()):
        said.append("Results with the same settings were computed by different code.")
    return said


def contrasts(members: Sequence[Member], scores: Sequence[Sequence[Score]]) -> pd.DataFrame:
    """Each result's methods on its ``scores``, and against the same method in the first result,
    or one forced method against another. The index is the result's place."""
    parts, first = [], members[0]
    for place, (own, wanted) in enumerate(zip(members, scores, strict=True)):
        paired = place > 0 and obstacle(first, own) is None
        for score in wanted:
            standings = Standings(own.metrics, score)
            before = Standings(first.metrics, standings.score) if paired else None
            same = before.samples if before and before.unit == standings.unit else {}
            rows = []
            for method, samples in standings.samples.items():
                rival = own.counterpart(method, first)
                found = standings.contrast(samples, same[rival]) if rival in same else None
                rows.append(
                    [found.value, *bounded(found), rival] if found else [math.nan] * 3 + [""]
                )
            columns = [*FIGURES["ratio" if standings.is_ratio else "difference"], "against"]
            table = standings.table().join(pd.DataFrame(rows, columns=columns))
            parts.append(table.set_axis([place] * len(table)))
    return pd.concat(parts)


def common_score(members: Sequence[Member], metric: str | None) -> Score | None:
    """The one score that the main table shows. A result's own can depend on how its run went, and
    the choice is then the one that the most methods have a finite value of."""
    if not all(m.score and not m.score.relative for m in members):
        return None
    scores = [m.score for m in members if m.score and metric in (None, m.score.metric)]
    scores = [s for s in scores if all(m.metrics["metric"].eq(s.metric).any() for m in members)]
    rows = pd.concat(m.metrics for m in members)
    finite = rows.loc[np.isfinite(rows["value"]), "metric"].value_counts()
    return max(scores, key=lambda score: finite.get(score.metric, 0), default=None)


def chosen_scores(
    members: Sequence[Member], score: Score | None, metric: str | None
) -> list[list[Score]]:
    """What the main table shows of each result: the ``score``, also on each problem whose own
    settings differ; or else the ``metric``, or all that it has."""
    if score is None:
        found = [every_score(m.metrics) for m in members]
        return [[one for one in scores if metric in (None, one.metric)] for scores in found]
    keys, chosen = list(differing(members)), []
    for m in members:
        own = m.score if m.score and m.score.metric == score.metric else score
        measured = m.metrics.loc[m.metrics["metric"] == score.metric, "problem"].unique()
        changed = [p for p in measured if any(key.startswith(f"problems.{p}.") for key in keys)]
        chosen.append(
            [own, *(replace(own, problems=[p]) for p in changed if p not in own.problems)]
        )
    return chosen


def overlooked(table: pd.DataFrame, everything: pd.DataFrame, timed: Collection[str]) -> list[str]:
    """A caution where the main ``table`` shows no change, although ``everything`` has some."""
    moved = everything[(everything["difference"].abs() > 0) & ~everything["metric"].isin(timed)]
    name, even = ("ratio", 1) if "ratio" in table else ("difference", 0)
    if moved.empty or set(table[name].dropna()) != {even}:
        return []
    return [
        f"The table shows no change, but {listing(moved['metric'].unique())} changed on "
        f"{listing(moved['problem'].unique())}; see differences.csv."
    ]


def with_keys(table: pd.DataFrame, keys: pd.DataFrame, mark: str = "measured_") -> pd.DataFrame:
    """Put each result's ``keys`` before its rows. A key keeps its name, even ``method``."""
    table = table.rename(columns={name: f"{mark}{name}" for name in keys if name in table})
    parts = keys.iloc[table.index], table
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
