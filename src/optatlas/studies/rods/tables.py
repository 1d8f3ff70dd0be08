"""The tables of the benchmark's page."""

from collections.abc import Iterator

import numpy as np

from optatlas.diffusion.scores import mean_auc, recall_at, share
from optatlas.report.findings import Listing
from optatlas.studies.rods.pooled import DETECTORS, Pool
from optatlas.studies.rods.verdicts import FALSE_POSITIVES
from optatlas.studies.rods.wording import percent, spanned


def tables(pool: Pool, labels: dict[str, str]) -> Iterator[Listing]:
    rates = np.array([0.05, FALSE_POSITIVES])
    rows = []
    for name in pool.detectors:
        recalls = np.mean([recall_at(*pair, rates) for pair in pool.scored(name)], axis=0)
        rows.append([DETECTORS[name], spanned(mean_auc(pool.scored(name))), *map(percent, recalls)])
    columns = [f"recall at {percent(rate)} false positives" for rate in rates]
    yield Listing(f"Detectors on {pool.problem}", ["detector", "AUC", *columns], rows)
    rows = []
    for name in sorted(pool.methods, key=lambda name: pool[f"bad_{name}"].mean()):
        found = pool.repairs(name)
        shares = (share(found.after), found.corrected, found.broken)
        rows.append([labels[name], *(spanned(value, percent) for value in shares)])
    columns = ["sampler", "faulty", "corrected", "new failures"]
    yield Listing(f"Samplers on {pool.problem}, best first", columns, rows)
