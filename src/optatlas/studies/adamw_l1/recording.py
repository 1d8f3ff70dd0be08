"""What every probed run leaves for the later steps."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.training.l1.records import WHOLE, Row, write_rows

EDGES = np.linspace(-8, 8, 65)


def thinned(gradients: Iterable[np.ndarray], count: int) -> np.ndarray:
    """About a million, at most, of their ``count`` entries."""
    return np.concatenate([g.ravel()[:: 1 + count // 10**6].astype(float) for g in gradients])


def record(step: Step, rows: list[Row], gradients: Iterable[np.ndarray], problem: str) -> None:
    """Save the rows, the whole model's figures, and a histogram of one gradient's entries."""
    write_rows(step / "recording/probe.csv", rows)
    whole = [row for row in rows if row.group == WHOLE and np.isfinite(row.density)]
    best = [row for row in whole if row.kind == "averaged"] or whole
    if not best:
        return
    labels: dict[str, Any] = {"problem": problem}
    step.measure("parameters", best[0].d, **labels)
    step.measure("ratio", fmean(row.ratio for row in best), **labels)
    step.measure("density", fmean(row.density for row in best), **labels)
    step.measure("least_density", min(row.density for row in best), **labels)
    arrays = list(gradients)
    sample = thinned(arrays, sum(g.size for g in arrays))
    if 0 < (rms := np.sqrt(np.mean(sample**2))) < np.inf:
        shares = np.histogram(sample / rms, EDGES)[0] / len(sample) / (EDGES[1] - EDGES[0])
        np.save(step / "recording/histogram.npy", [(EDGES[1:] + EDGES[:-1]) / 2, shares])
