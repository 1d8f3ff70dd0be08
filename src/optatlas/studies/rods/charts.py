"""Panels that the benchmark's and the case's figures share."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from PIL.Image import Image

from optatlas.diffusion.scores import mean_auc, recall_at, share
from optatlas.report.theme import COLOURS, INK, MUTED, Gallery
from optatlas.studies.rods.pooled import DETECTORS

REFERENCE: dict[str, Any] = {"color": MUTED, "linestyle": ":", "linewidth": 1}
PALE, GOOD, BAD = "#aab4be", COLOURS[2], COLOURS[4]
KINDS = {
    "clean": PALE,
    "not flagged": PALE,
    "hallucinated": BAD,
    "flagged": BAD,
    "corrected": GOOD,
    "new failure": INK,
}
# A detector has the colour of the method that uses it.
_DETECTOR_COLOURS = dict(zip(DETECTORS, (*COLOURS[:2], INK, COLOURS[4], MUTED), strict=True))


def roc(axes: Any, scored: dict[str, list[tuple[np.ndarray, np.ndarray]]]) -> None:
    rates = np.linspace(0, 1, 201)
    for name, models in scored.items():
        recalls = np.mean([recall_at(*pair, rates) for pair in models], axis=0)
        label = f"{DETECTORS[name]} ({mean_auc(models).value:.2f})"
        axes.plot(rates, recalls, color=_DETECTOR_COLOURS[name], label=label)
    axes.plot([0, 1], [0, 1], **REFERENCE)
    axes.set(xlabel="false-positive rate", ylabel="recall")
    axes.legend(loc="lower right", fontsize="small", frameon=True)


def profile(axes: Any, sigmas: np.ndarray, index: np.ndarray, kinds: np.ndarray) -> None:
    for kind in np.unique(kinds):
        low, middle, high = np.quantile(index[kinds == kind], [0.25, 0.5, 0.75], axis=0)
        axes.plot(sigmas, middle, ".-", color=KINDS[kind], label=kind)
        axes.fill_between(sigmas, low, high, color=KINDS[kind], alpha=0.25, linewidth=0)
    axes.set(xscale="log", yscale="log" if index.any() else "linear")
    axes.set(xlabel="noise level σ", ylabel="curvature index H")


def rate_point(
    axes: Any, x: float, flags: np.ndarray, marker: str, gallery: Gallery, method: str
) -> None:
    rate, colour = share(flags), gallery.colour(method)
    axes.vlines(x, 100 * rate.low, 100 * rate.high, color=colour, linewidth=1)
    axes.plot(x, 100 * rate.value, marker, color=colour, label=gallery.label(method))


def scatter(axes: Any, points: np.ndarray, kinds: np.ndarray, names: list[str]) -> None:
    """Points by kind, with the rarer kinds on top."""
    table = pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "kind": kinds})
    for kind in KINDS:
        if len(own := table[table["kind"] == kind]):
            style = {"color": KINDS[kind], "s": 7 if KINDS[kind] == PALE else 13, "linewidth": 0}
            sns.scatterplot(own, x="x", y="y", label=kind, ax=axes, **style)
    axes.set(xlabel=names[0], ylabel=names[1])


def outcomes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.array(["clean", "corrected", "new failure", "hallucinated"])[before + 2 * after]


def show(gallery: Gallery, name: str, caption: str, sheet: Image) -> None:
    with gallery.figure(name, caption, size=(sheet.width / 120, sheet.height / 120)) as (axes,):
        axes.imshow(sheet)
        axes.set_axis_off()
