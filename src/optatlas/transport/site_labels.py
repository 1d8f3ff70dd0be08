"""The columns of a table of sites that tell them apart: an id, and a name."""

import re

from optatlas.core.errors import InputError
from optatlas.formats.account import note, warn
from optatlas.formats.axes import NAME
from optatlas.formats.column_kinds import is_id, mostly_numbers, sample, spellings
from optatlas.formats.points import Points
from optatlas.formats.tables import INDEX

_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[A-Za-z]{3})\1\d{1,4}\b|[A-Za-z]{3,9} \d\d?, \d{4}")
_SITE = re.compile(
    r"(site|store|shop|branch|depot|warehouse|facility|location|outlet|school|hospital|hub|plant)"
    r" ?(id|no\.?|nr\.?|nbr|num|number|code|key|#)?"
)


def label_columns(points: Points, stated: str | None = None) -> tuple[str | None, str | None]:
    """The column of the sites' own ids, and that of their names, which may be the same one.

    Unless it is ``stated``, the id is a column whose values differ: one headed like an id if
    there is one, and else the first of text that holds no dates.
    """
    if (table := points.table) is None:
        if stated:
            raise InputError("id: an array has no column of ids; leave it out, or bring a table")
        return None, None
    used = (*points.names, points.weight_name)
    free = [c for c in table.columns if c not in used and table.columns.count(c) == 1]
    free = [c for c in free if (cells := sample(table, c)) and not all(map(_DATE.match, cells))]
    words = {c: spellings(c)[-1] for c in free}
    text = [c for c in free if not mostly_numbers(table, c)]
    named = [c for c in text if "name" in words[c].split()]

    def rank(column: str) -> int:
        if _SITE.fullmatch(words[column]):
            return column in text and not is_id(table, column)
        if is_id(table, column):
            return 4 if column == INDEX else 1
        place = "zip" in words[column] or "post" in words[column]
        return 2 if words[column] in NAME.headers and not place else 3 if column in text else 5

    def distinct(column: str) -> bool:
        return len(set(table.text(column)) - {""}) == len(table)

    ranked = sorted((c for c in free if rank(c) < 5), key=rank)
    sure = [c for c in ranked if rank(c) < 2]
    if stated:
        chosen = table.columns[table.index(stated)]
    elif (chosen := next(filter(distinct, sure), None) or "") == "":
        chosen = next(iter(sure or list(filter(distinct, ranked)) or ranked), "")
    if not chosen:
        return None, None
    note(table.path, chosen, "site id", guessed=not stated)
    if not distinct(chosen):
        why = "has blank or repeated values; go by the column site, or set id"
        warn(table.path, f"'{chosen}' is taken as the sites' id, but {why}")
    return chosen, next(iter(named), chosen if chosen in text else next(iter(text), chosen))
