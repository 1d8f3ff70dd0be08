"""Charts of tuned runs and of worst-case rates."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.firstorder.feedback.rates import Setting, earlier_ef21_rate
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery


def practice(gallery: Gallery, curves: pd.DataFrame) -> None:
    curves = curves[curves["seed"] == curves["seed"].min()]
    problems = curves.loc[curves["metric"] == "gap", "problem"].unique()[:2]
    caption = "Left: each scheme at its tuned step. Right: the steps that reached the target."
    with panels(gallery, "practice", caption, 2 * len(problems)) as grid:
        for problem, left, right in zip(problems, grid[::2], grid[1::2], strict=True):
            for axes, metric, marker in ((left, "gap", None), (right, "rounds", "o")):
                rows = curves[(curves["problem"] == problem) & (curves["metric"] == metric)]
                if len(rows):
                    sns.lineplot(
                        **gallery.by_method(rows), x="x", y="value", marker=marker, ax=axes
                    )
                    axes.set(xscale="log", yscale="log")
            left.set(title=problem, xlabel="bytes sent by a worker", ylabel="relative gap")
            right.set(xlabel="step / certified step", ylabel="rounds")


def hooks(gallery: Gallery, runs: pd.DataFrame, target: float, speed: float) -> None:
    runs = runs[np.isfinite(runs["validation_loss"])]
    means = runs.groupby(["method", "x"])[["bytes", "seconds"]].transform("mean")
    runs = runs.assign(megabytes=means["bytes"] / 1e6, seconds=means["seconds"])
    caption = "Validation loss with each hook at its best rate: the mean and range over seeds."
    names = {"x": "step", "megabytes": "MB sent by a rank"}
    names["seconds"] = f"seconds at {speed:g} Mbit/s"
    with gallery.figure("hooks", caption, 1, 3, size=(4.6, 4.0), sharey=True) as grid:
        for axes, (x, name) in zip(grid, names.items(), strict=True):
            sns.lineplot(
                **gallery.by_method(runs),
                x=x,
                y="validation_loss",
                style="method",
                errorbar=("pi", 100),
                legend=x == "x",
                ax=axes,
            )
            axes.axhline(target, color=MUTED, linestyle="--", label="target")
            axes.set(xlabel=name, ylabel="validation loss", xscale="linear" if x == "x" else "log")
        grid[0].legend(title=None, fontsize=8)


def maps(gallery: Gallery, kappas: list[float], side: int, own: float | None = None) -> None:
    caption = (
        "Worst-case speed, as a share of uncompressed GD's best (the ratio of the rates' "
        "logarithms). Solid: the best step. Dashed: the edge of stability, past which it is blank."
    )
    errors, steps = np.linspace(0.01, 0.99, side), np.linspace(0.01, 2, side)
    with gallery.figure("maps", caption, len(kappas), 2, size=(4.6, 3.0)) as grid:
        cells = [(kappa, scheme) for kappa in kappas for scheme in ("ef", "cgd")]
        for axes, (kappa, scheme) in zip(grid, cells, strict=True):
            settings = [Setting(scheme, 1 / kappa, 1, eps) for eps in errors]
            found = np.array([setting.rate(steps) for setting in settings]).T
            best = np.log(max(Setting("gd", 1 / kappa, 1, 0).best_rate, 1e-4))
            speed = np.where(found < 1, np.log(found) / best, np.nan)
            image = axes.pcolormesh(errors, steps, speed, vmin=0, vmax=1, rasterized=True)
            axes.plot(errors, [setting.best_step for setting in settings], color="#d55e00")
            axes.plot(errors, [setting.stability_limit for setting in settings], "--", color=INK)
            if own is not None:
                axes.axvline(own, color=MUTED, linestyle=":", label="your eps")
                axes.legend()
            name = "EF and EF21" if scheme == "ef" else "CGD"
            axes.set(title=f"{name}, L / mu = {kappa:.3g}", xlabel="eps", ylabel="step x L")
            axes.grid(False)
        grid[0].figure.colorbar(image, ax=grid, label="speed", aspect=15 * len(kappas))


def rates(
    gallery: Gallery, curves: pd.DataFrame, metrics: pd.DataFrame, kappas: list[float]
) -> None:
    hooks = metrics[metrics["metric"].isin(["test_loss", "bytes_per_step"])]
    caption = (
        "Left: the best rate by formula (lines) and by the SDP (dots); EF21's line hides EF's. "
        "Next: V on data (solid) and on a worst case with the same rate (dashed)."
        + (" Right: hooks on two processes, with their range over seeds." if len(hooks) else "")
    )
    with gallery.figure("rates", caption, 1, 2 + bool(len(hooks)), size=(4.8, 4.0)) as grid:
        errors = np.linspace(0, 0.99, 100)
        for kappa in kappas:
            for scheme in ("ef", "ef21", "cgd"):
                settings = [Setting(scheme, 1 / kappa, 1, eps) for eps in errors]
                grid[0].plot(errors, [s.best_rate for s in settings], color=gallery.colour(scheme))
            label = "earlier bound for EF21" if kappa == kappas[0] else None
            grid[0].plot(
                errors, list(map(earlier_ef21_rate, settings)), ":", color=MUTED, label=label
            )
            grid[0].annotate(f"κ = {kappa:g}", (0.03, settings[0].best_rate), fontsize=8, va="top")
        dots = gallery.by_method(curves[curves["metric"] == "sdp"])
        sns.scatterplot(**dots, x="x", y="value", style="method", ax=grid[0], zorder=3)
        grid[0].set(xlabel="eps", ylabel="rate")
        rows = curves[(curves["metric"] == "lyapunov") & (curves["seed"] == curves["seed"].min())]
        if len(rows):
            sns.lineplot(**gallery.by_method(rows), x="x", y="value", ax=grid[1])
        for method, own in rows.groupby("method"):
            rate = metrics.query("metric == 'rate' and method == @method")["value"].iloc[0]
            grid[1].plot(own["x"], rate ** own["x"], "--", color=gallery.colour(str(method)))
        grid[1].set(yscale="log", xlabel="round", ylabel="V / first V")
        for axes in grid[:2]:
            if axes.get_legend():
                axes.legend(title=None, fontsize=8)
        if len(hooks):
            table = hooks.pivot_table(
                "value", ["method", "seed"], "metric", sort=False
            ).reset_index()
            table["hook"] = table["method"] + (table["bytes_per_step"] / 1e3).map(
                " ({:.1f} kB)".format
            )
            sns.barplot(
                table, y="hook", x="test_loss", errorbar=("pi", 100), color="#9db8cc", ax=grid[2]
            )
            grid[2].set(xlabel="test loss (nats)", ylabel="hook (sent in a step)")
