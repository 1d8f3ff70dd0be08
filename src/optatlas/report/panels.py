"""Figures of several panels, and curves with bands."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import seaborn as sns

from optatlas.report.theme import Gallery


@contextmanager
def panels(
    gallery: Gallery,
    name: str,
    caption: str,
    count: int,
    columns: int = 2,
    size: tuple[float, float] | None = None,
) -> Iterator[list[Any]]:
    """``count`` panels in rows, with one legend for all below them."""
    columns = min(columns, count)
    size = size or ((6.4, 4.2) if count == 1 else (4.8, 3.3))
    with gallery.figure(name, caption, math.ceil(count / columns), columns, size=size) as grid:
        yield grid[:count]
        entries: dict[str, Any] = {}
        for axes in grid[:count]:
            entries |= {
                text: key for key, text in zip(*axes.get_legend_handles_labels(), strict=True)
            }
            if axes.get_legend():
                axes.get_legend().remove()
        for axes in grid[count:]:
            axes.remove()
        if entries:
            grid[0].figure.legend(
                entries.values(), entries, loc="outside lower center", ncols=2 + columns
            )


def bands(gallery: Gallery, axes: Any, summary: pd.DataFrame) -> None:
    """A line and a band for each method, from the columns x, value, low and high."""
    sns.lineplot(**gallery.by_method(summary), x="x", y="value", errorbar=None, ax=axes)
    for method, own in summary.groupby("method"):
        colour = gallery.colour(str(method))
        axes.fill_between(own["x"], own["low"], own["high"], color=colour, alpha=0.15, linewidth=0)


def quantiles(curves: pd.DataFrame, low: float, high: float) -> pd.DataFrame:
    """The median over seeds and two quantiles, as :func:`bands` takes them."""
    values = curves.groupby(["method", "x"])["value"]
    parts = {"value": values.median(), "low": values.quantile(low), "high": values.quantile(high)}
    return pd.DataFrame(parts).reset_index()
