"""Finding the table in delimited text: its delimiter, quotes and titles."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.formats.numbers import MISSING, is_number
from optatlas.formats.table_totals import find_totals

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ESCAPED = tuple("'" + start for start in FORMULA_STARTS)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1 << 21
_LINE = re.compile(r".*\n|.+")
_UNIT = re.compile(r"(?<=\S)\s*(\((?!\d+\))[^()]*\)|\[(?!\d+\])[^][]*\])\s*$")
_OPENING = re.compile(r'(?<![^\t\n]) *"')
_QUOTED = re.compile(r' *"(?:[^"]++|"")*+" *')
_CELL = rf'(?:{_QUOTED.pattern}|(?! *")[^\t\n]*+)'
_RECORD = re.compile(rf"{_CELL}(?:\t{_CELL})*+(?![^\n])")

Row = tuple[int, list[str]]
"""A line number and the cells."""


def fold(name: str) -> str:
    """A column's name without what people vary: case, spacing and a comment mark."""
    return re.sub(r"[\s_-]+", " ", name).lstrip("# ").rstrip().casefold() or name


def without_unit(name: str) -> str:
    """A column's name without a unit in brackets at its end."""
    return _UNIT.sub("", name)


def is_header(path: Path, rows: list[Row]) -> bool:
    """A first row with numbers in it is data, even with a bad cell: that must be reported."""
    (line, first), counting = rows[0], [str(i) for i in range(len(rows[0][1]))]
    if len(first) > 1 and first == ["", *counting[:-1]]:  # pandas' own names and index
        return True
    if len(first) > 2 and first == counting and any("." in "".join(row) for _, row in rows[1:2]):
        raise InputError(
            f"{path}: row {line} may be data or column numbers; delete it, or write 0.0, 1.0, ..."
        )
    return not any(map(is_number, first)) and any(c.casefold() not in MISSING for c in first)


def is_total(rows: list[list[str]]) -> bool:
    """Whether the last row is a total or a mean of the others."""
    return len(rows) - 1 in find_totals(rows)[0]


def _with_stray_quotes_escaped(text: str) -> str:
    """Most tab-separated files are written without quoting, so a quote in them may be text.

    It is where it is never closed. It is also where closing it would merge cells of complete
    rows, unless the file shows elsewhere that its writer quotes.
    """
    lines = text[:_SAMPLE_CHARACTERS].split("\n")[:_SAMPLE_LINES]
    plain = [line for line in lines if "\t" in line and '"' not in line]
    tabs = Counter(line.count("\t") for line in lines[:1] + plain).most_common(1)[0][0]
    parts, done, at, quotes, broken = [], 0, 0, False, False
    while tabs and (opening := _OPENING.search(text, at)):
        start = text.rfind("\n", 0, opening.start()) + 1
        line, record = _LINE.match(text, start), _RECORD.match(text, start)
        assert line
        spanned = (record or line)[0].split("\n")
        complete = all(part.count("\t") == tabs for part in spanned if part)
        quotes |= bool(record and (not complete or not start or '""' in record[0]))
        broken |= not record
        if complete:
            cells = line[0].removesuffix("\n").split("\t")
            parts += [text[done:start], "\t".join(map(_quoted, cells)), "\n"]
            done = line.end()
        at = (line if complete else record or line).end()
    return text if quotes and not broken else "".join([*parts, text[done:]])


def _quoted(cell: str) -> str:
    return cell if _QUOTED.fullmatch(cell) else '"' + cell.strip().replace('"', '""') + '"'


def split_rows(path: Path, text: str, delimiter: str, first_line: int = 1) -> Iterator[Row]:
    """Yield each row that is not blank, with its line number."""
    if delimiter == "\t" and '"' in text:
        text = _with_stray_quotes_escaped(text)
    lines: Iterable[str] = (line[0] for line in _LINE.finditer(text))  # StringIO would copy it all
    if delimiter == " ":
        lines = (
            re.sub(r"^([#%]) +", r"\1", line.replace("\t", " ").strip()) + "\n" for line in lines
        )
    else:  # strict parsing would refuse the padding in "a" , "b"
        padding = re.compile(f'(?<=[^"{re.escape(delimiter)}]") +(?={re.escape(delimiter)}|$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for raw in reader:
            cells = [cell[1:] if cell.startswith(_ESCAPED) else cell.strip() for cell in raw]
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}: row {line} has a stray or unclosed quote; is the file cut off?"
        ) from error


