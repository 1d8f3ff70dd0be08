"""Claims, and verdicts computed from intervals."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from optatlas.report.wording import number

if TYPE_CHECKING:  # the Snakefile imports this module, and need not wait for scipy
    from optatlas.core.intervals import Estimate

Verdict = Literal["holds", "does not hold", "inconclusive"]
Source = Literal["paper", "ours", "user"]
VERDICTS: tuple[Verdict, ...] = ("holds", "does not hold", "inconclusive")


@dataclass(frozen=True)
class Claim:
    """One entry of ``claims.json``. It speaks of this implementation at this size."""

    id: str
    statement: str
    source: Source
    value: float | None
    interval: tuple[float, float] | None
    threshold: float | tuple[float, float] | None
    verdict: Verdict
    reason: str


def judge(
    id: str,
    statement: str,
    source: Source,
    estimate: "Estimate",
    *,
    at_least: float = -math.inf,
    at_most: float = math.inf,
    samples: str = "seeds",
    note: str = "",
) -> Claim:
    """Hold a claim if the whole interval meets its bounds, and fail it if none of it does.

    Args:
        id: A stable name.
        statement: The claim, as a sentence.
        source: Whose claim it is.
        estimate: What was measured.
        at_least: The lower bound, if any.
        at_most: The upper bound, if any.
        samples: What the interval is taken over; an inconclusive verdict asks for more of them.
        note: A sentence to add to the reason.
    """
    bounds = [bound for bound in (at_least, at_most) if math.isfinite(bound)]
    if not bounds:
        raise ValueError(f"claim {id} needs at_least or at_most")
    threshold = (at_least, at_most) if len(bounds) == 2 else bounds[0]
    if len(bounds) == 2:
        need = f"between {number(at_least)} and {number(at_most)}"
    else:
        need = f"at {'least' if math.isfinite(at_least) else 'most'} {number(bounds[0])}"
    if math.isnan(estimate.value):
        return untested(id, statement, source, f"It could not be measured in this run. {note}")
    low, high = estimate.low, estimate.high
    found = f"Measured {number(estimate.value)}"
    if low < high and math.isfinite(low):
        found += f" ({number(low)} to {number(high)} over {estimate.count} {samples})"
    reason = f"{found}; it must be {need}."
    verdict: Verdict
    if at_least <= low and high <= at_most:
        verdict = "holds"
    elif high < at_least or low > at_most:
        verdict = "does not hold"
    else:
        verdict = "inconclusive"
        reason += f" {_remedy(estimate, bounds, samples)}"
    reason = f"{reason} {note}".strip()
    return Claim(id, statement, source, estimate.value, (low, high), threshold, verdict, reason)


def _remedy(estimate: "Estimate", bounds: list[float], samples: str) -> str:
    """How many samples would shrink the interval clear of the nearest bound."""
    half = (estimate.high - estimate.low) / 2
    if not math.isfinite(half):
        return f"There is no bounded interval: run {max(3, 2 * estimate.count)} {samples} or more."
    gap = min(abs(estimate.value - bound) for bound in bounds)
    factor = min(max((half / gap) ** 2 if gap else math.inf, 2), 100)
    count = f"{'over' if factor == 100 else 'about'} {math.ceil(estimate.count * factor)}"
    return f"The interval spans the threshold: {count} {samples}, or a larger size, may decide it."


def untested(id: str, statement: str, source: Source, reason: str) -> Claim:
    """A claim that this run cannot test; ``reason`` names the size or setting that would."""
    return Claim(id, statement, source, None, None, None, "inconclusive", reason.strip())
