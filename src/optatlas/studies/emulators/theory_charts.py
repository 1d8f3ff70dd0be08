"""Figures of the closed forms."""

import numpy as np

from optatlas.emulators.theory import Advection, Poisson
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.emulators.theory_verdicts import EQUATIONS, POINTS, WAVES, ratio_map


def closed_forms(gallery: Gallery) -> None:
    caption = (
        "|ξ| of the linear ansatz after one step. Blue beats the scheme that it was fitted to; "
        "the line is |ξ| = 1, and in hatched regions the ansatz is unstable."
    )
    modes = WAVES / POINTS
    with gallery.figure("closed_forms", caption, 1, 3, size=(4.0, 3.7)) as grid:
        for axes, (title, equation) in zip(grid, EQUATIONS.values(), strict=True):
            ratios = np.log10(np.clip(ratio_map(equation), 1e-3, 1e3)).T
            image = axes.pcolormesh(
                modes, modes, ratios, cmap="RdBu_r", vmin=-1, vmax=1, rasterized=True
            )
            axes.contour(modes, modes, ratios, [0], colors=INK, linewidths=1)
            if not isinstance(equation, Poisson):  # it is not iterated, so it cannot blow up
                growth = np.abs([equation.ansatz(equation.fit(psi), modes) for psi in modes]).T
                hatch = axes.contourf(modes, modes, growth, [1, 1e9], colors="none", hatches=["//"])
                hatch.set(edgecolor=MUTED, linewidth=0)
            axes.set(title=title, xlabel="training mode ψ", ylabel="tested mode φ")
        grid[0].figure.colorbar(image, ax=grid[-1], label="log₁₀ |ξ|", extend="both")


def scheme_errors(gallery: Gallery) -> None:
    caption = "One step of each advection scheme at γ₁ = −0.9, against the exact solution."
    equation, modes = Advection(-0.9), WAVES / POINTS
    exact = equation.multiplier("exact", modes)
    lines = {
        ("Implicit upwind", INK, "--"): equation.multiplier("implicit", modes),
        ("Explicit upwind", MUTED, ":"): equation.multiplier("explicit", modes),
        (
            "Ansatz fitted to implicit upwind at ψ = 0.01",
            gallery.colour("stencil"),
            "-",
        ): equation.ansatz(equation.fit(0.01), modes),
    }
    with panels(gallery, "schemes", caption, 2, size=(5.0, 3.6)) as (magnitude, phase):
        for (label, colour, dashes), multiplier in lines.items():
            look = {"label": label, "color": colour, "linestyle": dashes}
            magnitude.plot(modes, np.abs(multiplier) - 1, **look)
            phase.plot(modes, np.angle(multiplier / exact), **look)
        magnitude.set(xlabel="mode φ", ylabel="magnitude error")
        phase.set(xlabel="mode φ", ylabel="phase error (rad)")
