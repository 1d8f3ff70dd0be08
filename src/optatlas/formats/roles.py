"""The one resolver: which column, array or layer of a file plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.numbers import MISSING, is_number
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import INDEX, Table

ID = "id"
_UNIT = re.compile(r"\s*(\(.*\)|\[.*\])\s*$")
_ID = re.compile(r"(.* )?(id|no\.?|nr\.?|#)|index|idx|row|number|unnamed: 0")
_SAMPLE, _FEWEST_COUNTED = 500, 3


@dataclass(frozen=True)
class Role:
    """A part that columns can play in a study's table."""

    name: str
    key: str
    """The key that states it."""
    headers: tuple[str, ...] = ()
    """Headers that suggest it, as :func:`bare` gives them."""
    numeric: bool | None = None
    """Whether its columns hold numbers; None takes either kind."""
    many: bool = False
    required: bool = False
    rest: bool = False
    """Whether it takes the columns of its kind that are left, where no header suggests it."""


def bare(header: str) -> str:
    """A header with its unit, case and spacing set aside."""
    spaced = re.sub(r"(?<=[a-z])(?=ID$|Id$)", " ", header)
    return fold(_UNIT.sub("", spaced) or spaced)


def mostly_numbers(table: Table, name: str) -> bool:
    """Whether a column is one of numbers. A stray word does not make it one of labels."""
    position, step = table.index(name), max(1, len(table) // _SAMPLE)
    cells = [row[position] for row in table.rows[::step] if row[position].casefold() not in MISSING]
    return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)


def counts_rows(table: Table, name: str) -> bool:
    """Whether a column is 0, 1, 2, ... or 1, 2, 3, ..."""
    position = table.index(name)
    return len(table) >= _FEWEST_COUNTED and any(
        all(row[position] == str(i) for i, row in enumerate(table.rows, start)) for start in (0, 1)
    )


def resolve(
    table: Table, roles: Sequence[Role], stated: Mapping[str, str | Sequence[str] | None]
) -> dict[str, list[str]]:
    """Give every column a role, note it in the account, and warn of what could be wrong.

    A key states a role. Otherwise the header suggests it, if the values agree. Ids and row
    counters are set aside, a ``rest`` role takes what remains, and any other column is not used.

    Args:
        table: The file's cells.
        roles: The study's roles. Where a header suits several, the first takes it.
        stated: By key, the columns that the user named. None states nothing, and [] no column.

    Returns:
        The columns of each role, by its name.

    Raises:
        InputError: A required role has no column, or two columns suit a role that takes one.
    """
    given = {role: names for role in roles if (names := stated.get(role.key)) is not None}
    found: dict[str, list[str]] = {}
    taken: dict[str, str] = {}

    def give(role: Role, names: list[str]) -> None:
        if len(names) > 1 and not role.many:
            options = " or ".join(f"'{name}'" for name in names[:4])
            raise InputError(f"{table.path}: {options} may be the {role.name}; set {role.key}")
        for name in names:
            if name in taken:
                raise InputError(
                    f"{table.path}: '{name}' is named as {taken[name]} and {role.name}"
                )
            taken[name] = role.name
        found[role.name] = names

    def free(role: Role) -> list[str]:
        left = (name for name in table.columns if name not in taken)
        return [name for name in left if role.numeric in (None, mostly_numbers(table, name))]

    for role, names in given.items():
        give(
            role,
            [table.columns[table.index(n)] for n in ([names] if isinstance(names, str) else names)],
        )
    said, open_roles = set(taken), [role for role in roles if role not in given]
    for role in open_roles:
        named = [name for name in free(role) if table.has_header and bare(name) in role.headers]
        give(role, sorted(named, key=lambda name: role.headers.index(bare(name))))
    for name in table.columns:
        if name not in taken and table.has_header and _is_id(table, name):
            taken[name] = ID
    for role in open_roles:
        if role.rest and not found[role.name]:
            give(role, _without_counter(table, role, free(role), taken))
        if role.required and not found[role.name]:
            raise InputError(
                f"{table.path}: no column is clearly the {role.name}; "
                f"set {role.key} to one of {listing(table.columns)}"
            )
    left_out = [n for n in table.columns if n not in taken and mostly_numbers(table, n)]
    # Once the role that would take more columns is stated, leaving some out was meant.
    keys = [role.key for role in open_roles if role.numeric is not False]
    if left_out and keys and not any(role.rest for role in given):
        warn(
            table.path,
            f"the numbers in {listing(f'{name!r}' for name in left_out)} are not used; "
            f"set {' or '.join(keys)} to say which columns are",
        )
    for name in table.columns:
        note(table.path, name, taken.get(name, NOT_USED), guessed=name not in said)
    return found


def _is_id(table: Table, name: str) -> bool:
    if name == INDEX:
        return counts_rows(table, name) or not mostly_numbers(table, name)
    return bool(_ID.fullmatch(bare(name)))


def _without_counter(
    table: Table, role: Role, names: list[str], taken: dict[str, str]
) -> list[str]:
    """A first column that counts the rows is seldom data, but may be."""
    if len(names) < 2 or names[0] != table.columns[0] or not counts_rows(table, names[0]):
        return names
    warn(table.path, f"'{names[0]}' counts the rows, and is left out; set {role.key} to use it")
    taken[names[0]] = ID
    return names[1:]


def choose(path: Path, parts: Mapping[str, bool], role: Role, stated: str | None) -> str:
    """Likewise for one of a file's arrays, layers or sheets.

    Args:
        path: The file.
        parts: By name, whether the part could play the role. The others draw no warning.
        role: What is looked for.
        stated: The part that the user named, if any.

    Returns:
        The part's name.

    Raises:
        InputError: No part suits, or several do and no name tells them apart.
    """
    if stated is not None and stated not in parts:
        raise InputError(f"{path}: has no '{stated}' for {role.key}; {suggest(stated, parts)}")
    suited = [name for name, suits in parts.items() if suits]
    named = [name for name in suited if bare(name) in role.headers]
    if len(options := [stated] if stated is not None else named or suited) != 1:
        among = f"any of {listing(options)} may be" if options else "nothing in it can be"
        raise InputError(f"{path}: {among} the {role.name}; set {role.key}")
    if stated is None and (others := [name for name in suited if name != options[0]]):
        warn(
            path,
            f"'{options[0]}' is taken as the {role.name}, not {listing(others)}; set {role.key}",
        )
    for name in parts:
        note(path, name, role.name if name == options[0] else NOT_USED, guessed=name != stated)
    return options[0]
