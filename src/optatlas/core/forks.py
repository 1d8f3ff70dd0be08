"""Forking a process that has been at work."""

import gc
import os


def fork() -> int:
    """As ``os.fork``, but the child never collects its parent's garbage. Freeing an old process
    group or thread pool there would wait for ever for threads that were not copied."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        if not (child := os.fork()):
            gc.freeze()
        return child
    finally:
        if collecting:
            gc.enable()
