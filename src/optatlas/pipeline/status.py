"""Which results are out of date or failed, and the index that shows it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json, write_text
from optatlas.pipeline.layout import DONE_MARK, ERROR_MARK, LOG, RECORD, RESULTS, SUMMARY, WORK
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.publishing import read_summary
from optatlas.report.claims import VERDICTS
from optatlas.report.pages import render

INDEX = "report.html"
_STATUS = "status.json"
_TAIL_BYTES, _MAX_SHOWN = 4000, 3
_SHOWN = ("id", "statement", "verdict", "source")
_SECTIONS = {
    "sweeps": "Your sweeps",
    "comparisons": "Your comparisons",
    "cases": "Your cases",
    **{size: f"Benchmarks at {size} size" for size in ("paper", "standard", "quick", "smoke")},
}


@dataclass(frozen=True)
class Failure:
    """A job that started and left no record."""

    message: str
    log: str
    tail: str


@dataclass
class Card:
    """One result, or one run that has none yet."""

    folder: str
    summary: dict[str, Any] | None
    outdated: bool = False
    failures: list[Failure] = field(default_factory=list)
    claims: list[dict[str, Any]] = field(default_factory=list)

    @property
    def kind(self) -> str:
        """Its first folder under ``results/``."""
        return self.folder.partition("/")[0]

    @property
    def section(self) -> str:
        """Its kind, or a benchmark's size."""
        return self.folder.split("/")[self.kind == "benchmarks"]

    @property
    def short_title(self) -> str:
        """The study's name, and its own."""
        _, second, last = self.folder.split("/")
        return last if self.kind == "benchmarks" else f"{second}: {last}"

    @property
    def title(self) -> str:
        """The study's title, after its own name."""
        if not self.summary:
            return self.short_title
        name = self.folder.rpartition("/")[2]
        plain = self.kind == "benchmarks" and name == self.summary["study"]
        return self.summary["title"] if plain else f"{name}: {self.summary['title']}"

    @property
    def papers_claims(self) -> list[dict[str, Any]]:
        """The claims that are the paper's."""
        return [claim for claim in self.claims if claim["source"] == "paper"]


def failures(root: Path, jobs: Iterable[str], *, ended: bool = True) -> list[Failure]:
    """The distinct failures among these jobs. Until the run has ``ended``, a job that has not
    written an error may still be running."""
    found: dict[str, Failure] = {}
    for job in jobs:
        folder = root / WORK / job
        if (folder / RECORD).exists() or not (folder / LOG).exists():
            continue
        with (folder / LOG).open("rb") as stream:
            stream.seek(max(0, stream.seek(0, 2) - _TAIL_BYTES))
            tail = stream.read().decode(errors="replace").strip()
        log = f"{WORK}/{job}/{LOG}"
        errors = [line for line in tail.splitlines() if line.startswith(ERROR_MARK)]
        if errors:
            message = errors[-1].removeprefix(ERROR_MARK)
        # When one job of a cluster group fails, the others lose their records too.
        elif ended and tail and DONE_MARK not in tail.rpartition("\n")[2]:
            message = f"a job was killed, or ran out of memory, time or disk; see {root / log}"
        else:
            continue
        found.setdefault(message, Failure(message, log, tail))
    return list(found.values())


def refresh(root: Path, plan: Plan, *, ended: bool) -> None:
    """Note which of the plan's jobs are not done, and rebuild the index from what is on disk."""
    try:
        unfinished: dict[str, Any] = read_json(root / WORK / _STATUS)["unfinished"]
    except InputError:
        unfinished = {}
    results = root / RESULTS
    found = (path.parent for path in results.glob(f"*/*/*/{SUMMARY}"))
    cards = {
        folder: Card(folder, summary, claims=_claims(results / folder))
        for folder in (path.relative_to(results).as_posix() for path in found)
        if "/." not in folder and (summary := read_summary(results / folder))
    }
    # A run that never gave a result is forgotten once it is no longer asked for.
    unfinished = {folder: jobs for folder, jobs in unfinished.items() if folder in cards}
    outdated = plan.outdated(root)
    unfinished |= {run.folder: [job for job in run.jobs if job in outdated] for run in plan.runs}
    for folder in plan.config.comparisons:
        unfinished[folder] = [path for path in [plan.publishers[folder].path] if path in outdated]
    unfinished = {folder: jobs for folder, jobs in unfinished.items() if jobs}
    for folder, jobs in unfinished.items():
        card = cards.setdefault(folder, Card(folder, None))
        card.outdated = True
        card.failures = failures(root, jobs, ended=ended or folder not in plan.publishers)[
            :_MAX_SHOWN
        ]
    write_json(root / WORK / _STATUS, {"unfinished": unfinished})
    _write_index(results, [cards[folder] for folder in sorted(cards)])


def _claims(folder: Path) -> list[dict[str, Any]]:
    """A result's claims, those that hold first; none if it has no readable file of them."""
    try:
        found = [
            {key: c[key] for key in _SHOWN} for c in read_json(folder / "claims.json")["claims"]
        ]
        return sorted(found, key=lambda claim: VERDICTS.index(claim["verdict"]))
    except (KeyError, TypeError, ValueError):
        return []


def _write_index(results: Path, cards: list[Card]) -> None:
    # A result's own page is never rewritten; this style sheet reveals its out-of-date notice.
    stale = [card.summary["key"] for card in cards if card.outdated and card.summary]
    rules = "".join(f"#outdated-{key} {{ display: block; }}\n" for key in stale)
    write_text(results / "status.css", rules)
    # A sweep's page leads to its points, so only those in trouble have a card.
    points = {
        os.path.normpath(f"{card.folder}/{member}")
        for card in cards
        if card.kind == "sweeps" and card.summary
        for member in card.summary.get("members", ())
    }
    cards = [card for card in cards if card.outdated or card.folder not in points]
    sections = {
        heading: members
        for section, heading in _SECTIONS.items()
        if (members := [card for card in cards if card.section == section])
    }
    write_text(results / INDEX, render("index.html", sections=sections))
