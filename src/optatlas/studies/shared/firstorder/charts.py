"""Convergence curves whose runs were sampled at different points."""

from typing import Any

import numpy as np
import pandas as pd

from optatlas.report.panels import bands
from optatlas.report.theme import Gallery

GRID = 100


def convergence(
    gallery: Gallery, axes: Any, curves: pd.DataFrame, floor: float | None, **labels: Any
) -> None:
    """Each method's median and quartiles on log axes; a run that has ended keeps its last value.

    Values are cut off below at ``floor``. With None their axis is linear.
    """
    parts = []
    curves = curves[(curves["x"] > 0) & np.isfinite(curves["value"])]
    for method, own in curves.groupby("method"):
        grid = np.unique(np.geomspace(own["x"].min(), own["x"].max(), GRID))
        runs = [
            np.interp(np.log(grid), np.log(run["x"]), _scaled(run["value"], floor))
            for _, run in own.groupby(["problem", "seed"], dropna=False)
        ]
        levels = np.quantile(runs, [0.25, 0.5, 0.75], axis=0)
        low, value, high = levels if floor is None else np.exp(levels)
        parts.append(
            pd.DataFrame({"method": method, "x": grid, "value": value, "low": low, "high": high})
        )
        axes.plot(grid[-1], value[-1], "o", markersize=3, color=gallery.colour(str(method)))
    if parts:
        bands(gallery, axes, pd.concat(parts, ignore_index=True))
        axes.set(xscale="log", yscale="linear" if floor is None else "log")
    axes.set(**labels)


def _scaled(values: pd.Series, floor: float | None) -> Any:
    return values if floor is None else np.log(values.clip(lower=floor))
