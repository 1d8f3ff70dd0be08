"""What a study declares about itself, and how studies are found."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings
from optatlas.formats.workbooks import with_sheet
from optatlas.pipeline.layout import PACKAGE
from optatlas.pipeline.values import MethodName, UserFile

Size = Literal["smoke", "quick", "standard", "paper"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(seeds)) < len(seeds):
        raise InputError("a seed is repeated, which would make the intervals too narrow")
    return seeds


class Benchmark(Settings):
    """The settings that every benchmark has."""

    seeds: Annotated[tuple[Seed, ...], Field(min_length=1), AfterValidator(_distinct)] = (0, 1, 2)
    """The seeds to repeat each run with."""
    seeds_per_job: PositiveInt | None = None
    """Seeds in one job; by default all at smoke and quick size, and one at larger sizes."""
    methods: tuple[MethodName, ...] | None = Field(default=None, min_length=1)
    """The methods to compare, by name or as file.py:function; null is every built-in one."""
    extra_methods: tuple[MethodName, ...] = ()
    """Methods to add to those, such as your own file.py:function."""


class Case(Settings):
    """The settings that every case has."""

    input: UserFile
    """Your file."""
    method: MethodName | None = None
    """Force one method, by name or as file.py:function; null delivers the best."""
    extra_methods: tuple[MethodName, ...] = ()
    """Further candidates for the best, such as your own file.py:function."""
    seed: Seed = 0
    """The seed of every random choice."""


class RepeatedCase(Case):
    """A case that can compare chosen methods over several seeds."""

    seeds: Annotated[tuple[Seed, ...], AfterValidator(_distinct)] = ()
    """Seeds to repeat the comparison with, in place of seed. One seed shows no winner."""
    methods: tuple[MethodName, ...] = ()
    """The methods to compare, by name or as file.py:function, in place of the usual ones."""

    @model_validator(mode="after")
    def _stated_once(self) -> Self:
        if self.method and self.methods:
            raise InputError("method and methods are both set; remove one")
        if self.seed and self.seeds:
            raise InputError("seed and seeds are both set; remove one")
        return self


class TableCase(Case):
    """A case whose input may be a table."""

    sheet: str | None = None
    """The sheet of a workbook; null takes the only one. For another key, write book.xlsx#Sheet."""

    @model_validator(mode="after")
    def _in_sheet(self) -> Self:
        vars(self)["input"] = with_sheet(self.input, self.sheet)  # the model is frozen
        return self


@dataclass(frozen=True)
class Method:
    """An entry of a study's registry."""

    target: str
    """``module:function``. It is imported by the job that runs it, and by nothing else."""
    label: str
    """The name in tables and figures."""


@dataclass(frozen=True)
class Cost:
    """What one job of a step needs: at smoke and quick size, at standard size or in a case,
    and at paper size."""

    mem_mb: tuple[int, int, int] = (1000, 2000, 4000)
    minutes: tuple[int, int, int] = (5, 15, 60)
    threads: tuple[int, int, int] = (1, 1, 1)
    gpu: bool = False
    """Whether the step computes on the configured device."""
    local: bool = False
    """Whether it loads no torch, and its rule stays on a cluster's submit host."""
    all_gpus: bool = False
    """Whether, in a local run, it takes every GPU of the machine."""


LIGHT = Cost(local=True)


@dataclass(frozen=True)
class Apply:
    """How ``optatlas apply`` uses a finished case on new input."""

    target: str
    """``module:function``, called as ``(case_dir, input, out, settings)``; returns a line."""
    settings: type[Settings]
    suffix: str = ".csv"
    """That of its usual output."""
    by_row: bool = True
    """Whether a table that it writes follows the input row by row."""


@dataclass(frozen=True)
class Study:
    """Everything that the workflow and the command line know about a study."""

    name: str
    title: str
    """Its job in a few words, then the method in brackets. The report's table has room for 52
    characters."""
    purpose: str
    """One sentence: what it is for."""
    paper: str
    brings: str
    """The input of a case, in a few words."""
    gets: str
    """Its artefacts, likewise."""
    suffixes: tuple[str, ...]
    """Dropped from an input's name to name its case."""
    methods: Mapping[str, Method]
    """The registry. Its order fixes the colours, so add to its end."""
    case_methods: tuple[str, ...]
    """What a case tries unless ``method`` forces one."""
    benchmark: type[Benchmark]
    case: type[Case]
    plan_benchmark: Callable[[Any, Any], None]
    """Called with a ``Run`` and its settings, to add the run's jobs."""
    plan_case: Callable[[Any, Any], None]
    costs: Mapping[str, Cost] = field(default_factory=dict)
    """Every step of the study, by its script's name."""
    apply: Apply | None = None
    problem_keys: tuple[str, ...] = ()
    """Keys, or groups of them, that change the problem or how it is scored, and not the methods.
    A comparison warns where they differ."""

    @property
    def citation(self) -> str:
        """The paper's BibTeX entry."""
        return (PACKAGE / "studies" / self.name / "paper.bib").read_text(encoding="utf-8")


def study_names() -> list[str]:
    """The installed studies."""
    return sorted(spec.parent.name for spec in PACKAGE.glob("studies/*/spec.py"))


def load_study(name: str) -> Study:
    """Import one study's spec."""
    if name not in (names := study_names()):
        raise InputError(f"there is no study '{name}'; {suggest(name, names)}")
    study: Study = importlib.import_module(f"optatlas.studies.{name}.spec").STUDY
    return study
