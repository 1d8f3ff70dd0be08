"""Buyers from a table of package bids, or of additive values."""

import re
from pathlib import Path

import numpy as np

from optatlas.auctions.bid_columns import NO, YES, BidColumns, find_columns
from optatlas.auctions.bid_limits import MAX_COLUMNS, check_ahead
from optatlas.auctions.buyers import AdditiveBuyers, Buyers, XorBuyers
from optatlas.auctions.cats import MAX_GOODS, check_size
from optatlas.auctions.item_lists import split_items
from optatlas.auctions.settings import Reading
from optatlas.core.errors import InputError
from optatlas.formats.account import warn
from optatlas.formats.cell_faults import Faults
from optatlas.formats.roles import bare, quoted, warn_of_spellings
from optatlas.formats.tables import Table, read_table

_EVERYTHING = re.compile(r"all( (items|lots|goods))?|both|everything|alle|alles")

Bids = dict[tuple[str, str], list[tuple[set[str], float]]]
"""Each buyer's bids, by auction and bidder."""


def read_bid_table(path: Path, keys: Reading) -> tuple[Buyers, list[str]]:
    """The buyers, and what the file calls each."""
    check_ahead(path, keys)
    others = f"columns ({MAX_GOODS:,} items and {MAX_COLUMNS - MAX_GOODS} others)"
    table = read_table(path, max_columns=MAX_COLUMNS, columns_are=others)
    if not len(table):
        raise InputError(f"{path}: has a header but no bids")
    columns, faults = find_columns(table, keys), Faults(table)
    check_size(path, len(table), len(columns.items))
    amounts = [columns.value] if columns.value else columns.items
    values = faults.matrix(amounts)
    for row, i in np.argwhere(values < 0).tolist():
        faults.add(row, amounts[i], f"{values[row, i]:g} is negative", "values must be 0 or more")
    if keys.item_separator and (columns.marks or not columns.value):
        raise InputError(f"{path}: has a column for each item, so leave item_separator out")
    if not columns.value:
        if keys.additive is False or keys.bid not in (None, "none"):
            raise InputError(f"{path}: holds additive values; set value to the column of its bids")
        faults.refuse()
        names = _names(_buyers(table, columns))
        if keys.additive is None and len(set(names) - {""}) < sum(map(bool, names)):
            warn(
                path,
                f"'{columns.bidder}' repeats, yet each row is taken as a buyer with a value for "
                "each item; set additive=true to settle it, or else value and items",
            )
        _warn_of_packages(path, columns.items, keys)
        return AdditiveBuyers(tuple(columns.items), values), names
    for name in filter(None, (columns.auction, columns.bidder)):
        for row in (row for row, cell in enumerate(table.text(name)) if not cell):
            faults.add(row, name, "is empty", "name the bidder and any auction on every row")
    packages = _packages(table, columns, keys, faults)
    faults.refuse()
    items = sorted(columns.items if columns.marks else set().union(*packages), key=_natural)
    check_size(path, len(table), len(items))
    bids = _grouped(table, columns, packages, values[:, 0].tolist(), told=bool(keys.bid))
    warn_of_spellings(path, (bidder for _, bidder in bids), "bidders")
    warn_of_spellings(path, (auction for auction, _ in bids), "auctions")
    warn_of_spellings(path, items, "items")
    _warn_of_packages(path, items, keys)
    if keys.auction is None and len({bidder for _, bidder in bids}) < len(bids):
        warn(
            path,
            f"a bidder counts as a new buyer in each '{columns.auction}'; "
            "set auction to settle it, or to none if its bids are all alternatives",
        )
    position = {name: i for i, name in enumerate(items)}
    lists = [
        [([position[i] for i in wanted], worth) for wanted, worth in own] for own in bids.values()
    ]
    if keys.additive:
        return _added(path, items, lists), _names(list(bids))
    singles = len(bids) < len(table) and all(len(s) == 1 for own in lists for s, _ in own)
    if singles and keys.additive is None and not bare(columns.items[0]).endswith("s"):
        warn(
            path,
            "every bid is for one item, and a bidder is taken to want only one of its items; "
            "set additive=true if it would buy several, or else additive=false",
        )
    return XorBuyers.from_bids(items, lists), _names(list(bids))


