"""The roles of a table's columns, and whether its rows are package bids or additive values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from optatlas.auctions.settings import Reading
from optatlas.core.errors import InputError
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.column_kinds import (
    has_figures,
    is_id,
    mostly_numbers,
    numbers_rows,
    sample,
    spellings,
)
from optatlas.formats.numbers import number_or_none
from optatlas.formats.roles import Role, bare, quoted, resolve, suited
from optatlas.formats.tables import INDEX, Table


def _with_ids(*names: str) -> tuple[str, ...]:
    ends = ("", " name", " id", " no", " no.", " number", " #", " code")
    return tuple(name + end for end in ends for name in names)


_WHO = ("bidder", "buyer", "customer", "company", "firm", "participant", "client", "bieter")
_MORE_WHO = ("purchaser", "respondent", "agent", "team", "carrier", "operator", "user", "firma")
_WHAT = ("items", "bundle", "goods", "lots", "package", "licences", "licenses", "products", "lose")
_ONE = ("item", "lot", "good", "licence", "license", "product")
AUCTION = Role(
    "auction", "auction", _with_ids("auction", "sale", "tender", "market", "auktion"), groups=True
)
BIDDER = Role("bidder", "bidder", _with_ids(*_WHO), groups=True)
_OTHER_BIDDER = replace(BIDDER, headers=("name", "who", *_with_ids(*_MORE_WHO)))
BID = Role("bid", "bid", _with_ids("bid")[2:], groups=True)
VALUE = Role(
    "value",
    "value",
    (
        *("value", "price", "bid", "amount", "valuation", "offer", "wtp", "willingness to pay"),
        *("bid amount", "bid price", "bid value", "offer price", "amount bid", "max bid"),
        *("betrag", "preis", "gebot", "wert"),
    ),
    numeric=True,
    words=("value", "price", "amount", "bid", "offer", "offered", "valuation"),
)
ITEMS = Role("items", "items", (*_WHAT, *_with_ids(*_ONE)), many=True, words=(*_WHAT, *_ONE))
_REMARKS = Role(
    NOT_USED,
    "",
    ("date", "time", "timestamp", "status", "note", "notes", "comment", "comments", "currency"),
    numeric=False,
    many=True,
)
_NO_ITEM = re.compile(
    r"round|rank|year|age|zip|budget|income|quantity|qty|won|win(ner|ning)?|accepted|valid"
    r"|withdrawn|rejected|awarded|date|time(stamp)?|status"
)
_VOID = re.compile(r"withdr[ae]w|cancel|retract|void|invalid|disqualif|supersed", re.IGNORECASE)
YES = frozenset({"1", "1.0", "1,0", "x", "y", "yes", "true", "ja", "wahr", "✓", "✔"})
NO = frozenset({"", "0", "0.0", "0,0", "-", "n", "no", "false", "nein", "falsch"})


@dataclass(frozen=True)
class BidColumns:
    """The columns of each role."""

    items: list[str]
    value: str | None
    """None where each item's column holds its additive values."""
    bidder: str | None
    auction: str | None
    bid: str | None
    marks: bool
    """Whether each item has a column that marks the bids on it."""


