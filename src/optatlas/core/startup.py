"""Making short-lived processes cheap."""

import atexit
import gc


def collect_less() -> None:
    """For a program's entry point. Importing torch or seaborn makes millions of objects that
    never die, and scanning them for cycles, then and at exit, is a third of a short job's time."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
