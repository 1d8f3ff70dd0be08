"""A rank's work in one generation: fetch its blocks, then step until the plan changes."""

import itertools
import math
import queue
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.training.mecefo.dropin import means
from optatlas.training.mecefo.links import BACKWARD, FORWARD, STATE, Links
from optatlas.training.mecefo.plans import Plan
from optatlas.training.mecefo.stacked import fingerprint
from optatlas.training.mecefo.staged import Staged
from optatlas.training.mecefo.states import State
from optatlas.training.mecefo.units import packed, square_norm
from optatlas.training.mecefo.wire import Message, Wire
from optatlas.training.trainer import CURVE_POINTS

_TYPES, _HEADER = (torch.float32, torch.bfloat16, torch.float16, torch.float64), 16


@dataclass
class Holdings:
    """What a rank keeps from one generation to the next."""

    model: Staged
    device: torch.device
    folder: Path
    units: dict[int, State] = field(default_factory=dict)
    pending: dict[int, list[Tensor | None]] = field(default_factory=dict)
    """The step's averaged gradients, which change nothing until the supervisor commits it."""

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
        self._passes: list[tuple[bool, float]] = []
        """Those of the last step: whether each was forward, and its CPU seconds."""

    def _tell(self, kind: str, **content: object) -> None:
        self.wire.send(kind, generation=self.orders["generation"], **content)

    def run(self) -> None:
        """Return when there is no more to do; raise ``Broken`` if a peer or the plan is gone."""
        orders, indices = self.orders, self.held.model.indices
        self.links.form(orders["generation"], orders["members"], self.plan, indices)
        self._fetch()
        self._tell("formed")
        for pipeline in self.plan.pipelines:
            ranks = [node.rank for node in pipeline.nodes]
            if self.rank in ranks:
                at = ranks.index(self.rank)
                self._node, self._batches = pipeline.nodes[at], pipeline.batches
                self._before, self._after = ranks[:at][-1:], ranks[at + 1 :]
                self._own = [i for i in indices if self.rank in self.plan.holders(i)]
                self.held.model.hold([self.held.units[i] for i in self._own])
                self._train(evaluates=pipeline is self.plan.pipelines[0])

    def _fetch(self) -> None:
        held, sources = self.held, self.orders["sources"]
        for block, source in zip(held.model.indices, sources, strict=True):
            for target in self.plan.holders(block):
                if target in source["kept"] or self.rank not in (target, source["from"]):
                    continue
                if self.rank != target:
                    self.links.send(held.units[block].state, target, STATE)
                    continue
                unit = held.model.new_unit(block)  # the old copy stays whole until this one is
                if (peer := source["from"]) is not None:
                    unit.state.copy_(self.links.receive(unit.state.shape, held.device, peer, STATE))
                elif self.orders["checkpoint"]:
                    unit.load(held.folder / self.orders["checkpoint"])
                held.units[block] = unit
        self.links.flush()
        for unit in held.units.values():
            unit.bases = None

    def _train(self, evaluates: bool) -> None:
        orders, held, steps = self.orders, self.held, self.held.model.job.steps
        marks = {math.ceil(steps * i / CURVE_POINTS) for i in range(1, CURVE_POINTS)}
        for step in itertools.count(orders["step"]):
            if name := orders["save"]:
                started = time.perf_counter()
                mine = [b for b in self._own if self._saver(b) == self.rank]
                for block in mine:
                    held.units[block].save(held.folder / name)
                self._tell("saved", name=name, blocks=mine, seconds=time.perf_counter() - started)
            if not orders["go"]:
                return
            validation = self._validate() if evaluates and step in marks else None
            report: Message = {"loss": self._pass(step), "squares": self._average()}
            report |= {"validation": validation, "waited": self._waited, "passes": self._passes}
            started = time.perf_counter()
            self._tell("prepared", **report)
            with self.links.waiting():
                orders = self.commits.get()
            self._waited = orders["arrived"] - started

    def _saver(self, block: int) -> int:
        holders = self.plan.holders(block)
        return holders[block % len(holders)]

    def _receive(self, batch: Any, peer: int) -> Tensor:
        device = self.held.device
        if shape := self.held.model.shape(batch):
            return self.links.receive(shape, device, peer, FORWARD)
        header = self.links.receive([_HEADER], device, peer, FORWARD)
        check, kind, axes, *sizes = map(int, header.tolist())
        if check != fingerprint(batch):
            raise InputError(
                "two stages drew different batches; draw them with the global generators, or "
                "with one that is given the seed"
            )
        return self.links.receive(sizes[:axes], device, peer, FORWARD).to(_TYPES[kind])

    def _send(self, y: Tensor, batch: Any, peer: int) -> None:
        if not self.held.model.shape(batch):
            header = [fingerprint(batch), _TYPES.index(y.dtype), y.ndim, *y.shape]
            header += [0] * (_HEADER - len(header))
            self.links.send(torch.tensor(header, device=y.device).float(), peer, FORWARD)
        self.links.send(y.float(), peer, FORWARD)

    def _forward(self, batch: Any, degraded: bool, seed: int) -> tuple[Tensor | None, Tensor, Any]:
        """This node's input, its output (the loss, on the last node), and the pass's record."""
        x = self._receive(batch, self._before[0]).requires_grad_() if self._before else None
        units = [self.held.units[index] for index in self._own]
        y, record = self.held.model.forward(units, batch, x, degraded, seed)
        if self._after:
            self._send(y, batch, self._after[0])
        return x, y, record

    def _pass(self, step: int) -> float:
        """One forward, one backward: a node keeps only as many micro-batches as nodes follow it."""
        held, flying, total = self.held, deque[tuple[Tensor | None, Tensor, Any]](), 0.0
        for block in self._own:
            held.units[block].begin(step)
        first = step * held.model.job.replicas * held.model.job.accumulation
        waiting = deque(zip(self._batches, held.model.batches(step, self._batches), strict=True))
        self._passes = []
        while waiting or flying:
            started = time.thread_time()
            if waiting and len(flying) <= len(self._after):
                number, batch = waiting.popleft()
                flying.append(self._forward(batch, self._node.degraded, first + number))
                self._passes.append((True, time.thread_time() - started))
                continue
            (x, y, record), gradient = flying.popleft(), None
            if self._after:
                gradient = self.links.receive(y.shape, held.device, self._after[0], BACKWARD)
            else:
                total += y.item()
            held.model.backward(record, y, gradient)
            if x is not None:
                if x.grad is None:
                    raise InputError(
                        "a batch skipped a stage's first block; every batch must use it"
                    )
                self.links.send(x.grad.float(), self._before[0], BACKWARD)
            self._passes.append((False, time.thread_time() - started))
        self.links.flush()
        return total

    def _average(self) -> list[tuple[int, float]]:
        """One all-reduce for each run of blocks with the same holders. Returns squared norms."""
        pending: dict[int, list[Tensor | None]] = {}
        for holders, blocks in itertools.groupby(self._own, self.plan.holders):
            units = [self.held.units[block] for block in blocks]
            weights = [weight for unit in units for weight in unit.weights]
            found = iter(means(self.links.add_up(packed(units), holders), weights))
            pending |= {unit.index: [next(found) for _ in unit.weights] for unit in units}
        self.held.pending = pending
        return [(block, square_norm(gradients)) for block, gradients in pending.items()]

    @torch.no_grad()
    def _validate(self) -> float | None:
        total = count = 0.0
        for batch in self.held.model.validation():
            _, y, _ = self._forward(batch, degraded=False, seed=-1)
            count += (size := self.held.model.size(batch))
            total += 0.0 if self._after else y.item() * size
        return None if self._after else total / count
