"""Cells that list a bid's items, split by whatever the column as a whole shows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.formats.account import warn

KEY = "item_separator"
_SURE = re.compile(r"[;|\n]")
_WRAPPED = re.compile(r"\[([^][]*)\]|\{([^{}]*)\}|\(([^()]*,[^()]*)\)")
# Marks that seldom stand inside a name, and then those that often do. C++ is one item.
_LIKELY = (r",(?![^(]*\))(?:\s*(?:and|&)\s)?", r"(?<=[^+\s])\s*\+\s*(?=[^+\s])")
_DOUBTFUL = (r"\s(?:and|und)\s|&", r"/", r"\s+")
_WORDS = {"space": r"\s+", "none": r"(?!)"}


def split_items(path: Path, cells: Sequence[str], separator: str | None) -> dict[str, set[str]]:
    """The items of each different cell. Without a ``separator``, any guess draws a warning."""
    if separator is not None:
        mark = _WORDS.get(separator, re.escape(separator))
        return {cell: set(_parts(mark, cell)) for cell in dict.fromkeys(cells)}
    lists = {cell: _parts(_SURE.pattern, _unwrapped(cell)) for cell in dict.fromkeys(cells)}
    for mark in (*_LIKELY, *_DOUBTFUL):
        if mark == _DOUBTFUL[-1] and (before := _before_prefix(lists.values())):
            lists = {c: [p for n in own for p in _parts(before, n)] for c, own in lists.items()}
            break
        names = {name: _parts(mark, name) for own in lists.values() for name in own}
        is_split = any(len(own) > 1 for own in lists.values())
        if _separates(path, mark, names, is_split=is_split):
            lists = {cell: [p for name in own for p in names[name]] for cell, own in lists.items()}
    items = {name for own in lists.values() for name in own}
    if run := sorted(n for n in items if len(p := _parts("[-–]", n)) > 1 and items.issuperset(p)):
        warn(path, f"{run[0][:60]!r} is read as one item; list each item, or set {KEY}")
    return {cell: set(own) for cell, own in lists.items()}


def _before_prefix(lists: Iterable[list[str]]) -> str | None:
    """Where every name begins with one word, as in Lot 1 Lot 2: the space before its repeats."""
    names = [name.split() for own in lists for name in own]
    if len({words[0] for words in names}) == 1 and any(own[0] in own[2:] for own in names):
        return rf"\s+(?={re.escape(names[0][0])}\s)"
    return None


def _parts(mark: str, text: str) -> list[str]:
    return [name for part in re.split(mark, text) if (name := part.strip())]


def _unwrapped(cell: str) -> str:
    """A list as Python or JSON prints it, without its brackets and quotes."""
    if not (found := _WRAPPED.fullmatch(cell)):
        return cell
    inside = found[found.lastindex or 0]
    if names := re.findall(r"""(?:^|,|\s)\s*(['"])(.*?)\1""", inside):
        return ";".join(name for _, name in names)
    return inside.replace(",", ";")


def _separates(path: Path, mark: str, names: dict[str, list[str]], *, is_split: bool) -> bool:
    if not (joined := {name: parts for name, parts in names.items() if len(parts) > 1}):
        return False
    words = {part for parts in joined.values() for part in parts}
    free = words & _free(names.values())
    alone = words <= names.keys()
    example = next((n for n, parts in joined.items() if not free.issuperset(parts)), min(joined))
    several = f"{example[:60]!r} is read as {len(joined[example])} items; set {KEY} to settle it"
    if mark in _LIKELY and not is_split:
        if not free and len(joined) == len(names) and not all(map(str.isdecimal, words)):
            raise InputError(
                f"{path}: {example[:60]!r} may be one item or several; split items by ; "
                f"or set {KEY} to the mark between items, or to none"
            )
        if any(free.isdisjoint(parts) for parts in joined.values()):
            warn(path, several)
        return True
    if mark == _DOUBTFUL[-1] and not is_split and all(map(str.isdecimal, words)):
        return True
    # "Lot 1 Lot 2" beside other names has no word that is an item.
    repeats = any(len(set(parts)) < len(parts) for parts in joined.values())
    if not repeats and (alone or (not is_split and 2 * len(free) > len(words))):
        if is_split and mark in _DOUBTFUL:  # such as North;East;North East
            warn(path, f"{example[:60]!r} is read as one item; set {KEY} to settle it")
            return False
        warn(path, several)
        return True
    if not is_split and (free or repeats):
        warn(path, f"{example[:60]!r} is read as one item; set {KEY} to settle it")
    return False


def _free(lists: Collection[list[str]]) -> set[str]:
    """The words that act as items. A part of a name keeps its place, as in North Field."""
    places: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for parts in lists:
        for i, part in enumerate(parts):
            places[part].add((i, len(parts) - 1 - i))
    return {
        word
        for word, own in places.items()
        if (0, 0) in own or all(len(set(side)) > 1 for side in zip(*own, strict=True))
    }
