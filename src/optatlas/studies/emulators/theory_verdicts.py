"""The claims about the closed forms."""

from collections.abc import Iterator

import numpy as np

from optatlas.core.intervals import exact
from optatlas.emulators.theory import Advection, Diffusion, Linear, Poisson, fit_simulated
from optatlas.report.claims import Claim, judge

POINTS = 100
WAVES = np.arange(1, POINTS // 2)
EQUATIONS: dict[str, tuple[str, Linear]] = {
    "advection": ("Advection, γ₁ = −3", Advection(-3.0)),
    "diffusion": ("Diffusion, γ₂ = 3", Diffusion(3.0)),
    "poisson": ("Poisson, 10 Jacobi sweeps", Poisson(10)),
}


def ratio_map(equation: Linear) -> np.ndarray:
    """|ξ| after one step, [training mode, tested mode]."""
    return np.abs([equation.ratio(wave / POINTS, WAVES / POINTS) for wave in WAVES])


def theory_claims() -> Iterator[Claim]:
    above = WAVES[:, None] < WAVES
    for name, (title, equation) in EQUATIONS.items():
        ratios = ratio_map(equation)
        higher, lower = ((ratios[side] < 1 - 1e-9).mean() for side in (above, above.T))
        yield judge(
            f"theory_{name}",
            f"{title}: an ansatz fitted to the coarse scheme at one mode beats it at another.",
            "paper",
            exact(np.nanmin(ratios[above | above.T])),
            at_most=1 - 1e-9,
            note=f"That is the least |ξ| on {POINTS} points. It is below 1 for {higher:.0%} of the "
            f"pairs with φ > ψ, and {lower:.0%} of those with φ < ψ.",
        )
    gaps = [
        np.abs(fit_simulated(equation, wave, POINTS) - equation.fit(wave / POINTS)).max()
        for _, equation in EQUATIONS.values()
        for wave in (1, 5, 10)
    ]
    statement = "Kernels fitted to simulated waves reproduce the closed forms' θ."
    yield judge("theory_fit", statement, "paper", exact(max(gaps)), at_most=1e-8)
