"""What a step script is given: its settings, inputs, method, seeds and places to write."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import TypeAdapter

from optatlas.core.devices import resolve_device
from optatlas.core.files import read_json
from optatlas.core.seeds import seed_everything
from optatlas.formats.functions import guarded, load_function, split_target
from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.layout import PUBLIC

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

COLUMNS = {"metrics": ["problem", "method", "seed", "metric", "value", "unit", "timed"]}
COLUMNS["curves"] = [*COLUMNS["metrics"], "x_name", "x"]


@dataclass(frozen=True)
class Finished:
    """An earlier job. ``finished / "name"`` is the path of one of its files."""

    folder: Path
    spec: JobSpec
    record: dict[str, Any] = field(default_factory=dict, repr=False)
    ticket = property(attrgetter("spec"), doc="Its earlier name.")

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    @property
    def public(self) -> Path:
        """The folder of what it publishes."""
        return self.folder / PUBLIC

    @property
    def problem(self) -> str:
        """Its problem's label."""
        return self.spec.problem

    @property
    def method(self) -> str:
        """Its method's name."""
        return self.spec.method

    @property
    def seeds(self) -> list[int]:
        """Its block of seeds."""
        return self.spec.seeds


class Step:
    """One running job. ``step / "name"`` is a path for a file that its rule declares.

    Files need no atomic write here: nothing reads the folder until the job has succeeded. The
    folders that the rule declares exist already.

    Attributes:
        checkpoints: A folder that survives a kill, while the job's settings and inputs stay.
    """

    ticket = property(attrgetter("spec"), doc="Its earlier name.")

    def __init__(self, spec: JobSpec, folder: Path, records: Iterable[Path], root: Path) -> None:
        self.spec, self.folder, self.root = spec, folder, root
        self.problem, self.method_name = spec.problem, spec.method
        self.checkpoints = folder / "checkpoints"
        read = {path.parent: read_json(path) for path in records}
        self.finished = [Finished(at, JobSpec(**job["spec"]), job) for at, job in read.items()]
        self._seed: int | None = None
        self._rows: dict[str, list[list[Any]]] = {name: [] for name in COLUMNS}

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    @property
    def public(self) -> Path:
        """The folder whose content is published: artefacts, findings and figures."""
        return self.folder / PUBLIC

    @cached_property
    def device(self) -> str:
        """``cpu`` or ``cuda``; always the first unless the step's cost says ``gpu``."""
        return resolve_device(self.spec.device)

    @property
    def labels(self) -> dict[str, str]:
        """In a gathering job, the label of each method, in the registry's order."""
        return dict(self.spec.settings["labels"])

    def setting(self, name: str, kind: type[T]) -> T:
        """The setting that the plan passed as ``name``."""
        return TypeAdapter(kind).validate_python(self.spec.settings[name])

    def optional(self, name: str, kind: type[T]) -> T | None:
        """Likewise, where it may be null or absent."""
        return None if self.spec.settings.get(name) is None else self.setting(name, kind)

    def method(self, protocol: type[T], of: Finished | None = None) -> T:
        """This job's method, or an earlier one's. A user's is checked against ``protocol``."""
        target = (of or self).spec.target
        users = split_target(target)[0] is not None
        return cast("T", guarded(target, protocol) if users else load_function(target))

    def seeds(self) -> Iterator[int]:
        """Yield this job's seeds. Each seeds the global generators and labels what is measured."""
        for seed in self.spec.seeds:
            self._seed = seed
            seed_everything(seed)
            yield seed
        self._seed = None

    def inputs(
        self, step: str, *, problem: str | None = None, method: str | None = None
    ) -> list[Finished]:
        """The needed jobs of one step, in the plan's order, perhaps of one problem or method."""
        return [
            job
            for job in self.finished
            if job.spec.step == step
            and problem in (None, job.problem)
            and method in (None, job.method)
        ]

    def input(
        self, step: str, *, problem: str | None = None, method: str | None = None
    ) -> Finished:
        """Likewise, where there must be exactly one."""
        found = self.inputs(step, problem=problem, method=method)
        if len(found) != 1:
            raise LookupError(f"{self.spec.title} needs one {step} job, and has {len(found)}")
        return found[0]

    def measure(
        self,
        metric: str,
        value: float,
        unit: str = "",
        *,
        timed: bool = False,
        problem: str | None = None,
        method: str | None = None,
        seed: int | None = None,
    ) -> None:
        """Add a row to ``metrics.csv``. ``timed`` marks what depends on the clock."""
        labels = self._labels(problem, method, seed)
        self._rows["metrics"].append([*labels, metric, float(value), unit, timed])

    def trace(
        self,
        metric: str,
        values: Iterable[float],
        unit: str = "",
        *,
        x_name: str,
        x: Iterable[float],
        timed: bool = False,
        problem: str | None = None,
        method: str | None = None,
        seed: int | None = None,
    ) -> None:
        """Add a curve of ``values`` against ``x`` to ``curves.csv``."""
        labels = self._labels(problem, method, seed)
        for at, value in zip(x, values, strict=True):
            self._rows["curves"].append(
                [*labels, metric, float(value), unit, timed, x_name, float(at)]
            )

    def _labels(self, problem: str | None, method: str | None, seed: int | None) -> list[Any]:
        return [
            self.problem if problem is None else problem,
            self.method_name if method is None else method,
            self._seed if seed is None else seed,
        ]

    def metrics(self) -> pd.DataFrame:
        """What the needed jobs measured, with the columns of ``metrics.csv``."""
        return self._gathered("metrics")

    def curves(self) -> pd.DataFrame:
        """What they traced, with the columns of ``curves.csv``."""
        return self._gathered("curves")

    def _gathered(self, name: str) -> pd.DataFrame:
        import pandas as pd

        rows = [
            row
            for job in self.finished
            for row in csv.reader(io.StringIO(job.record[name], newline=""))
        ]
        table = pd.DataFrame(rows, columns=COLUMNS[name], dtype=str)
        table["seed"] = pd.to_numeric(table["seed"]).astype("Int64")
        table["timed"] = table["timed"] == "True"
        for column in {"value", "x"} & set(table):
            table[column] = table[column].map(float).astype(float)
        return table

    def measured(self) -> dict[str, str]:
        """Its metrics and curves as CSV text, for its record."""
        streams = {name: io.StringIO(newline="") for name in self._rows}
        for name, rows in self._rows.items():
            csv.writer(streams[name]).writerows(rows)
        return {name: stream.getvalue() for name, stream in streams.items()}
