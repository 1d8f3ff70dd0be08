"""The supervisor: it commits each step, and makes a new plan whenever a rank dies or returns.

A step changes no weight until every rank has its gradient and the supervisor has said so. So the
survivors of any failure agree on the step, and at most that one is done again.
"""

import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from optatlas.core.errors import InputError, listing
from optatlas.core.files import write_json
from optatlas.core.progress import track
from optatlas.core.watching import Events, watching
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.arguments import check_arguments, checked_trace
from optatlas.training.mecefo.ledger import Commit, Entry, Ledger
from optatlas.training.mecefo.plans import Node, Plan, Policy, checked_plan, replayed_time
from optatlas.training.mecefo.roster import Roster
from optatlas.training.mecefo.settings import Job, Parts, Supervision
from optatlas.training.mecefo.sources import Source
from optatlas.training.mecefo.stacked import Stacked
from optatlas.training.mecefo.staged import BuiltIn
from optatlas.training.mecefo.traces import Event
from optatlas.training.mecefo.wire import Message
from optatlas.training.trainer import History, evaluate
from optatlas.training.workload import WorkloadFunction

log = logging.getLogger(__name__)
RANKS, _FIRST, _LABEL = "ranks.json", "step-0-generation-0", "training"
_TICK, _GRACE, _USUAL_GAP = 0.02, 1.0, 3600.0


