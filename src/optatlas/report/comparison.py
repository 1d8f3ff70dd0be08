"""Several results of one study, side by side: what differs, and paired differences."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from optatlas.core.errors import InputError
from optatlas.formats.workbooks import split_sheet
from optatlas.report.findings import Score
from optatlas.report.pages import flatten
from optatlas.report.standings import Standings, bounded, every_score, stored_score
from optatlas.report.tables import FIGURES

_MEASUREMENT = ["problem", "method", "metric"]
_CASE = "case"
_DATA_KEYS = ("problems", "assignments", "files", "holdout", "test", "tests", "reading", "text")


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
    alike = ["problem", "metric"] if first.forced and other.forced else _MEASUREMENT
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


def cautions(members: Sequence[Member]) -> list[str]:
    """What else may explain a difference."""
    said = []
    for key, what in (("libraries", "library versions"), ("inputs", "files of the same name")):
        known: dict[str, set[str]] = {}
        for m in members:
            for name, version in m.summary.get(key, {}).items():
                known.setdefault(name, set()).add(version)
        if changed := [name for name, versions in known.items() if len(versions) > 1]:
            said.append(f"The results used different {what}: {', '.join(changed)}.")
    if changed := [key for key in differing(members) if key.partition(".")[0] in _DATA_KEYS]:
        said.append(
            f"A change of {', '.join(changed)} may change the data, so a difference need not be "
            "the method's."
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
                rival = first.forced if method == own.forced and first.forced else method
                found = standings.contrast(samples, same[rival]) if rival in same else None
                rows.append(
                    [found.value, *bounded(found), rival] if found else [math.nan] * 3 + [""]
                )
            columns = [*FIGURES["ratio" if standings.is_ratio else "difference"], "against"]
            table = standings.table().join(pd.DataFrame(rows, columns=columns))
            parts.append(table.set_axis([place] * len(table)))
    return pd.concat(parts)


def chosen_scores(members: Sequence[Member], metric: str | None) -> list[list[Score]]:
    """What the main table shows of each result: the ``metric``, or its score, or all it has."""
    if all(m.score and metric in (None, m.score.metric) for m in members):
        return [[m.score] if m.score else [] for m in members]
    found = [every_score(m.metrics) for m in members]
    return [[score for score in scores if metric in (None, score.metric)] for scores in found]


def with_keys(table: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Put each result's ``keys`` before its rows. A key keeps its name, even ``method``."""
    table = table.rename(columns={name: f"measured_{name}" for name in keys if name in table})
    parts = keys.iloc[table.index], table
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
