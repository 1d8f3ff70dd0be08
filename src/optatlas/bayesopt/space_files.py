"""Reading a space file, and the tables of descriptors that it names."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.bayesopt.factors import MAX_LEVELS
from optatlas.core.errors import InputError, suggest
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.column_kinds import bare, counts_rows, is_id, mostly_numbers
from optatlas.formats.roles import ID, quoted
from optatlas.formats.tables import read_table
from optatlas.formats.text import read_text
from optatlas.formats.workbooks import split_sheet
from optatlas.formats.yamlfile import MAX_YAML_BYTES, read_yaml

MAX_DESCRIPTORS = 5000
_MAPPINGS = {
    "factors": "names to levels or bounds",
    "targets": "columns to goals, such as {yield: max, cost: min}",
    "bounds": "targets to their bounds, such as {yield: [0, 100]}",
    "descriptors": "factors to tables, such as {ligand: ligands.csv}",
}
_KEYS = (*_MAPPINGS, "forbidden", "constraints", "target", "goal")
_LIST = re.compile(r"\[([^][{}]+)\]|(?m:^ *- [^:\n]*\n)++")


@contextlib.contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Name the file in any error of this block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_declared(path: Path) -> dict[str, Any]:
    """A space file's keys. Its tables of descriptors come as paths, which start beside it."""
    # YAML is slow to parse, so a list that is plainly too long is refused from its text.
    for found in _LIST.finditer(read_text(path, MAX_YAML_BYTES)):
        if (found[1].count(",") + 1 if found[1] else found[0].count("\n")) > MAX_LEVELS:
            raise InputError(f"{path}: lists over {MAX_LEVELS:,} levels, the limit for a factor")
    content = {key: value for key, value in read_yaml(path).items() if value is not None}
    for key, value in content.items():
        if key not in _KEYS:
            raise InputError(f"{path}: unknown key '{key}'; {suggest(key, _KEYS)}")
        if key in _MAPPINGS and not isinstance(value, dict):
            raise InputError(f"{path}: {key} should map {_MAPPINGS[key]}")
    if content.get("goal") not in (None, "max", "min"):
        raise InputError(f"{path}: goal should be max or min, not {content['goal']!r}")
    if "targets" in content and content.keys() & {"target", "goal"}:
        raise InputError(f"{path}: give targets, or target and goal, but not both")
    for name, given in content.get("descriptors", {}).items():
        if isinstance(given, str) and given != "smiles":
            table = content["descriptors"][name] = path.parent / given
            if not split_sheet(table)[0].is_file():
                raise InputError(f"{path}: descriptors of '{name}': there is no file {table}")
    return content


def read_descriptors(path: Path, factor: str) -> dict[str, Any]:
    """Each level's numbers or SMILES. The levels are in the factor's column, or the first."""
    table = read_table(path, max_rows=MAX_LEVELS, max_columns=MAX_DESCRIPTORS)
    names = table.columns
    counted = (
        len(names) > 2 and counts_rows(table, names[0]) and not mostly_numbers(table, names[1])
    )
    own = names[table.index(factor)] if factor in table else names[counted]
    levels = table.text(own)
    if twice := [level for level, count in Counter(levels).items() if count > 1]:
        raise InputError(f"{path}: column '{own}' has {quoted(twice)} more than once; keep one row")
    ids = [name for name in names if is_id(table, name) or (counted and name == names[0])]
    molecules = [name for name in names if "smiles" in bare(name)][:1]
    rest = [name for name in names if name not in (own, *ids, *molecules)]
    numbers = [name for name in rest if mostly_numbers(table, name)]
    kinds = {
        name: np.array(cells)
        for name in rest
        if name not in numbers and all(cells := table.text(name))
        if 1 < len(set(cells)) <= min(len(cells) / 2, 50)
    }
    used = [*numbers, *kinds] if numbers or not molecules else molecules
    if not used:
        raise InputError(f"{path}: needs columns of numbers, or one named SMILES, beside '{own}'")
    if molecules and numbers and own not in molecules:
        fix = "keep only one of the two"
        warn(path, f"the numbers describe '{factor}', and '{molecules[0]}' is not used; {fix}")
    for name in names:
        role = "descriptor" if name in used else ID if name in ids else NOT_USED
        note(path, name, "level" if name == own else role, guessed=True)
    if used == molecules:
        return dict(zip(levels, table.text(used[0]), strict=True))
    columns = [table.matrix(numbers, missing=True)] if numbers else []
    if columns and (blank := np.isnan(columns[0]).any(0)).any():
        where = quoted(np.array(numbers)[blank])
        warn(path, f"the blanks in {where} are taken as average; fill them in to change that")
    columns += [cells[:, None] == np.unique(cells) for cells in kinds.values()]
    return dict(zip(levels, np.hstack(columns), strict=True))


def with_tables_read(descriptors: Mapping[str, Any]) -> dict[str, Any]:
    """Descriptors as a space takes them."""
    return {
        str(name): read_descriptors(given, str(name)) if isinstance(given, Path) else given
        for name, given in descriptors.items()
    }
