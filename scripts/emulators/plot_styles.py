"""What the study's figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from optatlas.report.theme import INK, MUTED, Gallery
from scripts.emulators.comparison import Results

METRIC_NAMES = {"rmse": "RMSE", "nrmse": "relative error (nRMSE)", "vrmse": "VRMSE"}
LINES = {
    "coarse": (INK, "--"),
    "better_solver": (INK, "-."),
    "reference": (INK, "-"),
    "persistence": (MUTED, ":"),
    "zero": ("#aab3bc", (0, (5, 4))),
}


def style(gallery: Gallery, results: Results, method: str) -> dict[str, Any]:
    """Methods have colours; solvers and trivial baselines have dashes."""
    colour, dashes = LINES.get(method, (gallery.colour(method), "-"))
    return {"color": colour, "linestyle": dashes, "label": results.labels[method]}


@contextmanager
def panels(
    gallery: Gallery,
    name: str,
    caption: str,
    count: int,
    columns: int = 2,
    size: tuple[float, float] = (6.0, 4.2),
) -> Iterator[list[Any]]:
    """``count`` axes over one legend."""
    columns = min(columns, count)
    with gallery.figure(name, caption, -(-count // columns), columns, size=size) as grid:
        for spare in grid[count:]:
            spare.remove()
        yield grid[:count]
        entries: dict[str, Any] = {}
        for axes in grid[:count]:
            handles, labels = axes.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        if entries:
            legend = {"loc": "outside lower center", "ncols": 3 if columns == 1 else 6}
            grid[0].figure.legend(entries.values(), entries.keys(), **legend)
