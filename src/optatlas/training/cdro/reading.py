"""Labelled examples from JSON lines or a table, with variants in any of three layouts."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from optatlas.core.errors import InputError, listing
from optatlas.formats.account import warn
from optatlas.formats.documents import JSON_SUFFIXES, json_records
from optatlas.formats.roles import Role, bare, resolve
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import MAX_TEXT_BYTES, suffix
from optatlas.training.cdro.examples import Example, Group, normalised
from optatlas.training.cdro.settings import Columns, Preparing, Prompting
from optatlas.training.cdro.task import Task, default_template

if TYPE_CHECKING:
    import pandas as pd

MAX_RECORDS, MAX_FIELDS, MAX_LABELS, MAX_GUESSED_GROUP = 1_000_000, 200, 20, 8
COMMON, _SAMPLE = 4, 500
LABELS = ("label", "gold_label", "answer", "sentiment", "class", "target", "category", "labels")
GROUPS = ("group", "group_id", "pair_id", "pair", "batch_id", "id")
TEXTS = (
    ("sentence1", "sentence2"), ("premise", "hypothesis"), ("context", "question"),
    ("passage", "question"), ("text", "question"), ("text",), ("sentence",), ("review",),
    ("question",), ("prompt",), ("input",),
)  # fmt: skip
ROLES = ("counterfactual", "paraphrase")
_NESTED = "\0"  # stands for a JSON list or object, which is an error only in a column that is used


Rows: TypeAlias = "Path | str | pd.DataFrame"
"""Examples, in a file or in memory."""


def name_of(rows: Rows) -> Path:
    """What messages call them."""
    return Path(rows if isinstance(rows, str | PathLike) else "the DataFrame")


def read_rows(path: Rows, required: Sequence[str] = ()) -> Table:
    """JSON lines, a JSON list, delimited text or a DataFrame, as one table."""
    given, path = path, name_of(path)
    if not isinstance(given, str | PathLike):
        table = _frame_table(given)
    elif path.is_dir():
        raise InputError(f"{path}: is a folder; name a file of examples")
    elif suffix(path) in JSON_SUFFIXES:
        table = _json_table(path)
    else:
        table = read_table(
            path, required, max_rows=MAX_RECORDS, max_columns=MAX_FIELDS, rows_are="records"
        )
    if not len(table):
        raise InputError(f"{path}: has no examples")
    return table


def _frame_table(frame: Any) -> Table:
    """Its rows are numbered from 1 in messages."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"examples should be a file or a DataFrame, not a {type(frame).__name__}")
    if len(frame) > MAX_RECORDS or frame.shape[1] > MAX_FIELDS:
        limit = f"{MAX_RECORDS:,} rows or {MAX_FIELDS} columns"
        raise InputError(f"the DataFrame has over {limit}, the limit for examples; use a part")
    plain = (str, int, float, list, dict, type(None))
    values = frame.convert_dtypes().astype(object).where(frame.notna(), None).to_numpy()
    rows = [[_cell(v if isinstance(v, plain) else str(v)) for v in row] for row in values]
    columns, lines = [str(name).strip() for name in frame.columns], range(1, len(rows) + 1)
    return Table(name_of(frame), columns, rows, list(lines), ",", True)


def _json_table(path: Path) -> Table:
    names: dict[str, str] = {}
    spelt = cache(lambda key: names.setdefault(fold(key), key.strip()))
    records, lines = [], []
    for place, record in json_records(path, MAX_TEXT_BYTES):
        if not isinstance(record, dict):
            raise InputError(f"{path}: {place} is not an object with a text and a label")
        records.append({spelt(k): _cell(v) for k, v in record.items()})
        lines.append(int(place.split()[1]))
        if len(records) > MAX_RECORDS or len(names) > MAX_FIELDS:
            limit = f"{MAX_RECORDS:,} records or {MAX_FIELDS} fields"
            raise InputError(f"{path}: has over {limit}, the limit for examples; use a part")
    rows = [[record.get(name, "") for name in names.values()] for record in records]
    return Table(path, list(names.values()), rows, lines, ",", True)


def _cell(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str):
        return value.encode(errors="replace").decode().replace(_NESTED, "").strip()
    if type(value) is int:  # the usual label, and quicker than the general case
        return str(value)
    if value is None or value != value:
        return ""
    return _NESTED if isinstance(value, list | dict) else json.dumps(value)


def tidied(text: str) -> str:
    """The text, with HTML breaks and runs of white space as single spaces."""
    return " ".join(re.sub(r"(?i)<br\s*(/>?|>)", " ", text).split())


