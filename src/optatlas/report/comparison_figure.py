"""The figure of a sweep or a comparison."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from optatlas.report.panels import panels
from optatlas.report.race import LOG_SPAN
from optatlas.report.theme import Gallery

_MOST_PANELS = 6
_LONGEST_TICK, _LONGEST_LABEL = 28, 30


def draw(gallery: Gallery, table: pd.DataFrame, keys: pd.DataFrame, heading: str | None) -> None:
    """Each method's value against the first of ``keys``, with a panel for each value of the
    others, or else for each metric. ``table`` is indexed by the rows of ``keys``."""
    along, others = keys.iloc[:, 0], keys.iloc[:, 1:]
    parts = [(f"{key} = " + values) for key, values in others.items()]
    titles = pd.Series([", ".join(row) for row in zip(*parts, strict=True)] or "", keys.index)
    rows = table.assign(x=along[table.index], title=titles[table.index])
    # A score's one problem may be named after the very setting that varies.
    several = not heading or table["problem"].groupby(level=0).nunique().max() > 1
    rows["scale"] = rows["metric"] + (rows["problem"] if several else "")
    groups = list(rows.groupby(["title", "scale"], sort=False))
    caption = f"Each method against {along.name}."
    if (rows["low"] < rows["high"]).any():
        caption += " Bars are 95% intervals over seeds."
    if len(groups) > _MOST_PANELS:
        caption += f" These are the first {_MOST_PANELS} of {len(groups)} panels; see the table."
    if np.isposinf(rows["value"]).any():
        caption += " A triangle at the top marks an infinite value."
    shown, leading = [own for _, own in groups[:_MOST_PANELS]], dict[str, Any]()
    with panels(gallery, "comparison", caption, len(shown)) as grid:
        for axes, own in zip(grid, shown, strict=True):
            first = own.iloc[0]
            if _spans_decades(rows.loc[rows["scale"] == first["scale"], "value"]):
                axes.set_yscale("log")  # on each, for sharing does not carry the transform over
            if leading.setdefault(first["scale"], axes) is not axes:
                axes.sharey(leading[first["scale"]])
            _panel(gallery, axes, own, list(along.unique()))
            name = first["metric"].replace("_", " ") + f" ({first['unit']})" * bool(first["unit"])
            problem = first["problem"] if several and table["problem"].nunique() > 1 else ""
            title = ", ".join(filter(None, [problem, first["title"]]))
            axes.set(
                xlabel=along.name,
                ylabel=textwrap.fill(heading or name, _LONGEST_LABEL),
                title=title,
            )


def _panel(gallery: Gallery, axes: Any, rows: pd.DataFrame, levels: list[str]) -> None:
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
    numeric = bool(np.isfinite(numbers).all())
    places = dict(zip(levels, numbers if numeric else range(len(levels)), strict=True))
    methods = list(rows["method"].unique())
    for count, method in enumerate(methods):
        own = rows[rows["method"] == method].assign(x=lambda t: t["x"].map(places)).sort_values("x")
        shift = 0 if numeric else 0.6 * (count + 0.5) / len(methods) - 0.3
        colour, x = gallery.colour(method), own["x"] + shift
        label = "\u200b" + gallery.label(method)  # a legend leaves out "_name"
        axes.vlines(x, own["low"], own["high"], color=colour, alpha=0.5)
        axes.plot(x, own["value"], "o-" if numeric else "o", color=colour, label=label)
        if len(endless := x[np.isposinf(own["value"])]):
            at_top = {"transform": axes.get_xaxis_transform(), "clip_on": False}
            axes.plot(endless, [1] * len(endless), "^", color=colour, **at_top)
    if numeric and _spans_decades(numbers):
        axes.set_xscale("log")
        axes.minorticks_off()
    if not numeric or len(levels) <= 8:
        short = [t if len(t) <= _LONGEST_TICK else "…" + t[1 - _LONGEST_TICK :] for t in levels]
        slant = {"rotation": 25, "ha": "right"} if len("".join(short)) > 45 else {}
        axes.set_xticks(list(places.values()), short, **slant)


def _spans_decades(values: pd.Series) -> bool:
    finite = values[np.isfinite(values)]
    return bool(len(finite) and finite.min() > 0 and finite.max() > LOG_SPAN * finite.min())
