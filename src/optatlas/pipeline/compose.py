"""Turning the arguments of ``optatlas run`` into a config."""

import functools
import glob
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.formats.functions import split_target
from optatlas.formats.workbooks import SUFFIXES, split_sheet
from optatlas.formats.yamlfile import parse_yaml, read_yaml
from optatlas.pipeline.config import Config, key_parts, load_config, merge, nest
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import HASH_CACHE, RESULTS
from optatlas.pipeline.publishing import read_summary
from optatlas.pipeline.study import Case, Study, load_study, study_names
from optatlas.pipeline.sweeps import swept
from optatlas.pipeline.values import FunctionName, Places
from optatlas.report.pages import flatten


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """Nest ``KEY=VALUE`` pairs by the dots in their keys. Values are YAML."""
    return nest(map(_assignment, assignments))


def parse_sweeps(assignments: Sequence[str]) -> dict[str, list[Any]]:
    """The values of each ``KEY=[...]``."""
    found: dict[str, list[Any]] = {}
    for key, values in (_assignment(text, "--sweep") for text in assignments):
        if key in found:
            raise InputError(f"--sweep {key}: is given twice; put its values in one list")
        found |= swept({key: values}, "--sweep")
    return found


def _assignment(assignment: str, flag: str = "--set") -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{flag} {assignment}: should have the form KEY=VALUE")
    # A file's name may hold ": " or " #", which YAML would take apart.
    is_file = any(mark in text for mark in ":#[{'\"") and os.path.exists(text)
    return key.strip(), text if is_file else parse_yaml(text, f"{flag} {key}")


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
    file, sheet = split_sheet(Path(os.path.abspath(given)))
    name = file.name
    while (end := Path(name).suffix).lower() in (".gz", ".bz2", ".xz", *SUFFIXES, *study.suffixes):
        name = name.removesuffix(end)
    return name.lstrip(".") + (f"-{sheet}" if sheet else "")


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
    sweep: Mapping[str, Any] | None = None,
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
    if name is not None and len(inputs) > 1:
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
        addresses = [f"{studies[0]}/{case}" for case in names]
        base = _only(base | {"benchmarks": [], "cases": {studies[0]: kept}}, addresses)
    else:
        base = _select(base, studies)
        chosen, listed = base.get("benchmarks"), base.get("cases") or {}
        chosen = chosen if chosen is not None else [] if listed else study_names()
        if name is not None:
            if not chosen:
                raise InputError("--name names a benchmark, or the case of one --input")
            base["name"] = name
        addresses = chosen or [f"{s}/{case}" for s, named in listed.items() for case in named or ()]
        if chosen or not changes:
            typed_part = {"settings": dict.fromkeys(chosen, changes)} if changes else {}
        else:
            typed_part = {"cases": {s: dict.fromkeys(c or (), changes) for s, c in listed.items()}}

    if sweep:
        typed_part["sweeps"] = dict.fromkeys(addresses, swept(sweep, "--sweep"))

    starts = [folder, *([file.parent] if file else [])]
    places, merged = Places(starts, set(texts(typed_part)), folder), merge(base, typed_part)
    config = load_config(merged, places)
    varied = {key for run in config.requests if run.address in addresses for key in run.point}
    if both := varied & {key for key, _ in flatten(changes)}:
        raise InputError(f"{min(both)} is both set and swept; remove one")
    if name is None and "input" not in varied:
        for case in names:
            home = folder / RESULTS / "cases" / studies[0]
            points = (p for p in home.glob(f"{glob.escape(case)}@*") if "input=" not in p.name)
            for result in (home / case, *points):
                _check_name_is_free(folder, result, case, config.cases[studies[0], case].input)
    cases: dict[str, dict[str, Case]] = {}
    for (study, case), settings in config.cases.items():
        cases.setdefault(study, {})[case] = settings
    # Settings of benchmarks that will not run have been checked, and their paths are of no use.
    given = merged.get("settings") or {}
    merged["settings"] = {study: given[study] for study in config.benchmarks if study in given}
    if merged.get("sweeps"):
        merged["sweeps"] = _absolute_sweeps(merged["sweeps"], config)
    return _absolute(merged, {"settings": config.benchmarks, "cases": cases})


def _absolute_sweeps(sweeps: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """Likewise for each swept value, from a point that has it."""
    found: dict[str, dict[str, list[Any]]] = {}
    for address, sweep in sweeps.items():
        runs = [request for request in config.requests if request.address == address]
        found[address] = swept(sweep or {}, "sweeps")
        for key, values in found[address].items():
            having = {request.point[key]: request.settings for request in runs}.values()
            for place, settings in enumerate(having):
                value = _absolute(nest([(key, values[place])]), settings)
                values[place] = functools.reduce(operator.getitem, key_parts(key), value)
    return found


def _select(config: dict[str, Any], studies: Sequence[str]) -> dict[str, Any]:
    """Keep the named studies: their cases where the config has some, else their benchmarks."""
    if not studies:
        return config
    cases = {
        study: named for study, named in (config.get("cases") or {}).items() if study in studies
    }
    listed = config.get("benchmarks") or ()
    benchmarks = [study for study in studies if study in listed or not cases.get(study)]
    named = [f"{study}/{case}" for study, found in cases.items() for case in found or ()]
    return _only(config | {"benchmarks": benchmarks, "cases": cases}, [*benchmarks, *named])


def _only(config: dict[str, Any], addresses: Sequence[str]) -> dict[str, Any]:
    """A config that runs a part of its file: with the sweeps of that part, and no comparison."""
    if isinstance(sweeps := config.get("sweeps"), dict):
        config["sweeps"] = {name: sweep for name, sweep in sweeps.items() if name in addresses}
    return {key: value for key, value in config.items() if key != "comparisons"}


def _check_name_is_free(folder: Path, result: Path, name: str, given: Path | str) -> None:
    """Refuse to replace, unasked, the result of another input with the same file name."""
    summary = read_summary(result)
    if summary is None or (held := summary["settings"]["input"]) == str(given):
        return
    if isinstance(given, Path) and given.resolve() == Path(held).resolve():
        return
    hashes = HashCache(folder / HASH_CACHE)
    (file, sheet), (old, old_sheet) = split_sheet(Path(given)), split_sheet(Path(held))
    moved = isinstance(given, Path) and summary["inputs"].get(str(old)) == hashes.content(file)
    if moved and sheet == old_sheet:
        return
    raise InputError(
        f"the case '{name}' already holds the result of {held}; "
        f"choose another name with --name, or replace it with --name '{name}'"
    )
