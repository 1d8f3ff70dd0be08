"""Working out, from a table alone, which columns are factors and of what kind."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optatlas.bayesopt.factors import MAX_LEVELS, MAX_ORDERED_LEVELS, as_number
from optatlas.bayesopt.targets import Targets
from optatlas.core.errors import InputError
from optatlas.formats.account import NOT_USED, warn
from optatlas.formats.cell_faults import Faults
from optatlas.formats.column_kinds import (
    counts_rows,
    is_id,
    is_quantity,
    mostly_numbers,
    numbers_rows,
    sample,
    spellings,
)
from optatlas.formats.numbers import MISSING, is_number, unit_of
from optatlas.formats.roles import ID, Role, suited, warn_of_spellings
from optatlas.formats.tables import Table

PREDICTIONS = ("predicted_mean", "predicted_sd", "upper_bound", "lower_bound", "chance_to_meet")
_RUNS = ("run", "exp", "exp.", "experiment", "trial", "row", "entry", "replicate", "rep")
_NUMBERED = ("run", "exp", "experiment", "sample", "trial", "row", "entry", "reaction")
_ORDERS = ("run order", "std order", "standard order", "column 1")
_ENDS = ("id", "no", "nr", "number", "index", "#")
_NUMBERS = tuple(n + gap + end for n in _NUMBERED for gap in ("", " ") for end in _ENDS)
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "observation")
_RECORDS = ("observations", "date", "timestamp", "operator", "status", "notebook", "bemerkung")
SET_ASIDE = (
    Role("prediction", "", tuple(name.replace("_", " ") for name in PREDICTIONS), many=True),
    Role(ID, "", (*_RUNS, *_ORDERS, *_NUMBERS), many=True),
    Role(NOT_USED, "", (*_REMARKS, *_RECORDS), many=True),
)
_NAMES_RUNS = re.compile(
    r"(sample|specimen|vial|well|plate|batch|lot|test|reaction|rxn|job|iteration|order|versuch"
    r"|probe|coupon|formulation|recipe)( (name|code|label|number))?|name|label|code"
)
_DESIGN = re.compile(r"(pt|point|space) ?type|cent(er|re) ?(pt|point)s?|std ?order|run ?order")
_PERHAPS_DESIGN = re.compile(r"blocks?|blk|whole ?plots?")
_REPEATED = re.compile(
    r"(.* )?(rep|repl|replicate|repeat|reading|measurement|trial|run)( ?#?\d+| [a-f])"
    r"|std|sd|stdev|std\.? ?dev\.?|sem|rsd|mean|avg|average|median"
)
_CHOICE = re.compile(
    r"\b(ligand|catalyst|solvent|base|additive|reagent|substrate|material|alloy|polymer|resin"
    r"|strain|medium|buffer|enzyme|smiles|method|type|supplier|coating|dopant|precursor)s?\b"
)
_RESULT = re.compile(
    r"\b(yield|purity|impurit(y|ies)|conversion|conv|selectivity|ee|dr|byproducts?|recovery|result"
    r"|response|score|loss|accuracy|efficiency|(?<!ionic )strength|hardness|roughness|modulus|gloss"
    r"|viscosity|porosity|conductivity|elongation|titer|titre|activity|defects?|cost|error|assay"
    r"|measured|observed|throughput|ausbeute|reinheit|umsatz)\b"
)
_AMOUNT = re.compile(r"(-?\d+(?:[.,]\d+)?) ?((?:mol|wt)? ?%|°[CF]?|[mµ]?[MLg]|h|min|eq\.?|equiv)")
_FEW_VALUES, _FEWEST_SHUFFLED = 8, 5


def predicted_columns(targets: Targets) -> list[str]:
    """The last columns of next.csv, which a sheet that they are pasted into need not name."""
    if targets.plain:
        return [*PREDICTIONS[:2], "upper_bound" if targets[0].sign > 0 else "lower_bound"]
    names = [f"{kind} ({name})" for name in targets.names for kind in PREDICTIONS[:2]]
    return names + ["chance_to_meet"] * any(target.required for target in targets)


def other_columns(table: Table, names: Sequence[str]) -> list[str]:
    """Those of ``names`` whose headers do not mark them as ids, notes or earlier predictions."""
    aside = {name for role in SET_ASIDE for name in suited(table, role, names)}
    return [
        name
        for name in names
        if name not in aside and not re.fullmatch(r"unnamed: \d+", name.casefold())
        # A catalyst's id is a level like any other.
        if not is_id(table, name) or _is_repeated_choice(table, name)
    ]


def _is_repeated_choice(table: Table, name: str) -> bool:
    cells = sample(table, name)
    return " " in spellings(name)[0] and (
        len(set(cells)) < len(cells) or bool(_CHOICE.search(spellings(name)[-1]))
    )


def setting_columns(
    table: Table, names: Sequence[str], target: str = ""
) -> tuple[list[str], list[str]]:
    """Of ``names``, the factors and the ids. A doubtful choice draws a warning."""
    names = [name for name in other_columns(table, names) if any(table.text(name))]
    ids = [n for n in names if _is_of_the_design(table, n) or _names_the_rows(table, n, names)]
    names = [name for name in names if name not in ids]
    factors = [
        n for n in names if not _is_result(table, n, target, names) and not _is_note(table, n)
    ]
    return factors, ids


def _is_of_the_design(table: Table, name: str) -> bool:
    """Whether a column is the bookkeeping of a program for designed experiments."""
    cells, header = list(filter(None, table.text(name))), spellings(name)[-1]
    order = header == "std" and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    signs = header == "pattern" and all(re.fullmatch(r"[-−+0aA]+", cell) for cell in cells)
    if _DESIGN.fullmatch(header) or signs or (order and not is_quantity(name)):
        warn(table.path, f"'{name}' is taken to describe the design, and is no factor; set factors")
        return True
    if _PERHAPS_DESIGN.fullmatch(header):
        warn(table.path, f"'{name}' may only group the runs, but is taken as a factor; set factors")
    return False


def _numbers_the_rows(table: Table, name: str) -> bool:
    """Whether a column counts the rows, in their order or in another."""
    shuffled = set(table.text(name)) == set(map(str, range(1, len(table) + 1)))
    return numbers_rows(table, name) or (shuffled and len(table) >= _FEWEST_SHUFFLED)


def _names_the_rows(table: Table, name: str, names: list[str]) -> bool:
    cells, header = table.text(name), spellings(name)[-1]
    if len(cells) < 3 or len(set(cells)) < len(cells) or len(names) < 2:
        return False
    numeric = mostly_numbers(table, name)
    if _NAMES_RUNS.fullmatch(header) and (not numeric or all(map(str.isdecimal, cells))):
        return True
    if (
        _CHOICE.search(header)
        or is_quantity(name)
        or (numeric and not _numbers_the_rows(table, name))
    ):
        return False
    others = zip(*(table.text(other) for other in names if other != name), strict=True)
    if 2 * len(set(others)) > len(table) and (
        not numeric or (name == table.columns[0] and counts_rows(table, name))
    ):
        warn(table.path, f"'{name}' is taken to name the rows, and is no factor; set factors")
        return True
    warn(table.path, f"'{name}' may only name the rows, but is taken as a factor; set factors")
    return False


def _is_note(table: Table, name: str) -> bool:
    """Whether a column holds a phrase here and there."""
    filled = list(filter(None, table.text(name)))
    worded = 2 * sum(" " in cell and not is_number(cell) for cell in filled) >= len(filled)
    if 2 * len(filled) > len(table) or not worded or _CHOICE.search(spellings(name)[-1]):
        return False
    warn(table.path, f"'{name}' is taken as notes, and is no factor; set factors")
    return True


def _is_result(table: Table, name: str, target: str, names: list[str]) -> bool:
    """Whether a column is a second result: by its name, or by being blank when the target is."""
    if not target or target not in table:
        return False

    def named(column: str) -> bool:
        return bool(_RESULT.search(spellings(column)[-1])) and mostly_numbers(table, column)

    own, end = table.index(name), table.index(target)
    between = [other for other in names if own < table.index(other) < end]
    after = own > end and any(table.index(other) < end for other in names)
    blanks = [[c.casefold() in MISSING for c in table.text(n)] for n in (name, target)]
    waits = any(blanks[0]) and not all(blanks[0]) and blanks[0] == blanks[1]
    sparse = after and 2 * sum(blanks[0]) >= len(table) and not _CHOICE.search(spellings(name)[-1])
    beside = named(name) and all(map(named, between))
    if len(names) > 1 and (waits or sparse or beside or _is_reading(table, name, target)):
        warn(
            table.path,
            f"'{name}' is taken as another result, and is not used; set targets or factors",
        )
        return True
    if after or named(name):
        warn(
            table.path,
            f"'{name}' may be another result, but is taken as a factor; set targets or factors",
        )
    return False


def _is_reading(table: Table, name: str, target: str) -> bool:
    """Whether a column is one of a run's replicate readings, or their mean or spread."""
    header = spellings(name)[-1]
    numbered = re.fullmatch(r"(.*?) ?#?\d+", header)
    again = numbered and (numbered[1] == spellings(target)[-1] or _RESULT.fullmatch(numbered[1]))
    dosed = header == "std" and is_quantity(name)  # the amount of a standard
    return bool(again or _REPEATED.fullmatch(header)) and not dosed and mostly_numbers(table, name)


