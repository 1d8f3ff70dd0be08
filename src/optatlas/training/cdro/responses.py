"""How each matrix responds to a lot of examples: its gradient, and its mean outputs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from optatlas.training.cdro.policy import Item, Policy

TINY = 1e6  # weights, below which a pass costs about the same whatever its size


class Response(NamedTuple):
    """For each matrix, its gradient and its output for each sequence, averaged over tokens."""

    gradients: Sequence[Tensor]
    outputs: Sequence[Tensor]


def gradients(policy: Policy, loss: Tensor) -> Sequence[Tensor]:
    """The gradient of each candidate matrix."""
    weights = [module.weight for module in policy.backbone.matrices.values()]
    return torch.autograd.grad(loss, weights, materialize_grads=True)


@contextmanager
def _watching(policy: Policy, count: int) -> Iterator[list[Tensor]]:
    modules = list(policy.backbone.matrices.values())
    means: list[list[Tensor]] = [[] for _ in modules]
    shares: dict[int, Tensor] = {}

    def record(found: list[Tensor], module: Any, inputs: Any, output: Tensor) -> None:
        chunk, lengths = policy.current
        flat = output.detach().flatten(0, -2)
        if len(flat) != len(chunk) * max(lengths):  # an expert sees only some of the tokens
            return
        if chunk[0] not in shares:
            share = np.zeros((count, len(chunk), max(lengths)), np.float32)
            for row, (i, length) in enumerate(zip(chunk, lengths, strict=True)):
                share[i, row, :length] = 1 / length
            shares[chunk[0]] = torch.from_numpy(share).flatten(1).to(flat)
        mean = shares[chunk[0]] @ flat
        found[:] = [found[0] + mean if found else mean]

    hooks = [
        m.register_forward_hook(partial(record, f)) for m, f in zip(modules, means, strict=True)
    ]
    outputs: list[Tensor] = []
    try:
        yield outputs
    finally:
        for hook in hooks:
            hook.remove()
    outputs += [found[0] if found else modules[0].weight.new_zeros(()) for found in means]


def respond(policy: Policy, items: Sequence[Item]) -> Response:
    """One forward and backward pass of the cross-entropy."""
    with _watching(policy, len(items) * policy.rows_per_prompt) as outputs:
        loss = policy.cross_entropy(items)
    return Response(gradients(policy, loss), outputs)


def responses(policy: Policy, lots: Sequence[Sequence[Item]]) -> Iterator[Response]:
    """Each lot's response. A tiny model takes all in one pass; others, one at a time."""
    together = _together(policy, lots) if policy.backbone.size < TINY else None
    return iter(together) if together else map(partial(respond, policy), lots)


def _together(policy: Policy, lots: Sequence[Sequence[Item]]) -> list[Response] | None:
    """A lot's gradient is the product of its own rows of a map's input and output gradient."""
    modules, items = list(policy.backbone.matrices.values()), [i for lot in lots for i in lot]
    calls: dict[nn.Module, list[tuple[Tensor, Tensor]]] = {module: [] for module in modules}

    def record(module: nn.Module, inputs: Any, output: Tensor) -> None:
        calls[module].append((inputs[0].detach(), output))

    hooks = [module.register_forward_hook(record) for module in modules]
    try:
        loss = len(items) * policy.cross_entropy(items)
    finally:
        for hook in hooks:
            hook.remove()
    chunk, lengths = policy.current
    shape = len(chunk), max(lengths)
    whole = len(chunk) == len(items) * policy.rows_per_prompt
    if not whole or any(
        len(seen) != 1 or seen[0][1].shape[:-1] != shape for seen in calls.values()
    ):
        return None
    order = loss.new_tensor(np.argsort(chunk), dtype=torch.long)
    counts = loss.new_tensor(lengths)[:, None, None]
    share = (torch.arange(shape[1], device=loss.device) < counts) / counts
    sizes = [len(lot) * policy.rows_per_prompt for lot in lots]
    tokens = [size * shape[1] for size in sizes]
    scale = loss.new_tensor([1 / len(lot) for lot in lots for _ in lot])
    scale = scale.repeat_interleave(policy.rows_per_prompt)[:, None, None]
    slopes = torch.autograd.grad(
        loss, [seen[0][1] for seen in calls.values()], materialize_grads=True
    )
    found, means = [], []
    for (module, ((x, output),)), slope in zip(calls.items(), slopes, strict=True):
        sides = [slope.index_select(0, order).mul_(scale), x.index_select(0, order)]
        left, right = sides if isinstance(module, nn.Linear) else sides[::-1]
        pairs = (
            left.flatten(0, 1).T.split_with_sizes(tokens, 1),
            right.flatten(0, 1).split_with_sizes(tokens),
        )
        found.append(list(map(torch.mm, *pairs)))
        means.append(
            share.bmm(output.detach())[:, 0].index_select(0, order).split_with_sizes(sizes)
        )
    return list(map(Response, zip(*found, strict=True), zip(*means, strict=True)))
