"""Turning the arguments of ``optatlas run`` into a config."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.formats.functions import split_target
from optatlas.formats.yamlfile import parse_yaml, read_yaml
from optatlas.pipeline.config import load_config, merge
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import HASH_CACHE, RESULTS
from optatlas.pipeline.publishing import read_summary
from optatlas.pipeline.study import Case, Study, load_study, study_names
from optatlas.pipeline.values import FunctionName, Places


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """Nest ``KEY=VALUE`` pairs by the dots in their keys. Values are YAML."""
    return nest(map(_assignment, assignments))


def _assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {assignment}: should have the form KEY=VALUE")
    # A file's name may hold ": " or " #", which YAML would take apart.
    is_file = any(mark in text for mark in ":#[{'\"") and os.path.exists(text)
    return key.strip(), text if is_file else parse_yaml(text, f"--set {key}")


def nest(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Nest values by the dots in their keys."""
    nested: dict[str, Any] = {}
    for key, value in pairs:
        for part in reversed(key.split(".")):
            value = {part: value}
        nested = merge(nested, value)
    return nested


def texts(value: Any) -> Iterator[str]:
    """Every string in nested settings."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)
    elif isinstance(value, str):
        yield value


def _absolute(given: Any, valid: Any) -> Any:
    """The config as given, but with the absolute paths that validation found."""
    if isinstance(valid, Path | FunctionName):
        return str(valid)
    if isinstance(given, dict) and isinstance(valid, Settings | dict):
        fields = vars(valid) if isinstance(valid, Settings) else valid
        return {key: _absolute(item, fields.get(str(key))) for key, item in given.items()}
    if isinstance(valid, list | tuple):
        items = given if isinstance(given, list) else [given]
        return [_absolute(item, found) for item, found in zip(items, valid, strict=True)]
    return given


def case_name(study: Study, given: str) -> str:
    """An input's file name without the suffixes that the study knows."""
    file, function = split_target(given)
    if file:
        return f"{file.stem}-{function}"
    name = Path(os.path.abspath(given)).name
    while (end := Path(name).suffix).lower() in (".gz", *study.suffixes):
        name = name.removesuffix(end)
    return name.lstrip(".")


def compose(
    folder: Path,
    studies: Sequence[str] = (),
    *,
    size: str | None = None,
    inputs: Sequence[str] = (),
    name: str | None = None,
    assignments: Sequence[str] = (),
    file: Path | None = None,
    keys: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Build and validate the config to run in ``folder``.

    Paths among the arguments start at the current folder. Those inside ``file`` start at
    ``folder`` or, failing that, beside ``file``.
    """
    for study in studies:
        load_study(study)
    if inputs and len(studies) != 1:
        raise InputError(
            "--input needs exactly one study, as in: optatlas run auctions --input FILE"
        )
    if name is not None and len(inputs) != 1:
        raise InputError("--name names one case, so it needs exactly one --input")
    changes = merge(keys or {}, parse_assignments(assignments))
    top = {"size": size, "device": changes.pop("device", None)}
    base = merge(read_yaml(file) if file else {}, {k: v for k, v in top.items() if v is not None})
    if not isinstance(base.get("cases") or {}, dict):
        raise InputError(f"{file}: cases should be a mapping of studies to their cases")
    names = [name or case_name(load_study(studies[0]), given) for given in inputs]
    if len(set(names)) < len(names):
        raise InputError(
            "two inputs would give cases of the same name; run each with its own --name"
        )

    if inputs:
        named = {
            case: {"input": given} | changes for case, given in zip(names, inputs, strict=True)
        }
        typed_part: dict[str, Any] = {"cases": {studies[0]: named}}
        earlier = (base.get("cases") or {}).get(studies[0]) or {}
        kept = {case: earlier[case] for case in names if case in earlier}
        base |= {"benchmarks": [], "cases": {studies[0]: kept}}
    else:
        base = _select(base, studies)
        chosen, listed = base.get("benchmarks"), base.get("cases") or {}
        chosen = chosen if chosen is not None else [] if listed else study_names()
        if chosen or not changes:
            typed_part = {"settings": dict.fromkeys(chosen, changes)} if changes else {}
        else:
            typed_part = {"cases": {s: dict.fromkeys(c or (), changes) for s, c in listed.items()}}

    starts = [folder, *([file.parent] if file else [])]
    places, merged = Places(starts, set(texts(typed_part)), folder), merge(base, typed_part)
    config = load_config(merged, places)
    if name is None:
        for case in names:
            _check_name_is_free(folder, studies[0], case, config.cases[studies[0], case].input)
    cases: dict[str, dict[str, Case]] = {}
    for (study, case), settings in config.cases.items():
        cases.setdefault(study, {})[case] = settings
    # Settings of benchmarks that will not run have been checked, and their paths are of no use.
    given = merged.get("settings") or {}
    merged["settings"] = {study: given[study] for study in config.benchmarks if study in given}
    return _absolute(merged, {"settings": config.benchmarks, "cases": cases})


def _select(config: dict[str, Any], studies: Sequence[str]) -> dict[str, Any]:
    """Keep the named studies: their cases where the config has some, else their benchmarks."""
    if not studies:
        return config
    cases = {
        study: named for study, named in (config.get("cases") or {}).items() if study in studies
    }
    listed = config.get("benchmarks") or ()
    benchmarks = [study for study in studies if study in listed or not cases.get(study)]
    return config | {"benchmarks": benchmarks, "cases": cases}


def _check_name_is_free(folder: Path, study: str, name: str, given: Path | str) -> None:
    """Refuse to replace, unasked, the result of another input with the same file name."""
    summary = read_summary(folder / RESULTS / "cases" / study / name)
    if summary is None or (held := summary["settings"]["input"]) == str(given):
        return
    if isinstance(given, Path) and given.resolve() == Path(held).resolve():
        return
    hashes = HashCache(folder / HASH_CACHE)
    if isinstance(given, Path) and summary["inputs"].get(held) == hashes.content(given):
        return
    raise InputError(
        f"the case '{name}' already holds the result of {held}; "
        f"choose another name with --name, or replace it with --name '{name}'"
    )
