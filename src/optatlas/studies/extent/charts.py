"""Figures of clouds with their kernels and shapes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from optatlas.report.theme import COLOURS, INK, MUTED, Gallery

DOTS = {"color": "#aab3bc", "s": 4, "linewidths": 0, "rasterized": True}


def _frame(axes: Any, title: str, names: Sequence[str]) -> None:
    axes.set(title=title, xlabel=names[0], ylabel=names[1])
    axes.set_aspect("equal", adjustable="datalim")
    axes.locator_params(nbins=4)


def _swap(axes: Any, projection: str) -> Any:
    figure, place = axes.figure, axes.get_subplotspec()
    axes.remove()
    return figure.add_subplot(place, projection=projection)


def kernel(gallery: Gallery, pictures: Mapping[str, Any], names: Sequence[str]) -> None:
    caption = (
        "A cloud with its hull, and a kernel with its own, in the first two coordinates; and the "
        "width error along each direction of that plane."
    )
    with gallery.figure("kernel", caption, 1, 2, size=(4.8, 4.4)) as (left, right):
        method, first = next(iter(pictures.items()))
        colour, right = gallery.colour(method), _swap(right, "polar")
        left.scatter(*first["points"].T, **DOTS)
        left.plot(*first["hull"].T, color=INK, linewidth=0.8, label="hull")
        left.plot(*first["kernel_hull"].T, color=colour, linewidth=1, linestyle="--")
        left.scatter(*first["kernel"].T, color=colour, s=18, zorder=3)
        _frame(left, "Kernel", names)
        for name, picture in pictures.items():
            angles = np.linspace(0, 2 * np.pi, len(picture["errors"]), endpoint=False)
            style = {"color": gallery.colour(name), "label": gallery.label(name), "linewidth": 1}
            right.plot(angles, 100 * picture["errors"], **style)
        right.set(title="Width error (%)", xticks=np.arange(4) * np.pi / 2)
        right.yaxis.set_major_locator(MaxNLocator(3))
        left.figure.legend(loc="outside lower center", ncols=4)


def exact_shapes(gallery: Gallery, picture: Any) -> None:
    caption = "The least enclosing shapes, seen in the first two coordinates."
    with gallery.figure("shapes", caption, size=(5.6, 5.0)) as (axes,):
        axes.scatter(*picture["points"].T, **DOTS)
        for kind, colour, dashes in zip(
            ("ball", "ellipsoid", "shell"), COLOURS[4:], "--:", strict=False
        ):
            axes.plot(*picture[kind].T, color=colour, linestyle=dashes, label=kind)
        _frame(axes, "Enclosing shapes", picture["names"])
        axes.figure.legend(loc="outside lower center", ncols=3)


def predicted_shapes(gallery: Gallery, pictures: Mapping[str, Any]) -> None:
    caption = (
        "Exact shapes, the raw output of encode-process-decode with the points that it misses, and "
        "its repair. Lifted onto a paraboloid, a shell's points lie between two parallel planes."
    )
    count = len(pictures) + ("shell" in pictures)
    with gallery.figure("shapes", caption, 1, count, size=(3.8, 4.0)) as grid:
        colour = gallery.colour("frozen")
        for axes, (kind, picture) in zip(grid, pictures.items(), strict=False):
            axes.scatter(*picture["points"].T, color=MUTED, s=8)
            missed = picture["points"][picture["outside"]]
            axes.scatter(
                *missed.T, color=COLOURS[4], marker="x", s=24, label="outside the raw shape"
            )
            axes.plot(*picture["exact"].T, color=INK, linewidth=1, label="exact")
            axes.plot(*picture["raw"].T, color=colour, linestyle=":", label="raw")
            axes.plot(*picture["repaired"].T, color=colour, label="repaired")
            _frame(axes, kind, ["x", "y"])
        grid[0].figure.legend(
            *grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=4
        )
        if "shell" in pictures:
            axes = _swap(grid[-1], "3d")
            for part, style in (("points", "."), ("exact", "-")):
                xy = pictures["shell"][part]
                axes.plot(*xy.T, (xy**2).sum(axis=1), style, color=INK if style == "-" else MUTED)
            axes.set(title="shell, lifted", xlabel="x", ylabel="y", zlabel="x² + y²")
            axes.view_init(elev=8)
            axes.locator_params(nbins=3)
            axes.set_box_aspect(None, zoom=0.85)
