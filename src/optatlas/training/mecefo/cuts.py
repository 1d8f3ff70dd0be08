"""Finding where a workload's weights go, and proving on one batch that cutting changes nothing."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from optatlas.core.errors import InputError
from optatlas.training.mecefo.plans import TIED
from optatlas.training.mecefo.settings import Savings
from optatlas.training.mecefo.stack import ONE_TENSOR, Pass, Stack, release

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cut:
    """What ranks need to know of a stack."""

    places: dict[str, int]
    """The block that each trained tensor goes with, or ``TIED``."""
    skipped: list[str]
    """The tensors that get no gradient in a degraded block."""
    lengths: list[int]
    """As :attr:`Stack.lengths`."""


def trained(model: nn.Module) -> dict[str, nn.Parameter]:
    """The weights that require a gradient, by name."""
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


def find_cut(stack: Stack, batch: Any, savings: Savings) -> Cut:
    """Run a batch whole and then block by block. A model for which they differ is refused."""
    model, count = stack.workload.model, len(stack.blocks)
    weights = trained(model)
    for name, weight in weights.items():
        if weight.dtype != torch.float32:
            raise InputError(f"{name} is {weight.dtype}; keep the trained weights in float32")
    buffers = {name: buffer.clone() for name, buffer in model.named_buffers()}
    loss = stack.forward(whole := Pass(range(count), None, 0), batch)
    if stack.called != list(range(count)):
        raise InputError(
            f"the loss calls the blocks {stack.called}; it must call each once and in order, or "
            "stack must name another list"
        )
    if not loss.requires_grad:
        raise InputError("the loss does not depend on the weights; do not detach it")
    if not loss.isfinite():
        raise InputError(f"the loss of the first batch is {loss.item()}")
    for name, buffer in model.named_buffers():
        if name in buffers and not torch.equal(buffer, buffers[name]):
            raise InputError(
                f"{name} changes in training, and a takeover would lose it; use a layer without "
                "running statistics, such as LayerNorm or GroupNorm"
            )
    stack.backward(whole, loss, None)
    for name, weight in weights.items():
        if weight.grad is not None and weight.grad.is_sparse:
            raise InputError(f"{name} has a sparse gradient; build its layer with sparse=False")
    wanted = _taken(weights)
    places = _places(stack, batch, loss.item(), wanted)
    skipped = _skipped(stack, batch, wanted) if savings.skip else []
    if not any(stack.attention) and not any(stack.feed_forward):
        log.warning("no block has a known attention or feed_forward part, so takeover is exact")
    return Cut(places, skipped, list(stack.lengths))


def _taken(weights: dict[str, nn.Parameter]) -> dict[str, float]:
    """The norm of each gradient that there is. The gradients are cleared."""
    norms = {name: w.grad.norm().item() for name, w in weights.items() if w.grad is not None}
    for weight in weights.values():
        weight.grad = None
    return norms


def _stages(stack: Stack, batch: Any) -> Iterator[tuple[Pass, Tensor]]:
    """The forward pass, with each block as a stage of its own."""
    received = None
    for index in range(len(stack.blocks)):
        try:
            output = stack.forward(run := Pass([index], received, 0), batch)
        except (RuntimeError, TypeError, ValueError, IndexError, AttributeError) as error:
            why = str(error).partition("\n")[0]
            raise InputError(f"block {index} cannot run alone ({why}); {ONE_TENSOR}") from None
        yield run, output
        received = output.detach().requires_grad_()


def _places(stack: Stack, batch: Any, loss: float, wanted: dict[str, float]) -> dict[str, int]:
    weights, last = trained(stack.workload.model), len(stack.blocks) - 1
    users: dict[str, dict[int, float]] = {name: {} for name in weights}
    gradient = None
    for run, output in reversed(list(_stages(stack, batch))):
        if not output.requires_grad or (gradient is None and run.blocks[0] < last):
            raise InputError(f"no gradient gets from block to block; {ONE_TENSOR}")
        try:
            stack.backward(run, output, gradient)
        except RuntimeError as error:  # as when a block keeps a loss of its own for later
            raise InputError(
                f"block {run.blocks[0]} cannot be differentiated alone; {ONE_TENSOR}"
            ) from error
        gradient = None if run.received is None else run.received.grad
        for name, norm in _taken(weights).items():
            users[name][run.blocks[0]] = norm
    homes = {p: i for i, block in enumerate(stack.blocks) for p in block.parameters()}
    places, floor = {}, 1e-5 * max(wanted.values())
    for name, norms in users.items():
        if len(norms) > 1 and set(norms) != {0, last}:
            raise InputError(
                f"{name} is used with the blocks {sorted(norms)}; only the two ends of a model "
                "can share weights, and a penalty on weights belongs in weight_decay"
            )
        places[name] = TIED if len(norms) > 1 else next(iter(norms), homes.get(weights[name], TIED))
        found = sum(norms.values()), wanted.get(name, 0.0)
        if len(norms) < 2 and not math.isclose(*found, rel_tol=0.02, abs_tol=floor):
            raise InputError(f"cutting the model changes the gradient of {name}; {ONE_TENSOR}")
    if not math.isclose(_loss_apart(stack, batch, places), loss, rel_tol=1e-4, abs_tol=1e-7):
        raise InputError(f"cutting the model changes its loss; {ONE_TENSOR}")
    return places


def _loss_apart(stack: Stack, batch: Any, places: dict[str, int]) -> float:
    """The loss when each stage has only its own weights, as a rank does."""
    weights, last = trained(stack.workload.model), len(stack.blocks) - 1
    values, stages = {name: w.data for name, w in weights.items()}, _stages(stack, batch)
    try:
        for index in range(last + 1):
            release(weights.values(), torch.device("cpu"))
            for name, place in places.items():
                if place == index or (place == TIED and index in (0, last)):
                    weights[name].data = values[name]
            _, output = next(stages)
        return output.item()
    finally:
        for name, value in values.items():
            weights[name].data = value


def _skipped(stack: Stack, batch: Any, wanted: dict[str, float]) -> list[str]:
    everything, cheap = range(len(stack.blocks)), Savings(low_rank=False)
    run = Pass(everything, None, 0, {i: stack.degrader(i, cheap) for i in everything})
    if (loss := stack.forward(run, batch)).requires_grad:
        stack.backward(run, loss, None)
    weights = trained(stack.workload.model)
    found = _taken(weights)
    inside = {p for i in everything if stack.attention[i] for p in stack.blocks[i].parameters()}
    fed = {p for parts in stack.feed_forward for part in parts for p in part.parameters()}
    for name in (skipped := [name for name in wanted if name not in found]):
        if weights[name] not in inside - fed:
            raise InputError(
                f"without attention's backward pass {name} gets no gradient; attention must name "
                "parts whose output is added to their input, or be []"
            )
    return skipped
