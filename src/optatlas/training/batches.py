"""Drawing a workload's batches, alike for every optimiser and after a resume."""

import copy
import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree

from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed

_END = object()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the CPU's global generators for a block, and then put them back as they were."""
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        torch.set_rng_state(states[2])


class Batches:
    """A source's batches, epoch after epoch. Its shuffling depends on the seed alone."""

    def __init__(self, source: Iterable[Any], seed: int, size: int = 1) -> None:
        self._source, self._seed, self._size = source, seed, size
        self._epoch: Iterator[Any] = iter(())
        self._step, self._held = -1, list[Any]()

    def of_step(self, step: int) -> list[Any]:
        """The ``size`` batches of a step. Steps only go forward; skipped ones are read past."""
        while self._step < step:
            self._step += 1
            with seeded(derive_seed(self._seed, "batches", self._step)):
                self._held = [self._next() for _ in range(self._size)]
        return self._held

    def _next(self) -> Any:
        if (batch := next(self._epoch, _END)) is _END:
            self._epoch = iter(self._source)
            if (batch := next(self._epoch, _END)) is _END:
                raise InputError(
                    "train gives no batch; it may be empty, shorter than one batch with "
                    "drop_last, or readable only once"
                )
        return batch


def to_device(batch: Any, device: torch.device) -> Any:
    """Move whatever has a ``to`` method, also inside tuples, lists, dicts and dataclasses."""
    if device.type == "cpu":
        return batch
    return _pytree.tree_map(lambda x: _moved(x, device), batch)


def _moved(part: Any, device: torch.device) -> Any:
    if hasattr(part, "to"):
        return part.to(device)
    if hasattr(type(part), "__dataclass_fields__") and hasattr(part, "__dict__"):
        vars(part := copy.copy(part)).update(to_device(dict(vars(part)), device))
    return part


def examples_in(batch: Any) -> int:
    """The length of a batch's first tensor or array, or else of a list; 1 where it has none."""
    return _first_length(batch) or (len(batch) if isinstance(batch, list) else 0) or 1


def _first_length(batch: Any, depth: int = 3) -> int:
    for leaf in _pytree.tree_leaves(batch) if depth else ():
        if getattr(leaf, "ndim", 0):
            return len(leaf)
        # A tokenizer's output, a dataclass or any other holder of tensors.
        inner = dict(leaf) if isinstance(leaf, Mapping) else getattr(leaf, "__dict__", {})
        if found := _first_length(dict(inner), depth - 1):
            return found
    return 0


def independent(source: Iterable[Any]) -> Iterable[Any]:
    """A source to read beside the given one. Persistent workers would share one iterator."""
    if getattr(source, "persistent_workers", False):
        vars(source := copy.copy(source))["_iterator"] = None
    return source
