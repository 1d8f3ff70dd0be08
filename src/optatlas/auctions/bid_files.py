"""Reading bids in any supported form: CATS text, tables, or padded arrays."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.auctions.bid_tables import read_bid_table
from optatlas.auctions.buyers import AdditiveBuyers, Buyers, XorBuyers
from optatlas.auctions.cats import check_size, read_cats
from optatlas.auctions.settings import Reading
from optatlas.core.errors import InputError, listing
from optatlas.formats.account import heard, note, warn
from optatlas.formats.arrays import list_arrays, read_array
from optatlas.formats.points import check_key
from optatlas.formats.roles import Role
from optatlas.formats.text import MIB, first_text, suffix
from optatlas.formats.workbook_cells import is_workbook

_BIDS = Role("bids", "key", ("bids", "values", "valuations"))


@dataclass(frozen=True)
class BidFile:
    """The buyers in a file."""

    buyers: Buyers
    names: list[str]
    """What the file calls each buyer."""
    warnings: tuple[str, ...] = ()
    """What was guessed or left out, and the cautions."""
    cautions: tuple[str, ...] = ()
    """How the bids were made, where that may bias a menu."""


def read_bids(path: Path, *, one_buyer_per_file: bool = False, **keys: Any) -> BidFile:
    """Read buyers, telling the form by the content.

    The forms are CATS text or a folder of it; a table of ``bidder, value, items``; a table of
    additive values, buyers by items; and an array of buyers × bids × (items + 1), value last.

    Args:
        path: The file or folder.
        one_buyer_per_file: Whether all the bids of a CATS file are one buyer's.
        keys: A case's keys for a table (``bidder``, ``value``, ``items``, ``auction``, ``bid``,
            ``item_separator`` and ``additive``), or ``key`` for a file of several arrays.

    Returns:
        The ``buyers``, their ``names`` in the file, and any ``warnings``.
    """
    reading = Reading(one_buyer_per_file=one_buyer_per_file, **keys)
    given = set(reading.model_dump(exclude_defaults=True))
    cautions: tuple[str, ...] = ()
    buyers: Buyers
    with heard() as warnings:
        if suffix(path) in (".npy", ".npz") and not path.is_dir():
            _warn_of_keys(path, given - {"key"}, "an array")
            buyers, names = _from_array(path, reading.key)
        elif path.is_dir() or _is_cats(path):
            _warn_of_keys(path, given - {"one_buyer_per_file"}, "CATS text")
            buyers, names, cautions = read_cats(path, one_buyer_per_file=one_buyer_per_file)
        else:
            _warn_of_keys(path, given & {"key", "one_buyer_per_file"}, "a table")
            buyers, names = read_bid_table(path, reading)
    return BidFile(buyers, names, (*warnings, *cautions), cautions)


def _warn_of_keys(path: Path, keys: set[str], kind: str) -> None:
    if keys:
        warn(path, f"is {kind}, so {listing(sorted(keys))} does not apply; leave it out")


def _is_cats(path: Path) -> bool:
    if is_workbook(path):
        return False
    start = re.sub(r"(?m)^[ \t]*%.*\n", "", first_text(path, MIB // 4)).lstrip()[:2000]
    header = re.match(r"(goods|bids|dummy)\s+-?\d", start, re.IGNORECASE)
    return bool(header or re.match(r"\d+\s[^#,;]*#", start)) or suffix(path) == ".cats"


def _from_array(path: Path, key: str | None) -> tuple[Buyers, list[str]]:
    check_key(path, key)
    if len(shapes := list_arrays(path)) == 1 or key in shapes:
        *bids, width = shapes[key or next(iter(shapes))] or (0,)
        check_size(path, math.prod(bids), width - (len(bids) == 2))
    array = read_array(path, key, role=_BIDS).astype(float)
    if "" in shapes:
        note(path, "array", _BIDS.name, guessed=True)
    if array.ndim not in (2, 3) or (array.ndim == 3 and not np.isin(array[..., :-1], (0, 1)).all()):
        raise InputError(
            f"{path}: shape {array.shape} should be buyers × items of additive values, or "
            "buyers × bids × (items + 1) with 0 or 1 for each item and the value last"
        )
    check_size(path, math.prod(array.shape[:-1]), array.shape[-1] - (array.ndim == 3))
    for index in np.argwhere(array < 0)[:1]:
        raise InputError(f"{path}: the value at index {tuple(index.tolist())} is negative")
    names = list(map(str, range(len(array))))
    if array.ndim == 2:
        return AdditiveBuyers(tuple(map(str, range(array.shape[1]))), array), names
    real = array[..., :-1].sum(axis=2) > 0
    for index in np.argwhere(~real & (array[..., -1] > 0))[:1]:
        raise InputError(
            f"{path}: the bid at index {tuple(index.tolist())} has a value but no item"
        )
    real[:, 0] |= ~real.any(axis=1)  # a buyer of nothing keeps one empty bid
    items, starts = tuple(map(str, range(array.shape[2] - 1))), np.cumsum([0, *real.sum(axis=1)])
    return XorBuyers(items, array[real][:, -1], array[real][:, :-1] > 0, starts), names
