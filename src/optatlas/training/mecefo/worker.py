"""A rank's work in one generation: fetch its blocks, then step until the plan changes."""

import itertools
import math
import queue
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from optatlas.formats.corpus import Corpus
from optatlas.training.mecefo.dropin import means
from optatlas.training.mecefo.links import BACKWARD, FORWARD, STATE, Links
from optatlas.training.mecefo.plans import Plan
from optatlas.training.mecefo.settings import Job
from optatlas.training.mecefo.units import Unit, micro_batches, packed, square_norm
from optatlas.training.mecefo.wire import Message, Wire
from optatlas.training.model import next_token_loss
from optatlas.training.trainer import CURVE_POINTS, autocast, fixed_windows


@dataclass
class Holdings:
    """What a rank keeps from one generation to the next."""

    job: Job
    corpus: Corpus
    seed: int
    device: torch.device
    folder: Path
    units: dict[int, Unit] = field(default_factory=dict)
    pending: dict[int, list[Tensor | None]] = field(default_factory=dict)
    """The step's averaged gradients, which change nothing until the supervisor commits it."""

    def new_unit(self, index: int) -> Unit:
        """A unit with its first weights."""
        return Unit(self.job, self.corpus.vocabulary, self.seed, index, str(self.device))

    def commit(self, step: int, norm: float) -> None:
        """Apply the pending gradients. Blocks that were handed over are stale from here on."""
        self.units = {index: self.units[index] for index in self.pending}
        for index, gradients in self.pending.items():
            self.units[index].update(gradients, step, norm)
        self.pending = {}


class Worker:
    """Carries out one ``plan`` message. Commits reach it through ``commits``."""

    def __init__(self, held: Holdings, links: Links, wire: Wire, orders: Message) -> None:
        self.held, self.links, self.wire, self.orders = held, links, wire, orders
        self.commits = queue.SimpleQueue[Message]()
        self.plan, self.rank = Plan.from_json(orders["plan"]), links.place.rank
        self._waited = math.nan

    def _tell(self, kind: str, **content: object) -> None:
        self.wire.send(kind, generation=self.orders["generation"], **content)

    def run(self) -> None:
        """Return when there is no more to do; raise ``Broken`` if a peer or the plan is gone."""
        orders, job = self.orders, self.held.job
        self.links.form(orders["generation"], orders["members"], self.plan, job.layout.blocks)
        self._fetch()
        self._tell("formed")
        for pipeline in self.plan.pipelines:
            ranks = [node.rank for node in pipeline.nodes]
            if self.rank in ranks:
                at = ranks.index(self.rank)
                self._node, self._batches = pipeline.nodes[at], pipeline.batches
                self._before, self._after = ranks[:at][-1:], ranks[at + 1 :]
                self._train(evaluates=pipeline is self.plan.pipelines[0])

    def _fetch(self) -> None:
        held, sources = self.held, self.orders["sources"]
        for block, source in enumerate(sources):
            for target in self.plan.holders(block):
                if target in source["kept"] or self.rank not in (target, source["from"]):
                    continue
                if self.rank != target:
                    self.links.send(held.units[block].state, target, STATE)
                    continue
                unit = held.new_unit(block)  # the old copy stays whole until this one is
                if (peer := source["from"]) is not None:
                    unit.state.copy_(self.links.receive(unit.state.shape, held.device, peer, STATE))
                elif self.orders["checkpoint"]:
                    unit.load(held.folder / self.orders["checkpoint"])
                held.units[block] = unit
        self.links.flush()
        for unit in held.units.values():
            unit.bases = None

    def _train(self, evaluates: bool) -> None:
        orders, held, steps = self.orders, self.held, self.held.job.steps
        marks = {math.ceil(steps * i / CURVE_POINTS) for i in range(1, CURVE_POINTS)}
        for step in itertools.count(orders["step"]):
            if name := orders["save"]:
                started = time.perf_counter()
                mine = [b for b in self._node.blocks if self._saver(b) == self.rank]
                for block in mine:
                    held.units[block].save(held.folder / name)
                self._tell("saved", name=name, blocks=mine, seconds=time.perf_counter() - started)
            if not orders["go"]:
                return
            validation = self._validate() if evaluates and step in marks else None
            loss, squares = self._pass(step), self._average()
            started = time.perf_counter()
            self._tell(
                "prepared", loss=loss, squares=squares, validation=validation, waited=self._waited
            )
            with self.links.waiting():
                orders = self.commits.get()
            self._waited = orders["arrived"] - started

    def _saver(self, block: int) -> int:
        holders = self.plan.holders(block)
        return holders[block % len(holders)]

    def _forward(self, windows: Tensor, degraded: bool) -> tuple[Tensor, Tensor]:
        """This node's input, and its output: the loss, on the last node."""
        held = self.held
        x = (windows := windows.to(held.device))[:, :-1]
        for peer in self._before:
            shape = (*x.shape, held.job.model.figures[0])
            x = self.links.receive(shape, held.device, peer, FORWARD).requires_grad_()
        y = x
        with autocast(held.device):
            for block in self._node.blocks:
                y = held.units[block].forward(y, degraded)
        if not self._after:
            return x, next_token_loss(y, windows)
        self.links.send(y, self._after[0], FORWARD)
        return x, y

    def _pass(self, step: int) -> float:
        """One forward, one backward: a node keeps only as many micro-batches as nodes follow it."""
        held, flying, total = self.held, deque[tuple[Tensor, Tensor]](), 0.0
        for block in self._node.blocks:
            held.units[block].begin(step)
        waiting = deque(micro_batches(held.corpus.train, held.job, held.seed, step, self._batches))
        while waiting or flying:
            if waiting and len(flying) <= len(self._after):
                flying.append(self._forward(waiting.popleft(), self._node.degraded))
                continue
            x, y = flying.popleft()
            if self._after:
                y.backward(self.links.receive(y.shape, held.device, self._after[0], BACKWARD))
            else:
                y.backward()
                total += y.item()
            for peer in self._before:
                assert x.grad is not None
                self.links.send(x.grad, peer, BACKWARD)
        self.links.flush()
        return total

    def _average(self) -> list[tuple[int, float]]:
        """One all-reduce for each run of blocks with the same holders. Returns squared norms."""
        pending: dict[int, list[Tensor | None]] = {}
        for holders, blocks in itertools.groupby(self._node.blocks, self.plan.holders):
            units = [self.held.units[block] for block in blocks]
            weights = [weight for unit in units for weight in unit.weights]
            found = iter(means(self.links.add_up(packed(units), holders), weights))
            pending |= {unit.index: [next(found) for _ in unit.weights] for unit in units}
        self.held.pending = pending
        return [(block, square_norm(gradients)) for block, gradients in pending.items()]

    @torch.no_grad()
    def _validate(self) -> float | None:
        job, total = self.held.job, 0.0
        windows = fixed_windows(self.held.corpus.validation, job)[::4]
        for part in windows.split(4 * job.batch):
            _, y = self._forward(part, degraded=False)
            total += 0.0 if self._after else y.item() * len(part)
        return None if self._after else total / len(windows)
