"""A degraded block beside an exact one; takeover beside a restart and torchft; commits."""

import os
import signal
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from optatlas.formats.corpus import open_corpus, prepare_corpus
from optatlas.report.speed import Row
from optatlas.studies.mecefo.throughput import SHAPE
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.costs import ABLATIONS, block_costs
from optatlas.training.mecefo.settings import Job, Supervision
from optatlas.training.mecefo.supervisor import Supervisor
from optatlas.training.mecefo.traces import Event
from speed._torchft import after_a_kill

PHASES, AFTER = (0.1, 0.3, 0.5, 0.7, 0.9), 20
"""Where in a step the kills come, and the steps after each in which lost work is counted."""
SILENCES_MS = (25, 100)
"""torchft's heartbeat timeouts, of which the better counts. Its default is 5000."""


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
            run.run(progress=False)
            waits.append(run.ledger.entries[0].seconds_lost or 0.0)
    work = "from a kill to the next step, 2 x 2 ranks"
    yield Row(work, waits[1], "a restart on a spare", waits[0], at_most=0.2, budget=1)
    calm = run.ledger.commits[1:25]
    step = statistics.median(b.time_s - a.time_s for a, b in pairwise(calm))
    wait = statistics.median(commit.latency or 0.0 for commit in calm)
    yield Row("a step of 2 x 2 ranks", step, "the same less its commit", step - wait, at_most=1.05)
    with tempfile.TemporaryDirectory() as folder:
        prepare_corpus(None, folder)
        yield from beside_torchft(Path(folder))


def beside_torchft(tokens: Path) -> Iterator[Row]:
    """Medians over SIGKILLs from outside. Lost work is windows thrown away or left out."""
    job, corpus = Job(stages=1, steps=100_000), open_corpus(tokens)
    share = job.accumulation * job.batch
    tried = []
    for silence in SILENCES_MS:
        found = []
        for phase in PHASES:
            attempts = after_a_kill(job, corpus, silence, phase, AFTER)
            lost = sum(job.replicas - a.replicas * a.committed for a in attempts) * share
            found.append((next(a.time for a in attempts if a.committed), lost))
        tried.append((*map(statistics.median, zip(*found, strict=True)), silence))
    seconds, lost, silence = min(tried)
    peer = f"torchft, 2 replicas, {silence} ms heartbeat timeout"
    for stages in (1, 2):
        found = [struck(job.replace(stages=stages), tokens, phase) for phase in PHASES]
        ours, layout = list(map(statistics.median, zip(*found, strict=True))), f"2 x {stages} ranks"
        yield Row(f"from a kill in mid-step to the next step, {layout}", ours[0], peer, seconds)
        yield Row(f"work lost in the next {AFTER} steps, {layout}", ours[1], peer, lost, "examples")


def struck(job: Job, tokens: Path, phase: float) -> tuple[float, int]:
    """The seconds and the windows that one kill of the last rank costs."""
    folder = tokens / f"{job.stages}-{phase}"
    settings = Supervision(rejoin_after=None, checkpoint_every=job.steps)
    run, killed = Supervisor(job, tokens, folder, supervision=settings, fork=True), []

    def strike() -> None:
        while run.step < 10:
            time.sleep(0.002)
        time.sleep(phase * run.ledger.step_seconds())
        killed.append(run.ledger.now)
        os.kill(run.roster.pids[job.layout.ranks[-1]], signal.SIGKILL)
        while not run.ledger.entries or run.step < run.ledger.entries[0].step + AFTER:
            time.sleep(0.05)
        run.stop()

    run.run(threading.Thread(target=strike, daemon=True).start, progress=False)
    failure, whole = run.ledger.entries[0], job.replicas * job.accumulation
    commits = run.ledger.commits[failure.step :][:AFTER]
    lost = whole * (failure.steps_lost or 0) + sum(whole - c.micro_batches for c in commits)
    return commits[0].time_s - killed[0], lost * job.batch
