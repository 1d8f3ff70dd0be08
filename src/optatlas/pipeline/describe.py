"""What ``optatlas list`` and ``optatlas inspect`` print."""

import ast
import functools
import inspect
import itertools
import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from optatlas.core.errors import printable
from optatlas.core.settings import Settings
from optatlas.formats.account import accounting, by_role
from optatlas.formats.functions import load_function
from optatlas.pipeline.config import size_settings, validate
from optatlas.pipeline.identity import plain
from optatlas.pipeline.study import Study, load_study, study_names
from optatlas.pipeline.values import FunctionName


def describe_studies() -> str:
    """One short paragraph a study."""
    studies = map(load_study, study_names())
    lines = [f"{s.name}\n    {s.purpose}\n    input: {s.brings}; output: {s.gets}" for s in studies]
    return "\n".join([*lines, "", "optatlas list STUDY shows a study's keys and defaults."])


class Key(NamedTuple):
    """One setting, as a user sets it."""

    name: str
    default: str
    meaning: str


def key_tables(study: Study) -> dict[str, list[Key]]:
    """The keys of a study's case, benchmark and ``apply``, under their headings."""
    quick = validate(study.benchmark, size_settings(study.name, "quick"))
    tables = {
        "Keys of a case": list(_keys(study.case, {})),
        "Keys of the benchmark, at quick size": list(_keys(study.benchmark, vars(quick))),
        "Keys of optatlas apply": list(_keys(study.apply.settings, {})) if study.apply else [],
    }
    return {heading: keys for heading, keys in tables.items() if keys}


def describe_study(study: Study) -> str:
    """A study's inputs, methods, keys and defaults."""
    lines = [f"{study.name}: {study.title}", study.purpose, f"Paper: {study.paper}", ""]
    lines += [f"Input: {study.brings}", f"Output: {study.gets}", "", "Methods:"]
    lines += [f"  {name}: {method.label}" for name, method in study.methods.items()]
    for heading, keys in key_tables(study).items():
        lines += ["", f"{heading}:"]
        for key in keys:
            lines.append(f"  {key.name} = {key.default}")
            lines += (" " * 6 + line for line in textwrap.wrap(key.meaning, 94))
    return "\n".join(lines)


def describe_input(study: Study, file: str, keys: Mapping[str, Any]) -> str:
    """How a case would read its files: each part's role, what they hold, and any warnings."""
    case = validate(study.case, {**keys, "input": file})
    if isinstance(case.input, FunctionName):
        return f"{case.input} is a function, which only a run calls."
    with accounting(quiet=True) as account:
        content = load_function(f"optatlas.studies.{study.name}.reading:inspect")(case)
    rows, lines = by_role(account.entries()), []
    width = max((len(role) for _, role, *_ in rows), default=0)
    for name in dict.fromkeys(row[0] for row in rows):
        lines += [name, *(f"  {r[1]:{width}}  {r[2]}  ({r[3]})" for r in rows if r[0] == name)]
    lines += [content, *(f"warning: {warning}" for warning in account.warnings)]
    return "\n".join(map(printable, lines))


def _keys(model: type[Settings], values: Mapping[str, Any], prefix: str = "") -> Iterator[Key]:
    for name, field in model.model_fields.items():
        required = name not in values and field.is_required()
        value = None if required else values.get(name, field.get_default(call_default_factory=True))
        entries = value if isinstance(value, dict) else {}
        nested = {key: item for key, item in entries.items() if isinstance(item, Settings)}
        if isinstance(value, Settings):
            yield from _keys(type(value), vars(value), f"{prefix}{name}.")
            continue
        shown = "(required)" if required else ", ".join(nested) or json.dumps(plain(value))
        yield Key(prefix + name, shown, field_docs(model).get(name, ""))
        for key, item in itertools.islice(nested.items(), 1):  # one shows the keys of all
            yield from _keys(type(item), vars(item), f"{prefix}{name}.{key}.")


@functools.cache
def field_docs(model: type[Settings]) -> dict[str, str]:
    """The string under each field, read from the source: pydantic would slow every start."""
    docs = {}
    for base in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
        for field, after in itertools.pairwise(getattr(definition, "body", ())):
            documented = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            if isinstance(field, ast.AnnAssign) and documented:
                docs[ast.unparse(field.target)] = " ".join(after.value.value.split())
    return docs
