"""Failure traces: read from a file, or drawn by the paper's schedules."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError, suggest
from optatlas.formats.documents import JSON_SUFFIXES, json_records
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import Table, note_columns, read_table
from optatlas.formats.text import suffix
from optatlas.training.mecefo.plans import Layout

SCHEDULES = {"low": (2.0, 4.0), "mid": (1.0, 3.0), "high": (0.5, 2.0)}
"""Hours between failures among the paper's nodes, and hours until each recovers."""
PAPER_NODES, HOURS_IN_A_RUN = 32, 20
_KINDS = {"fail": True, "failure": True, "failed": True}
_KINDS |= {"recover": False, "recovery": False, "recovered": False, "rejoin": False}


@dataclass(frozen=True)
class Event:
    """A rank dies or returns: once ``at`` steps are done, or ``at`` seconds into training."""

    at: float
    """When it happens."""
    rank: int
    """Which rank it happens to."""
    fails: bool = True
    """True for a death, and False for a return."""
    timed: bool = False
    """Whether ``at`` is in seconds, and not in steps."""


def read_trace(path: Path | str, layout: Layout) -> list[Event]:
    """Read a table or JSON lines, in any order, and return the events in order of time.

    Each row has ``step`` or ``time_s``; ``rank``, or ``replica`` and ``stage``, from 0; and
    ``event``, which is fail or recover.
    """
    path = Path(path)
    table = _from_json(path) if suffix(path) in JSON_SUFFIXES else read_table(path, ["event"])
    if not len(table):
        return []
    clocks = [name for name in ("step", "time_s") if name in table and any(table.text(name))]
    if len(clocks) != 1:
        raise InputError(f"{path}: needs one column that says when: either step or time_s")
    times = _counts(table, "step") if clocks == ["step"] else table.numbers("time_s").tolist()
    note_columns(table, [*clocks, "event", "rank", "replica", "stage"])
    ranks, events = _ranks(table, layout), []
    for row, kind in enumerate(table.text("event")):
        if kind.casefold() not in _KINDS:
            raise table.error(row, "event", f"is '{kind}'; {suggest(kind, ['fail', 'recover'])}")
        if times[row] < 0:
            raise table.error(row, clocks[0], "is negative; count from the start of training")
        events.append(Event(times[row], ranks[row], _KINDS[kind.casefold()], clocks == ["time_s"]))
    ordered, down = [], set[int]()
    rows = sorted(range(len(events)), key=lambda row: events[row].at)
    while rows:  # of simultaneous events, take first one that is possible, recoveries before deaths
        now = [row for row in rows[: 2 * len(layout.ranks)] if events[row].at == events[rows[0]].at]
        row = min(now, key=lambda r: (events[r].fails == (ranks[r] in down), events[r].fails))
        if events[row].fails == (ranks[row] in down):
            state = "is dead already" if events[row].fails else "has not failed"
            raise table.error(row, "event", f"rank {ranks[row]} {state}; correct or delete the row")
        down ^= {ranks[row]}
        ordered.append(events[row])
        rows.remove(row)
    return ordered


def _from_json(path: Path) -> Table:
    records, lines = [], []
    for place, record in json_records(path):
        if not isinstance(record, dict):
            raise InputError(f"{path}: {place} is not an object with an event; correct it")
        records.append({fold(key): value for key, value in record.items() if value is not None})
        lines.append(int(place.split()[-1]))
    columns = list(dict.fromkeys(key for record in records for key in record))
    cells = ([record.get(key, "") for key in columns] for record in records)
    rows = [[c.strip() if isinstance(c, str) else json.dumps(c) for c in row] for row in cells]
    return Table(path, columns, rows, lines, ",", True)


def _counts(table: Table, name: str, limit: float = math.inf, missing: bool = False) -> list:
    values = table.numbers(name, missing=missing).tolist()
    for row, value in enumerate(values):
        if not math.isnan(value) and (value % 1 or not 0 <= value < limit):
            top = f" to {limit - 1}" if math.isfinite(limit) else ""
            raise table.error(row, name, f"is {value:g}; it must be a whole number from 0{top}")
    return [None if math.isnan(value) else int(value) for value in values]


def _ranks(table: Table, layout: Layout) -> list[int]:
    limits = {"rank": len(layout.ranks), "replica": layout.replicas, "stage": layout.stages}
    columns = [
        _counts(table, name, limit, missing=True) if name in table else [None] * len(table)
        for name, limit in limits.items()
    ]
    ranks: list[Any] = []
    for row, (rank, replica, stage) in enumerate(zip(*columns, strict=True)):
        placed = None if None in (replica, stage) else replica * layout.stages + stage
        if rank is None and placed is None:
            raise table.error(row, "rank", "is missing; give rank, or replica and stage")
        if None not in (rank, placed) and rank != placed:
            raise table.error(row, "rank", f"is {rank}, but that replica and stage are {placed}")
        ranks.append(placed if rank is None else rank)
    return ranks


def draw_trace(schedule: str, layout: Layout, steps: int, seed: int) -> list[Event]:
    """One of ``SCHEDULES``, with an hour as a twentieth of the run.

    The gap between failures is stretched so that the share of dead ranks is the paper's, and the
    first comes half a gap in. The last rank of a stage is never a victim.
    """
    hour, rng = steps / HOURS_IN_A_RUN, np.random.default_rng([seed, len(layout.ranks)])
    gap, outage = SCHEDULES[schedule]
    gap *= hour * PAPER_NODES / len(layout.ranks)
    events: list[Event] = []
    returns = dict.fromkeys(layout.ranks, -1)
    for at in np.arange(gap / 2, steps, gap).astype(int).tolist():
        live = [rank for rank in layout.ranks if returns[rank] < at]
        stages = [rank % layout.stages for rank in live]
        if safe := [rank for rank in live if stages.count(rank % layout.stages) > 1]:
            victim = int(rng.choice(safe))
            returns[victim] = at + max(1, round(outage * hour))
            events += [Event(at, victim), Event(returns[victim], victim, fails=False)]
    return sorted((e for e in events if e.at < steps), key=lambda e: (e.at, e.fails))


def dead_ranks(trace: Sequence[Event], steps: int) -> Iterator[frozenset[int]]:
    """Who is dead during each step of a trace that goes by steps."""
    waiting, down = list(trace), frozenset[int]()
    for step in range(steps):
        while waiting and waiting[0].at <= step:
            event = waiting.pop(0)
            down = down | {event.rank} if event.fails else down - {event.rank}
        yield down