def find_columns(table: Table, keys: Reading) -> BidColumns:
    """Give every column its role, from the keys, the headers and the values."""
    roles = (AUCTION, BIDDER, BID, VALUE)
    stated: dict[str, list[str] | None] = {ITEMS.key: _named(table, keys.items)}
    for role in roles:
        name = getattr(keys, role.key)
        stated[role.key] = [] if name == "none" else _named(table, name and [name])
    free = _without(table.columns, *filter(None, stated.values()))
    found: dict[Role, list[str]] = {}

    def take(role: Role, guess: list[str]) -> list[str]:
        found[role] = names = guess if (own := stated[role.key]) is None else own
        free[:] = _without(free, names)
        return names

    take(AUCTION, suited(table, AUCTION, free))
    take(BIDDER, suited(table, BIDDER, free) or suited(table, _OTHER_BIDDER, free))
    take(BID, suited(table, BID, free)[:1])
    remarks = suited(table, _REMARKS, free)
    if stated[ITEMS.key] is None:
        _warn_of_remarks(table, [n for n in free if n in remarks or _flags(n)])
    free[:] = _without(free, remarks)
    items = take(ITEMS, [] if stated[ITEMS.key] else _lists(table, free, bool(found[BIDDER])))
    listed = bool(items) and not _is_matrix(table, items, stated[ITEMS.key] is not None)
    ids = [name for name in free if is_id(table, name)]
    free[:] = [name for name in _without(free, ids) if sample(table, name)]
    if not items:
        items = [n for n in free if _is_marks(table, n) and not _NO_ITEM.fullmatch(bare(n))]
    marks = not listed and bool(items) and all(_is_marks(table, name) for name in items)
    rest = _without(free, items)
    texts = [n for n in rest if not mostly_numbers(table, n) and not has_figures(table, n)]
    numbers = _without(rest, texts)
    guess = []
    if not found[BIDDER] and stated[BIDDER.key] is None:
        guess = take(BIDDER, _other_bidder(table, texts, ids, numbers))
        texts, numbers = _without(texts, guess), _without(numbers, guess)
    if keys.additive and not listed:
        stated[VALUE.key] = stated[VALUE.key] or []
    value = take(VALUE, _value(table, numbers, listed, items * marks, stated[VALUE.key]))
    if marks and value and stated[ITEMS.key] is None:  # a 2 among marks is a bad cell to report
        others = (n for n in numbers if n not in value and not _NO_ITEM.fullmatch(bare(n)))
        items += [name for name in others if _is_marks(table, name, 0.5)]
    if not listed and value and not marks:
        items, listed = _list_beside(table, value[0], items, texts, numbers, stated), True
        if not items:
            found[VALUE], value, listed = [], [], False
    if listed and not value:
        raise InputError(
            f"{table.path}: {quoted(items)} lists items, but no column is clearly their value; "
            f"set value to one of {quoted(numbers or table.columns)}"
        )
    if not value and stated[ITEMS.key] is None:
        items = _valued_items(table, _without(free, texts))
        if texts:
            warn(table.path, f"{quoted(texts)} holds no numbers, so it is no item; set items")
    if value and guess:
        warn(table.path, f"'{guess[0]}' is taken as the bidder; set bidder to settle it")
    if value and not found[BIDDER] and stated[BIDDER.key] is None:
        warn(table.path, "no column names the bidder, so each bid is a buyer; set bidder")
    found[ITEMS] = items
    # Several that suit a role are left to the resolver, which chooses or refuses.
    declared = [
        role if len(names) > 1 and _is_by_header(table, role, names) else _with(role, names)
        for role, names in found.items()
    ]
    own = resolve(table, [*declared, _REMARKS], stated)
    one = {role: next(iter(own[role.name]), None) for role in roles}
    for name in own[ITEMS.name] if not listed else ():
        note(table.path, name, "item", guessed=stated[ITEMS.key] is None)
    return BidColumns(
        own[ITEMS.name], one[VALUE], one[BIDDER], one[AUCTION], one[BID], marks and bool(value)
    )


def _without(names: Iterable[str], *others: Iterable[str]) -> list[str]:
    gone = {name for own in others for name in own}
    return [name for name in names if name not in gone]


def _with(role: Role, names: list[str]) -> Role:
    # Numbers can be left out only of the value or the items; and once those are stated, by intent.
    numeric = None if role in (VALUE, ITEMS) else False
    return replace(role, inferred=tuple(names), rest=role is ITEMS, numeric=numeric)


def _warn_of_remarks(table: Table, names: list[str]) -> None:
    """Remarks play no part, though some say that a bid is not what it seems."""
    for name in names:
        cells = sorted({row[table.columns.index(name)] for row in table.rows} - {""})
        if bare(name) == "currency" and len(set(map(str.casefold, cells))) > 1:
            problem = f"has {quoted(cells)}, but all values count as one currency; convert them"
        elif void := [cell[:40] for cell in cells if _voids(name, cell)]:
            problem = f"has {quoted(void)}, but every row counts as a bid; delete void ones"
        else:
            continue
        warn(table.path, f"'{name}' {problem}, or set items to settle it")


def _flags(name: str) -> frozenset[str]:
    """The cells that void a bid, under a header such as withdrawn or valid."""
    if _VOID.search(name):
        return YES
    return NO if re.fullmatch(r"(is )?(valid|active|eligible)\??", bare(name)) else frozenset()


def _voids(name: str, cell: str) -> bool:
    return bool(_VOID.search(cell)) or cell.casefold() in _flags(name)


def _is_by_header(table: Table, role: Role, names: list[str]) -> bool:
    return not role.many and suited(table, role) == names


def _named(table: Table, names: tuple[str, ...] | list[str] | None) -> list[str] | None:
    return [table.columns[table.index(name)] for name in names] if names else None


def _is_marks(table: Table, name: str, share: float = 0.9) -> bool:
    """Whether a column holds 0 and 1, or crosses and blanks, in so many of its cells."""
    cells = [cell.casefold() for cell in sample(table, name)]
    if {"x", "y"} <= set(cells):  # these are names
        return False
    return sum(cell in YES or cell in NO for cell in cells) >= share * len(cells)


def _is_matrix(table: Table, names: list[str], stated: bool) -> bool:
    """Whether these are a column for each item, and not lists of items."""
    if not stated or all(spellings(name)[-1] in ITEMS.headers for name in names):
        return False
    if len(names) > 1 and all(_is_marks(table, name) for name in names):
        return True
    numeric = all(mostly_numbers(table, name) for name in names)
    return numeric and (len(names) > 1 or not suited(table, VALUE, set(table.columns) - {*names}))


