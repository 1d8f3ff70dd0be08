"""Two gloo ranks on this machine's loopback."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from typing import TypeVar

from torch import distributed

T = TypeVar("T")


def on_two_ranks(work: Callable[[int], T]) -> T:
    """Call ``work(rank)`` here and in a fork, and return rank 0's result. For the CPU only."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:

        def run(rank: int) -> T:
            store = distributed.FileStore(f"{folder}/store", 2)  # type: ignore[attr-defined]
            distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
            try:
                result = work(rank)
                distributed.barrier()
                return result
            finally:
                distributed.destroy_process_group()

        other = multiprocessing.get_context("fork").Process(target=run, args=(1,))
        other.start()
        try:
            return run(0)
        finally:
            other.kill()
            other.join()
