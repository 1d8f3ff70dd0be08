"""Figures of one benchmark model's samples."""

import numpy as np

from optatlas.diffusion.pictures import contact_sheet
from optatlas.diffusion.thresholds import FLOOR
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.rods import charts
from optatlas.studies.rods.pooled import Pool

SHOWN = ("rods", "two_pass")
PAIRS_OF_A_KIND = 4


def draw(gallery: Gallery, pool: Pool, number: int) -> None:
    own, suffix = pool.trials[0].arrays, f"_{number + 1}" if number else ""
    methods = [name for name in SHOWN if name in pool.methods] or pool.methods[:1]
    if "fields" not in own:
        pairs(gallery, f"pairs{suffix}", pool, methods[0])
        return
    caption = f"The test samples of the first model of {pool.problem}, before and after."
    with panels(gallery, f"samples{suffix}", caption, 1 + len(methods), 3) as grid:
        for axes, name in zip(grid, ["", *methods], strict=True):
            x, after = (own[f"{key}_{name}" if name else key] for key in ("x", "bad"))
            charts.scatter(axes, x, charts.outcomes(own["bad"], after), ["x", "y"])
            axes.set(title=gallery.label(name or "euler"))
    field(gallery, f"field{suffix}", own)


def field(gallery: Gallery, name: str, own: dict[str, np.ndarray]) -> None:
    caption = (
        "The curvature index before, at the start of and inside the window, with the last four "
        "steps of clean (white) and hallucinating (red) trajectories up to that noise level."
    )
    reach = [own["axis"][0], own["axis"][-1]] * 2
    with gallery.figure(name, caption, 1, 3, size=(4.3, 3.7)) as grid:
        for axes, values, step in zip(grid, own["fields"], own["field_steps"], strict=True):
            logs = np.log10(np.maximum(values, FLOOR))
            low = np.quantile(logs, 0.05)
            image = axes.imshow(logs, origin="lower", extent=reach, vmin=low, cmap="mako")
            axes.figure.colorbar(image, label="log₁₀ H", shrink=0.8)
            for bad, colour in ((False, "white"), (True, charts.BAD)):
                paths = own["paths"][own["paths_bad"] == bad, max(step - 4, 0) : step + 1]
                axes.plot(paths[..., 0].T, paths[..., 1].T, color=colour, linewidth=0.9)
                axes.scatter(*paths[:, -1].T, color=colour, s=12, zorder=3, linewidths=0)
            axes.set(title=f"σ = {own['sigmas'][step]:.2g}", xlim=reach[:2], ylim=reach[:2])
            axes.set(xlabel="x", ylabel="y")
            axes.grid(False)


def pairs(gallery: Gallery, name: str, pool: Pool, method: str) -> None:
    plain, steered = pool["x"], pool[f"x_{method}"]
    kinds = charts.outcomes(pool["bad"], pool[f"bad_{method}"])
    order = np.argsort(-np.abs(steered - plain).sum((1, 2, 3)), kind="stable")
    rows = np.concatenate([order[kinds[order] == kind][:PAIRS_OF_A_KIND] for kind in charts.KINDS])
    sheet = contact_sheet(plain[rows], steered[rows], kinds[rows].tolist(), [False] * len(rows))
    caption = (
        f"{pool.problem}: Euler, {gallery.label(method)} and their difference, for the samples of "
        "each outcome that changed most."
    )
    charts.show(gallery, name, caption, sheet)