def _lists(table: Table, free: list[str], has_bidder: bool) -> list[str]:
    """The columns that list a bid's items, by their headers or by the marks between names."""
    named = [n for n in free if set(spellings(n)) & set(ITEMS.headers)]
    valued = suited(table, VALUE, free)
    if not valued:  # in a table of additive values, an item may be called "bundle"
        named = [name for name in named if not mostly_numbers(table, name) or len(free) == 2]
    texts = [n for n in free if not mostly_numbers(table, n) and not _is_marks(table, n)]
    hinted = suited(table, replace(ITEMS, headers=()), texts)
    stems = {re.sub(r"\d", "", name) for name in hinted}
    series = [name for name in free if re.sub(r"\d", "", name) in stems]
    if not named and len(stems) == 1 < len(series):
        return series  # Item 1, Item 2, ...
    if len(named) > 1:  # a count or a label beside the list
        joined = [name for name in named if _has_lists(table, name)]
        named = [name for name in named if bare(name) == ITEMS.key] or joined or named
    guess = hinted
    if not guess and (valued or sum(mostly_numbers(table, name) for name in free) == 1):
        guess = [name for name in texts[not has_bidder :] if _has_lists(table, name)]
    if len(options := named or guess) > 1:
        raise InputError(f"{table.path}: any of {quoted(options)} may list the items; set items")
    if guess and not named:
        warn(table.path, f"'{guess[0]}' is taken as the bids' items; set items to settle it")
    return options


def _has_lists(table: Table, name: str) -> bool:
    lists = [re.split(r"\s*[;|+,]\s*", cell) for cell in set(sample(table, name))]
    parts = [part for own in lists for part in own]
    return len(parts) > len(lists) and len(set(parts)) < len(parts)


def _other_bidder(table: Table, texts: list[str], ids: list[str], numbers: list[str]) -> list[str]:
    """With no header that says so: the first column of names, or else an id."""
    plain = [name for name in ids if bare(name) == "id" or name == INDEX]
    first = table.columns[0]
    counter = (
        [first] if first in numbers and len(numbers) > 1 and numbers_rows(table, first) else []
    )
    if counter and not (plain or texts):
        warn(table.path, f"'{first}' counts the rows, and is no item; set items to use it")
    return ([n for n in plain if n != INDEX] or texts or plain or ids or counter)[:1]


def _value(
    table: Table, numbers: list[str], listed: bool, marks: list[str], stated: list[str] | None
) -> list[str]:
    """The column of the bids' amounts; none where the table holds additive values."""
    if stated is not None:
        return stated
    named = suited(table, VALUE, numbers)
    exact = [name for name in named if set(spellings(name)) & set(VALUE.headers)]
    if exact and (listed or marks or len(exact) == 1):
        return exact
    if listed:
        guess = named or [n for n in numbers if not _NO_ITEM.fullmatch(bare(n))]
    else:
        guess = numbers if len(marks) > 1 and len(numbers) == 1 else named * bool(marks)
        if len(guess) != 1:
            return []
        if not named and max(number_or_none(c) or 0 for c in sample(table, guess[0])) < 10:
            warn(table.path, f"'{guess[0]}' is taken as an item; set value if it is the bid")
            return []
    if len(guess) == 1:
        warn(table.path, f"'{guess[0]}' is taken as the bids' value; set value to settle it")
    return guess


def _list_beside(
    table: Table,
    value: str,
    items: list[str],
    texts: list[str],
    numbers: list[str],
    stated: dict[str, list[str] | None],
) -> list[str]:
    """For amounts with no items found: the one column of text that is left, or none if they are
    the values of a single item."""
    others = [name for name in numbers if name != value]
    if items:
        return items
    if len(texts) == 1 and not others:
        warn(table.path, f"'{texts[0]}' is taken as the bids' items; set items to settle it")
        return texts
    if texts or others or stated[VALUE.key]:
        raise InputError(
            f"{table.path}: '{value}' may be the amount of a package bid, or one more item; set "
            f"items to the column that lists the package ({quoted([*texts, *others])}), "
            "or additive=true if each column holds an item's values"
        )
    return []


def _valued_items(table: Table, names: list[str]) -> list[str]:
    """The columns of additive values, without facts about the buyer or a total of each row."""
    items = [name for name in names if not _NO_ITEM.fullmatch(bare(name))]
    for name in items if len(items) > 1 else ():
        if re.search(r"\b(total|sum|summe|gesamt|mean|average)\b", bare(name)):
            items = [other for other in items if other != name]
    if len(items) > 2:
        head = replace(table, rows=table.rows[:50])
        values = np.array([[number_or_none(c) or 0 for c in head.text(n)] for n in items[:200]])
        if values.any() and len(head) > 2 and np.allclose(values[:-1].sum(axis=0), values[-1]):
            items = items[:-1]
    if not items:
        raise InputError(
            f"{table.path}: is not CATS text, and has neither the columns bidder, value and items "
            "nor a column of values for each item"
        )
    return items
