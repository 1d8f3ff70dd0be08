"""What a column's header and cells say of it, whichever study reads it."""

import functools
import itertools
import re

from optatlas.formats.numbers import MISSING, is_number
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import INDEX, Table

_BRACKETS = re.compile(r"\s*(\((.*)\)|\[(.*)\])\s*$")
_TRAILING = re.compile(
    r"(?:\s*[/,]\s*| in | )"
    r"([nuµμmck]?m|ft|in|mi|px|deg|°[cf]?|[mk]?g|t|lbs?|tons?|tonnes?|m?l|[km]wh?|usd|eur|gbp|chf"
    r"|[$€£¥%])$"
)
_ID = re.compile(r"(.* )?(id|uuid)|unnamed: 0")
_NUMBERING = re.compile(r"(.* )?(no\.?|nr\.?|num|#)|.*\w#|(row )?(index|idx|number)|row")
_QUANTITY = re.compile(
    r"\b(temp\w*|time|duration|seconds?|min(ute)?s?|hours?|days?|weeks?|months?|years?|age|ph"
    r"|pressure|speed|rate|rpm|conc\w*|dose|amount|mass|volume|length|width|height|depth|ratio"
    r"|thickness|voltage|current|power|load(ing)?|equiv\w*|eq|cycles|layers|passes|coats|epochs"
    r"|angle|size|flow|feed|humidity|frequency|x)\b"
)
_FIGURE = re.compile(r"[^\w\s]{0,2}\s?\d|[A-Z]{3} ?\d[\d.,]*$")
_SAMPLE, _FEWEST_COUNTED, _FEWEST_NUMBERED = 500, 3, 5


def bare(header: str) -> str:
    """A header with its unit, case and spacing set aside."""
    spaced = re.sub(r"(?<=[a-z])(?=ID$|Id$)", " ", header)
    return fold(_BRACKETS.sub("", spaced) or spaced)


@functools.lru_cache(maxsize=1 << 15)
def spellings(header: str) -> tuple[str, ...]:
    """:func:`bare`, and then looser: without a unit as in ``x_km``, and with CamelCase split."""
    split = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|[XYZ]$)|\.(?=[A-Za-z])", " ", header.lstrip("/% "))
    return bare(header), *(_TRAILING.sub("", bare(name)) for name in (header, split))


def unit(header: str) -> str:
    """The unit that a header ends in, if any."""
    if found := _BRACKETS.search(header):
        return fold(found[2] or found[3] or "")
    return found[1] if (found := _TRAILING.search(fold(header))) else ""


def is_quantity(header: str) -> bool:
    """Whether a header has a unit, or names something that is measured."""
    return bool(unit(header) or _QUANTITY.search(spellings(header)[-1]))


def _position(table: Table, name: str) -> int:
    """A repeated name is no fault until its column is used."""
    try:
        return table.index(name)
    except ValueError:
        if name not in table.columns:
            raise
        return table.columns.index(name)


def sample(table: Table, name: str) -> list[str]:
    """Some of a column's cells that are not missing, from all along it."""
    position, step = _position(table, name), max(1, len(table) // _SAMPLE)
    for rows in (table.rows[::step], table.rows):
        cells = (row[position] for row in rows if row[position].casefold() not in MISSING)
        if found := list(itertools.islice(cells, 2 * _SAMPLE)):
            return found
    return []


def mostly_numbers(table: Table, name: str) -> bool:
    """Whether a column is one of numbers. A stray word does not make it one of labels."""
    cells = sample(table, name)
    return bool(cells) and 2 * sum(c.isdecimal() or is_number(c) for c in cells) >= len(cells)


def has_figures(table: Table, name: str) -> bool:
    """Whether most of a column's cells are meant as numbers, as ``120 t`` and ``<5`` are."""
    cells = sample(table, name)
    return 2 * sum(bool(_FIGURE.match(cell)) for cell in cells) > len(cells)


def counts_rows(table: Table, name: str) -> bool:
    """Whether a column is 0, 1, 2, ... or 1, 2, 3, ..."""
    position = _position(table, name)
    return len(table) >= _FEWEST_COUNTED and any(
        all(row[position] == str(i) for i, row in enumerate(table.rows, start)) for start in (0, 1)
    )


def numbers_rows(table: Table, name: str) -> bool:
    """Whether a column counts the rows from any start, perhaps with a few gaps."""
    position = _position(table, name)
    cells = [row[position] for row in table.rows[:_SAMPLE]]
    if len(cells) < _FEWEST_NUMBERED or not all(c.isdecimal() and len(c) < 19 for c in cells):
        return counts_rows(table, name)
    steps = [b - a for a, b in itertools.pairwise(map(int, cells))]
    return min(steps) > 0 and 4 * steps.count(1) >= 3 * len(steps)


def is_id(table: Table, name: str) -> bool:
    """Whether a column names or numbers things. ``NO (ppm)`` and an ``index`` of 1.33 do not."""
    if not table.has_header:
        return False
    if name == INDEX:
        return numbers_rows(table, name) or not mostly_numbers(table, name)
    sure = _ID.fullmatch(bare(name))
    if not sure and not _NUMBERING.fullmatch(bare(name)):
        return False
    if not mostly_numbers(table, name):
        return True
    cells = sample(table, name)
    whole = all(re.fullmatch(r"-?\d+(\.0*)?", cell) for cell in cells if is_number(cell))
    if sure:  # an inner diameter is an ID too
        return whole and not unit(name)
    return whole and not unit(name) and (len(set(cells)) == len(cells) or " " in bare(name))


def same_groups(table: Table, first: str, second: str) -> bool:
    """Whether two columns put the same rows together."""
    one, other = table.text(first), table.text(second)
    return len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True)))
