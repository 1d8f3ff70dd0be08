"""What a campaign measures, and what is wanted of each result."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np
from scipy.special import ndtr

from optatlas.bayesopt.factors import as_number
from optatlas.core.errors import InputError, listing, suggest

MAX_TARGETS = 8
Result = float | Mapping[str, float | None] | None
"""One run's result: a number, or a number for each target by name."""
_KEYS = ("goal", "near", "at_least", "at_most", "bounds")
_GOALS = {"max": "max", "min": "min"} | {
    f"{way}imi{letter}e": way for way in ("max", "min") for letter in "sz"
}


def excess(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """The mean of the positive part of a normal variable."""
    z = np.clip(mean / sd, -40, 40)
    return np.maximum(mean * ndtr(z) + sd * np.exp(-z * z / 2) / math.sqrt(2 * math.pi), 0)


@dataclass(frozen=True)
class Target:
    """One measured quantity."""

    name: str
    goal: str | None = None
    """``max``, ``min`` or ``near``; None where it only has to meet a requirement."""
    near: float = 0.0
    at_least: float = -math.inf
    at_most: float = math.inf
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """What it cannot pass, as a yield cannot pass 100."""

    @property
    def sign(self) -> float:
        """Its model is fitted to the results times this."""
        return -1.0 if self.goal == "min" else 1.0

    @property
    def required(self) -> bool:
        """Whether some results are unacceptable."""
        return math.isfinite(self.at_least) or math.isfinite(self.at_most)

    def utility(self, values: np.ndarray) -> np.ndarray:
        """Results on a scale where more is better."""
        return -np.abs(values - self.near) if self.goal == "near" else self.sign * values

    def shortfall(self, values: np.ndarray) -> np.ndarray:
        """By how much results miss the requirement."""
        return np.maximum(np.maximum(self.at_least - values, values - self.at_most), 0)

    def chance(self, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """The probability of meeting the requirement, for a normal belief."""
        low, high = (self.at_least - mean) / sd, (self.at_most - mean) / sd
        return np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))

    def bounded(self, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and deviation of a normal belief once it is cut off at the bounds."""
        if not np.isfinite(self.bounds).any():
            return mean, sd
        a, b = (np.clip((bound - mean) / sd, -30, 30) for bound in self.bounds)
        at_a, at_b = (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) for z in (a, b))
        first = a * ndtr(a) + b * ndtr(-b) + at_a - at_b
        second = a * a * ndtr(a) + b * b * ndtr(-b) + ndtr(b) - ndtr(a) + a * at_a - b * at_b
        spread = sd * np.sqrt(np.maximum(second - first**2, 0))
        return np.clip(mean + sd * first, *self.bounds), spread

    def stated(self) -> dict[str, Any]:
        """The target as a space file has it."""
        given = {"near": self.near} if self.goal == "near" else {"goal": self.goal}
        limits = {"at_least": self.at_least, "at_most": self.at_most}
        bounds = [end if math.isfinite(end) else None for end in self.bounds]
        limits = {key: value for key, value in limits.items() if math.isfinite(value)}
        return (given if self.goal else {}) | limits | {"bounds": bounds}

    def __str__(self) -> str:
        goals = {"max": "high", "min": "low", "near": f"near {self.near:g}"}
        limits = {"at least": self.at_least, "at most": self.at_most}
        wishes = [goals[self.goal]] if self.goal else []
        return ", ".join(wishes + [f"{k} {v:g}" for k, v in limits.items() if math.isfinite(v)])


def make_target(name: str, given: Any) -> Target:
    """Build a target from ``max``, ``min`` or a mapping as in a space file."""
    if isinstance(given, Target):
        return given
    try:
        return _target(name, given if isinstance(given, Mapping) else {"goal": given})
    except InputError as error:
        raise InputError(f"target '{name}': {error}") from error


def _target(name: str, given: Mapping[str, Any]) -> Target:
    for key in given:
        if key not in _KEYS:
            raise InputError(f"has no key '{key}'; {suggest(key, _KEYS)}")
    numbers: dict[str, Any] = {k: as_number(given[k]) for k in _KEYS[1:4] if k in given}
    for key in (key for key, number in numbers.items() if number is None):
        raise InputError(f"{key} should be a number, not {given[key]!r}")
    goal = _GOALS.get(str(given.get("goal")).casefold())
    if not goal and ("goal" in given or not numbers):
        raise InputError("should be max, min, or a mapping with goal, near, at_least or at_most")
    if goal and "near" in given:
        raise InputError("give goal or near, not both")
    target = Target(name, "near" if "near" in given else goal, **numbers, bounds=_bounds(given))
    low, high = target.bounds
    if max(target.at_least, low) >= min(target.at_most, high):
        raise InputError("at_least, at_most and bounds leave no room for a result")
    if target.goal == "near" and not low <= target.near <= high:
        raise InputError("near is outside its bounds")
    return target


def _bounds(given: Mapping[str, Any]) -> tuple[float, float]:
    ends = given.get("bounds") or (None, None)
    if isinstance(ends, Mapping) and set(ends) <= {"low", "high"}:
        ends = ends.get("low"), ends.get("high")
    if isinstance(ends, list | tuple) and len(ends) == 2:
        low = -math.inf if ends[0] in (None, -math.inf) else as_number(ends[0])
        high = math.inf if ends[1] in (None, math.inf) else as_number(ends[1])
        if low is not None and high is not None and low < high:
            return low, high
    raise InputError("bounds should be two rising numbers, such as [0, 100]; null leaves one open")


class Targets:
    """The targets of one campaign. Results are [runs, targets], with NaN where one is missing.

    Attributes:
        goals: The positions of those that are to be high, low or near a value.
        plain: Whether there is just one, to be high or low with no requirement.
    """

    def __init__(self, given: Mapping[str, Any]) -> None:
        if not isinstance(given, Mapping) or not 0 < len(given) <= MAX_TARGETS:
            raise InputError(
                f"targets should map 1 to {MAX_TARGETS} names to goals, "
                "such as {yield: max, purity: {at_least: 95}}"
            )
        self._targets = [make_target(str(name), own) for name, own in given.items()]
        self.names = [target.name for target in self]
        self.goals = [i for i, target in enumerate(self) if target.goal]
        self.plain = len(self) == 1 and self[0].goal != "near" and not self[0].required

    def __len__(self) -> int:
        return len(self._targets)

    def __iter__(self) -> Iterator[Target]:
        return iter(self._targets)

    def __getitem__(self, position: int) -> Target:
        return self._targets[position]

    def index(self, name: object) -> int:
        """A target's position."""
        if str(name) not in self.names:
            raise InputError(f"there is no target '{name}'; {suggest(name, self.names)}")
        return self.names.index(str(name))

    def values(self, result: Any) -> np.ndarray:
        """[targets] numbers from a mapping by name, a list in order, or one number."""
        given = [result]
        if result is None or (isinstance(result, float) and math.isnan(result)):
            given = [None] * len(self)
        elif hasattr(result, "keys"):
            at = {self.index(name): value for name, value in result.items()}
            given = [at.get(i) for i in range(len(self))]
        elif len(self) > 1 and np.iterable(result) and not isinstance(result, str):
            given = list(result)
        wanted = "one number" if len(self) == 1 else f"a number for each of {listing(self.names)}"
        try:
            numbers = np.array([math.nan if v is None else float(v) for v in given])
            return np.where(np.isfinite(numbers), numbers, math.nan).reshape(len(self))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"a result should be {wanted}, not {result!r:.60}") from error

    def utilities(self, results: np.ndarray) -> np.ndarray:
        """[runs, goals], where more is better."""
        columns = [self[i].utility(results[:, i]) for i in self.goals]
        return np.column_stack(columns) if columns else np.zeros((len(results), 0))

    def acceptable(self, results: np.ndarray) -> np.ndarray:
        """Which runs have every result, and meet every requirement."""
        return np.all([t.shortfall(own) == 0 for t, own in zip(self, results.T, strict=True)], 0)

    def front(self, results: np.ndarray) -> np.ndarray:
        """Which acceptable runs no other beats in one goal while matching it in the rest."""
        chosen = self.acceptable(results)
        chosen[chosen] = _ranks(self.utilities(results[chosen])) == 0
        return chosen

    def merit(self, results: np.ndarray) -> np.ndarray:
        """One number a run, to order them: by requirements, then by dominance, then by balance."""
        if self.plain or not len(results):
            return self[0].sign * results[:, 0]
        utilities = _unit(self.utilities(results))
        missed = [-t.shortfall(own) for t, own in zip(self, results.T, strict=True)]
        missing = 1 - _unit(np.column_stack(missed)).mean(1)
        merit = (utilities.mean(1) / 2 if self.goals else 0) - _ranks(utilities)
        return np.where(self.acceptable(results), merit, -len(results) - missing)


def _unit(columns: np.ndarray) -> np.ndarray:
    """Each column from 0 to 1, with a missing value as the worst."""
    low, high = np.fmin.reduce(columns), np.fmax.reduce(columns)
    return np.nan_to_num((columns - low) / np.where(high > low, high - low, 1))


def _ranks(utilities: np.ndarray) -> np.ndarray:
    """0 for the front, 1 for the front of the rest, and so on."""
    if not utilities.size:
        return np.zeros(len(utilities))
    if utilities.shape[1] == 1:
        return np.unique(-utilities[:, 0], return_inverse=True)[1]
    ranks = moocore.pareto_rank(-utilities)
    return ranks - ranks.min()
