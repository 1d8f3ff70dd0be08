"""Rendering the HTML pages. They use no script and fetch nothing, so they work offline."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2

from optatlas.report.race import best, chart, has_race
from optatlas.report.wording import number

TRACKED_FILES = (
    "templates/base.html",
    "templates/result.html",
    "templates/comparison.html",
    "templates/style.css",
)
SIGNS = {"holds": "✓", "does not hold": "✗", "inconclusive": "?"}


def environment() -> jinja2.Environment:
    """The templates, in which all text is escaped."""
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters.update(number=number, span=span, cell=cell, flatten=flatten)
    found.filters.update(best=best, chart=chart, has_race=has_race, bracketed=bracketed)
    found.globals["signs"] = SIGNS
    return found


def render(template: str, **values: Any) -> str:
    """Fill a template."""
    return environment().get_template(template).render(**values)


def span(interval: list[Any] | None) -> str:
    """An interval in words; nothing where it is a point or has no lower end."""
    if not interval or None in interval or float(interval[0]) == -math.inf:
        return ""
    low, high = map(number, interval)
    return "" if low == high else f"{low} to {high}"


def bracketed(figure: list[float]) -> str:
    """A value and the ends of its interval; nothing for no value."""
    value, *ends = figure
    interval = "" if math.isnan(ends[0]) else span(ends)
    return "" if math.isnan(value) else number(value) + f" [{interval}]" * bool(interval)


def cell(value: Any) -> str:
    """A value of a study's own table."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return number(value) if isinstance(value, float) or value is None else str(value)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings as the dotted keys and values that ``--set`` takes."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}{key}", text
