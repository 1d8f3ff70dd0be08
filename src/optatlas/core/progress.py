"""Progress of long loops, as occasional log lines: they suit a terminal and a cluster's log."""

import logging
import time
from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("optatlas.progress")
FIRST_SECONDS, MAX_SECONDS = 5.0, 60.0


def duration(seconds: float) -> str:
    """Spell a time span in the unit that suits it."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def track(
    items: Collection[T],
    label: str,
    *,
    skipped: int = 0,
    figures: Mapping[str, float] | None = None,
) -> Iterator[T]:
    """Yield ``items``, logging the count, the time left and ``figures`` as they then stand.
    ``skipped`` were done earlier."""
    start = time.monotonic()
    due = FIRST_SECONDS
    for done, item in enumerate(items, 1):
        yield item
        spent = time.monotonic() - start
        if spent >= due and done < len(items):
            left = duration(spent / done * (len(items) - done))
            shown = "".join(f", {name} {value:.4g}" for name, value in (figures or {}).items())
            log.info(
                "%s %d/%d%s, %s left", label, skipped + done, skipped + len(items), shown, left
            )
            due = spent + min(spent, MAX_SECONDS)
