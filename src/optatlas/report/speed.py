"""Rows of the speed benchmark: each is a ratio to a peer measured in the same run."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from optatlas.report.wording import number


@dataclass(frozen=True)
class Row:
    """One measurement of ours beside a peer's; less is better, unless it has ``at_least``."""

    work: str
    ours: float
    peer: str
    theirs: float
    unit: Literal["s", "MB", "%", "examples"] = "s"
    at_most: float | None = None
    """The target for ours / theirs, if there is one."""
    budget: float | None = None
    """The target for ours alone, if there is one."""
    at_least: float | None = None
    """The target for ours / theirs, where more is better."""

    def cells(self) -> list[str]:
        """The row as text: work, ours, peer, theirs, ratio, target, met."""
        ratio = self.ours / self.theirs
        goals = [(ratio, self.at_most), (self.ours, self.budget)]
        met = [value <= goal for value, goal in goals if goal is not None]
        targets = [f"ratio ≤ {number(self.at_most)}"] if self.at_most is not None else []
        targets += [f"≤ {number(self.budget)} {self.unit}"] if self.budget is not None else []
        if self.at_least is not None:
            met.append(ratio >= self.at_least)
            targets.append(f"ratio ≥ {number(self.at_least)}")
        return [
            self.work,
            f"{number(self.ours)} {self.unit}",
            self.peer,
            f"{number(self.theirs)} {self.unit}",
            number(ratio),
            ", ".join(targets),
            "" if not met else "yes" if all(met) else "no",
        ]


def peak_megabytes() -> float:
    """The most memory that this process has held so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_turn(repeats: int, *works: Callable[[], object]) -> list[float]:
    """The least CPU time of each. They take turns, so that a busy spell slows all alike."""

    def once(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    turns = [[once(work) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*turns, strict=True)]


def best_seconds(work: Callable[[], object], repeats: int = 5, *, warm_up: bool = True) -> float:
    """The shortest wall time of ``repeats`` calls, which noise can only lengthen."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
