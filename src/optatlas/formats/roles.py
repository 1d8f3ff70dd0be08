"""The one resolver: which column, array or layer of a file plays which role."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.column_kinds import bare as bare
from optatlas.formats.column_kinds import counts_rows as counts_rows
from optatlas.formats.column_kinds import (
    has_figures,
    is_id,
    is_quantity,
    numbers_rows,
    same_groups,
    sample,
    spellings,
)
from optatlas.formats.column_kinds import mostly_numbers as mostly_numbers
from optatlas.formats.numbers import is_number
from optatlas.formats.table_heads import is_unit
from optatlas.formats.tables import Table

ID = "id"
_FEWEST_SURE = 5
_UNITS = re.compile(r"(.* )?(units?|uom|einheit)")


@dataclass(frozen=True)
class Role:
    """A part that columns can play in a study's table."""

    name: str
    key: str
    """The key that states it; "" for one that only sets columns aside."""
    headers: tuple[str, ...] = ()
    """Headers that suggest it, as :func:`bare` gives them."""
    numeric: bool | None = None
    """Whether its columns hold numbers; None takes either kind."""
    many: bool = False
    required: bool = False
    rest: bool = False
    """Whether it takes the columns of its kind that are left, where no header suggests it."""
    words: tuple[str, ...] = ()
    """Words that suggest it from within a longer header. Such a guess draws a warning."""
    inferred: tuple[str, ...] | None = None
    """Its columns, where the study has found them from several headers or from the values."""
    groups: bool = False
    """Whether it only groups the rows, so that an id does as well as the name beside it."""
    missed: bool = False
    """Whether unused numbers draw a warning while it has no column, whatever else is stated."""
    fewest: int = 1
    """Of the columns that are left, it keeps so many even if one counts the rows."""
    most: int | None = None
    """Of the columns that are left, it takes the first so many."""


def quoted(names: Iterable[str]) -> str:
    """Names in quotes, for a message."""
    return listing(f"'{name}'" for name in names)


def suited(table: Table, role: Role, among: Iterable[str] | None = None) -> list[str]:
    """The columns whose headers suggest a role, and whose values do not speak against it."""
    if not table.has_header or not (role.headers or role.words):
        return []
    names = list(dict.fromkeys(table.columns if among is None else among))

    def fits(name: str) -> bool:
        return role.numeric is None or role.numeric == mostly_numbers(table, name)

    named = sorted((n for n in names if _rank(role, n) >= 0), key=lambda n: _rank(role, n))
    # Under the right header, "120 t" is a bad cell to report, and no reason to look elsewhere.
    found = [n for n in named if fits(n)] or [
        n for n in named if role.numeric and has_figures(table, n)
    ]
    hinted = (n for n in names if set(role.words) & set(spellings(n)[-1].split()))
    found = found or [n for n in hinted if fits(n) and (role.groups or not is_id(table, n))]
    if len(found) < 2 or role.many:
        return found
    if role.groups and all(same_groups(table, found[0], other) for other in found[1:]):
        return [min(found, key=lambda name: is_id(table, name))]
    return [name for name in found if role.groups or not numbers_rows(table, name)] or found


