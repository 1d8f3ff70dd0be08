"""Charts of errors against steps, costs and the swept settings."""

import numpy as np
import pandas as pd

from optatlas.core.intervals import median_quartiles
from optatlas.report.panels import panels
from optatlas.report.theme import INK, Gallery
from optatlas.studies.emulators.chart_styles import METRIC_NAMES, style
from optatlas.studies.emulators.comparison import Results

LARGEST_XI = 2.0
KNOBS = {
    "picard": "Picard iterations of the coarse solver",
    "horizon": "steps in a training trajectory",
    "unroll": "unrolled steps",
}


def against_steps(
    gallery: Gallery, results: Results, curves: pd.DataFrame, metric: str, caption: str
) -> None:
    with panels(gallery, metric, caption, len(results.main)) as all_axes:
        for axes, problem in zip(all_axes, results.main, strict=True):
            rows = curves[(curves["problem"] == problem) & (curves["metric"] == metric)]
            for method, own in rows.groupby("method", sort=False):
                if metric == "xi" and method in ("persistence", "zero"):
                    continue
                found = {x: median_quartiles(seeds) for x, seeds in own.groupby("x")["value"]}
                # A diverged run leaves the panel at the top.
                value, low, high = np.minimum(
                    [[e.value, e.low, e.high] for e in found.values()], 1e9
                ).T
                look = style(gallery, results, str(method))
                axes.plot(list(found), value, marker="o" if len(found) < 4 else None, **look)
                if own["seed"].nunique() > 1:
                    axes.fill_between(list(found), low, high, color=look["color"], alpha=0.18, lw=0)
            axes.set(title=problem, xlabel="step")
            axes.xaxis.get_major_locator().set_params(integer=True)
            if rows["x"].max() > 200:
                axes.set_xscale("log")
            if metric == "xi":
                least = rows.loc[np.isfinite(rows["value"])].groupby("method")["value"].median()
                trained = least.reindex(results.trained(problem)).min()
                top = max(LARGEST_XI, 2 * trained) if np.isfinite(trained) else LARGEST_XI
                axes.set(ylabel="superiority ratio ξ", ylim=(0, top))
            elif (positive := rows["value"][rows["value"].between(1e-12, 10)]).size:
                axes.set(yscale="log", ylim=(positive.min() / 1.5, positive.max() * 1.5))
                axes.set_ylabel(METRIC_NAMES[results.data[problem].metric])


def costs(gallery: Gallery, results: Results) -> None:
    caption = "Error against cost (medians). The dotted line is the reference solver's cost."
    with panels(gallery, "cost", caption, len(results.main)) as all_axes:
        for axes, problem in zip(all_axes, results.main, strict=True):
            for method in results.ranking(problem):
                cost, xi = (results.values(problem, method, key) for key in ("step_cost", "xi_10"))
                if len(cost) and len(xi):
                    look = style(gallery, results, method) | {"linestyle": "none", "markersize": 9}
                    marker = {"coarse": "s", "better_solver": "D"}.get(method, "o")
                    axes.plot(np.median(cost), np.median(xi), marker=marker, **look)
            axes.axvline(results.values(problem, "reference", "step_cost")[0], color=INK, ls=":")
            axes.set(title=problem, xscale="log", yscale="log", ylabel="ξ at step 10")
            axes.set_xlabel("CPU µs for one step of one state")


def sweeps(gallery: Gallery, results: Results) -> None:
    found = [
        (name, knob) for name in results.main for knob in KNOBS if results.variations(name, knob)
    ]
    if not found:
        return
    caption = "Where superiority ends: ξ at step 10, median and quartiles, as one thing changes."
    with panels(gallery, "regimes", caption, len(found), columns=3, size=(4.2, 3.6)) as all_axes:
        for axes, (problem, knob) in zip(all_axes, found, strict=True):
            varied = results.variations(problem, knob)
            method = results.trained(next(iter(varied)))[0]
            names = {"plain": problem} | {
                str(d.about["variation"]["value"]): n for n, d in varied.items()
            }
            xi = [
                median_quartiles(results.values(name, method, "xi_10")) for name in names.values()
            ]
            bars = np.nan_to_num([[e.value - e.low, e.high - e.value] for e in xi], posinf=0).T
            look = style(gallery, results, method)
            axes.errorbar(list(names), [e.value for e in xi], bars, marker="o", capsize=3, **look)
            axes.axhline(1, **style(gallery, results, "coarse"))
            axes.set(title=problem, xlabel=KNOBS[knob], ylabel="ξ at step 10", ylim=(0, None))