def find_delimiter(path: Path, text: str, required: Sequence[str], header: bool | None) -> str:
    """Choose the delimiter that splits most of the first rows into the same number of cells."""
    lines = list(itertools.islice(io.StringIO(text[:_SAMPLE_CHARACTERS]), _SAMPLE_LINES))
    cut = len(lines) > 1 and sum(map(len, lines)) == _SAMPLE_CHARACTERS
    sample = "".join(lines[:-1] if cut else lines)
    best, best_score = ",", (False, 0)
    for delimiter in "\t;|, ":  # on a tie the earlier wins: 1,5;2,5 has decimal commas
        rows: list[Row] = []
        with contextlib.suppress(InputError):  # the sample may end inside a quoted cell
            rows.extend(split_rows(path, sample, delimiter))
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if not widths:
            continue
        named = len(required) > 1 and any(_names(cells, required) for _, cells in rows)
        agreeing = max(widths.values())
        if delimiter == " " and not named:
            agreeing = min(agreeing, _spaced_rows(rows, alone=not best_score[1]))
        if 2 * agreeing < len(rows) and not named and sum(widths.values()) * 2 < len(rows):
            continue
        tied = delimiter == " " and best == "," and (named, agreeing) == best_score
        if (named, agreeing) > best_score or (tied and _are_decimal_commas(rows[1:] or rows)):
            best, best_score = delimiter, (named, agreeing)
    if best == "," and _is_one_column(sample):
        if header is None and "," in sample:
            raise InputError(
                f"{path}: may be one column with decimal commas or two under a title; "
                "use decimal points, or name both columns"
            )
        return ";"
    return best


def _are_decimal_commas(rows: list[Row]) -> bool:
    """As in ``1,25 2,50``, where commas as the delimiter would make a cell of ``25 2``."""
    number = re.compile(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?")
    return all(len(cells) > 1 and all(map(number.fullmatch, cells)) for _, cells in rows)


def _is_one_column(sample: str) -> bool:
    """Whether it is a name with no comma over whole numbers and decimal commas."""
    name, *lines = sample.split("\n")
    cells = [cell for line in lines if (cell := line.strip())]
    named = "," not in name and re.search(r"[^\d\s]", name)
    return bool(named and cells) and all(re.fullmatch(r"-?\d+(,\d+)?", cell) for cell in cells)


def _spaced_rows(rows: list[Row], *, alone: bool) -> int:
    """How many rows speak for spaces as the delimiter: they split numbers, never prose."""
    if alone and len({len(cells) for _, cells in rows}) == 1:
        return len(rows) if all(any(map(is_number, cells)) for _, cells in rows[1:]) else 0
    numeric = sum(len(cells) > 1 and all(map(is_number, cells)) for _, cells in rows)
    return numeric + (alone and numeric > 0)


def _names(cells: list[str], required: Sequence[str]) -> bool:
    return not required or set(map(fold, required)) <= {
        *map(fold, cells),
        *map(fold, map(without_unit, cells)),
    }


def usual_width(rows: list[Row]) -> int:
    """The commonest count of cells up to a row's last filled one; the larger on a tie."""
    ends = Counter(
        max(i for i, cell in enumerate(cells, 1) if cell) for _, cells in rows[:_SAMPLE_LINES]
    )
    return max(ends, key=lambda width: (ends[width], width))


def without_spare(rows: list[Row], required: Sequence[str], spare: int) -> list[Row]:
    """Cut the rows that run past the header by exactly ``spare`` numbers."""
    headers = (row for _, row in rows if _names(row, required) and sum(map(bool, row)) > 1)
    if not spare or (header := next(headers, None)) is None:
        return rows
    width = max(i for i, cell in enumerate(header, 1) if cell)
    for _, cells in rows:
        extra = cells[width : width + spare]
        if sum(map(is_number, extra)) == spare and not any(cells[width + spare :]):
            del cells[width:]
    return rows


def without_titles(rows: list[Row], required: Sequence[str]) -> list[Row]:
    """Drop titles and comments: leading rows of text that do not span the table."""
    if not rows:
        return rows
    width = usual_width(rows)
    if required:
        for start, (_, cells) in enumerate(rows[:_SAMPLE_LINES]):
            if _names(cells, required) and len(cells) >= width:
                return rows[start:]
    for start, (_, cells) in enumerate(rows):
        filled = [cell for cell in cells if cell]
        spans = any(cells[width - 1 :]) and (2 * len(filled) > width or not cells[0])
        if cells[0].startswith(("#", "%", "//")) and len(cells[0]) > 1 and start + 1 < len(rows):
            # Marked as a comment, it is the header only if the data follows at once.
            spans = spans and len(filled) == width and any(map(is_number, rows[start + 1][1]))
        if spans or all(map(is_number, filled)):
            return rows[start:]
    return rows
