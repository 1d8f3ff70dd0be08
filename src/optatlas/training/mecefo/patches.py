"""Replacing modules' forward passes for a while, and again when a checkpoint repeats them."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

Forward = Callable[..., Any]
_MOST_SPANS = 1024
_torch: Any = torch


def _put_back(module: nn.Module, forward: Forward | None) -> None:
    if forward is None:
        del module.forward
    else:
        module.forward = forward


@contextmanager
def patched(forwards: Mapping[Any, Forward]) -> Iterator[None]:
    """In this block each module has the given ``forward``."""
    before = {module: vars(module).get("forward") for module in forwards}
    for module, forward in forwards.items():
        module.forward = forward
    try:
        yield
    finally:
        for module, own in before.items():
            _put_back(module, own)


@dataclass
class _Span:
    """The autograd nodes, by their numbers, that were made while a wrapper was on."""

    wrapper: Forward
    start: int
    recording: bool
    end: float = math.inf
    awaited: int = 0
    """How many of the calls that were made in it a checkpoint has yet to repeat."""


class Switch:
    """A module's ``forward``, which calls ``wrapper(forward, ...)`` between :meth:`on` and
    :meth:`off`.

    Gradient checkpointing repeats a call during the backward pass, when the switch may be off. The
    number of the node that asks for the repeat tells which way the first call went. So a switch
    stays on a checkpointed module, and passes other calls through.
    """

    def __init__(self, module: nn.Module) -> None:
        self._module, self._own = module, vars(module).get("forward")
        self._spans = deque[_Span](maxlen=_MOST_SPANS)
        self._open: list[_Span] = []

    @classmethod
    def on(cls, module: nn.Module, wrapper: Forward) -> "Switch":
        """Turn on the module's switch, which is made if it has none."""
        switch = found if isinstance(found := vars(module).get("forward"), cls) else cls(module)
        module.forward = switch
        span = _Span(wrapper, _torch.autograd._get_sequence_nr(), torch.is_grad_enabled())
        kept = [other for other in switch._spans if other.awaited or other.end == math.inf]
        switch._spans = deque([*kept, span], _MOST_SPANS)
        switch._open.append(span)
        return switch

    def off(self) -> None:
        """Undo the last :meth:`on`."""
        self._open.pop().end = _torch.autograd._get_sequence_nr()
        if not self._open and not any(span.awaited for span in self._spans):
            _put_back(self._module, self._own)

    @classmethod
    def remove_all(cls, model: nn.Module) -> None:
        """Take out the switches that stayed. Another thread numbers its nodes afresh."""
        for module in model.modules():
            if isinstance(switch := vars(module).get("forward"), cls):
                _put_back(module, switch._own)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The module's forward pass, or a checkpoint's repeat of one."""
        forward = self._own or type(self._module).forward.__get__(self._module)
        if node := _torch._C._current_autograd_node():
            number = node._sequence_nr()
            span = next((s for s in reversed(self._spans) if s.start <= number < s.end), None)
            if span:
                span.awaited = max(0, span.awaited - 1)
        elif span := self._open[-1] if self._open else None:
            # One kind of checkpoint runs without gradients, and the other hooks what is saved.
            hooked = _torch._C._autograd._top_saved_tensors_default_hooks(False)
            span.awaited += span.recording and (bool(hooked) or not torch.is_grad_enabled())
        return span.wrapper(forward, *args, **kwargs) if span else forward(*args, **kwargs)
