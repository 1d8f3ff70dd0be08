"""Validating the workflow's config, before any job starts."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from pydantic import ValidationError

from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings, explain
from optatlas.formats.yamlfile import read_yaml
from optatlas.pipeline.layout import RESULTS, WORKFLOW, result_folder
from optatlas.pipeline.study import (
    Benchmark,
    Case,
    Size,
    Study,
    load_study,
    study_names,
)
from optatlas.pipeline.sweeps import label, points, swept
from optatlas.pipeline.values import FunctionName, Places

S = TypeVar("S", bound=Settings)
MAX_NAME_BYTES = 120


class _TopLevel(Settings):
    size: Size = "quick"
    benchmarks: tuple[str, ...] | None = None
    settings: dict[str, dict[str, Any] | None] | None = None
    cases: dict[str, dict[str, dict[str, Any]] | None] | None = None
    device: Literal["cpu", "cuda", "auto"] = "auto"
    upstream: tuple[str, ...] = ()
    name: str | None = None
    sweeps: dict[str, dict[str, Any] | None] | None = None
    comparisons: dict[str, tuple[str, ...]] | None = None


@dataclass(frozen=True, eq=False)
class Request:
    """One benchmark or case to run, or one point of its sweep."""

    study: str
    name: str
    """A benchmark's size, or a case's name."""
    settings: Benchmark | Case
    benchmark_name: str | None = None
    point: Mapping[str, str] = field(default_factory=dict)
    """The swept keys' values, as text."""

    @property
    def address(self) -> str:
        """Its key under ``sweeps``."""
        return f"{self.study}/{self.name}" if isinstance(self.settings, Case) else self.study

    @property
    def whole_name(self) -> str:
        """The name of the run that it is, or that it is a point of."""
        return self.name + (f"-{self.benchmark_name}" if self.benchmark_name else "")

    @property
    def variant(self) -> str:
        """What its folder adds to the usual name."""
        named = f"-{self.benchmark_name}" if self.benchmark_name else ""
        return named + (f"@{label(self.point)}" if self.point else "")

    @property
    def folder(self) -> str:
        """Where its result goes under ``results/``."""
        case = isinstance(self.settings, Case)
        return result_folder(self.study, self.name, self.variant, case=case)


