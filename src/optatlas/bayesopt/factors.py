"""The factors of a search space.

A point holds one float a factor, its code: a label's position, or a number in its own units.
"""

import contextlib
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.column_kinds import bare
from optatlas.formats.numbers import parse_number
from optatlas.formats.table_shapes import fold

MAX_LEVELS = 100_000
MAX_ORDERED_LEVELS = 200
_LISTED_INTEGERS = 1000
_KEYS = {
    "categorical": ("levels",),
    "smiles": ("levels",),
    "binary": ("levels",),
    "ordered": ("levels",),
    "discrete": ("levels", "log"),
    "integer": ("low", "high", "log", "step"),
    "real": ("low", "high", "log", "step"),
}
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def as_number(value: object) -> float | None:
    """A finite number from a number or its spelling; None for anything else."""
    if isinstance(value, str):
        number = parse_number(value)
        return parse_number(value, ",") if number is None else number
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        with contextlib.suppress(OverflowError):  # a whole number of hundreds of digits
            return float(value) if math.isfinite(value) else None
    return None


def _plain(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def position(names: Sequence[str], name: object, kind: str = "factor") -> int:
    """Which factor is meant, perhaps without its unit or in another letter case."""
    found = [i for i, own in enumerate(names) if own == str(name)]
    found = found or [i for i, own in enumerate(names) if fold(str(name)) in (fold(own), bare(own))]
    if len(found) != 1:
        raise InputError(f"there is no {kind} '{name}'; {suggest(name, names)}")
    return found[0]


class Labels:
    """Named levels, with or without an order."""

    smiles: Any = None
    """For molecules: each level's SMILES, by level."""

    def __init__(self, name: str, levels: Sequence[Any], *, ordered: bool = False) -> None:
        self.name, self.levels, self.ordered = name, tuple(levels), ordered
        self.size: float = len(levels)
        self.codes = np.arange(len(levels), dtype=float)
        self._by_text = {str(level).strip(): i for i, level in enumerate(levels)}
        if len(self._by_text) < len(levels):
            raise InputError("a level is listed twice")
        self._by_number: dict[float | None, list[int]] = {}
        for i, level in enumerate(levels):
            number = float(level) if isinstance(level, bool) else as_number(level)
            self._by_number.setdefault(number, []).append(i)

    def find(self, value: object) -> int | None:
        """A label's position. ``105.0`` is the level ``105``; letter case counts, as in SMILES."""
        text = str(value).strip()
        if text in self._by_text:
            return self._by_text[text]
        number = as_number(value)
        if number is None and self._by_number.keys() == {0, 1}:
            number = _TRUTH.get(text.casefold())
        found = [] if number is None else self._by_number.get(number, [])
        return found[0] if len(found) == 1 else None

    def encode(self, value: object) -> float:
        """The code of a label."""
        if (code := self.find(value)) is None:
            text = str(value).strip()
            raise InputError(f"'{text}' is not a known level; {suggest(text, self.levels)}")
        return code

    def decode(self, code: float) -> Any:
        """The label of a code."""
        return self.levels[int(code)]

    def draw(self, uniform: np.ndarray) -> np.ndarray:
        """Codes from numbers that are uniform on [0, 1)."""
        return np.floor(uniform * self.size)


class Range:
    """Real or whole numbers between two bounds."""

    def __init__(
        self, name: str, low: float, high: float, *, log: bool = False, whole: bool = False
    ) -> None:
        if log and low <= 0:
            raise InputError("a log scale needs numbers above 0")
        self.name, self.low, self.high, self.log, self.whole = name, low, high, log, whole
        self.size: float = high - low + 1 if whole else math.inf
        self._start, end = (math.log(low), math.log(high)) if log else (low, high)
        self._width = end - self._start or 1.0

    @property
    def codes(self) -> np.ndarray:
        """Every value of a finite factor."""
        return self.low + np.arange(self.size)

    def encode(self, value: object) -> float:
        """Check a number."""
        number = as_number(value)
        if number is None or (self.whole and not number.is_integer()):
            raise InputError(f"'{value}' is not a {'whole ' if self.whole else ''}number")
        if not self.low <= number <= self.high:
            raise InputError(
                f"{number:g} is outside {self.low:g} to {self.high:g}; fix it or widen the space"
            )
        return number + 0.0

    def decode(self, code: float) -> Any:
        """The number of a code."""
        return int(code) if self.whole else float(code)

    def unit(self, codes: np.ndarray) -> np.ndarray:
        """Codes scaled to [0, 1]."""
        return ((np.log(codes) if self.log else codes) - self._start) / self._width

    def nearest(self, unit: np.ndarray) -> np.ndarray:
        """The inverse of :meth:`unit`, rounded to the digits that a person would type."""
        values = self._start + unit * self._width
        values = np.exp(values) if self.log else values
        if self.whole:
            values = np.round(values)
        elif self.log:
            digits = 3 + max(0, -math.floor(math.log10(self._width)))
            values = np.array([float(f"{value:.{digits}e}") for value in values])
        else:
            digits = 4 - math.floor(math.log10(self._width))
            power = 10.0 ** min(abs(digits), 300)
            values = (
                np.rint(values * power) / power if digits > 0 else np.rint(values / power) * power
            )
        return np.clip(values, self.low, self.high) + 0.0

    def draw(self, uniform: np.ndarray) -> np.ndarray:
        """Codes from numbers that are uniform on [0, 1)."""
        return self.nearest(uniform)


class Steps(Range):
    """A list of numbers. Unless ``strict``, a past run may lie between them."""

    def __init__(
        self,
        name: str,
        values: Sequence[float],
        *,
        log: bool = False,
        whole: bool = False,
        strict: bool = True,
        high: float | None = None,
    ) -> None:
        self._values = np.unique(np.asarray(values, float)) + 0.0
        top = float(self._values[-1]) if high is None else high
        super().__init__(name, float(self._values[0]), top, log=log, whole=whole)
        self.size, self.strict = len(self._values), strict
        self._units = self.unit(self._values)

    @property
    def codes(self) -> np.ndarray:
        """The numbers, ascending."""
        return self._values

    def encode(self, value: object) -> float:
        """Check a number, forgiving the last digits that a spreadsheet drops."""
        if (number := as_number(value)) is not None:
            at = int(np.searchsorted(self._values, number))
            near = min(self._values[max(at - 1, 0) : at + 1], key=lambda v: abs(v - number))
            if math.isclose(near, number, rel_tol=1e-9):
                return float(near)
        if self.strict:
            levels = listing(map(self.decode, self._values))
            raise InputError(f"'{value}' is not a known level; the choices are {levels}")
        return super().encode(value)

    def decode(self, code: float) -> Any:
        """The number of a code."""
        return _plain(float(code))

    def nearest(self, unit: np.ndarray) -> np.ndarray:
        """The listed numbers nearest to scaled ones."""
        return self._values[np.searchsorted((self._units[1:] + self._units[:-1]) / 2, unit)]

    def draw(self, uniform: np.ndarray) -> np.ndarray:
        """Codes from numbers that are uniform on [0, 1)."""
        if self.log and not self.strict:
            return self.nearest(uniform)
        return self._values[(uniform * self.size).astype(int)]


Factor = Labels | Range


def describe(factor: Factor) -> str:
    """A factor's values in a few words."""
    if isinstance(factor, Labels):
        levels = listing("(blank)" if level == "" else level for level in factor.levels)
        return f"{'ordered' if factor.ordered else 'categorical'}: {levels}"
    if isinstance(factor, Steps) and factor.strict:
        return f"numbers: {listing(map(factor.decode, factor.codes))}"
    count = "real" if factor.size == math.inf else f"{factor.size:,.0f} values"
    return f"{count} from {factor.low:g} to {factor.high:g}{', log scale' if factor.log else ''}"


def make_factor(name: str, given: Any) -> Factor:
    """Build a factor from a list of levels, a type's name, or a mapping as in a space file."""
    try:
        if isinstance(given, list | tuple | range | np.ndarray):
            given = {"levels": given}
        elif isinstance(given, str):
            given = {"type": given}
        if not isinstance(given, Mapping):
            raise InputError("should be a list of levels, or a mapping such as {low: 0, high: 1}")
        kind = str(given.get("type") or _implied_type(given))
        if kind not in _KEYS:
            raise InputError(f"there is no type '{kind}'; {suggest(kind, _KEYS)}")
        for key in given:
            if key not in (keys := ("type", *_KEYS[kind])):
                raise InputError(f"a {kind} factor has no key '{key}'; {suggest(key, keys)}")
        if not isinstance(log := given.get("log", False), bool):
            raise InputError("log should be true or false")
        if kind == "smiles":
            return _molecules(name, given.get("levels"))
        if "levels" in _KEYS[kind]:
            return _listed(name, kind, given.get("levels", (0, 1) if kind == "binary" else ()), log)
        return _bounded(name, given, whole=kind == "integer", log=log)
    except InputError as error:
        raise InputError(f"factor '{name}': {error}") from error


def _implied_type(given: Mapping[str, Any]) -> str:
    if "levels" not in given:
        return "real"
    levels = given["levels"] if isinstance(given["levels"], Sequence | np.ndarray) else [None]
    text = any(isinstance(level, str) or as_number(level) is None for level in levels)
    return "categorical" if text or (len(levels) <= 2 and "log" not in given) else "discrete"


def _molecules(name: str, levels: Any) -> Factor:
    """The levels are SMILES, or a mapping of names to them."""
    named = isinstance(levels, Mapping)
    factor = _listed(name, "categorical", list(levels) if named else levels, log=False)
    assert isinstance(factor, Labels)
    factor.smiles = {level: str(levels[level] if named else level) for level in factor.levels}
    return factor


def _listed(name: str, kind: str, levels: Any, log: bool) -> Factor:
    levels = levels.tolist() if isinstance(levels, np.ndarray) else levels
    if not isinstance(levels, list | tuple | range) or not levels:
        raise InputError("needs a list of levels, such as levels: [a, b, c]")
    limit = MAX_ORDERED_LEVELS if kind == "ordered" else MAX_LEVELS
    if len(levels) > limit:
        raise InputError(f"has over {limit:,} levels, the limit; give low and high instead")
    if any(isinstance(level, list | Mapping) for level in levels):
        raise InputError("a level should be text or a number; put it in quotes")
    if kind == "binary" and len(levels) != 2:
        raise InputError(f"a binary factor has two levels, not {len(levels)}")
    if kind != "discrete":
        return Labels(name, levels, ordered=kind == "ordered")
    values = [number for level in levels if (number := as_number(level)) is not None]
    if len(values) < len(levels):
        raise InputError("the levels of a discrete factor are numbers; use type: ordered for text")
    return Steps(name, values, log=log)


def _bounded(name: str, given: Mapping[str, Any], *, whole: bool, log: bool) -> Factor:
    low, high = as_number(given.get("low")), as_number(given.get("high"))
    if low is None or high is None or not 0 <= high - low < math.inf:
        raise InputError("needs the numbers low and high, with low at most high")
    step = as_number(given.get("step", 1))
    if step is None or step <= 0:
        raise InputError("step should be a number above 0")
    if whole and not all(number.is_integer() for number in (low, high, step)):
        raise InputError("low, high and step of an integer factor are whole numbers")
    if "step" not in given and high > low and not (whole and high - low < _LISTED_INTEGERS):
        return Range(name, low, high, log=log, whole=whole)
    if (high - low) / step >= MAX_LEVELS:
        raise InputError(f"has over {MAX_LEVELS:,} steps, the limit; leave step out")
    digits = 9 - math.floor(math.log10(step))
    values = [round(low + i * step, digits) for i in range(int((high - low) / step + 1e-9) + 1)]
    return Steps(name, values, log=log, whole=whole, strict=False, high=max(high, values[-1]))
