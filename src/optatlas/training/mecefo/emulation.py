"""The same training in one process, for layouts with more ranks than a machine has cores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from optatlas.core.checkpoints import Loop
from optatlas.core.errors import InputError
from optatlas.formats.corpus import Corpus
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.dropin import means
from optatlas.training.mecefo.plans import Plan, Policy, checked_plan
from optatlas.training.mecefo.settings import Job
from optatlas.training.mecefo.traces import Event, dead_ranks
from optatlas.training.mecefo.units import Unit, assemble, micro_batches, packed, square_norm
from optatlas.training.model import LanguageModel, next_token_loss
from optatlas.training.trainer import autocast


@dataclass(frozen=True)
class Emulated:
    """The trained model, and how far its gradients were from the exact ones."""

    model: LanguageModel
    errors: dict[int, float]
    """By step: |g_approx - g|^2 / |g|^2."""


def emulate(
    job: Job,
    corpus: Corpus,
    policy: Policy = policies.mecefo,
    trace: Sequence[Event] = (),
    *,
    seed: int = 0,
    device: str = "cpu",
    check_every: int | None = None,
) -> Emulated:
    """Train as the real ranks would, if no stage were ever lost in every replica.

    A policy that waits or restarts loses time and no data, so its steps are the failure-free ones.
    ``check_every`` so many steps, a plan that approximates is compared with the exact gradient.
    """
    if any(event.timed for event in trace):
        raise InputError("an emulation has no clock; give the trace in steps")
    layout, downs = job.layout, list(dead_ranks(trace, job.steps))
    units = [Unit(job, corpus.vocabulary, seed, index, device) for index in range(layout.blocks)]
    healthy, errors = policies.exact(layout, frozenset()), dict[int, float]()
    losses: list[Tensor] = []

    def gradients(plan: Plan, step: int) -> list[list[Tensor | None]]:
        losses.clear()
        for unit in units:
            unit.begin(step)
        for pipeline in plan.pipelines:
            for windows in micro_batches(corpus.train, job, seed, step, pipeline.batches):
                windows = windows.to(device)
                with autocast(windows.device):
                    x = windows[:, :-1]
                    for node in pipeline.nodes:
                        for block in node.blocks:
                            x = units[block].forward(x, node.degraded)
                (loss := next_token_loss(x, windows)).backward()
                losses.append(loss.detach())
        return [means(packed([unit]), unit.weights) for unit in units]

    states = {f"unit {unit.index}": unit.state for unit in units}
    for step in (loop := Loop(job.steps, "emulation", errors=errors, **states)):
        if step and downs[step] != downs[step - 1]:
            for unit in units:
                unit.bases = None
        plan = checked_plan(policy, layout, downs[step])
        found = gradients(plan := plan if plan.pipelines else healthy, step)
        loop.report(loss=torch.stack(losses).mean().item())
        if check_every and step % check_every == 0 and plan != healthy:
            errors[step] = _error(found, gradients(healthy, step))
        norm = math.sqrt(math.fsum(map(square_norm, found)))
        for unit, own in zip(units, found, strict=True):
            unit.update(own, step, norm)
    return Emulated(assemble(units), errors)


def _error(found: list[list[Tensor | None]], exact: list[list[Tensor | None]]) -> float:
    pairs = [pair for both in zip(found, exact, strict=True) for pair in zip(*both, strict=True)]
    misses = [g if ours is None else torch.sub(ours, g) for ours, g in pairs if g is not None]
    return square_norm(misses) / math.fsum(map(square_norm, exact))
