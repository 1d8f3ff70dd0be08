"""Loops that survive a kill.

A method writes ``for step in Loop(steps, "label", model=model, optimiser=optimiser, rng=rng)``.
Inside :func:`checkpointing` such a loop saves its state now and then, and resumes from it;
elsewhere it only reports progress. So no method takes a path or knows where it runs.
"""

import itertools
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optatlas.core.progress import track
from optatlas.core.snapshots import capture, device_of, load_tree, restore, save_tree
from optatlas.core.watching import Events

log = logging.getLogger(__name__)


@dataclass
class _Store:
    folder: Path
    every: float
    numbers: Iterator[int] = field(default_factory=itertools.count)


_store: ContextVar[_Store | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpointing(folder: Path, every: float = 30.0) -> Iterator[None]:
    """Save the loops run in this block under ``folder``, about every ``every`` seconds.

    Loops are told apart by their order, so a folder belongs to one computation with one set of
    settings. Only outermost loops are saved.

    Args:
        folder: Where the checkpoints go. Loops resume from those that are there.
        every: Seconds between checkpoints.

    Yields:
        Nothing. Each :class:`Loop` in the block finds the folder itself.
    """
    token = _store.set(_Store(folder, every))
    try:
        yield
    finally:
        _store.reset(token)


class Loop:
    """``range(steps)`` with progress, a clock, and checkpoints of the named ``state``.

    The state must hold all that the body changes: objects with ``state_dict``, random
    generators, tensors, arrays, lists and dicts. Each is restored in place. Torch's global
    generator is saved too.

    Args:
        steps: How many steps to take.
        label: Names the loop in progress lines. A checkpoint with another label or count is
            ignored.
        state: What to save and restore, by name.

    Attributes:
        history: For each name given to :meth:`report`, the steps done and the value then.
    """

    def __init__(self, steps: int, label: str, **state: Any) -> None:
        self.steps, self.label, self.state = steps, label, state
        self._counted = 0.0
        self._since: float | None = None
        self.history: dict[str, list[tuple[int, float]]] = {}
        self._done, self._latest, self._events = 0, dict[str, float](), Events(label)

    def report(self, **figures: float) -> None:
        """Note figures of the current step, for progress lines, ``history`` and TensorBoard.

        Args:
            figures: Numbers by name, such as ``loss``.
        """
        figures = {name: float(value) for name, value in figures.items()}
        self._latest.update(figures)
        for name, value in figures.items():
            self.history.setdefault(name, []).append((self._done, value))
        self._events.write(self._done, figures)

    @property
    def seconds(self) -> float:
        """Time spent in the body so far, before a resume too, pauses aside."""
        return self._counted + (0.0 if self._since is None else time.perf_counter() - self._since)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, for evaluation that is no part of the method."""
        self._counted, self._since = self.seconds, None
        try:
            yield
        finally:
            self._since = time.perf_counter()

    def __iter__(self) -> Iterator[int]:
        store = _store.get()
        path = store.folder / f"{next(store.numbers)}.safetensors" if store else None
        start = self._resume(path) if path and path.exists() else 0
        saved = self._since = time.perf_counter()
        _store.set(None)  # an inner loop's number would depend on where this one resumed
        try:
            left = range(start, self.steps)
            for step in track(left, self.label, skipped=start, figures=self._latest):
                self._done = step + 1
                yield step
                if store and path:
                    # The last step is saved early, so that a later kill does not repeat the loop.
                    wait = store.every / 10 if step + 1 == self.steps else store.every
                    if time.perf_counter() - saved >= wait:
                        with self.paused():
                            self._save(path, step + 1)
                        saved = time.perf_counter()
        finally:
            self._counted, self._since = self.seconds, None
            _store.set(store)
            self._events.close()

    def _everything(self) -> dict[str, Any]:
        everything = dict(self.state)
        if torch := sys.modules.get("torch"):
            everything["torch.cpu"] = torch.default_generator
            if torch.cuda.is_initialized():
                everything["torch.cuda"] = torch.cuda.default_generators[
                    torch.cuda.current_device()
                ]
        return everything

    def _save(self, path: Path, done: int) -> None:
        state = {name: capture(thing) for name, thing in self._everything().items()}
        about = {"loop": [self.label, self.steps], "done": done, "seconds": self.seconds}
        save_tree(path, about | {"state": state, "history": self.history})

    def _resume(self, path: Path) -> int:
        saved = load_tree(path, device_of([capture(thing) for thing in self.state.values()]))
        if saved["loop"] != [self.label, self.steps]:
            return 0
        for name, thing in self._everything().items():
            if name in saved["state"]:
                restore(thing, saved["state"][name])
        self._counted, self.history = saved["seconds"], saved.get("history", {})
        log.info("%s resumes at step %d of %d", self.label, saved["done"], self.steps)
        return int(saved["done"])
