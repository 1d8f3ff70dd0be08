"""Examples, their variants, and splits that keep the two together."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed

FEWEST = 8
HELD_SHARE, MAX_VALIDATION = 0.15, 100


class Example(NamedTuple):
    """One text for each field, and the label or short answer."""

    texts: tuple[str, ...]
    label: str
    source: str = "user"


@dataclass(frozen=True)
class Group:
    """An original with its variants. A triple is the original and one of each kind."""

    original: Example
    counterfactuals: tuple[Example, ...] = ()
    paraphrases: tuple[Example, ...] = ()
    id: str = ""

    def members(self) -> Iterator[tuple[str, Example]]:
        """Each example with its role."""
        yield "original", self.original
        yield from (("counterfactual", example) for example in self.counterfactuals)
        yield from (("paraphrase", example) for example in self.paraphrases)

    def alone(self) -> "Group":
        """The original without its variants."""
        return replace(self, counterfactuals=(), paraphrases=())

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Group":
        """Undo ``vars`` and JSON."""
        parts = [[stored["original"]], stored["counterfactuals"], stored["paraphrases"]]
        made = [tuple(Example(tuple(texts), *rest) for texts, *rest in part) for part in parts]
        return cls(made[0][0], made[1], made[2], stored["id"])


def examples_of(groups: Iterable[Group]) -> list[Example]:
    """Originals and variants in one list."""
    return [example for group in groups for _, example in group.members()]


def normalised(answer: str) -> str:
    """An answer without case, articles and punctuation. A number keeps its sign."""
    words = re.findall(r"(?<!\w)-(?= ?\d)|\w+", answer.casefold())
    kept = [word for word in words if word not in ("a", "an", "the")]
    return " ".join(kept or words) or answer.strip()


def subset(groups: Sequence[Group], limit: int, seed: int) -> list[Group]:
    """At most ``limit`` groups, drawn at random and kept in order."""
    drawn = np.random.default_rng(derive_seed(seed, "subset")).permutation(len(groups))[:limit]
    return [groups[i] for i in sorted(drawn)]


def split(
    groups: Sequence[Group], seed: int = 0, test_limit: int = 500
) -> tuple[list[Group], list[Group], list[Group]]:
    """Training, validation and test groups. Groups that share a text stay on one side."""
    parent = list(range(len(groups)))

    def root(i: int) -> int:
        while parent[i] != i:
            parent[i] = parent[parent[i]]
            i = parent[i]
        return i

    first: dict[tuple[str, ...], int] = {}
    for i, group in enumerate(groups):
        for _, example in group.members():
            parent[root(i)] = root(first.setdefault(example.texts, i))
    tied: dict[int, list[Group]] = {}
    for i, group in enumerate(groups):
        tied.setdefault(root(i), []).append(group)
    units = list(tied.values())
    # The variants of a few templates can tie nearly everything together.
    if len(units) < FEWEST or 2 * max(map(len, units)) > len(groups):
        same: dict[tuple[str, ...], list[Group]] = {}
        for group in groups:
            same.setdefault(group.original.texts, []).append(group)
        units = list(same.values())
    if len(units) < FEWEST:
        raise InputError(f"there are {len(units)} different originals; bring at least {FEWEST}")
    held = max(2, round(HELD_SHARE * len(groups)))
    wanted = min(held, MAX_VALIDATION), min(held, test_limit)
    train: list[Group] = []
    sides: tuple[list[Group], list[Group]] = ([], [])
    for i in np.random.default_rng(derive_seed(seed, "split")).permutation(len(units)):
        short = [side for side, size in zip(sides, wanted, strict=True) if len(side) < size]
        fits = short and train and len(units[i]) <= len(groups) / 4
        (min(short, key=len) if fits else train).extend(units[i])
    return train, *sides
