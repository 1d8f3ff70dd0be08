"""What the probe records, and the table made from it. Nothing here needs torch."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from optatlas.formats.tables import write_table

WHOLE = "all"
_ROLES = {  # the first that matches a parameter's name
    "norm": r"norm|(^|\.)(ln|bn)[_\d.]",
    "embedding": r"embed|(^|\.)(wte|wpe|emb)\.",
    "head": r"(^|[._])(head|classifier)\.",
    "attention": r"attn|attention|(^|\.)[qkvo](_proj)?\.",
    "feed-forward": r"mlp|ffn|feed_?forward|(^|\.)(gate|up|down|fc\d?|linear\d)(_proj)?\.",
}


def role_of(name: str) -> str:
    """Embedding, attention, feed-forward, norm, head or other, judged by a parameter's name."""
    return next(
        (role for role, pattern in _ROLES.items() if re.search(pattern, name, re.I)), "other"
    )


@dataclass(frozen=True)
class Row:
    """One group of parameters at one step. A figure that is not known is NaN."""

    step: int
    group: str
    d: int
    l1: float
    l2: float
    ratio: float
    """l1 / l2."""
    density: float
    """ratio / sqrt(d), between 1 / sqrt(d) and 1."""
    noise: float
    """s: the root of a mini-batch gradient's summed variances."""
    max_abs_x: float
    true_l2: float
    """The full gradient's l2 norm: that of the average, less the noise left in it."""
    level: str
    """model, role or tensor."""
    kind: str
    """mini-batch or averaged."""
    flag: str
    """Empty, zero, non-finite or noise-dominated."""


def rows_of(step: int, names: Sequence[str], sums: np.ndarray, batches: int = 1) -> Iterator[Row]:
    """The rows of one record: the model, each role, each tensor.

    Args:
        step: Optimiser steps made before it.
        names: The tensors.
        sums: [5, tensors]: sizes, l1 norms, squared l2 norms, variances and largest weights.
        batches: How many gradients were averaged.
    """
    roles = np.array([role_of(name) for name in names], str)
    groups = [(WHOLE, "model", sums)]
    groups += [(role, "role", sums[:, roles == role]) for role in dict.fromkeys(roles.tolist())]
    groups += [(name, "tensor", sums[:, i : i + 1]) for i, name in enumerate(names)]
    kind = "averaged" if batches > 1 else "mini-batch"
    for group, level, part in groups:
        d, l1, square, variance = part[:4].sum(1).tolist()
        largest, nan = float(part[4].max()) if d else math.nan, math.nan
        if not 0 < square < math.inf:
            flag = "non-finite" if square else "zero"
            yield Row(step, group, int(d), nan, nan, nan, nan, nan, largest, nan, level, kind, flag)
            continue
        l2, left = math.sqrt(square), variance / batches
        figures = l1, l2, l1 / l2, l1 / l2 / math.sqrt(d), math.sqrt(variance), largest
        true = math.sqrt(max(square - left, 0)) if batches > 1 else nan
        flag = "noise-dominated" if left > square / 4 else ""
        yield Row(step, group, int(d), *figures, true, level, kind, flag)


def write_rows(path: Path | str, rows: Sequence[Row]) -> None:
    """Write ``probe.csv``."""
    write_table(Path(path), [field.name for field in fields(Row)], map(astuple, rows))


def array_sums(gradients: Iterable[np.ndarray]) -> np.ndarray:
    """The sums that :func:`rows_of` takes, for gradients alone."""
    wide = (np.asarray(g, float).ravel() for g in gradients)
    return np.array([[g.size, np.abs(g).sum(), g @ g, math.nan, math.nan] for g in wide]).T
