"""Reading bids in the text format of the Combinatorial Auction Test Suite."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from optatlas.auctions.buyers import Buyers
from optatlas.core.errors import InputError
from optatlas.formats.numbers import parse_number
from optatlas.formats.text import read_text, suffix

MAX_GOODS = 10_000
MAX_CELLS = 1_000_000_000
"""Bids times goods."""
log = logging.getLogger(__name__)

Bid = tuple[list[int], float]


def read_cats(path: Path) -> Buyers:
    """Read a CATS file, or every ``.txt`` and ``.cats`` file of a folder.

    Bids that share a dummy good are one buyer's, and a bid with none is a buyer of its own.
    """
    files = [path]
    if path.is_dir():
        visible = (file for file in path.iterdir() if not file.name.startswith("."))
        files = sorted(file for file in visible if suffix(file) in (".txt", ".cats"))
        if not files:
            raise InputError(f"{path}: holds no .txt or .cats file of bids")
    markets = [_read_market(file) for file in files]
    for file, (goods, _) in zip(files, markets, strict=True):
        if goods != markets[0][0]:
            raise InputError(f"{file}: has {goods} goods, but {files[0].name} has {markets[0][0]}")
    buyers = [buyer for _, own in markets for buyer in own]
    items = sorted(
        {*range(markets[0][0]), *(g for own in buyers for goods, _ in own for g in goods)}
    )
    if len(items) * sum(map(len, buyers)) > MAX_CELLS:
        raise InputError(f"{path}: bids times goods is over the limit of {MAX_CELLS:,}; use a part")
    position = {good: i for i, good in enumerate(items)}
    placed = [[([position[g] for g in goods], value) for goods, value in own] for own in buyers]
    return Buyers.from_bids(list(map(str, items)), placed)


def _words(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        for word in line.partition("%")[0].replace("#", " # ").split():
            yield number, word


def _integer(path: Path, line: int, word: str, role: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,18}", word):
        raise InputError(
            f"{path}: line {line}: expected {role} as in a CATS file, not {word[:30]!r}"
        )
    return int(word)


def _read_market(path: Path) -> tuple[int, list[list[Bid]]]:
    words, header = _words(path), {}
    records: list[tuple[int, list[str]]] = []
    for line, word in words:
        if word.lower() == "maximums":
            raise InputError(
                f"{path}: line {line}: multi-unit goods are not supported; list each unit"
            )
        if word.lower() in ("goods", "bids", "dummy"):
            if word.lower() in header:
                raise InputError(f"{path}: line {line}: a second header; keep one market to a file")
            header[word.lower()] = _integer(path, line, next(words, (0, ""))[1], "a count")
            continue
        _integer(path, line, word, "a header or a bid's number")
        record = []
        while (part := next(words, (0, ""))[1]) != "#":
            if not part:
                raise InputError(
                    f"{path}: line {line}: this bid has no closing #; is the file cut off?"
                )
            record.append(part)
        records.append((line, record))
    goods = header.get("goods", 0)
    if not 0 < goods <= MAX_GOODS:
        raise InputError(f"{path}: needs a line 'goods N', with N from 1 to {MAX_GOODS:,}")
    if not records or header.get("bids", len(records)) != len(records):
        raise InputError(
            f"{path}: holds {len(records)} bids, but declares {header.get('bids', 'none')}; "
            "is the file cut off? If not, correct the line 'bids N'"
        )
    return goods, _group(path, goods, records)


def _group(path: Path, goods: int, records: list[tuple[int, list[str]]]) -> list[list[Bid]]:
    buyers: dict[tuple[str, int], list[Bid]] = {}
    extra = 0
    for index, (line, (price, *rest)) in enumerate((n, r or [""]) for n, r in records):
        if (value := parse_number(price)) is None or value < 0 or "," in price:
            raise InputError(
                f"{path}: line {line}: the price {price[:30]!r} must be a finite number, "
                "0 or more, with a decimal point"
            )
        named = {_integer(path, line, word, "a good's number or #") for word in rest}
        dummies = [good for good in named if not 0 <= good < goods]
        owner = max(dummies, key=abs) if dummies else None
        extra += len(dummies) > 1
        if not (wanted := sorted(named - {owner})):
            raise InputError(f"{path}: line {line}: this bid names no good; delete it or add one")
        buyers.setdefault(("bid", index) if owner is None else ("dummy", owner), []).append(
            (wanted, value)
        )
    if extra:
        log.warning(
            "%s: %d bids have several dummy goods; all but the largest count as items", path, extra
        )
    return list(buyers.values())
