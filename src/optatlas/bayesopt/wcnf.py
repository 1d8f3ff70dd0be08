"""Weighted MaxSAT instances, in both DIMACS WCNF formats."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from optatlas.bayesopt.space import MAX_FACTORS, Space
from optatlas.core.errors import InputError
from optatlas.formats.text import MIB, read_text

MAX_WCNF_BYTES = 16 * MIB
MAX_HARD_CLAUSES = 20_000
Clause = tuple[int, ...]


@dataclass(frozen=True)
class MaxSat:
    """Clauses over variables numbered from 1; a negative literal asks for 0."""

    variables: int
    soft: list[Clause]
    weights: np.ndarray
    hard: list[Clause]

    @cached_property
    def _literals(self) -> sparse.csr_array:
        rows = [i for i, clause in enumerate(self.soft) for _ in clause]
        columns = [abs(v) - 1 + (v < 0) * self.variables for clause in self.soft for v in clause]
        shape = len(self.soft), 2 * self.variables
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)

    def satisfied(self, bits: np.ndarray) -> np.ndarray:
        """Which soft clauses an assignment of zeros and ones satisfies."""
        return self._literals @ np.concatenate([bits, 1 - bits]) > 0

    def cost(self, bits: np.ndarray) -> float:
        """The weight of the soft clauses that it does not."""
        return float(self.weights @ ~self.satisfied(bits))

    def space(self) -> Space:
        """Bits x1, x2, ...; each hard clause forbids the one combination that breaks it."""
        binding = [clause for clause in self.hard if not any(-v in clause for v in clause)]
        forbidden = [{f"x{abs(v)}": int(v < 0) for v in clause} for clause in binding]
        return Space({f"x{i + 1}": "binary" for i in range(self.variables)}, forbidden)


def read_wcnf(path: Path) -> MaxSat:
    """Read a file with a ``p wcnf n m [top]`` header, or one that marks hard clauses ``h``."""
    lines = [line.split() for line in read_text(path, MAX_WCNF_BYTES).split("\n")]
    body = [(n, words) for n, words in enumerate(lines, 1) if words and words[0][0] not in "cC"]
    declared, count, top = None, None, math.inf
    if body and body[0][1][0].lower() == "p":
        line, words = body.pop(0)
        numeric = all(word.isdecimal() and len(word) < 40 for word in words[2:])
        if len(words) not in (4, 5) or words[1].lower() != "wcnf" or not numeric:
            raise InputError(f"{path}: line {line} should read 'p wcnf VARIABLES CLAUSES [TOP]'")
        declared, count, top = int(words[2]), int(words[3]), int(words[4]) if words[4:] else top
    clauses = list(_clauses(path, body, declared))
    if count not in (None, len(clauses)):
        raise InputError(
            f"{path}: has {len(clauses)} clauses, but its header says {count}; is the file cut off?"
        )
    soft = [(weight, clause) for weight, clause in clauses if weight < top]
    hard = [clause for weight, clause in clauses if weight >= top]
    variables = declared or max((abs(v) for _, clause in clauses for v in clause), default=0)
    if not soft or not variables:
        raise InputError(f"{path}: has no soft clause, so there is nothing to optimise")
    if () in hard:
        raise InputError(f"{path}: has an empty hard clause, which nothing satisfies")
    if variables > MAX_FACTORS or len(hard) > MAX_HARD_CLAUSES:
        raise InputError(
            f"{path}: is over the limit of {MAX_FACTORS:,} variables and {MAX_HARD_CLAUSES:,} "
            "hard clauses; use a MaxSAT solver"
        )
    return MaxSat(variables, [c for _, c in soft], np.array([w for w, _ in soft], float), hard)


def _clauses(
    path: Path, body: list[tuple[int, list[str]]], variables: int | None
) -> Iterator[tuple[float, Clause]]:
    """Weights and clauses. A clause ends at its 0, wherever the lines break."""
    weight: float | None = None
    literals: list[int] = []
    for line, words in body:
        for word in words:
            hard = weight is None and word.lower() == "h"
            digits = word if weight is None else word.removeprefix("-")
            if not hard and not (digits.isdecimal() and len(digits) < 40):
                kind = "weight" if weight is None else "literal"
                raise InputError(f"{path}: line {line}: {word[:40]!r} is not a {kind}")
            if weight is None:
                weight, literals = math.inf if hard else int(word), []
            elif variables is not None and int(digits) > variables:
                raise InputError(
                    f"{path}: line {line}: there is no variable {digits} in {variables}"
                )
            elif int(word):
                literals.append(int(word))
            else:
                yield weight, tuple(literals)
                weight = None
    if weight is not None:
        raise InputError(f"{path}: the last clause does not end with 0; is the file cut off?")
