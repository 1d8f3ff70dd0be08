"""A search along a line whose scale is not known."""

import math
from collections.abc import Callable

from optatlas.numerics.differences import UNDEFINED

_RISES = 4


def lowest_along(
    value: Callable[[float], float],
    level: float,
    shortest: float,
    longest: float,
    *,
    ratio: float = 4,
) -> tuple[float, float]:
    """The best step of either sign and its value; 0 and ``level`` if none is lower than that.

    Steps grow from ``shortest`` until the value climbs steadily, which rounding does not make it.
    """
    best = 0.0, level
    for sign in (1, -1):
        step, rises, before, least = shortest, 0, math.inf, level
        while rises < _RISES and step < ratio * longest:
            try:
                now = value(signed := sign * min(step, longest))
            except UNDEFINED:
                break
            if not math.isfinite(now):
                break
            if now < best[1]:
                best = signed, now
            least = min(least, now)
            rises = rises + 1 if now - least > 1.5 * (before - least) > 0 else 0
            step, before = ratio * step, now
    return best
