"""Seeded ways to damage a file, and a way to tell whether two readings agree."""

import dataclasses
import re
from collections.abc import Mapping

import numpy as np
from scipy import sparse

WORDS = [b"", b"-1", b"0", b"1e999", b"nan", b"1e308", b"99999999999", b"9" * 400, b"x", b'"', b"["]
WORDS += [
    b"{}",
    b"[]",
    b"null",
    b"true",
    b"0.5",
    b"\n\n",
    b",",
    b";",
    "é²٣".encode(),
    b"\0",
    b"\xff",
]


def mutated(data, rng):
    """One to three edits: of a byte, a stretch, a word or a line."""
    for _ in range(rng.integers(1, 4)):
        at = int(rng.integers(len(data) + 1) if rng.random() < 0.6 else rng.integers(200))
        pattern = (rb"[\w.+-]+", rb".*\n")[rng.integers(2)]
        found = re.compile(pattern).search(data, at)
        start, end = found.span() if found else (at, at + 1)
        data = [
            data[:at] + rng.bytes(1) + data[at + 1 :],
            data[:at] + b"\xff\xff\xff\x7f" + data[at + 4 :],
            data[:at] + data[at + rng.integers(1, 30) :],
            data[:start] + WORDS[rng.integers(len(WORDS))] + data[end:],
            data[:start] + WORDS[rng.integers(len(WORDS))] + data[end:],
            data[:end] + data[start:],
        ][rng.integers(6)]
    return data


def plain(value):
    """A reading as nested lists."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return [[key, plain(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    value = value.toarray() if sparse.issparse(value) else value
    return value.tolist() if isinstance(value, np.ndarray) else value