@dataclass(frozen=True)
class Config:
    """A validated config."""

    size: Size
    device: str
    benchmarks: dict[str, Benchmark]
    cases: dict[tuple[str, str], Case]
    """By study and name."""
    upstream: dict[Path, str] = field(default_factory=dict)
    """Inputs that other rules make, with the names that those rules give them."""
    was_auto: bool = False
    """Whether ``device`` stands for an ``auto`` that a cluster has settled."""
    requests: tuple[Request, ...] = ()
    """Every run. For a sweep, ``benchmarks`` and ``cases`` hold the first point alone."""
    comparisons: dict[str, tuple[Request, ...]] = field(default_factory=dict)
    """The runs of each sweep and comparison, by its folder under ``results/``."""


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge mappings deeply, as Snakemake does; anything else is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        old = merged.get(key)
        both = isinstance(old, Mapping) and isinstance(value, Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged


def key_parts(key: str) -> list[str]:
    """Cut a key at its dots, but for those between digits, as in ``problems.matern-2.5.steps``."""
    return re.split(r"(?<!\d)\.|\.(?!\d)", key)


def nest(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Nest values by the dots in their keys."""
    nested: dict[str, Any] = {}
    for key, value in pairs:
        for part in reversed(key_parts(key)):
            value = {part: value}
        nested = merge(nested, value)
    return nested


def validate(model: type[S], given: Any, where: str = "", places: Places | None = None) -> S:
    """Build a settings model, or raise one line that names the wrong key."""
    try:
        return model.model_validate(given, context=places)
    except ValidationError as error:
        raise explain(error, where) from error


def size_settings(study: str, size: Size) -> dict[str, Any]:
    """A benchmark's settings at one size, from ``config/studies``."""
    path = WORKFLOW / "config" / "studies" / f"{study}.yaml"
    settings: dict[str, Any] = deepcopy(_sizes(path, path.read_bytes())[size])
    return settings


@cache
def _sizes(path: Path, content: bytes) -> dict[str, Any]:
    """One command loads its config three times, and parsing is the slowest part of that."""
    return read_yaml(path)


def load_config(raw: Mapping[str, Any], places: Places | None = None) -> Config:
    """Validate a config as Snakemake holds it."""
    top = validate(_TopLevel, raw)
    if braced := [name for name in top.upstream if "{" in name]:
        raise InputError(f"upstream: '{braced[0]}' has a brace, which no rule's output can have")
    places = places or Places()
    made = {Path(os.path.abspath(places.root / n)): os.path.normpath(n) for n in top.upstream}
    places = replace(places, upstream=made)
    given, sweeps, cases = top.settings or {}, dict(top.sweeps or {}), {}
    if top.name is not None:
        _check_name(top.name)
    for name, named in (top.cases or {}).items():
        study = _study(name, "cases")
        for case, keys in (named or {}).items():
            _check_name(case)
            sweep = sweeps.pop(f"{name}/{case}", None)
            found = _points(study, study.case, keys, sweep, f"cases.{name}.{case}", places)
            cases[name, case] = [Request(name, case, one, None, point) for one, point in found]
    chosen = top.benchmarks if top.benchmarks is not None else () if cases else study_names()
    benchmarks = {}
    # Settings of a benchmark that is not chosen are checked too: a typo should not lie in wait.
    for name in dict.fromkeys([*chosen, *given]):
        study = _study(name, "benchmarks" if name in chosen else "settings")
        keys = merge(size_settings(name, top.size), given.get(name) or {})
        sweep = sweeps.pop(name, None) if name in chosen else None
        found = _points(study, study.benchmark, keys, sweep, f"settings.{name}", places)
        runs = [Request(name, top.size, one, top.name, point) for one, point in found]
        if name in chosen:
            benchmarks[name] = runs
    groups = [*benchmarks.values(), *cases.values()]
    for address in sweeps:
        known = [runs[0].address for runs in groups]
        raise InputError(f"sweeps: nothing called '{address}' is run; {suggest(address, known)}")
    return Config(
        top.size,
        top.device,
        {name: cast("Benchmark", runs[0].settings) for name, runs in benchmarks.items()},
        {name: cast("Case", runs[0].settings) for name, runs in cases.items()},
        made,
        requests=tuple(request for runs in groups for request in runs),
        comparisons=_comparisons(groups, top.comparisons or {}),
    )


def _points(
    study: Study,
    model: type[Benchmark | Case],
    keys: Mapping[str, Any],
    sweep: Mapping[str, Any] | None,
    where: str,
    places: Places,
) -> Iterator[tuple[Benchmark | Case, dict[str, str]]]:
    """The validated settings of each point; with no sweep, of the one run."""
    if "sweep" in keys and "sweep" not in model.model_fields:
        address = where.partition(".")[2].replace(".", "/", 1)
        raise InputError(
            f"{where}: a sweep goes at the top, as sweeps: {{{address}: {{KEY: [...]}}}}"
        )
    seen: list[Benchmark | Case] = []
    for values, texts in points(swept(sweep, "sweeps")) if sweep else [({}, {})]:
        at = ", ".join(f"{key}={text}" for key, text in texts.items())
        try:
            settings = validate(model, merge(keys, nest(values.items())), where, places)
            named = (getattr(settings, "method", None), *(getattr(settings, "methods", None) or ()))
            _check_methods(study, (*named, *settings.extra_methods), where)
        except InputError as error:
            if not at:
                raise
            raise InputError(f"at the sweep's point {at}: {error}") from error
        if settings in seen:
            raise InputError(f"{where}: the sweep has the point {at} twice")
        seen.append(settings)
        yield settings, texts


def _comparisons(
    groups: list[list[Request]], asked: Mapping[str, tuple[str, ...]]
) -> dict[str, tuple[Request, ...]]:
    found: dict[str, tuple[Request, ...]] = {}
    runs = {request.folder: request for group in groups for request in group}
    for group in groups:
        first, folder = group[0], f"sweeps/{group[0].study}/{group[0].whole_name}"
        if any(runs[run.folder] is not run for run in group) or (first.point and folder in found):
            raise InputError(f"two runs of {first.study} are called {first.whole_name}; rename one")
        if first.point:
            found[folder] = tuple(group)
    for name, folders in asked.items():
        _check_name(name)
        members = [os.path.normpath(folder).removeprefix(f"{RESULTS}/") for folder in folders]
        for folder in (folder for folder in members if folder not in runs):
            raise InputError(
                f"comparisons.{name}: no run of this config makes {folder}; {suggest(folder, runs)}"
            )
        if len(set(members)) < 2 or len({runs[folder].study for folder in members}) > 1:
            raise InputError(f"comparisons.{name}: it needs two or more results of one study")
        found[f"comparisons/{runs[members[0]].study}/{name}"] = tuple(
            map(runs.__getitem__, members)
        )
    return found


def _study(name: str, where: str) -> Study:
    try:
        return load_study(name)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _check_methods(study: Study, names: tuple[str | None, ...], where: str) -> None:
    for name in names:
        if name is not None and name not in study.methods and not isinstance(name, FunctionName):
            raise InputError(
                f"{where}: there is no method '{name}'; {suggest(name, study.methods)}"
            )


def _check_name(name: str) -> None:
    usable = name.isprintable() and 0 < len(name.encode()) <= MAX_NAME_BYTES
    if not usable or name.startswith(".") or "/" in name or "\\" in name:
        raise InputError(
            f"{name!r} cannot name a result's folder; choose a name of at most {MAX_NAME_BYTES} "
            "bytes with no slash and no leading dot"
        )
