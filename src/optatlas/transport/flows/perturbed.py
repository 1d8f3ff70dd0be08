"""The Wasserstein gradient flow, and the perturbations that take it off a saddle."""

import math
from collections.abc import Callable
from typing import Any

from torch import Tensor

from optatlas.core.checkpoints import Loop
from optatlas.numerics.certificate import INCONCLUSIVE, Certificate
from optatlas.numerics.rays import lowest_along
from optatlas.transport.flows.curvature import Hessian, Parts
from optatlas.transport.flows.scales import shed_stiff_gradient, tighten
from optatlas.transport.flows.walk import Point, Walk, isotropic_noise, norm

FINISH, UNEVEN = 0.01, 5.0


def hessian_noise(walk: Walk) -> Tensor:
    """√N H ζ: an exact sample of the Gaussian process whose covariance operator is H²."""
    x = walk.at.x
    copies = 2 if walk.of_a_measure else 1
    walk.spend(products=copies, gradients=copies)
    product = (
        Parts(walk.function, x).interaction if copies == 2 else Hessian(walk.function, x).product
    )
    return math.sqrt(len(x)) * walk.tensor(product(walk.rng.standard_normal(x.numel())))


def sized(walk: Walk, noise: Tensor) -> Tensor:
    """The perturbation that the settings make of a sample."""
    if not walk.settings.rescale_noise:
        return walk.settings.noise * noise
    size = norm(noise)
    return noise * (walk.settings.noise * walk.length / size) if size else noise


def way_down(walk: Walk, found: Certificate) -> Tensor | None:
    """The best move along any negative curvature, if F falls enough to matter."""
    at, doubted = walk.at, found.verdict == INCONCLUSIVE
    directions = [walk.tensor(found.direction)] * (doubted or found.least_eigenvalue < 0)
    if doubted:  # the values may show what the Hessian cannot
        directions.append((noise := isotropic_noise(walk)) / float(noise.norm()))
    needed = 0 if found.least_eigenvalue <= -0.45 * walk.delta and not doubted else walk.gain
    for direction in directions:

        def value(size: float, along: Tensor = direction) -> float:
            return walk.value(at.x + size * walk.length * along)

        size, loss = lowest_along(value, at.loss, 2.0**-10, 2.0**50, ratio=2)
        if at.loss - loss > needed:
            return size * walk.length * direction
    return None


def leave_saddle(walk: Walk) -> bool:
    """Move along the full Hessian's least eigenvector, if it curves down, while that helps."""
    # Half the tolerance, since the certificate calls -delta / 2 a saddle. That certificate
    # examines the last point afresh, so this look need not be as sure.
    found = Hessian(walk.function, walk.at.x).certify(
        walk.eps, walk.delta / 2, failure_probability=1e-3, sharpen=False
    )
    walk.spend(products=found.hessian_products, gradients=1)
    if (move := way_down(walk, found)) is not None:
        walk.kick(move, "eigenvector")
    return move is not None


def finish(walk: Walk) -> None:
    """Go on by L-BFGS where a stiff direction has hidden a soft one, which the flow would crawl."""
    while walk.steps < walk.settings.steps and tighten(walk, UNEVEN):
        while (left := walk.settings.steps - walk.steps) > 0 and not walk.unbounded:
            before = walk.at.loss
            walk.quasi_newton(left, lambda: walk.at.norm <= FINISH * walk.eps)
            walk.steps += 1
            if walk.at.norm > walk.eps:
                shed_stiff_gradient(walk)
            if walk.at.norm > walk.eps and walk.at.loss < before:
                continue  # its line search broke down, so start it afresh
            if not leave_saddle(walk):
                break


def flow(walk: Walk, noise: Callable[[Walk], Tensor] | None, *, escape: bool = False) -> None:
    """Descend; where the gradient is small, try ``noise``, and undo it if F falls too little.

    That ends the run, unless ``escape`` is set and the point turns out to be a saddle.
    """
    trial: dict[str, Any] = {}

    def undone() -> bool:
        stored = Point(*trial.pop("stored"))
        if failed := stored.loss - walk.at.loss < walk.gain:
            walk.go(stored, "rollback")
            trial["worth_another"] = stored.loss - walk.gain
        return failed

    for _ in Loop(walk.settings.steps, "step", walk=walk, trial=trial):
        if walk.at.norm <= walk.eps and "stored" not in trial:
            if noise and walk.at.loss < trial.get("worth_another", math.inf):
                trial.update(stored=walk.at, ends=walk.steps + walk.settings.trial_steps)
                walk.kick(sized(walk, noise(walk)), "perturbation")
            elif not (escape and leave_saddle(walk)):
                return
        moved = walk.descend()
        if "stored" in trial and (walk.steps >= trial["ends"] or not moved):
            if undone() and not (escape and leave_saddle(walk)):
                return
        elif walk.unbounded or (not moved and walk.at.norm > walk.eps):
            return
    if "stored" in trial:
        undone()


def pwgf(walk: Walk) -> None:
    """Hessian-guided noise, then the least eigenvector where that fails at a saddle.

    Args:
        walk: The run, which ``minimise`` makes. It is moved in place.
    """
    flow(walk, hessian_noise, escape=True)
    finish(walk)


def pwgf_paper(walk: Walk) -> None:
    """Hessian-guided noise alone, as published.

    Args:
        walk: The run, which ``minimise`` makes. It is moved in place.
    """
    flow(walk, hessian_noise)


def isotropic(walk: Walk) -> None:
    """The same trigger and norm, with independent noise."""
    flow(walk, isotropic_noise)


def plain(walk: Walk) -> None:
    """No perturbation."""
    flow(walk, None)


def eigenvector(walk: Walk) -> None:
    """No noise: only the least eigenvector."""
    flow(walk, None, escape=True)
    finish(walk)