def blank_levels(table: Table, names: Sequence[str]) -> dict[str, str]:
    """What a blank means in each factor that is mostly blank: that nothing was added."""
    levels = {}
    for name in names:
        if 2 * sum(map(bool, table.text(name))) <= len(table):
            levels[name] = "0" if mostly_numbers(table, name) else ""
            meaning = levels[name] or "a level of their own"
            warn(
                table.path,
                f"the blanks in '{name}' are taken as {meaning}; fill them in, or set factors",
            )
    return levels


def filled(table: Table, levels: dict[str, str]) -> Table:
    """The table with those blanks filled in."""
    at = {table.index(name): level for name, level in levels.items() if level and name in table}
    if not at:
        return table
    rows = [[cell or at.get(i, "") for i, cell in enumerate(row)] for row in table.rows]
    return replace(table, rows=rows)


def limit_levels(table: Table, names: Sequence[str]) -> None:
    """Refuse a column with too many levels, before any time is spent on its cells."""
    for name in names if len(table) > MAX_LEVELS else ():
        if len(set(table.text(name))) > MAX_LEVELS:
            raise InputError(
                f"{table.path}: column '{name}' has over {MAX_LEVELS:,} levels, the limit for a "
                "factor; use a part, or leave it out of factors"
            )


def factor_of(
    faults: Faults, name: str, *, ranges: bool, labels: bool = False, blank: bool = False
) -> dict[str, Any]:
    """The factor that a column of ``faults.table`` shows. With ``ranges``, numbers that vary
    freely span one; ``labels`` makes it categorical, and ``blank`` makes a blank a level."""
    table = faults.table
    cells = [cell for cell in table.text(name) if cell]
    distinct = dict.fromkeys(cells)
    codes = any(re.fullmatch(r"0\d+", cell) for cell in distinct)
    numbers = {cell for cell in distinct if is_number(cell)}
    words = {cell.casefold() for cell in distinct if cell not in numbers}
    stray = 2 * len(words) <= len(numbers) or 4 * sum(c in numbers for c in cells) >= 3 * len(cells)
    if labels or codes or not numbers or not stray:
        if 2 * len(numbers) >= len(words) > 0 and not (labels or codes):
            warn(
                table.path,
                f"'{name}' mixes numbers and words, which are all taken as labels; "
                "write numbers only, or list it under categorical",
            )
        return _labels(table, name, [*distinct, *[""] * blank], codes=codes, ordered=not labels)
    for row, cell in enumerate(table.text(name)):
        if cell not in numbers:
            fix = "give a number, or list the column under categorical"
            faults.add(row, name, f"{cell[:40]!r} is not a number" if cell else "is empty", fix)
    if words or len(cells) < len(table):
        return {}
    if any(map(unit_of, distinct)):
        return _labels(table, name, list(distinct), codes=False)
    values = np.unique(faults.matrix([name]))
    if not ranges or len(values) <= min(_FEW_VALUES, max(len(cells) / 2, 1)):
        return {"type": "discrete", "levels": values}
    kind = "integer" if (values == np.round(values)).all() else "real"
    return {"type": kind, "low": values[0], "high": values[-1]}


def _labels(
    table: Table, name: str, cells: list[str], *, codes: bool, ordered: bool = True
) -> dict[str, Any]:
    levels: dict[object, str] = {}
    for cell in cells:
        number = None if codes else as_number(cell)
        levels.setdefault(cell if number is None else number, cell)
    if "smiles" not in name.casefold():  # where case tells aromatic atoms apart
        kind = f"levels of '{name}'"
        warn_of_spellings(table.path, levels.values(), kind, ", or else set space")
    if ordered and (amounts := _by_amount(list(levels.values()))):
        return {"type": "ordered", "levels": amounts}
    return {"type": "categorical", "levels": sorted(levels.values())}


def _by_amount(cells: list[str]) -> list[str]:
    """Cells such as ``5%`` and ``10%`` in rising order, if all are amounts of one unit."""
    parts = [found for cell in cells if (found := _AMOUNT.fullmatch(cell))]
    amounts = {found[0]: v for found in parts if (v := as_number(found[1])) is not None}
    one_unit = len({found[2] for found in parts}) == 1
    if not one_unit or not 2 < len(amounts) == len(cells) <= MAX_ORDERED_LEVELS:
        return []
    return sorted(amounts, key=amounts.__getitem__)
