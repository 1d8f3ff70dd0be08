"""Gloo ranks on this machine's loopback."""

import contextvars
import logging
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import torch
from torch import distributed

from optatlas.core.errors import InputError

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
        folder, home = Path(name), sys.modules.get(getattr(work, "__module__", ""))
        if home and not home.__name__.startswith("optatlas."):  # a new process may not find it
            cloudpickle.register_pickle_by_value(home)
            stack.callback(cloudpickle.unregister_pickle_by_value, home)
        for rank in range(1, count):
            _start(stack, lambda rank=rank: _other(work, folder, rank, count))  # type: ignore[misc]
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


def _start(stack: ExitStack, job: Callable[[], Any]) -> None:
    """Forking saves importing torch, where it is safe."""
    if sys.platform != "linux" or torch.accelerator.is_available() or not _fork_has_autograd():
        command = [sys.executable, "-c", _START, *sys.path]
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        stack.callback(process.kill)
        assert process.stdin
        cloudpickle.dump(job, process.stdin)
        process.stdin.close()
    else:
        (child := multiprocessing.get_context("fork").Process(target=job)).start()
        stack.callback(child.join)
        stack.callback(child.kill)


def _fork_has_autograd() -> bool:
    """Where torch knows of any other device, a backward pass fails in a child forked after one."""
    if (pid := os.fork()) == 0:
        try:
            with torch.enable_grad():
                torch.ones((), requires_grad=True).backward()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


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