def cells(table: Table, name: str, *, blanks: bool = False) -> list[str]:
    """A column's tidied texts."""
    found = [tidied(cell) for cell in table.text(name)]
    for row, cell in enumerate(found):
        if cell == _NESTED:
            raise table.error(row, name, "holds a list or an object; give one text")
        if not cell and not blanks:
            raise table.error(row, name, "is empty; fill it in or delete the row")
    return found


def _label_key(label: str) -> str:
    """A label without what people vary: case, a full stop, wide letters, 1.0 for 1."""
    label = unicodedata.normalize("NFKC", label).removesuffix(".") or label
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label).casefold()


def _is_group(table: Table, name: str) -> bool:
    return 1 < max(Counter(filter(None, table.text(name))).values(), default=0) <= MAX_GUESSED_GROUP


def find_columns(table: Table, given: Columns) -> tuple[tuple[str, ...], str, str | None]:
    """The columns of the texts, the label and the group, as the file spells them."""
    labels = [name for name in LABELS if name in table]
    groups = [name for name in GROUPS if name in table and _is_group(table, name)]
    texts = next((names for names in TEXTS if all(map(table.__contains__, names))), ())
    variants = [name for name in table.columns if fold(name).startswith(ROLES)]
    roles = [
        Role("label", "label", tuple(map(bare, labels[:1])), required=True),
        Role("group", "group", tuple(map(bare, groups[:1]))),
        Role("variant", "variants", tuple(map(bare, variants)), many=True),
        Role(
            "text", "text", texts, None if texts else False, bool(texts or given.text), True, True
        ),
    ]
    stated: dict[str, Sequence[str] | None] = {
        "label": given.label,
        "text": given.text,
        "group": [] if given.group == "" else given.group,
    }
    found = resolve(table, roles, stated)
    (label,), used = found["label"], {name for names in found.values() for name in names}
    if not given.label and labels[1:]:
        warn(table.path, f"'{label}' is taken as the label, not {listing(labels[1:])}; set label")
    prose = [n for n in table.columns if n not in used and _is_prose(table.text(n)[:_SAMPLE])]
    if prose and not given.text:
        warn(
            table.path, f"the text in {listing(prose)} is not used; set text to choose its columns"
        )
    return tuple(found["text"]), label, next(iter(found["group"]), None)


def _is_prose(cells: list[str]) -> bool:
    return 2 * sum(cell.count(" ") >= 2 for cell in cells) > len(cells)


def find_task(tables: Sequence[Table], columns: Columns, prompting: Prompting) -> Task:
    """The task of an input (the first table) and of its file of variants, if it has one."""
    texts, label, group = find_columns(tables[0], columns)
    seen = Counter(cell for table in tables for cell in cells(table, label))
    if len(seen) == 1 and "counterfactual_label" in tables[0]:
        seen.update(filter(None, cells(tables[0], "counterfactual_label", blanks=True)))
    spelt = {_label_key(name): name for name, _ in reversed(seen.most_common())}
    if alike := [f"'{n}' as '{spelt[_label_key(n)]}'" for n in seen if spelt[_label_key(n)] != n]:
        warn(tables[0].path, f"the labels read {listing(alike)}; spell them alike, or rename one")
    many = len(spelt) > (5 if fold(label) == "answer" else MAX_LABELS) and not prompting.labels
    words = prompting.labels or {name: name.replace("_", " ") for name in sorted(spelt.values())}
    if prompting.answers == "free" or (prompting.answers == "auto" and many):
        words = {}
    elif len(words) < 2:
        raise InputError(f"{tables[0].path}: '{min(words)}' is the only label; two are needed")
    elif not prompting.labels:
        _refuse_strays(tables, label)
    template = prompting.template or default_template(texts, label)
    return Task(texts, label, template, words, prompting.max_tokens, group)


def _refuse_strays(tables: Sequence[Table], name: str) -> None:
    """A label of one row, where all others are common, is a slip and not a class."""
    columns = [cells(table, name) for table in tables]
    counts = Counter(_label_key(cell) for column in columns for cell in column)
    common = [key for key, count in counts.items() if count >= COMMON]
    if len(common) < 2 or any(1 < count < COMMON for count in counts.values()):
        return
    for table, column in zip(tables, columns, strict=True):
        for row, cell in enumerate(column):
            if counts[_label_key(cell)] == 1:
                problem = f"'{cell[:40]}' is not one of the labels ({listing(sorted(common))})"
                raise table.error(row, name, f"{problem}; correct it, or list them all in labels")


