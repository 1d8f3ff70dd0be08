"""Validating the workflow's config, before any job starts."""

import os
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ValidationError

from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings, explain
from optatlas.formats.yamlfile import read_yaml
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.study import (
    Benchmark,
    Case,
    RepeatedCase,
    Size,
    Study,
    load_study,
    study_names,
)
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


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge mappings deeply, as Snakemake does; anything else is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        old = merged.get(key)
        both = isinstance(old, Mapping) and isinstance(value, Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged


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
    given, cases = top.settings or {}, {}
    for name, named in (top.cases or {}).items():
        study = _study(name, "cases")
        for case, keys in (named or {}).items():
            _check_case_name(case)
            where = f"cases.{name}.{case}"
            cases[name, case] = settings = validate(study.case, keys, where, places)
            listed = settings.methods if isinstance(settings, RepeatedCase) else ()
            _check_methods(study, (settings.method, *listed, *settings.extra_methods), where)
    chosen = top.benchmarks if top.benchmarks is not None else () if cases else study_names()
    benchmarks = {}
    # Settings of a benchmark that is not chosen are checked too: a typo should not lie in wait.
    for name in dict.fromkeys([*chosen, *given]):
        study = _study(name, "benchmarks" if name in chosen else "settings")
        keys, where = (
            merge(size_settings(name, top.size), given.get(name) or {}),
            f"settings.{name}",
        )
        benchmark = validate(study.benchmark, keys, where, places)
        _check_methods(study, (*(benchmark.methods or ()), *benchmark.extra_methods), where)
        if name in chosen:
            benchmarks[name] = benchmark
    return Config(top.size, top.device, benchmarks, cases, made)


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


def _check_case_name(name: str) -> None:
    usable = name.isprintable() and 0 < len(name.encode()) <= MAX_NAME_BYTES
    if not usable or name.startswith(".") or "/" in name or "\\" in name:
        raise InputError(
            f"{name!r} cannot name a case's folder; choose a name of at most {MAX_NAME_BYTES} "
            "bytes with no slash and no leading dot"
        )
