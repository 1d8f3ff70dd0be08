"""What a job has done so far, and its last whole checkpoint."""

import math
import shutil
import statistics
import time
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json

_LATEST = "latest.json"


@dataclass
class Entry:
    """A row of ``events.csv``."""

    time_s: float
    step: int
    """Steps that were committed by then."""
    event: str
    """failure, takeover, idle, rejoin, handback, restart or resume."""
    rank: int | None = None
    replica: int | None = None
    stage: int | None = None
    pid: int | None = None
    seconds_lost: float | None = None
    """From a failure to the next committed step."""
    steps_lost: int | None = None
    """Steps that had to be done again."""
    detail: str = ""


@dataclass(frozen=True)
class Commit:
    """A finished step."""

    time_s: float
    step: int
    micro_batches: int
    loss: float
    validation: float | None
    """Before this step, at each tenth of the run."""
    latency: float | None
    """How long the last rank to be ready waited for the commit before this one."""
    unshared: float | None = None
    """The seconds that its passes would take if no rank shared a processor, from their CPU time."""


@dataclass
class Ledger:
    """Kept in ``folder`` with each checkpoint, so that a job that is killed whole carries on."""

    folder: Path
    identity: Any
    entries: list[Entry] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)
    checkpoint: str | None = None
    """The subfolder of the last whole one."""
    saved_step: int = 0
    save_seconds: float = 0.0

    def __post_init__(self) -> None:
        self._origin: float | None = None
        if (self.folder / _LATEST).exists():
            stored = read_json(self.folder / _LATEST)
            if stored.pop("identity") != self.identity:
                raise InputError(f"{self.folder}: holds another job's checkpoint; use a new folder")
            stored["entries"] = [Entry(**entry) for entry in stored["entries"]]
            stored["commits"] = [Commit(**commit) for commit in stored["commits"]]
            vars(self).update(stored)

    def start_clock(self) -> None:
        """Begin counting, if that has not begun."""
        if self._origin is None:
            self._origin = time.monotonic() - self.now

    @property
    def now(self) -> float:
        """Seconds since training began."""
        if self._origin is None:
            return self.commits[-1].time_s if self.commits else 0.0
        return time.monotonic() - self._origin

    def step_seconds(self) -> float:
        """The usual time of recent steps."""
        times = [0.0, *(commit.time_s for commit in self.commits[-21:])]
        gaps = [later - earlier for earlier, later in pairwise(times)]
        return statistics.median(gaps[1:] or gaps or [0.0])

    def best_interval(self, between_failures: float) -> int:
        """Young's interval between checkpoints, in steps. Until one is timed, it is a step."""
        seconds = math.sqrt(2 * self.save_seconds * between_failures)
        return max(1, round(seconds / max(self.step_seconds(), 1e-9)))

    def adopt(self, name: str, step: int, seconds: float) -> None:
        """Make a finished checkpoint the one to resume from, and only then delete the others."""
        self.checkpoint, self.saved_step, self.save_seconds = name, step, seconds
        stored = asdict(self)
        del stored["folder"]
        write_json(self.folder / _LATEST, stored)
        for other in self.folder.glob("step-*-generation-*"):
            if other.name != name:
                shutil.rmtree(other, ignore_errors=True)

    def kept(self) -> list[Commit]:
        """The commits that were not done again."""
        return list({commit.step: commit for commit in self.commits}.values())
