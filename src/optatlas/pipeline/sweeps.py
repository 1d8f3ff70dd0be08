"""The points of a sweep: every combination of the swept keys' values."""

import itertools
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.hashes import digest

MAX_POINTS = 500
_MAX_LABEL = 80
_PLAIN = re.compile(r"[\w.+=,-]+", re.ASCII)


def swept(given: Mapping[str, Any], where: str, prefix: str = "") -> dict[str, list[Any]]:
    """Each key's values. A nested key may be written with dots or as a mapping."""
    found: dict[str, list[Any]] = {}
    for name, values in given.items():
        key = f"{prefix}{name}"
        if isinstance(values, Mapping) and values:
            found |= swept(values, where, f"{key}.")
        elif isinstance(values, list | tuple) and values:
            found[key] = list(values)
        else:
            raise InputError(f"{where}: {key} needs a list of values, as in {key}=[1, 2]")
    if (count := math.prod(map(len, found.values()))) > MAX_POINTS:
        raise InputError(f"{where}: that makes {count:,} points, and the limit is {MAX_POINTS}")
    return found


def points(sweep: Mapping[str, list[Any]]) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each point's values, and the same as text. The last key changes fastest."""
    columns = [list(zip(values, as_typed(values), strict=True)) for values in sweep.values()]
    for row in itertools.product(*columns):
        values, texts = zip(*row, strict=True)
        yield dict(zip(sweep, values, strict=True)), dict(zip(sweep, texts, strict=True))


def as_typed(values: list[Any]) -> list[str]:
    """Values as a user would type them; files by their names, where those tell them apart."""
    full = [v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values]
    short = [os.path.basename(text) if os.path.isabs(text) else text for text in full]
    named = list(dict(zip(full, short, strict=True)).values())
    return [s if named.count(s) == 1 else f for s, f in zip(short, full, strict=True)]


def label(texts: Mapping[str, str]) -> str:
    """A point's part of its folder's name, whatever the order of the keys."""
    text = ",".join(f"{key}={texts[key]}" for key in sorted(texts))
    if _PLAIN.fullmatch(text) and len(text) <= _MAX_LABEL:
        return text
    return f"{''.join(_PLAIN.findall(text))[:_MAX_LABEL]}-{digest(text)[:8]}"
