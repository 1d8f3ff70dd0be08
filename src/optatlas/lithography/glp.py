"""GLP, the text format of the ICCAD-2013 clips."""

import re
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, suggest
from optatlas.formats.text import read_text

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_HEADERS = ("BEGIN", "CNAME", "LEVEL", "CELL")
_NM_PER_UNIT = {"MICRON": 1000.0, "MICRONS": 1000.0, "NM": 1.0}


def read_glp(path: Path) -> dict[str, list[np.ndarray]]:
    """The polygons of each level, as (vertices, 2) arrays in nm."""
    text = _COMMENT.sub(lambda found: " " + "\n" * found[0].count("\n"), read_text(path))
    levels: dict[str, list[np.ndarray]] = {}
    scale, ended = np.ones(2), False
    for number, line in enumerate(text.split("\n"), 1):
        place = f"{path}, line {number}"
        match line.upper().split():
            case []:
                continue
            case [word, *_] if ended:
                raise InputError(f"{place}: {word[:20]} follows ENDMSG; keep one clip in a file")
            case ["ENDMSG", *_]:
                ended = True
            case ["EQUIV", *words]:
                scale = _scale(place, words)
            case ["RECT" | "PGON" as kind, *words]:
                points = _polygon(place, kind, _numbers(place, words[2:]))
                levels.setdefault(words[1], []).append(points * scale)
            case [word, *_] if word not in _HEADERS:
                hint = suggest(word, (*_HEADERS, "EQUIV", "RECT", "PGON", "ENDMSG"))
                raise InputError(f"{place}: {word[:20]!r} is not a GLP statement; {hint}")
    if not ended:
        raise InputError(f"{path}: has no ENDMSG, so it is cut off; copy it again")
    return levels


def _numbers(place: str, words: list[str]) -> np.ndarray:
    for word in words:
        if not re.fullmatch(r"[+-]?\d{1,12}(\.\d*)?", word):
            raise InputError(f"{place}: {word[:20]!r} is not a coordinate; correct it")
    return np.array(words, float)


def _polygon(place: str, kind: str, values: np.ndarray) -> np.ndarray:
    if kind == "PGON":
        if len(values) < 8 or len(values) % 2:
            raise InputError(f"{place}: a PGON needs four or more x y pairs; is the file cut off?")
        return values.reshape(-1, 2)
    if len(values) != 4 or values[2:].min() <= 0:
        raise InputError(f"{place}: a RECT needs x, y, a width and a height; is the file cut off?")
    return values[:2] + values[2:] * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def _scale(place: str, words: list[str]) -> np.ndarray:
    """``EQUIV 1 1000 MICRON +X,+Y`` says that a micron is 1,000 units, and which way axes run."""
    axes = re.fullmatch(r"(?:([+-])X,([+-])Y)?", "".join(words[3:]))
    if len(words) < 3 or words[2] not in _NM_PER_UNIT or not axes:
        raise InputError(f"{place}: should read like EQUIV 1 1000 MICRON +X,+Y")
    length, units = _numbers(place, words[:2])
    if min(length, units) <= 0:
        raise InputError(f"{place}: the two numbers of EQUIV must be positive")
    signs = np.array([-1 if sign == "-" else 1 for sign in axes.groups()])
    return signs * _NM_PER_UNIT[words[2]] * length / units
