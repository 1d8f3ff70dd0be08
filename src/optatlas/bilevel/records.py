"""Logged episodes, and tables of preferences over them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from optatlas.bilevel.pairs import Pairs
from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.account import note_all, warn
from optatlas.formats.arrays import list_arrays, read_array
from optatlas.formats.numbers import MISSING, parse_number
from optatlas.formats.roles import mostly_numbers
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import INDEX, Table, note_columns, read_table
from optatlas.formats.text import MIB, suffix

MAX_STEPS, MAX_PAIRS, MAX_ARRAY_BYTES = 2_000_000, 100_000, 1024 * MIB
PAIR_COLUMNS = ("segment_a", "segment_b", "label")
_ARRAY_SUFFIXES = (".npz", ".h5", ".hdf5", ".mat")
_STEMS = {"obs": r"obs(ervations?)?", "act": r"act(ions?)?"}
_NUMBER = r"\s*(-?\d+(?:\.\d+)?)\s*"
_STRETCH = re.compile(rf"(.+?)\s*[@:]{_NUMBER}(?:(?:\.\.|-|–|…){_NUMBER})?")
_FIXED, _SPARE = ("episode", "t", "terminated", "segment"), ("reward", "truncated", INDEX)
_WORDS = {"a": 0.0, "b": 1.0, "tie": 0.5}
_FLAGS = {"true": 1, "yes": 1, "false": 0, "no": 0, "": 0}


def numbered(prefix: str, count: int) -> list[str]:
    """The column names of observations or actions that have no others."""
    return [f"{prefix}_{i}" for i in range(count)]


def _key(name: object) -> str:
    """An id, whichever way a spreadsheet has spelled a whole number."""
    text = str(name).strip()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _time(t: float) -> str:
    return np.format_float_positional(t, trim="-")


class Columns:
    """The columns of a table, or the arrays of an NPZ, HDF5 or MAT file."""

    def __init__(self, path: Path, required: Sequence[str] = ()) -> None:
        self.path = path
        self.table = None
        if suffix(path) not in _ARRAY_SUFFIXES:
            self.table = read_table(path, required, max_rows=MAX_STEPS, rows_are="steps")
        self.names = list(list_arrays(path)) if self.table is None else self.table.columns
        self.size = None if self.table is None else len(self.table)
        if self.size == 0:
            raise InputError(f"{path}: has no rows under its header")

    def __contains__(self, name: str) -> bool:
        return name in (self.names if self.table is None else self.table)

    def numbers(self, name: str) -> np.ndarray:
        """One column or array, as [rows, values]."""
        if self.table is not None:
            values = self.table.numbers(name)
        else:
            values = np.atleast_1d(read_array(self.path, name, limit=MAX_ARRAY_BYTES)).astype(float)
        self.size = self.size or len(values)
        if len(values) != self.size:
            raise InputError(
                f"{self.path}: array '{name}' has {len(values)} rows, and the others "
                f"{self.size}; give every array one row a step"
            )
        if self.size > MAX_STEPS:
            raise InputError(f"{self.path}: has over {MAX_STEPS:,} steps, the limit; use a part")
        return values.reshape(len(values), -1)

    def ids(self, name: str) -> list[str]:
        """A column of names."""
        if self.table is None:
            return [_time(value) for value in self.numbers(name)[:, 0]]
        return [_key(cell) for cell in self.table.text(name)]

    def terminated(self) -> np.ndarray:
        """The optional column of flags; call it after another."""
        if "terminated" not in self:
            return np.zeros(self.size or 0)
        if self.table is None:
            return (self.numbers("terminated")[:, 0] != 0).astype(float)
        flags = [_FLAGS.get(cell.casefold(), _key(cell)) for cell in self.table.text("terminated")]
        for row, flag in enumerate(flags):
            if flag not in (0, 1, "0", "1"):
                raise self.table.error(row, "terminated", f"{flag!r} is not 0, 1, true or false")
        return np.array(flags, float)

    def _matches(self, prefix: str) -> list[re.Match[str]]:
        pattern = re.compile(rf"{_STEMS[prefix]}(?:[ _.-]*(\d+)|[ _.-].*)?", re.IGNORECASE)
        return [match for name in self.names if (match := pattern.fullmatch(name))]

    def account(self) -> None:
        """Give each column its role in a log of episodes, and warn of numbers that have none."""
        roles = {name: fold(name) for name in self.names if fold(name) in _FIXED}
        for prefix, role in (("obs", "observation"), ("act", "action")):
            roles |= {match[0]: role for match in self._matches(prefix)}
        note_all(self.path, self.names, roles)
        others = [name for name in self.names if name not in roles and fold(name) not in _SPARE]
        if others := [n for n in others if self.table is None or mostly_numbers(self.table, n)]:
            warn(
                self.path,
                f"the numbers in {listing(others)} are not used; "
                "name a column obs_*, act_* or terminated to use it, or delete it",
            )

    def has_group(self, prefix: str) -> bool:
        """Whether :meth:`group` has anything to give."""
        return bool(self._matches(prefix))

    def group(self, prefix: str) -> tuple[np.ndarray, list[str]]:
        """The columns ``obs_*`` or ``act_*`` and their names. Numbered ones go by their numbers."""
        if not (found := self._matches(prefix)):
            raise InputError(
                f"{self.path}: has no column '{prefix}_0' or other '{prefix}_*'; "
                f"it has {listing(self.names)}"
            )
        if by_number := all(match[2] for match in found):
            found.sort(key=lambda match: int(match[2]))
            numbers = [int(match[2]) for match in found]
            for before, after in pairwise(numbers):
                if after != before + 1:
                    problem = f"no column '{prefix}_{before + 1}'; add it"
                    problem = problem if after > before else f"two of '{prefix}_{after}'; drop one"
                    raise InputError(f"{self.path}: has {problem}")
        names = [match[0] for match in found]
        values = np.hstack([self.numbers(name) for name in names])
        named = not by_number and values.shape[1] == len(names)
        return values, names if named else numbered(prefix, values.shape[1])


@dataclass
class Log:
    """Steps in order of episode and time."""

    rows: np.ndarray
    """Observation, action and the flag of termination."""
    times: np.ndarray
    episodes: dict[str, tuple[int, int]]
    """Each one's start and stop in ``rows``."""
    observations: list[str]
    actions: list[str]
    """The names of both."""
    segments: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Those that a ``segment`` column names."""
    choices: range | None = None
    """The actions, if they are discrete."""

    @cached_property
    def pieces(self) -> np.ndarray:
        """The start and stop of each stretch of an episode that has no gap in time."""
        ends = np.zeros(len(self.rows), bool)
        ends[[stop - 1 for _, stop in self.episodes.values()]] = True
        if len(gaps := np.diff(self.times)[~ends[:-1]]):
            ends[:-1] |= np.diff(self.times) > 1.5 * np.median(gaps)
        stops = np.flatnonzero(ends) + 1
        return np.column_stack([np.r_[0, stops[:-1]], stops])

    def find(self, name: str, length: int) -> tuple[int, int]:
        """The rows of a segment's id, an episode's, EPISODE@FIRST..LAST or EPISODE@FIRST."""
        known = self.segments or self.episodes
        if (name := _key(name)) in known:
            return known[name]
        if not (match := _STRETCH.fullmatch(name)):
            kind = "segment" if self.segments else "episode"
            raise InputError(
                f"there is no {kind} '{name[:40]}'; name one, or write EPISODE@FIRST..LAST"
            )
        if (episode := _key(match[1])) not in self.episodes:
            raise InputError(f"there is no episode '{episode}'; {suggest(episode, self.episodes)}")
        start, stop = self.episodes[episode]
        times, first = self.times[start:stop], float(match[2])
        left = int(np.searchsorted(times, first))
        right = int(np.searchsorted(times, float(match[3]), "right")) if match[3] else left + length
        beyond = float(match[3]) > times[-1] if match[3] else right > len(times)
        right = min(right, len(times))
        if first < times[0] or left >= right or (beyond and not self.rows[stop - 1, -1]):
            raise InputError(
                f"'{name}' is not within its episode, whose t runs from {_time(times[0])} "
                f"to {_time(times[-1])}"
            )
        return start + left, start + right

    def names(self, spans: np.ndarray) -> Iterator[str]:
        """What :meth:`find` takes for each of these [start, stop)."""
        known = {span: name for name, span in (self.segments or self.episodes).items()}
        episodes = list(self.episodes)
        stops = [stop for _, stop in self.episodes.values()]
        for start, stop in spans.tolist():
            episode = episodes[np.searchsorted(stops, start, "right")]
            stretch = f"{episode}@{_time(self.times[start])}..{_time(self.times[stop - 1])}"
            yield known.get((start, stop), stretch)


def read_log(path: Path) -> Log:
    """Read ``episode, t, obs_*, act_*``, and perhaps ``terminated`` and ``segment``."""
    columns = Columns(path, ("episode", "t"))
    times, ids = columns.numbers("t")[:, 0], columns.ids("episode")
    if columns.table is not None and "" in ids:
        raise columns.table.error(ids.index(""), "episode", "is empty; fill it in")
    (seen, observations), (done, actions) = columns.group("obs"), columns.group("act")
    columns.account()
    numbers = {name: i for i, name in enumerate(dict.fromkeys(ids))}
    codes = np.array([numbers[name] for name in ids])
    order = np.lexsort((times, codes))
    rows, times = np.column_stack([seen, done, columns.terminated()])[order], times[order]
    goes_on = np.diff(codes[order]) == 0
    faults = {
        "has two steps at": np.diff(times) == 0,
        "goes on after it terminated at": rows[:-1, -1],
    }
    for fault, where in faults.items():
        for i in np.flatnonzero(goes_on & (where > 0))[:1]:
            raise InputError(
                f"{path}: episode '{ids[order[i]]}' {fault} t = {_time(times[i])}; "
                "give each episode its own name"
            )
    stops = np.bincount(codes).cumsum().tolist()
    episodes = dict(zip(numbers, zip([0, *stops], stops, strict=False), strict=True))
    log = Log(rows, times, episodes, observations, actions)
    for i, name in enumerate(
        np.array(columns.ids("segment"))[order] if "segment" in columns else ()
    ):
        start, stop = log.segments.get(name, (i, i))
        if name and (stop != i or (start < i and not goes_on[i - 1])):
            raise InputError(f"{path}: segment '{name}' is in two places; name each stretch once")
        if name:
            log.segments[str(name)] = start, i + 1
    return log


def _label(table: Table, row: int, cell: str) -> float:
    if cell.casefold() in MISSING:
        return np.nan
    value = _WORDS.get(cell.casefold(), parse_number(cell.replace(",", ".")))
    if value is None or value not in (0, 0.5, 1):
        choices = "0 or a if segment_a is better, 1 or b if segment_b is, 0.5 or tie, or nothing"
        raise table.error(row, "label", f"{cell[:40]!r} is not a label; write {choices}")
    return value


def read_preferences(path: Path, log: Log, length: int = 25) -> Pairs:
    """The labelled rows of ``segment_a, segment_b, label``; ``length`` is for EPISODE@FIRST."""
    table = read_table(path, PAIR_COLUMNS, max_rows=MAX_PAIRS, rows_are="pairs")
    note_columns(table, PAIR_COLUMNS)
    labels = np.array([_label(table, row, cell) for row, cell in enumerate(table.text("label"))])
    spans = np.zeros((len(table), 2, 2), int)
    for side, column in enumerate(PAIR_COLUMNS[:2]):
        for row, name in enumerate(table.text(column)):
            try:
                spans[row, side] = (0, 0) if np.isnan(labels[row]) else log.find(name, length)
            except InputError as error:
                raise table.error(row, column, str(error)) from None
    if not np.isin(labels, (0, 1)).any():
        raise InputError(f"{path}: no row prefers a segment; fill in the label column with 0 or 1")
    kept = ~np.isnan(labels)
    return Pairs(log.rows, spans[kept], labels[kept], int(np.median(np.diff(spans[kept]))))
