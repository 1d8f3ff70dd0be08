"""What the study's figures share."""

from typing import Any

from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.emulators.comparison import Results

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
