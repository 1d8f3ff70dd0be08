"""Process-wide settings that make jobs cheap. Only entry points use them, never the library."""

import atexit
import ctypes
import gc
import os
import platform
import signal

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def collect_less() -> None:
    """For a program's entry point. Importing torch or seaborn makes millions of objects that
    never die, and scanning them for cycles, then and at exit, is a third of a short job's time."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)


class Terminated(KeyboardInterrupt):
    """The process got SIGTERM."""


def interrupt_on_signals() -> None:
    """Raise on SIGTERM as on Ctrl-C, once, so that temporary files are removed on the way out."""

    def interrupt(number: int, _: object) -> None:
        for later in (signal.SIGINT, signal.SIGTERM):
            signal.signal(later, signal.SIG_IGN)
        raise Terminated if number == signal.SIGTERM else KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def keep_freed_memory() -> None:
    """Let glibc keep up to 128 MiB that was freed. A training step would otherwise hand its
    arrays back to the system, and the next would take a page fault for every 4 kB of them."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 128 << 20)
