"""Failures of a job's own ranks, at moments that it does not choose."""

import os
import random
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from optatlas.training.mecefo.supervisor import Supervisor
from optatlas.training.model import LanguageModel


@dataclass(frozen=True)
class Fault:
    """One failure, and what it cost."""

    kind: str
    ranks: tuple[int, ...]
    seconds: float
    """From the last signal to the next step that was committed without the victims."""
    steps_lost: int
    survivors_kept: bool
    """Whether every other rank kept its process."""


class _Over(Exception):
    pass


def inject_faults(
    supervisor: Supervisor, kinds: list[str], seed: int = 0, stop: bool = True
) -> tuple[LanguageModel, list[Fault]]:
    """Run a job while striking it, each time that it is whole again, and then ``stop`` it.

    A fault is ``kill`` (SIGKILL), ``freeze`` (SIGSTOP), or ``double``: a second kill, in another
    stage, while the groups re-form after a first. The job must restart its dead ranks.
    """
    rng, faults, over, ledger = random.Random(seed), [], threading.Event(), supervisor.ledger

    def until(condition: Callable[[], object], pause: float = 0.005) -> None:
        while not condition():
            if over.wait(pause):
                raise _Over

    def strike(kind: str) -> Fault:
        until(lambda: supervisor.healthy)
        time.sleep(rng.uniform(0, 2 * ledger.step_seconds()))
        pids, seen, stages = (
            dict(supervisor.roster.pids),
            len(ledger.entries),
            supervisor.job.stages,
        )
        victims = [rng.choice(sorted(pids))]
        struck = ledger.now
        os.kill(pids[victims[0]], signal.SIGSTOP if kind == "freeze" else signal.SIGKILL)
        if kind == "double":
            until(lambda: any(e.event != "failure" for e in ledger.entries[seen:]), 0.0002)
            victims.append(rng.choice([r for r in pids if (r - victims[0]) % stages]))
            struck = ledger.now
            os.kill(pids[victims[1]], signal.SIGKILL)

        def settled() -> list:
            found = [e for e in ledger.entries[seen:] if e.seconds_lost is not None]
            return found if len(found) >= len(victims) else []

        until(settled)
        now, last = dict(supervisor.roster.pids), settled()[-1]
        kept = all(now.get(rank) == pid for rank, pid in pids.items() if rank not in victims)
        lost = max(entry.steps_lost for entry in settled())
        return Fault(kind, tuple(victims), last.time_s + last.seconds_lost - struck, lost, kept)

    def strike_all() -> None:
        try:
            for kind in kinds:
                faults.append(strike(kind))
        except _Over:
            pass
        finally:
            if stop:
                supervisor.stop()

    striker = threading.Thread(target=strike_all)
    try:
        return supervisor.run(on_start=striker.start), faults
    finally:
        over.set()
        if striker.is_alive():
            striker.join()
