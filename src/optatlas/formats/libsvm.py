"""Labelled examples, from LIBSVM text (kept sparse) or from a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from optatlas.core.errors import InputError, listing
from optatlas.formats.account import note, warn
from optatlas.formats.features import TARGET_NAMES as TARGET_NAMES
from optatlas.formats.features import feature_matrix, find_columns, find_levels
from optatlas.formats.features import table_labels as table_labels
from optatlas.formats.roles import bare, mostly_numbers
from optatlas.formats.tables import read_table
from optatlas.formats.text import MIB, first_text, read_text

MAX_LIBSVM_BYTES, MAX_FEATURES, MAX_CLASSES = 2048 * MIB, 20_000_000, 100
_CLASS_NAMES = re.compile(r"\b(class|label|category|species|type|digit)\b")
_FEW_VALUES, _WIDE = 20, 10_000
_NUMBER = r"[+-]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+"
_PAIR = re.compile(rf"\d++:{_NUMBER}", re.ASCII)
_ROW = re.compile(
    rf"({_NUMBER}(?:\s++|$))?(?:qid:\S++\s*+)?+((?:{_PAIR.pattern}(?:\s++|$))*+)", re.A
)
_LOOKS_SPARSE = re.compile(r"^[ \t]*([^\s;#:]+[ \t]+)?(qid:\S+[ \t]+)?\d+:[^\s,;:]+(\s|$)", re.M)
_ROWS_AT_ONCE, _ENOUGH_ROWS = 20_000, 20


@dataclass(frozen=True)
class Examples:
    """Rows of features, each with a label."""

    path: Path
    """The file, for messages."""
    features: np.ndarray | sparse.csr_array
    """[rows, features] in float64: sparse from LIBSVM, dense from a table."""
    names: Sequence[str] | Sequence[int]
    """A table's column names, or the indices as a LIBSVM file writes them."""
    labels: np.ndarray | None
    """Floats, or text where a table's labels are words."""
    target: str | None = None
    """The table's column that held the labels."""
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Those of each column of text, which are the last features, named ``column=level``."""

    def are_classes(self) -> bool:
        """Whether the labels name classes. Where a few whole numbers leave it open, this warns."""
        labels, distinct = self._labels(), np.unique(self._ordered())
        if labels.dtype.kind != "f" or len(distinct) == 2:
            return True
        if len(distinct) < 2 or (distinct % 1).any() or len(distinct) > MAX_CLASSES:
            return False
        if self.target and _CLASS_NAMES.search(bare(self.target)):
            return True
        if len(distinct) > min(_FEW_VALUES, len(labels) / 3):
            return False
        kind = "amounts" if self.target else "classes"  # LIBSVM's few labels are seldom amounts
        warn(
            self.path,
            f"the labels {listing(self.classes())} are taken as {kind}; "
            "set loss to logistic for classes, or squared for amounts",
        )
        return not self.target

    def compact(self, least: int = _WIDE) -> Self:
        """Without the features that no row has, if they are nine in ten and over ``least``."""
        if isinstance(self.features, np.ndarray):
            return self
        used, places = np.unique(self.features.indices, return_inverse=True)
        if len(self.names) <= max(least, 10 * len(used)):
            return self
        parts = self.features.data, places, self.features.indptr
        features = sparse.csr_array(parts, shape=(self.features.shape[0], len(used)))
        return replace(self, features=features, names=[self.names[i] for i in used.tolist()])

    def classes(self) -> list[str]:
        """The distinct labels in rising order, as text."""
        distinct = self._labels()[np.unique(self._ordered(), return_index=True)[1]].tolist()
        return [label if isinstance(label, str) else f"{label:.15g}" for label in distinct]

    def signs(self) -> np.ndarray:
        """-1 for the first of exactly two classes and +1 for the second."""
        if len(classes := self.classes()) != 2:
            raise InputError(
                f"{self._place()} has {len(classes)} distinct labels ({listing(classes)}), but "
                "this loss needs two; choose a regression loss, or another target"
            )
        return 2.0 * np.unique(self._ordered(), return_inverse=True)[1] - 1

    def codes(self) -> np.ndarray:
        """Each row's place in :meth:`classes`."""
        distinct, codes = np.unique(self._ordered(), return_inverse=True)
        if not 2 <= len(distinct) <= min(MAX_CLASSES, max(2, len(codes) / 2)):
            raise InputError(
                f"{self._place()} has {len(distinct):,} distinct labels in {len(codes):,} rows, "
                f"but this loss needs 2 to {MAX_CLASSES} classes of several rows; "
                "choose a regression loss, or another target"
            )
        return codes

    def values(self) -> np.ndarray:
        """The labels as numbers, for regression."""
        if self._labels().dtype.kind != "f":
            raise InputError(
                f"{self._place()} holds words ({listing(self.classes())}), not numbers; "
                "choose a classification loss, or another target"
            )
        return self._labels()

    def _labels(self) -> np.ndarray:
        if self.labels is None:
            raise InputError(f"{self.path}: has no labels; start each row with one")
        return self.labels

    def _ordered(self) -> np.ndarray:
        labels = self._labels()
        return labels if labels.dtype.kind == "f" else np.char.lower(labels)

    def _place(self) -> str:
        return f"{self.path}:" + (f" column '{self.target}'" if self.target else "")


