"""Draw the figures of a benchmark or a case."""

import numpy as np
import seaborn as sns

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menu_files import load_menu
from optatlas.auctions.menus import Menu
from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.theme import INK, MUTED, Gallery
from scripts.auctions.comparison import payments, ranking


def main(step: Step) -> None:
    gallery = Gallery(step.public, step.labels)
    tests = {job.problem: Buyers.load(job / "test.npz") for job in step.inputs("generate")}
    problem = next(iter(tests))
    trained = {job.method: job for job in reversed(step.inputs("train", problem=problem))}
    menus = {name: load_menu(job / f"menu-{job.seeds[0]}.json") for name, job in trained.items()}
    revenue(gallery, step, tests)
    prices(gallery, menus, tests[problem], problem)
    learning(gallery, step, problem)


def revenue(gallery: Gallery, step: Step, tests: dict[str, Buyers]) -> None:
    caption = "Revenue on held-out buyers, with 95% intervals. No menu can pass the mean best bid."
    columns = min(2, len(tests))
    with gallery.figure("revenue", caption, -(-len(tests) // columns), columns) as panels:
        for axes, (problem, test) in zip(panels, tests.items(), strict=False):
            methods = ranking(step, problem)
            found = [mean_interval(payments(step, problem, method)) for method in methods]
            labels = [gallery.label(method) for method in methods]
            sns.barplot(
                x=[e.value for e in found],
                y=labels,
                hue=labels,
                palette=gallery.palette,
                saturation=1,
                ax=axes,
            )
            halves = [np.nan_to_num(e.high - e.value, posinf=0) for e in found]
            axes.errorbar([e.value for e in found], labels, xerr=halves, fmt="none", ecolor=INK)
            axes.axvline(
                test.best_values().mean(), color=MUTED, linestyle="--", label="mean best bid"
            )
            axes.set(title=problem, xlabel="revenue a buyer")
            axes.legend(loc="lower right", frameon=True)


def prices(gallery: Gallery, menus: dict[str, Menu], test: Buyers, problem: str) -> None:
    caption = "Each offer's price against its expected size, over the held-out bids (first seed)."
    with gallery.figure("prices", caption) as (axes,):
        sizes = test.bundles.sum(1)
        axes.scatter(
            sizes[:3000], test.values[:3000], s=5, color="#c9d0d7", label="bids", rasterized=True
        )
        for method, menu in reversed(menus.items()):
            style = {"color": gallery.colour(method), "label": gallery.label(method)}
            if menu.rule:
                counts = np.arange(len(menu.items) + 1)
                axes.plot(counts, menu.rule.by_size + counts * menu.rule.per_item.mean(), **style)
            else:
                expected = (menu.probabilities * menu.bundles.sum(2)).sum(1)
                axes.scatter(expected, menu.prices, s=16, **style)
        axes.set(title=problem, xlabel="items in the bundle", ylabel="price or bid")
        axes.legend(loc="upper left")


def learning(gallery: Gallery, step: Step, problem: str) -> None:
    curves = step.curves()
    curves = curves[(curves["problem"] == problem) & (curves["x_name"] == "step")]
    if curves.empty:
        return
    caption = "Revenue on validation buyers during training: the mean and range over seeds."
    with gallery.figure("learning", caption) as (axes,):
        sns.lineplot(**gallery.by_method(curves), x="x", y="value", errorbar=("pi", 100), ax=axes)
        axes.set(title=problem, xlabel="step", ylabel="revenue a buyer", xscale="log")
        axes.legend(title=None)
