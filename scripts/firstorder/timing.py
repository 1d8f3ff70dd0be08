"""Timing two things whose ratio is near 1."""

import time
from collections.abc import Callable


def paired_seconds(
    ours: Callable[[], object], theirs: Callable[[], object], repeats: int
) -> tuple[float, float]:
    """The least CPU time of each. They take turns, so that a busy spell slows both."""

    def once(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    first, second = zip(*[(once(ours), once(theirs)) for _ in range(repeats)], strict=True)
    return min(first), min(second)