def read_examples(
    path: Path,
    target: str | int | None = None,
    *,
    ignore: Sequence[str] = (),
    features: Sequence[str] | None = None,
) -> Examples:
    """Read LIBSVM text or a table, telling them apart by content.

    Args:
        path: The file, perhaps compressed.
        target: A table's column of labels, by name or by position from 1 (-1 is the last). By
            default the one column with a name in ``TARGET_NAMES``, or else the last.
        ignore: A table's columns to leave out.
        features: A table's columns to use; by default all but ids. Text is one-hot coded.

    Returns:
        The features, their names and the labels.
    """
    if (examples := read_if_libsvm(path)) is not None:
        if target is not None or ignore or features:
            warn(path, "is LIBSVM text, so target, ignore and features are not used; drop them")
        return examples
    table = read_table(path, header=None)
    if not len(table) or len(table.columns) < 2:
        raise InputError(f"{path}: needs rows with a label and at least one feature")
    column, columns = find_columns(table, target, ignore, features)
    levels = find_levels(table, columns, stated=features is not None)
    try:
        matrix, names = feature_matrix(table, columns, levels)
    except InputError:
        if mostly_numbers(table, column):  # raises with the bad labels too
            table.matrix([column, *(name for name in columns if name not in levels)])
        raise
    levels = {name: own for name, own in levels.items() if own}
    return Examples(path, matrix, names, table_labels(table, column), column, levels)


def read_if_libsvm(path: Path) -> Examples | None:
    """Like :func:`read_libsvm`, but None for a file whose first lines hold no index:value."""
    return read_libsvm(path) if _LOOKS_SPARSE.search(first_text(path, 1 << 16)) else None


def read_libsvm(path: Path) -> Examples:
    """Read rows of ``label index:value ...``. Indices start at 1, unless the file uses 0."""
    return _parse(path, read_text(path, MAX_LIBSVM_BYTES))


def _parse(path: Path, text: str) -> Examples:
    lines, labels, rows = [], [], []
    for line, raw in enumerate(text.replace("\u2212", "-").replace("\u00a0", " ").split("\n"), 1):
        if content := raw.partition("#")[0].strip():
            if not (match := _ROW.fullmatch(content)):
                raise _complaint(path, line, content)
            lines.append(line)
            labels.append(match[1])
            rows.append(match[2])
    ends = np.cumsum([0, *(row.count(":") for row in rows)])
    if not ends[-1]:
        raise InputError(f"{path}: has no features; a row looks like '+1 3:0.5 7:1'")
    if any(labels) and not all(labels):
        raise InputError(f"{path}: row {lines[labels.index(None)]} has no label; add one")
    blocks = (" ".join(rows[i : i + _ROWS_AT_ONCE]) for i in range(0, len(rows), _ROWS_AT_ONCE))
    numbers = np.concatenate([np.array(b.replace(":", " ").split(), float) for b in blocks])
    indices, values = numbers[::2], numbers[1::2]
    targets = np.array(labels, float) if any(labels) else None

    def refuse(entries: np.ndarray, bounds: np.ndarray, problem: str) -> None:
        if entries.any():
            row = int(np.searchsorted(bounds, entries.argmax(), "right")) - 1
            raise InputError(f"{path}: row {lines[row]} {problem}")

    refuse(np.isinf(values), ends, "has a value too large for a float; correct it")
    if targets is not None:
        refuse(np.isinf(targets), np.arange(len(ends)), "has too large a label; correct it")
    refuse(indices > MAX_FEATURES, ends, f"has an index over the limit of {MAX_FEATURES:,}")
    names = range(min(1, int(indices.min())), int(indices.max()) + 1)
    kind = np.int32 if ends[-1] < 2**31 else np.int64
    parts = (values.copy(), (indices - names.start).astype(kind), ends.astype(kind))
    matrix = sparse.csr_array(parts, shape=(len(rows), len(names)))
    matrix.sort_indices()
    repeated = np.append(np.diff(matrix.indices) == 0, False)
    repeated[ends[1:] - 1] = False  # neighbours in different rows
    refuse(repeated, ends, "has an index twice; keep one")
    if not text.endswith("\n") and _ends_short(matrix):
        raise InputError(
            f"{path}: row {lines[-1]} stops short of all others and has no line end, so the file "
            "looks cut off; copy it again, or end the line if it is whole"
        )
    if targets is not None:
        note(path, "the first field", "target", guessed=True)
    note(path, f"indices {names.start} to {names[-1]}", "feature", guessed=True)
    return Examples(path, matrix, names, targets)


def _ends_short(matrix: sparse.csr_array) -> bool:
    """Whether the last row has fewer entries than any other, or ends at a lower index."""
    counts = np.diff(matrix.indptr)
    last = np.where(counts > 0, matrix.indices[matrix.indptr[1:] - 1], -1)
    return len(counts) > _ENOUGH_ROWS and any(v[-1] < v[:-1].min() for v in (counts, last))


def _complaint(path: Path, line: int, content: str) -> InputError:
    first, *rest = content.split()
    if ":" not in first and not re.fullmatch(_NUMBER, first, re.ASCII):
        return InputError(f"{path}: row {line}: the label {first[:30]!r} is not one finite number")
    wrong = (w for w in rest if not _PAIR.fullmatch(w) and not w.startswith("qid:"))
    return InputError(
        f"{path}: row {line}: {next(wrong, first)[:30]!r} is not index:value with a finite value; "
        "correct it, or copy the file again if it is cut off"
    )