class Supervisor:
    """Trains on real processes.

    Args:
        job: The layout, the optimiser and the size of our own model.
        tokens: The folder that ``prepare_corpus`` wrote; or a function from a seed to a
            ``Workload``, itself or as ``file.py:function``. Every rank reads or calls it.
        folder: For checkpoints, which every rank reads. A job carries on from its own.
        policy: What to do while ranks are dead.
        trace: Failures to cause, by SIGKILL, and recoveries.
        supervision: How ranks are started and watched.
        seed: Fixes the first weights and the batches.
        device: ``cpu``, ``cuda`` or ``auto``, which each rank resolves on its own node.
        fork: See :class:`Launcher`.
        pretrained: A Hugging Face name or folder to train on the tokens, in place of our model.
        fresh: Whether that model starts from random weights.
        parts: Where that model's blocks are, or the workload's, if they are not found.

    Attributes:
        ledger: The events and the steps.
        workload: After :meth:`run`, the trained model with its data.
        step: How many are committed.
        healthy: Whether every rank took part in the last of them, and none has died since.
    """

    def __init__(
        self,
        job: Job,
        tokens: Path | str | WorkloadFunction,
        folder: Path | str,
        policy: Policy = policies.mecefo,
        trace: Sequence[Event] = (),
        supervision: Supervision | None = None,
        *,
        seed: int = 0,
        device: str = "cpu",
        fork: bool = False,
        pretrained: Path | str | None = None,
        fresh: bool = False,
        parts: Parts | None = None,
    ) -> None:
        self._policy, self._settings, parts = policy, supervision or Supervision(), parts or Parts()
        check_arguments(job, folder, policy, self._settings, parts, seed, device)
        trace = checked_trace(trace, job, self._settings)
        self._source, self._fork = (source := Source.of(tokens, pretrained, fresh)), fork
        if source.unnamed and self._settings.listen is not None:
            raise InputError("ranks that you start need the function as 'file.py:function'")
        self._welcome = {"seed": seed, "device": str(device), "folder": os.path.abspath(folder)}
        self._welcome |= {"source": source.to_json(), "parts": parts.model_dump()}
        identity: list[Any] = [] if source.function else [source.corpus.sha256]
        self._model: BuiltIn | Stacked
        if source.built_in:
            if parts != Parts():
                raise InputError("stack, attention and feed_forward are for a model of your own")
            self._model = BuiltIn(job, source, seed, torch.device("cpu"))
        else:
            self._model = Stacked(job, source, parts, seed, torch.device("cpu"))
            self._welcome |= self._model.described()
            identity += [*self._model.identity(), source.pretrained, fresh]
        self.job = job = self._model.job
        self._welcome["job"] = job.model_dump()
        self.ledger = Ledger(Path(folder), [job.model_dump(), seed, *identity])
        self.step, self._end, self.healthy = self.ledger.saved_step, job.steps, False
        self._trace, self._failures = list(trace), [event for event in trace if event.fails]
        self._ranks, self._blocks = job.layout.ranks, self._model.indices
        self._generation, self._plan, self._members = 0, Plan(), list[int]()
        self._holders = [set[int]() for _ in self._blocks]
        """Who has each block's state as of ``step``. The last entry may be for ``TIED``."""
        self._prepared: dict[int, Message] = {}
        self._saved: dict[int, float] = {}
        self._starting, self._returns = set[int](), dict[int, float]()
        self._unsettled: list[Entry] = []
        self._replan_at: float | None = 0.0
        self._running = self._restart_due = self._stopping = False
        self._furthest, self._setbacks, self._complaints = self.step, 0, list[str]()
        self._since, self._latest = time.monotonic(), dict[str, float]()

    def stop(self) -> None:
        """From another thread: finish after the next step."""
        self._stopping = True

    def run(
        self,
        on_start: Callable[[], None] = lambda: None,
        *,
        progress: bool = True,
        tensorboard: Path | str | None = None,
    ) -> Any:
        """Train to the end. No rank is left, however this returns.

        Args:
            on_start: Called once ``roster.address`` is known, and it is safe to start threads.
            progress: Whether to show progress lines.
            tensorboard: A folder for TensorBoard events; it needs the extra of that name.

        Returns:
            The whole model from the last checkpoint, on the CPU.
        """
        if self.ledger.saved_step < self._end:
            with watching(progress, tensorboard):
                self._train(on_start)
        else:
            log.warning(
                "%s holds a finished run, which is returned; to train again, use a new folder",
                self.ledger.folder,
            )
        self.workload = self._model.assembled(self.ledger.folder / str(self.ledger.checkpoint))
        return self.workload.model

    def history(self) -> History:
        """Evaluate the model that :meth:`run` trained.

        Returns:
            The losses, as ``fit`` gives them. Its seconds are wall time, and include recoveries.
        """
        if not hasattr(self, "workload"):
            raise InputError("there is no history yet; call run first")
        kept = self.ledger.kept()
        marks = [commit for commit in kept if commit.validation is not None]
        with self._source.blamed():
            last, final = evaluate(self.workload, self._model.validation()), evaluate(self.workload)
        return History(
            [*(commit.step for commit in marks), len(kept)],
            [*(kept[commit.step - 1].time_s for commit in marks), kept[-1].time_s],
            [*(commit.validation or 0.0 for commit in marks), last],
            final,
            [commit.loss for commit in kept],
        )

    def _train(self, on_start: Callable[[], None]) -> None:
        if isinstance(self._model, Stacked):
            self._model.validation()  # a fault in it is told before any rank starts
            if self.ledger.checkpoint is None:  # so all ranks begin with the same weights
                self._model.save(self.ledger.folder / _FIRST)
                self.ledger.adopt(_FIRST, 0, 0.0)
        welcome, function = self._welcome | {"step": self.step}, self._source.unnamed
        self.roster = Roster(self._ranks, self._settings, welcome, self._fork, function)
        self._events = Events(_LABEL)
        complaint: str | None = "error: the supervisor stopped"
        try:
            on_start()
            self._supervise()
            complaint = None
        finally:
            self.roster.close(complaint)
            self._events.close()
            (self.ledger.folder / RANKS).unlink(missing_ok=True)

    def _supervise(self) -> None:
        if self.roster.external:
            log.info("waiting for %d ranks at %s:%d", len(self._ranks), *self.roster.address)
        dead = set[int]()
        while self._trace and self.step and self._is_due(self._trace[0]):  # before a resume
            dead ^= {self._trace.pop(0).rank}
        self._start(set(self._ranks) - dead)
        begun = self.step
        while self.step == begun < self._end:  # the time left should not count the ranks' start
            self._tick()
        left = range(self.step, self._end)
        for step in track(left, _LABEL, skipped=self.step, figures=self._latest):
            while self.step <= step < self._end:
                self._tick()
            if self.step >= self._end:
                break
        while self.ledger.saved_step < self._end:
            self._tick()

    def _tick(self) -> None:
        for rank, message in self.roster.poll(_TICK):
            self._hear(rank, message)
        self._keep_time()
        due = self._replan_at is not None and time.monotonic() >= self._replan_at
        if due and not self._starting and self.ledger.saved_step < self._end:
            self._replan()

    def _note(self, event: str, rank: int | None = None, **more: Any) -> Entry:
        entry = Entry(self.ledger.now, self.step, event, **more)
        if rank is not None:
            entry.rank, entry.pid = rank, self.roster.pids.get(rank)
            entry.replica, entry.stage = divmod(rank, self.job.stages)
        self.ledger.entries.append(entry)
        who = "" if rank is None else f" of rank {rank}"
        log.info("step %d: %s%s (%s)", self.step, event, who, entry.detail)
        return entry

    def _start(self, ranks: set[int]) -> None:
        """Start ranks, and hold the next plan until they are there."""
        for rank in sorted(ranks - set(self.roster.pids)):
            self._returns.pop(rank, None)
            self.roster.start(rank)
            self._starting.add(rank)
            self._interrupt()

    def _interrupt(self, delay: float = 0.0) -> None:
        """End this generation: nothing more that it says counts."""
        self._generation += 1
        self._replan_at, self._since = time.monotonic() + delay, time.monotonic()
        self.healthy = False

    def _died(self, rank: int, why: str, planned: bool = False) -> None:
        self._unsettled.append(
            self._note("failure", rank, steps_lost=int(self._running), detail=why)
        )
        self.roster.remove(rank)
        self._starting.discard(rank)
        self._running = False
        for holders in self._holders:
            holders.discard(rank)
        if not planned and self._settings.rejoin_after is not None:
            self._returns[rank] = time.monotonic() + self._settings.rejoin_after
        self._interrupt()
        self._setback(0 if planned else 1, why)

    def _setback(self, weight: int, why: str) -> None:
        self._setbacks += weight
        if self._setbacks > 3 * len(self._ranks) + 6 or len(self._complaints) > 1:
            why = self._complaints[0] if self._complaints else why
            raise InputError(f"ranks keep failing at step {self.step}: {why}")

    def _hear(self, rank: int, message: Message) -> None:
        kind = message["kind"]
        if kind == "gone":
            self._died(rank, message["text"])
        elif kind == "error":
            if message.get("final"):
                raise InputError(f"at step {self.step}: {message['text']}")
            self._complaints.append(message["text"])
            self._died(rank, message["text"])
        elif kind == "ready":
            if self._members:
                self._note("rejoin", rank, detail="a new process")
            self._starting.discard(rank)
            if not self._running and self._replan_at is None:
                self._interrupt()
        elif message.get("generation") != self._generation:
            return
        elif kind == "broken":  # most likely a death, which is about to be noticed
            self._interrupt(_GRACE)
            self._setback(1, message["text"])
        elif kind == "formed":
            for block in self._blocks:
                self._holders[block] |= {rank} & set(self._plan.holders(block))
        elif kind == "saved":
            self._saved |= dict.fromkeys(message["blocks"], message["seconds"])
            if message["blocks"] and len(self._saved) == len(self._blocks):
                self.ledger.adopt(message["name"], self.step, max(self._saved.values()))
        elif kind == "prepared":
            self._prepared[rank] = message
            if len(self._prepared) == len(self._plan.nodes):
                self._commit()

    def _is_due(self, event: Event) -> bool:
        if self.step >= self._end:
            return False
        if event.timed:
            return event.at <= self.ledger.now
        waited = time.monotonic() - self._since if self._stalled else 0.0
        return (event.at - self.step) * self.ledger.step_seconds() <= waited and (
            self._stalled or event.at <= self.step
        )

    @property
    def _stalled(self) -> bool:
        """No step can be taken, so the trace goes on at the pace that steps had."""
        return not self._plan.pipelines and self._replan_at is None

    def _keep_time(self) -> None:
        while self._trace and not self._starting and self._is_due(self._trace[0]):
            event = self._trace.pop(0)
            if not event.fails:
                self._start({event.rank})
            elif event.rank in self.roster.pids:
                self._died(event.rank, "killed by the trace", planned=True)
        now = time.monotonic()
        for rank in [rank for rank, at in self._returns.items() if at <= now]:
            del self._returns[rank]
            if rank not in self.roster.pids:
                self.roster.start(rank)  # it joins between two steps, so nothing waits for it
        absent = set(self._ranks) - set(self.roster.ready)
        if self._stalled and all(event.fails for event in self._trace):
            self._start(set() if self.roster.external else absent)
        awaited = self._starting or (absent if self._stalled and self.roster.external else ())
        if awaited and now - self._since > self._settings.patience:
            raise InputError(
                f"ranks {listing(sorted(awaited))} did not connect within "
                f"{self._settings.patience:g} s; start them, or raise patience"
            )

    def _replan(self) -> None:
        live, ledger = sorted(self.roster.ready), self.ledger
        plan = checked_plan(self._policy, self.job.layout, frozenset(self._ranks) - set(live))
        self._restart_due |= plan.restart
        if self._restart_due and (plan.spare or plan.pipelines):
            self._note("restart", detail="every rank starts again")
            self._restart_due, self._holders = False, [set() for _ in self._blocks]
            self._members = []
            self.roster.renew()
            self._start(set(self._ranks))
            return
        ledger.start_clock()
        if plan.pipelines and not all(self._holders):
            self._holders = [set() for _ in self._blocks]
            lost, self.step = self.step - ledger.saved_step, ledger.saved_step
            if ledger.commits:
                self._note("resume", steps_lost=lost, detail="from the last checkpoint")
            for entry in self._unsettled[-1:]:
                entry.steps_lost = (entry.steps_lost or 0) + lost
        self._describe(plan, live)
        self._plan, self._members, self._replan_at = plan, live, None
        self._prepared, self._running = {}, bool(plan.pipelines)
        gpus = {member.gpu for member in self.roster.ready.values()}
        orders = {"generation": self._generation, "members": live, "plan": asdict(plan)}
        orders |= {"step": self.step, "checkpoint": ledger.checkpoint, **self._next(True)}
        orders |= {"nccl": None not in gpus and len(gpus) == len(live), "sources": self._sources()}
        for member in self.roster.ready.values():
            member.wire.send("plan", **orders)
        write_json(ledger.folder / RANKS, {"pids": self.roster.pids})
        if len(ledger.entries) == 0:
            log.info("ranks 0 to %d have pids %s", live[-1], listing(self.roster.pids.values()))

    def _sources(self) -> list[dict[str, Any]]:
        """For each block: who has it, and who sends it. None is the checkpoint."""
        kept = [sorted(holders) for holders in self._holders]
        return [{"kept": k, "from": k[i % len(k)] if k else None} for i, k in enumerate(kept)]

    def _describe(self, plan: Plan, live: list[int]) -> None:
        usual = {node.rank: node for node in policies.exact(self.job.layout, frozenset()).nodes}
        before, after = ({node.rank: node for node in p.nodes} for p in (self._plan, plan))
        for rank in live:
            old: Node | None = before.get(rank) if rank in self._members else usual[rank]
            if (new := after.get(rank)) == old:
                continue
            if new is None:
                self._note("idle", rank, detail="it has no blocks")
            else:
                blocks = f"blocks {new.blocks[0]} to {new.blocks[-1]}"
                event = "handback" if new == usual[rank] else "takeover"
                self._note(event, rank, detail=f"{blocks}, {['exact', 'degraded'][new.degraded]}")

    def _next(self, go: bool) -> dict[str, Any]:
        """Whether ranks save now, and whether they then take a step."""
        ledger, between = self.ledger, _USUAL_GAP
        if self._failures:
            seconds = ledger.step_seconds() * self.job.steps
            between = seconds / len(self._failures)
        interval = self._settings.checkpoint_every or ledger.best_interval(between)
        saves = go and (self.step >= min(self._end, ledger.saved_step + interval))
        self._saved = {}
        name = f"step-{self.step}-generation-{self._generation}"
        return {"save": name if saves else None, "go": go and self.step < self._end}

    def _commit(self) -> None:
        unshared = max(
            replayed_time([self._prepared[node.rank]["passes"] for node in pipeline.nodes])
            for pipeline in self._plan.pipelines
        )
        reports, self._prepared, ledger = list(self._prepared.values()), {}, self.ledger
        squares = {block: square for report in reports for block, square in report["squares"]}
        if not math.isfinite(norm := math.sqrt(math.fsum(squares.values()))):
            raise InputError(f"training diverged at step {self.step}; lower lr")
        count, waits = self._plan.micro_batches, [report["waited"] for report in reports]
        loss = sum(report["loss"] for report in reports) / count
        checks = [report["validation"] for report in reports if report["validation"] is not None]
        latency = None if any(map(math.isnan, waits)) else min(waits)
        ledger.commits.append(
            Commit(ledger.now, self.step, count, loss, next(iter(checks), None), latency, unshared)
        )
        self.step += 1
        self._end = self.step if self._stopping else self._end
        self._holders = [set(self._plan.holders(block)) for block in self._blocks]
        joining = len(self.roster.ready) > len(self._members) and self.step < self._end
        self._running = not joining and not (self._trace and self._changes(self._trace[0]))
        orders = {"step": self.step - 1, "norm": norm, **self._next(self._running)}
        for node in self._plan.nodes:
            self.roster.ready[node.rank].wire.send("commit", **orders)
        for entry in self._unsettled:
            entry.seconds_lost = ledger.now - entry.time_s
        self._unsettled = []
        if self.step > self._furthest:  # steps that are only done again show no progress
            self._furthest, self._setbacks, self._complaints = self.step, 0, []
        self.healthy = len(self._members) == len(self._ranks)
        if not self._running:
            self._interrupt()
        self.roster.welcome["step"] = self.step
        self._latest["loss"] = loss
        for validation in checks[:1]:
            self._latest["validation"] = validation
            self._events.write(self.step - 1, {"validation": validation})
        self._events.write(self.step, {"loss": loss})

    def _changes(self, event: Event) -> bool:
        return self._is_due(event) and event.fails == (event.rank in self.roster.pids)
