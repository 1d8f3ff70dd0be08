"""Methods without trials: Langevin noise, and L-BFGS and Adam after a small jitter."""

from collections.abc import Iterable

import torch

from optatlas.core.checkpoints import Loop
from optatlas.transport.flows.perturbed import sized
from optatlas.transport.flows.walk import Walk, isotropic_noise

WARM_STEPS = 30
ADAM_RATES, ADAM_PILOT_STEPS = (0.01, 0.03, 0.1, 0.3), 40


def langevin(walk: Walk) -> None:
    """Independent noise at every step, cooling as 1 / steps."""
    for step in Loop(walk.settings.steps, "step", walk=walk):
        walk.kick(sized(walk, isotropic_noise(walk)) / (1 + step / 10))
        walk.descend()
        if walk.settled() or walk.unbounded:
            return


def lbfgs(walk: Walk) -> None:
    """SciPy's L-BFGS with a strong Wolfe line search, after a few steps of the flow."""
    if not walk.settings.steps:
        return
    walk.kick(sized(walk, isotropic_noise(walk)), "perturbation")
    # Started on a saddle, its line search throws particles out to where F is flat.
    while walk.steps < min(WARM_STEPS, walk.settings.steps - 1) and not walk.unbounded:
        walk.descend()
    walk.quasi_newton(
        walk.settings.steps - walk.steps, lambda: walk.settled() or walk.at.norm <= 1e-6 * walk.eps
    )


def adam(walk: Walk) -> None:
    """Adam, at the best of four rates on pilot runs that are not counted."""
    if not walk.settings.steps:
        return
    walk.kick(sized(walk, isotropic_noise(walk)), "perturbation")

    def pilot(rate: float) -> float:
        twin = Walk(walk.function, walk.at.x, walk.settings)
        _adam_steps(twin, rate, range(ADAM_PILOT_STEPS))
        return twin.at.loss

    _adam_steps(walk, min(ADAM_RATES, key=pilot), range(walk.settings.steps))


def _adam_steps(walk: Walk, rate: float, steps: Iterable[int]) -> None:
    x = walk.at.x.clone()
    optimiser = torch.optim.Adam([x], eps=1e-8 * walk.unit / walk.length)
    for step in steps:
        optimiser.param_groups[0]["lr"] = rate * walk.length / (1 + step / 200)
        x.grad = walk.at.field
        optimiser.step()
        walk.steps += 1
        if (point := walk.evaluate(x.clone())) is None:
            return
        walk.go(point)
        if walk.settled() or walk.unbounded:
            return
