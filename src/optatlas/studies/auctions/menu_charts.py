"""Pictures of single menus, which are given best first."""

import numpy as np
from matplotlib.colors import ListedColormap

from optatlas.auctions.buyers import AdditiveBuyers, Buyers
from optatlas.auctions.menus import Menu
from optatlas.report.theme import INK, MUTED, Gallery


def prices(gallery: Gallery, menus: dict[str, Menu], test: Buyers) -> None:
    caption = "The three best menus over the held-out bids. A price rule is drawn at its mean."
    with gallery.figure("prices", caption) as (axes,):
        bundles, values = (part[:3000] for part in test.packages())
        axes.scatter(bundles.sum(1), values, s=5, color="#c9d0d7", label="bids", rasterized=True)
        for method, menu in list(menus.items())[:3]:
            style = {"color": gallery.colour(method), "label": gallery.label(method)}
            if menu.rule:
                counts = np.arange(bundles.sum(1).max() + 1)
                axes.plot(
                    counts, menu.rule.by_size[counts] + counts * menu.rule.per_item.mean(), **style
                )
            else:
                expected = (menu.probabilities * menu.bundles.sum(2)).sum(1)
                axes.scatter(expected, menu.prices, s=14, alpha=0.8, **style)
        axes.set(xlabel="items in the bundle", ylabel="price or bid")
        axes.legend(loc="upper left")


def offer_map(gallery: Gallery, menus: dict[str, Menu], test: Buyers) -> None:
    method = next((name for name, menu in menus.items() if len(menu.prices) > 1), None)
    if method is None:
        return
    menu = menus[method].keep(np.argsort(menus[method].prices))
    taken, rows = menu.sell(test).offers, np.arange(len(menu.prices))
    caption = f"The list of {gallery.label(method)}, cheapest offer first. Dark items are in."
    layout = {"sharey": True, "width_ratios": (3, 1, 1)}
    with gallery.figure("offers", caption, 1, 3, size=(2.2, 4.0), **layout) as panels:
        items, price, share = panels
        chances = np.einsum("kd,kdm->km", menu.probabilities, menu.bundles)
        items.imshow(chances, cmap="Greys", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        items.set(xlabel="item", ylabel="offer")
        items.grid(visible=False)
        price.barh(rows, menu.prices, 1, color=gallery.colour(method), linewidth=0)
        price.set(xlabel="price")
        takers = 100 * np.bincount(taken[taken >= 0], minlength=len(rows)) / len(test)
        share.barh(rows, takers, 1, color=MUTED, linewidth=0)
        share.set(xlabel="% of buyers")


def two_items(gallery: Gallery, menus: dict[str, Menu], test: Buyers, *, uniform: bool) -> None:
    method = "bundleflow" if "bundleflow" in menus else next(iter(menus))
    top = test.values.max()
    axis = np.linspace(0, top, 200)
    sales = menus[method].sell(
        AdditiveBuyers(test.items, np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2))
    )
    gets = np.einsum("nd,ndm->nm", sales.probabilities, sales.bundles).round() @ [1, 2]
    caption = f"What a buyer of two items takes from {gallery.label(method)}."
    if uniform:
        caption += " Dashes: the known optimum for uniform values (Manelli and Vincent)."
    with gallery.figure("two-items", caption, size=(5.4, 4.2)) as (axes,):
        colours = ListedColormap(["#f2f4f6", "#bcd9ec", "#f6dcab", "#a9d8c5"])
        extent = (0, top, 0, top)
        image = axes.imshow(
            gets.reshape(200, 200),
            cmap=colours,
            vmin=-0.5,
            vmax=3.5,
            origin="lower",
            extent=extent,
            interpolation="nearest",
        )
        bar = axes.figure.colorbar(image, ticks=range(4))
        bar.set_ticklabels(["nothing", *(f"item {name}" for name in test.items), "both"])
        if uniform:
            one, edge = 2 / 3, (2 - np.sqrt(2)) / 3
            for x, y in (
                ([0, edge, one, one], [one, one, edge, 0]),
                ([edge] * 2, [one, 1]),
                ([one, 1], [edge] * 2),
            ):
                axes.plot(x, y, "--", color=INK)
        axes.set(xlabel=f"value of item {test.items[0]}", ylabel=f"value of item {test.items[1]}")
        axes.grid(visible=False)


def flow_paths(gallery: Gallery, paths: np.ndarray) -> None:
    caption = (
        "The flow for two items, from rings to dots. An item is in if its coordinate ends past 0.5."
    )
    with gallery.figure("flow", caption, size=(5.4, 4.2)) as (axes,):
        axes.plot(paths[..., 0], paths[..., 1], color=MUTED, linewidth=0.7)
        axes.scatter(*paths[0].T, s=14, facecolors="white", edgecolors=MUTED, zorder=3)
        axes.scatter(*paths[-1].T, s=14, color=gallery.colour("bundleflow"), zorder=3)
        axes.axhline(0.5, color=INK, linestyle="--")
        axes.axvline(0.5, color=INK, linestyle="--")
        axes.set(xlabel="coordinate of item 0", ylabel="coordinate of item 1")
