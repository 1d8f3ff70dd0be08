"""A degraded block beside an exact one, takeover beside a restart, and what commits add."""

import statistics
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from optatlas.formats.corpus import prepare_corpus
from optatlas.report.speed import Row
from optatlas.studies.mecefo.throughput import SHAPE
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.costs import ABLATIONS, block_costs
from optatlas.training.mecefo.settings import Job
from optatlas.training.mecefo.supervisor import Supervisor
from optatlas.training.mecefo.traces import Event


def rows() -> Iterator[Row]:
    pair = {name: ABLATIONS[name] for name in ("degraded", "exact")}
    for width, turns in ((128, 30), (512, 8)):
        ours, theirs = block_costs(width, SHAPE, turns, ablations=pair).values()
        work = f"a degraded block of width {width}"
        yield Row(work, ours.seconds.mean(), "an exact one", theirs.seconds.mean(), at_most=0.75)
    yield Row(
        "activations of two degraded blocks",
        2 * ours.stored_bytes / 1e6,
        "one exact block",
        theirs.stored_bytes / 1e6,
        "MB",
        at_most=1,
    )
    with tempfile.TemporaryDirectory() as folder:
        prepare_corpus(None, folder)
        waits = []
        for policy in (policies.restart, policies.mecefo):
            run = Supervisor(
                Job(steps=30), folder, Path(folder, policy.__name__), policy, [Event(25, 0)]
            )
            run.run()
            waits.append(run.ledger.entries[0].seconds_lost or 0.0)
    work = "from a kill to the next step, 2 x 2 ranks"
    yield Row(work, waits[1], "a restart on a spare", waits[0], at_most=0.2, budget=1)
    calm = run.ledger.commits[1:25]
    step = statistics.median(b.time_s - a.time_s for a, b in pairwise(calm))
    wait = statistics.median(commit.latency or 0.0 for commit in calm)
    yield Row("a step of 2 x 2 ranks", step, "the same less its commit", step - wait, at_most=1.05)
