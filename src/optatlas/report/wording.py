"""Numbers for people to read."""

import math
from typing import Any


def number(value: float | str | None) -> str:
    """Three significant digits, or all the digits of a large count."""
    value = math.nan if value is None else float(value)
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 100 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0.0:.3g}"


def headline(summary: dict[str, Any]) -> str:
    """A result's figure, sentence and warnings, for a terminal."""
    top = summary["headline"]
    figure = f"{top['label']}: {number(top['value'])} {top['unit']}".strip()
    lines = [
        f"{summary['study']} ({summary['name']}{summary.get('variant', '')}) - {figure}",
        summary["sentence"],
    ]
    return "\n  ".join([*lines, *(f"warning: {warning}" for warning in summary["warnings"])])
