"""Reading bids in any supported form: CATS text, tables, or padded arrays."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.auctions.buyers import AdditiveBuyers, Buyers, XorBuyers
from optatlas.auctions.cats import MAX_CELLS, MAX_GOODS, read_cats
from optatlas.core.errors import InputError
from optatlas.formats.arrays import read_array
from optatlas.formats.numbers import is_number
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import INDEX, Table, read_table
from optatlas.formats.text import read_text, suffix

_SYNONYMS = {
    "bidder": ("bidder", "buyer"),
    "value": ("value", "price", "bid"),
    "items": ("items", "bundle", "goods"),
}
_IDS = ("bidder", "buyer", "id", "name", "bidder id", "buyer id", "customer", "customer id", INDEX)


@dataclass(frozen=True)
class BidFile:
    """The buyers in a file."""

    buyers: Buyers
    names: list[str]
    """What the file calls each buyer."""
    warnings: tuple[str, ...] = ()


def read_bids(path: Path, *, one_buyer_per_file: bool = False) -> BidFile:
    """Read buyers, telling the form by the content.

    The forms are CATS text or a folder of it; a table of ``bidder, value, items``; a table of
    additive values, buyers by items; and an array of buyers × bids × (items + 1), value last.

    Args:
        path: The file or folder.
        one_buyer_per_file: Whether all the bids of a CATS file are one buyer's.

    Returns:
        The ``buyers``, their ``names`` in the file, and any ``warnings``.
    """
    if suffix(path) in (".npy", ".npz") and not path.is_dir():
        return _from_array(path)
    if path.is_dir() or _is_cats(path):
        return BidFile(*read_cats(path, one_buyer_per_file=one_buyer_per_file))
    table = read_table(path)
    if not len(table):
        raise InputError(f"{path}: has a header but no bids")
    found = {
        role: next((n for n in names if n in table), None) for role, names in _SYNONYMS.items()
    }
    if sum(name is not None for name in found.values()) > 1:
        return _from_bid_table(table, *(name or role for role, name in found.items()))
    return _from_value_table(table)


def _is_cats(path: Path) -> bool:
    start = re.sub(r"(?m)^[ \t]*%.*\n", "", read_text(path)).lstrip()[:2000]
    header = re.match(r"(goods|bids|dummy)\s+-?\d", start, re.IGNORECASE)
    return bool(header or re.match(r"\d+\s[^#,;]*#", start)) or suffix(path) == ".cats"


def _amounts(table: Table, column: str) -> np.ndarray:
    values = table.numbers(column)
    for row in np.flatnonzero(values < 0).tolist():
        raise table.error(row, column, f"{values[row]:g} is negative; values must be 0 or more")
    return values


def _from_bid_table(table: Table, bidder: str, value: str, items: str) -> BidFile:
    cells, values = table.text(items), _amounts(table, value)
    lists_by_comma = not any(";" in cell for cell in cells)
    bids: dict[str, list[tuple[set[str], float]]] = {}
    for row, (name, cell) in enumerate(zip(table.text(bidder), cells, strict=True)):
        wanted = {item.strip() for item in cell.split(";")} - {""}
        if not name:
            raise table.error(row, bidder, "is empty; name the bidder on every row")
        if not wanted:
            raise table.error(row, items, "is empty; list the bid's items, or is the file cut off?")
        if lists_by_comma and "," in cell:
            raise table.error(
                row, items, f"{cell[:40]!r} may be one item or several; split items by ;"
            )
        bids.setdefault(name, []).append((wanted, values[row]))
    names = sorted(
        {item for own in bids.values() for wanted, _ in own for item in wanted}, key=_natural
    )
    if len(names) > MAX_GOODS or len(names) * len(table) > MAX_CELLS:
        raise InputError(
            f"{table.path}: {len(table):,} bids on {len(names):,} items are over the limit of "
            f"{MAX_GOODS:,} items and {MAX_CELLS:,} bids times items; use a part"
        )
    position = {name: i for i, name in enumerate(names)}
    lists = [
        [([position[i] for i in wanted], worth) for wanted, worth in own] for own in bids.values()
    ]
    warnings = (*_alike(bids, "bidders"), *_alike(names, "items"))
    return BidFile(XorBuyers.from_bids(names, lists), list(bids), warnings)


def _alike(names: Iterable[str], kind: str) -> list[str]:
    """A warning about the first two names that may be one, spelt in two ways."""
    seen: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := seen.setdefault(plain, name)) != name:
            return [f"'{other}' and '{name}' count as different {kind}; if not, spell them alike."]
    return []


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts plot 2 before plot 10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def _from_value_table(table: Table) -> BidFile:
    labels = [name for name in table.columns if fold(name) in _IDS]
    wordy = [n for n in table.columns if n not in labels and not any(map(is_number, table.text(n)))]
    labels += wordy
    if not (items := [name for name in table.columns if name not in labels]):
        raise InputError(
            f"{table.path}: is not CATS text, and has neither the columns bidder, value and items "
            "nor a column of values for each item"
        )
    values = np.column_stack([_amounts(table, item) for item in items])
    names = table.text(labels[0]) if labels else [f"row {line}" for line in table.lines]
    skipped = [f"Column '{n}' holds no numbers, so it is no item." for n in wordy if n != labels[0]]
    return BidFile(AdditiveBuyers(tuple(items), values), names, tuple(skipped))


def _from_array(path: Path) -> BidFile:
    array = read_array(path).astype(float)
    if array.ndim not in (2, 3) or (array.ndim == 3 and not np.isin(array[..., :-1], (0, 1)).all()):
        raise InputError(
            f"{path}: shape {array.shape} should be buyers × items of additive values, or "
            "buyers × bids × (items + 1) with 0 or 1 for each item and the value last"
        )
    for index in np.argwhere(array < 0)[:1]:
        raise InputError(f"{path}: the value at index {tuple(index.tolist())} is negative")
    names = list(map(str, range(len(array))))
    if array.ndim == 2:
        return BidFile(AdditiveBuyers(tuple(map(str, range(array.shape[1]))), array), names)
    real = array[..., :-1].sum(axis=2) > 0
    for index in np.argwhere(~real & (array[..., -1] > 0))[:1]:
        raise InputError(
            f"{path}: the bid at index {tuple(index.tolist())} has a value but no item"
        )
    real[:, 0] |= ~real.any(axis=1)  # a buyer of nothing keeps one empty bid
    items, starts = tuple(map(str, range(array.shape[2] - 1))), np.cumsum([0, *real.sum(axis=1)])
    return BidFile(XorBuyers(items, array[real][:, -1], array[real][:, :-1] > 0, starts), names)