def _rank(role: Role, name: str) -> int:
    return next((role.headers.index(s) for s in spellings(name) if s in role.headers), -1)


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
    given = {r: names for r in roles if r.key and (names := stated.get(r.key)) is not None}
    open_roles = [role for role in roles if role not in given]
    found: dict[str, list[str]] = {role.name: [] for role in roles}
    taken: dict[str, str] = {}

    def give(role: Role, names: Sequence[str]) -> None:
        if len(names) > 1 and not role.many:
            options = " or ".join(f"'{name}'" for name in names[:4])
            raise InputError(f"{table.path}: {options} may be the {role.name}; set {role.key}")
        for name in names:
            name = table.columns[table.index(name)] if role.key else name
            if name in taken:
                again = "twice" if taken[name] == role.name else f"and as {role.name}"
                raise InputError(f"{table.path}: '{name}' is named as {taken[name]} {again}")
            taken[name] = role.name
            found[role.name].append(name)

    def left() -> list[str]:
        return [name for name in dict.fromkeys(table.columns) if name not in taken]

    for role, names in given.items():
        give(role, [names] if isinstance(names, str) else names)
    said = set(taken)
    for role in open_roles:
        give(role, [name for name in role.inferred or () if name not in taken])
    for role in open_roles:
        if role.inferred is None:
            give(role, _by_header(table, role, left()))
    taken |= {name: ID for name in left() if is_id(table, name)}
    for role in open_roles:
        if role.rest and role.inferred is None and not found[role.name]:
            free = [n for n in left() if role.numeric in (None, mostly_numbers(table, n))]
            kept = _without_counter(table, role, free)
            taken |= dict.fromkeys(free[: len(free) - len(kept)], ID)
            give(role, kept[: role.most])
        if role.required and not found[role.name]:
            raise InputError(
                f"{table.path}: no column is clearly the {role.name}; "
                f"set {role.key} to one of {listing(table.columns)}"
            )
    if (
        (first := table.columns[0]) not in taken
        and counts_rows(table, first)
        and not is_quantity(first)
    ):
        taken[first] = ID
    # Once the role that would take more columns is stated, leaving some out was meant.
    settled = any(role.rest for role in given)
    keys = [
        role.key
        for role in open_roles
        if role.key and role.numeric is not False
        if not settled or (role.missed and not found[role.name])
    ]
    if keys and (left_out := [name for name in left() if mostly_numbers(table, name)]):
        warn(
            table.path,
            f"the numbers in {quoted(left_out)} are not used; "
            f"set {' or '.join(keys)} to say which columns are",
        )
    for name in (name for name in left() if _UNITS.fullmatch(bare(name))):
        if len(units := sorted({c.casefold() for c in sample(table, name) if is_unit(c)})) > 1:
            warn(
                table.path, f"'{name}' has {quoted(units)}, but nothing is converted; use one unit"
            )
    for name in table.columns:
        note(table.path, name, taken.get(name, NOT_USED), guessed=name not in said)
    return found


def _by_header(table: Table, role: Role, free: list[str]) -> list[str]:
    names = suited(table, role, free)
    if not role.key:
        return names
    by_key = [name for name in names if bare(name) == role.key]
    if len(names) > 1 and len(by_key) == 1 and not role.many:
        others = quoted(name for name in names if name not in by_key)
        warn(table.path, f"'{by_key[0]}' is taken as the {role.name}, not {others}; set {role.key}")
        return by_key
    if names and (role.many or len(names) == 1) and _rank(role, names[0]) < 0:
        warn(
            table.path, f"{quoted(names)} is taken as the {role.name}; set {role.key} to settle it"
        )
    if not names and role.numeric and table.has_header:
        wordy = [name for name in free if _rank(role, name) >= 0 and any(sample(table, name))]
        if wordy:
            why = f"holds no numbers, so it is not the {role.name}"
            warn(table.path, f"{quoted(wordy)} {why}; correct it, or set {role.key}")
    return names


def _without_counter(table: Table, role: Role, names: list[str]) -> list[str]:
    """A first column that counts the rows is seldom data, but may be."""
    if len(names) < 2 or (first := names[0]) != table.columns[0] or is_quantity(first):
        return names
    if table.has_header and is_number(first):  # a wavelength, say
        return names
    exact, long = counts_rows(table, first), len(table) >= _FEWEST_SURE
    if not exact and not numbers_rows(table, first):
        return names
    if len(names) > role.fewest and (exact if table.has_header else long):
        warn(table.path, f"'{first}' counts the rows, and is left out; set {role.key} to use it")
        return names[1:]
    warn(
        table.path,
        f"'{first}' may only number the rows, but is taken as a {role.name}; set {role.key}",
    )
    return names


def warn_of_spellings(path: Path, labels: Iterable[str], kind: str, fix: str = "") -> None:
    """Warn of labels that differ only in case, spacing or a full stop, and so may be one."""
    seen: dict[str, str] = {}
    pairs = []
    for label in dict.fromkeys(labels):
        plain = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if (other := seen.setdefault(plain, label)) != label:
            pairs.append(f"'{other}' and '{label}'")
    if pairs:
        warn(path, f"{listing(pairs)} count as different {kind}; if not, spell them alike{fix}")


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
