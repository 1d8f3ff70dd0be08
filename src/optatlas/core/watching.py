"""Watching a run: progress lines where nobody has set up logging, and TensorBoard events."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from optatlas.core.errors import require
from optatlas.core.progress import log

_folder: ContextVar[Path | None] = ContextVar("events", default=None)


@contextmanager
def watching(
    progress: bool = True, tensorboard: str | PathLike[str] | None = None
) -> Iterator[bool]:
    """Show what the loops in this block report.

    Args:
        progress: Whether to show progress lines. They go to the standard error stream, unless
            logging is already set up to show them.
        tensorboard: A folder for TensorBoard events, in which each loop's label names a run.
            None keeps the folder of an enclosing block.

    Yields:
        Whether this block prints the lines itself.
    """
    with ExitStack() as undo:
        if tensorboard is not None:
            require("tensorboard", "tensorboard")
            undo.callback(_folder.reset, _folder.set(Path(tensorboard)))
        undo.callback(log.setLevel, log.level)
        # A level on this logger itself is a choice, by the user or by an enclosing block.
        if prints := progress and not log.level and not log.isEnabledFor(logging.INFO):
            undo.callback(setattr, log, "propagate", log.propagate)
            undo.callback(log.removeHandler, handler := logging.StreamHandler())
            log.addHandler(handler)
            log.setLevel(logging.INFO)
            log.propagate = False
        elif not progress:
            log.setLevel(logging.WARNING)
        yield prints


class Events:
    """One run's TensorBoard events. Outside :func:`watching` with a folder it writes nothing."""

    def __init__(self, label: str) -> None:
        folder, name = _folder.get(), quote(label, safe=" ,=[]").strip(".") or "run"
        self._folder = folder / name if folder else None
        self._writer: Any = None

    def write(self, step: int, figures: Mapping[str, float]) -> None:
        """Add figures. What an earlier attempt wrote from this step on is superseded."""
        if self._folder is None:
            return
        if self._writer is None:
            kind = require("torch.utils.tensorboard", "tensorboard").SummaryWriter
            self._writer = kind(str(self._folder), purge_step=step, flush_secs=10)
        for name, value in figures.items():
            self._writer.add_scalar(name, value, step)

    def close(self) -> None:
        """Write out what is waiting."""
        if self._writer is not None:
            self._writer.close()
            self._writer = None
