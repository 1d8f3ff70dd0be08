"""The standings of a ``summary.json`` as the pages show them: the best tool, and a dot chart."""

import math
from collections.abc import Mapping
from typing import Any

LOG_SPAN = 30
"""Positive figures that span more than this factor go on a log scale."""


def best(summary: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The best tool and the next. A result with no standings has only its outcome to go by."""
    if "best" in summary or summary["outcome"] == "not compared":
        return summary.get("best")
    names = [summary.get(f"{role}_label", summary.get(role)) for role in ("method", "baseline")]
    first, second = names[::-1] if summary["outcome"] == "worse" else names
    return {"label": first, "next": second, "clear": summary["outcome"] in ("better", "worse")}


def has_race(summary: Mapping[str, Any]) -> bool:
    """Whether it ranks several methods."""
    return len(summary.get("standings", {}).get("rows", ())) > 1


def chart(summary: Mapping[str, Any], most: int) -> dict[str, Any]:
    """The first ``most`` methods, among them the result's own, placed on an axis from 0 to 100."""
    every = summary["standings"]["rows"]
    later = [row for row in every[most:] if row["method"] == summary["method"]]
    rows = every[: most - len(later)] + later
    values = [value for row in rows if math.isfinite(value := _float(row["value"]))] or [0.0]
    log = min(values) > 0 and max(values) > LOG_SPAN * min(values)

    def scaled(value: float) -> float:
        return (math.log(value) if value > 0 else -math.inf) if log else value

    start, end = scaled(min(values)), scaled(max(values))
    ends = [scaled(_float(x)) for row in rows for x in row["interval"]]
    # Intervals widen the axis, so that a lead within the noise looks as small as it is.
    reach = 3 * (end - start) or math.inf
    ends = [min(max(x, start - reach), end + reach) for x in ends if math.isfinite(x)]
    start, end = min([start, *ends]), max([end, *ends])

    def place(value: Any, unknown: float | None) -> float | None:
        if not math.isfinite(number := _float(value)):
            return unknown
        share = (scaled(number) - start) / (end - start) if end > start else 0.5
        return round(100 * min(max(share, 0), 1), 1)

    placed = []
    for row in rows:
        at = place(row["value"], None)
        low, high = (place(x, at) for x in row["interval"])
        placed.append(row | {"at": at, "low": low, "high": high})
    return {"rows": placed, "log": log, "more": len(every) - len(rows)}


def _float(value: Any) -> float:
    return math.nan if value is None else float(value)
