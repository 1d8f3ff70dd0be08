"""Gloo ranks on this machine's loopback."""

import contextvars
import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from torch import distributed

from optatlas.core.errors import InputError
from optatlas.core.forks import fork
from optatlas.training.forking import can_fork, pickled

T = TypeVar("T")

_START = "import sys, pickle; sys.path[:] = sys.argv[1:]; pickle.load(sys.stdin.buffer)()"


def on_two_ranks(work: Callable[[int], T]) -> T:
    """:func:`on_ranks`, for two."""
    return on_ranks(work, 2)


def on_ranks(work: Callable[[int], T], count: int) -> T:
    """Call ``work(rank)`` here as rank 0 and in further processes, and return rank 0's result.

    A fault in any rank is raised here. Loops in ``work`` are not checkpointed, since ranks
    would resume at different steps.
    """
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        for rank in range(1, count):
            _start(stack, partial(_other, work, folder, rank, count), work)
        try:
            return _run(work, folder, 0, count)
        except Exception:
            # The first fault is the cause. The others only saw their connection close.
            first = folder / "fault"
            rank_and_kind, _, message = first.read_text(errors="replace").partition("\n")
            failed, kind = rank_and_kind.split()
            if failed == "0":
                raise
            if kind == InputError.__name__:
                raise InputError(message) from None
            raise RuntimeError(f"rank {failed} raised {kind}: {message}") from None


def _start(stack: ExitStack, job: Callable[[], Any], work: Callable[[int], Any]) -> None:
    """Forking saves importing torch, where it is safe."""
    if not can_fork():
        command = [sys.executable, "-c", _START, *sys.path]
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        stack.callback(process.kill)
        assert process.stdin
        process.stdin.write(pickled(job, work))
        process.stdin.close()
    elif child := fork():
        stack.callback(os.waitpid, child, 0)
        stack.callback(os.kill, child, signal.SIGKILL)
    else:
        try:
            job()
        finally:
            os._exit(0)


def _other(work: Callable[[int], object], folder: Path, rank: int, count: int) -> None:
    logging.disable(logging.WARNING)  # rank 0 speaks for all
    try:
        _run(work, folder, rank, count)
    except Exception:
        sys.exit(1)


def _run(work: Callable[[int], T], folder: Path, rank: int, count: int) -> T:
    try:
        store = distributed.FileStore(str(folder / "store"), count)  # type: ignore[attr-defined]
        distributed.init_process_group("gloo", store=store, rank=rank, world_size=count)
        result = contextvars.Context().run(work, rank)
        distributed.barrier()
        return result
    except Exception as error:
        (own := folder / f"fault-{rank}").write_text(
            f"{rank} {type(error).__name__}\n{error}", errors="replace"
        )
        with suppress(FileExistsError):
            os.link(own, folder / "fault")
        raise
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()
