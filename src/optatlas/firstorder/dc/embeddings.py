"""Pairs of embeddings, from word2vec text (.vec) or arrays."""

from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.arrays import read_array
from optatlas.formats.text import MIB, read_text, suffix

MAX_VEC_BYTES = 2048 * MIB


def read_vectors(path: Path) -> dict[str, np.ndarray]:
    """Rows of a word and its numbers, perhaps under a row with the two counts."""
    rows = [
        (n, line.rstrip().split(" "))
        for n, line in enumerate(read_text(path, MAX_VEC_BYTES).split("\n"), 1)
        if line.strip()
    ]
    if rows and len(head := rows[0][1]) == 2 and all(map(str.isdecimal, head)):
        rows = rows[1:]
        if len(rows) != int(head[0]):
            raise InputError(
                f"{path}: declares {head[0]} words but has {len(rows)}; is it cut off?"
            )
    if not rows:
        raise InputError(f"{path}: is empty")
    vectors: dict[str, np.ndarray] = {}
    for line, (word, *numbers) in rows:
        try:
            vectors.setdefault(word, np.array(numbers, float))
        except ValueError as error:
            raise InputError(f"{path}: row {line} is not a word and real numbers") from error
        if not numbers or len(numbers) != len(rows[0][1]) - 1:
            raise InputError(f"{path}: row {line} has {len(numbers)} numbers, unlike the first row")
    return vectors


def read_pair(source: Path, target: Path) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays with a row for each word. Two .vec files are matched by the words they share."""
    if suffix(source) == suffix(target) == ".vec":
        first, second = read_vectors(source), read_vectors(target)
        if not (words := [word for word in first if word in second]):
            raise InputError(f"{source} and {target} share no word; give paired rows as arrays")
        return np.array([first[w] for w in words]), np.array([second[w] for w in words])

    def read(path: Path) -> np.ndarray:
        if suffix(path) == ".vec":
            return np.array(list(read_vectors(path).values()))
        return read_array(path, finite=path is source).astype(float)

    return read(source), read(target)