def _warn_of_packages(path: Path, items: list[str], keys: Reading) -> None:
    """An item called A+B or All is likely a package of the others."""
    known = set(map(bare, items))
    parts = {name: re.split(r"\s*(?:[+&,;]|\band\b)\s*", bare(name)) for name in items}
    joined = [name for name, own in parts.items() if len(own) > 1 and known.issuperset(own)]
    joined += [name for name in items if len(items) > 1 and _EVERYTHING.fullmatch(bare(name))]
    if joined and not keys.items:
        warn(
            path,
            f"{quoted(joined)} is sold as one more item; if it is a package, write each bid as "
            "a row that lists its items, or else set items to settle it",
        )


def _buyers(table: Table, columns: BidColumns) -> list[tuple[str, str]]:
    """Each row's auction and bidder."""
    auctions = table.text(columns.auction) if columns.auction else [""] * len(table)
    label = columns.bidder or (columns.bid if columns.value else None)
    bidders = table.text(label) if label else [f"row {line}" for line in table.lines]
    return list(zip(auctions, bidders, strict=True))


def _names(buyers: list[tuple[str, str]]) -> list[str]:
    several = len({auction for auction, _ in buyers}) > 1
    return [f"{bidder} ({auction})" if several else bidder for auction, bidder in buyers]


def _packages(table: Table, columns: BidColumns, keys: Reading, faults: Faults) -> list[set[str]]:
    packages: list[set[str]] = [set() for _ in table.rows]
    cells = {name: table.text(name) for name in columns.items}
    if columns.marks:
        for name, own in cells.items():
            for row, cell in enumerate(own):
                if cell.casefold() in YES:
                    packages[row].add(name)
                elif cell.casefold() not in NO:
                    faults.add(row, name, f"{cell[:40]!r} is not 0 or 1", "correct it")
    else:
        every = [cell for own in cells.values() for cell in own]
        lists = split_items(table.path, every, keys.item_separator)
        packages = [
            set().union(*map(lists.__getitem__, row)) for row in zip(*cells.values(), strict=True)
        ]
    for row in (row for row, wanted in enumerate(packages) if not wanted):
        problem = "is empty, as are the other items" if columns.marks else "is empty"
        faults.add(row, columns.items[0], problem, "list the bid's items, or is the file cut off?")
    return packages


def _grouped(
    table: Table, columns: BidColumns, packages: list[set[str]], values: list[float], *, told: bool
) -> Bids:
    """Rows that share a bid's number and amount are one package, written an item a row."""
    buyers = _buyers(table, columns)
    numbers = table.text(columns.bid) if columns.bid else [""] * len(table)
    rows: dict[object, list[int]] = {}
    for row, (buyer, number) in enumerate(zip(buyers, numbers, strict=True)):
        rows.setdefault((buyer, number) if number else row, []).append(row)
    groups = list(rows.values())
    if shared := [own for own in groups if len(own) > 1]:
        where = f"rows {table.lines[shared[0][0]]} and {table.lines[shared[0][1]]}"
        if any(len({values[row] for row in own}) > 1 for own in shared) or any(
            len(packages[row]) > 1 for own in shared for row in own
        ):
            groups, taken = [[row] for row in range(len(table))], "separate bids"
        else:
            taken = "one package"
        if not told or len(groups) == len(table):
            warn(
                table.path,
                f"rows that share their '{columns.bid}', such as {where}, are taken as {taken}; "
                "set bid to that column if they are one, with one amount, or else to none",
            )
    bids: Bids = {}
    for own in groups:
        wanted = set().union(*(packages[row] for row in own))
        bids.setdefault(buyers[own[0]], []).append((wanted, values[own[0]]))
    return bids


def _added(path: Path, items: list[str], lists: list[list[tuple[list[int], float]]]) -> Buyers:
    values = np.zeros((len(lists), len(items)))
    for buyer, own in enumerate(lists):
        for wanted, worth in own:
            if len(wanted) > 1:
                raise InputError(f"{path}: has bids on several items, so leave additive out")
            values[buyer, wanted[0]] = max(values[buyer, wanted[0]], worth)
    return AdditiveBuyers(tuple(items), values)


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts plot 2 before plot 10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]