def labels_of(table: Table, name: str, task: Task, *, blanks: bool = False) -> list[str]:
    """A column of labels, each spelt as the task spells it."""
    found = cells(table, name, blanks=blanks)
    if task.free:
        return found
    known = {_label_key(word): label for label, word in task.words.items()}
    known |= {_label_key(label): label for label in task.words}
    for row, cell in enumerate(found):
        if cell and _label_key(cell) not in known:
            problem = f"'{cell[:40]}' is not one of the labels ({listing(task.words)})"
            raise table.error(row, name, f"{problem}; correct it, or set labels or answers=free")
    return [known[_label_key(cell)] if cell else "" for cell in found]


def texts_of(table: Table, names: Sequence[str]) -> list[tuple[str, ...]]:
    """Each row's texts."""
    return list(zip(*(cells(table, name) for name in names), strict=True))


def _examples(table: Table, task: Task) -> list[Example]:
    labels = labels_of(table, task.label, task)
    return list(map(Example, texts_of(table, task.fields), labels))


def _inline(table: Table, task: Task, originals: list[Example], role: str) -> list[Example | None]:
    """The variants in the columns ``<role>_<field>``; ``<role>`` alone is the last field's."""
    names = [f"{role}_{field}" for field in task.fields]
    names[-1] = role if role in table else names[-1]
    none = [""] * len(table)
    edits = [cells(table, name, blanks=True) if name in table else none for name in names]
    column = "counterfactual_label"
    labels = labels_of(table, column, task, blanks=True) if column in table else none
    found: list[Example | None] = []
    for row, (original, *texts) in enumerate(zip(originals, *edits, strict=True)):
        label = original.label if role == "paraphrase" else labels[row]
        if any(texts) and not label:
            if len(task.words) != 2:
                raise table.error(row, column, "is missing; give the counterfactual's label")
            (label,) = set(task.words) - {original.label}
        merged = tuple(new or old for new, old in zip(texts, original.texts, strict=True))
        found.append(Example(merged, label) if any(texts) else None)
    return found


def _joined(group: Group, variant: Example, task: Task) -> Group:
    same = normalised if task.free else str
    if same(variant.label) == same(group.original.label):
        return replace(group, paraphrases=(*group.paraphrases, variant))
    return replace(group, counterfactuals=(*group.counterfactuals, variant))


def read_groups(table: Table, task: Task, variants: Table | None = None) -> list[Group]:
    """Originals with their variants, which come from any of:

    - the columns ``counterfactual``, ``counterfactual_label`` and ``paraphrase``;
    - later rows with the same group;
    - ``variants``, by group if both tables have that column, else k rows for each row in turn.
    """
    originals = _examples(table, task)
    keyed = task.group if task.group and task.group in table else None
    ids = cells(table, keyed, blanks=True) if keyed else [""] * len(table)
    ids = [id or f"row {line}" for id, line in zip(ids, table.lines, strict=True)]
    inline = [_inline(table, task, originals, role) for role in ROLES]
    groups: dict[str, Group] = {}
    for id, example, counterfactual, paraphrase in zip(ids, originals, *inline, strict=True):
        if id in groups:
            for variant in filter(None, (example, counterfactual, paraphrase)):
                groups[id] = _joined(groups[id], variant, task)
        else:
            given = (tuple(filter(None, [variant])) for variant in (counterfactual, paraphrase))
            groups[id] = Group(example, next(given), next(given), id)
    if variants is not None:
        if keyed and keyed in variants:
            owners = cells(variants, keyed)
        elif len(variants) % len(table):
            raise InputError(
                f"{variants.path}: its {len(variants):,} rows are no multiple of the input's "
                f"{len(table):,}; give each original as many variants, or name a group column"
            )
        else:
            owners = [id for id in ids for _ in range(len(variants) // len(table))]
        for row, (id, variant) in enumerate(zip(owners, _examples(variants, task), strict=True)):
            if id not in groups:
                raise variants.error(row, str(keyed), f"no original has the group '{id}'")
            groups[id] = _joined(groups[id], variant, task)
    return list(groups.values())


def read_examples(
    path: Rows, settings: Preparing, variants: "Rows | None" = None
) -> tuple[Task, list[Group]]:
    """The task of a file, and its originals with their variants."""
    named = [*(settings.text or ()), *filter(None, [settings.label])]
    tables = [read_rows(file, named) for file in (path, variants) if file is not None]
    task = find_task(tables, settings, settings)
    return task, read_groups(tables[0], task, *tables[1:])
