"""Charts of scores, convergence and optics."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.core.intervals import mean_interval
from optatlas.lithography.optics import Kernels
from optatlas.report.theme import INK, MUTED, Gallery

PUBLISHED = {  # mean L2 and band on the ten ICCAD-2013 clips, from each project's repository
    "SimpleILT": (33850, 44713),
    "CurvMulti": (26941, 43417),
    "CurvyILT": (26017, 38612),
}
_CONTEST_CLEAR_FIELD = 0.951537


def is_contest(names: list[str], kernels: Kernels) -> bool:
    """Whether these are the ten contest clips under the contest's kernels."""
    clear = (np.abs(kernels.focus[:, kernels.radius, kernels.radius]) ** 2).sum()
    ten = sorted(names) == sorted(f"M1_test{number}.glp" for number in range(1, 11))
    return ten and abs(clear - _CONTEST_CLEAR_FIELD) < 1e-5


def trade_offs(gallery: Gallery, tables: Mapping[str, pd.DataFrame], contest: bool) -> None:
    caption = "Print error against shots and the process band: means, with 95% intervals of L2."
    with gallery.figure(
        "trade_offs", caption, len(tables), 2, size=(6, 4.2), sharey="row"
    ) as panels:
        for row, (problem, table) in enumerate(tables.items()):
            shots, band = panels[2 * row : 2 * row + 2]
            for method, own in table.groupby("method", sort=False):
                l2 = mean_interval(own.groupby("layout")["l2"].mean() / 1e3)
                half = min(np.nan_to_num(l2.high - l2.value, posinf=0), 0.9 * l2.value)
                style = {"color": gallery.colour(str(method)), "label": gallery.label(str(method))}
                for axes, x in ((shots, own["shots"].mean()), (band, own["pvb"].mean() / 1e3)):
                    axes.errorbar(x, l2.value, half, fmt="o", elinewidth=0.8, **style)
            for name, (error, width) in PUBLISHED.items() if contest and problem == "files" else ():
                band.plot(width / 1e3, error / 1e3, "*", color=INK)
                band.annotate(
                    name, (width / 1e3, error / 1e3), (5, 2), textcoords="offset points", fontsize=8
                )
            shots.set(
                title=problem, xlabel="shots", ylabel="L2 (1,000 nm²)", xscale="log", yscale="log"
            )
            band.set(xlabel="process band (1,000 nm²)")
        panels[1].legend(loc="upper left", bbox_to_anchor=(1, 1))


def convergence(gallery: Gallery, attempts: pd.DataFrame) -> None:
    caption = (
        "Refinement from each start, at growing budgets: the mean over "
        "clips, and the range over seeds. Times include the network's passes but not its training."
    )
    means = attempts.groupby(["method", "seed", "steps"], as_index=False).mean()
    means["seconds"] = means.groupby(["method", "steps"])["seconds"].transform("mean")
    means[["l2", "cost"]] /= 1e3
    with gallery.figure("convergence", caption, 1, 2, size=(5.6, 4)) as panels:
        for axes, metric, name in zip(
            panels, ("l2", "cost"), ("L2", "L2 + weighted band"), strict=True
        ):
            sns.lineplot(
                **gallery.by_method(means),
                x="seconds",
                y=metric,
                marker="o",
                errorbar=("pi", 100),
                legend=metric == "cost",
                ax=axes,
            )
            axes.set(xlabel="seconds a clip", ylabel=f"{name} (1,000 nm²)", xscale="log")
        panels[1].legend(title=None)


def process_windows(gallery: Gallery, found: Mapping[str, dict]) -> None:
    caption = (
        "The share of EPE sites that print within 15 nm, by dose and focus. Dots mark where all do."
    )
    with gallery.figure(
        "process_window", caption, 1, len(found), size=(5.4, 3), sharey=True
    ) as panels:
        for axes, (method, detail) in zip(panels, found.items(), strict=True):
            doses, planes, shares = (
                np.array(detail["window"][key]) for key in ("doses", "planes", "shares")
            )
            mesh = axes.pcolormesh(doses, np.arange(len(planes)), 100 * shares, vmin=0, vmax=100)
            rows, columns = np.nonzero(shares == 1)
            axes.plot(doses[columns], rows, ".", color=INK)
            axes.set_yticks(range(len(planes)), planes)
            axes.set(title=gallery.label(method), xlabel="dose")
        panels[0].set(ylabel="focus")
        panels[0].figure.colorbar(mesh, ax=panels, label="sites in tolerance (%)")


def optics(gallery: Gallery, kernels: Kernels, source: Path) -> None:
    caption = "The source where it is known, the strongest kernels in focus, and all weights."
    shown, reach = (
        kernels.focus[: 2 if source.exists() else 3],
        1e3 * (kernels.radius + 0.5) / kernels.window,
    )
    with gallery.figure(
        "optics", caption, 1, len(shown) + source.exists() + 1, size=(3.1, 3)
    ) as panels:
        *maps, weights = panels
        if source.exists():
            with np.load(source) as stored:
                sigma, axes = float(stored["sigma"]), maps.pop(0)
                axes.imshow(stored["source"], origin="lower", extent=(-sigma, sigma) * 2)
            axes.set(title="source", xlabel="σ")
        for number, (axes, kernel) in enumerate(zip(maps, shown, strict=True), 1):
            axes.imshow(np.abs(kernel), origin="lower", extent=(-reach, reach) * 2)
            axes.set(title=f"|kernel {number}|", xlabel="frequency (1/µm)")
        for axes in panels[:-1]:
            axes.grid(False)
        for stack, name, colour in (
            (kernels.focus, "in focus", INK),
            (kernels.defocus, "defocused", MUTED),
        ):
            values = (np.abs(stack) ** 2).sum((1, 2))
            weights.plot(
                np.arange(len(values)) + 1,
                values,
                ".-" if colour == INK else "--",
                color=colour,
                label=name,
            )
        weights.set(title="weights", xlabel="kernel", yscale="log")
        weights.legend()
