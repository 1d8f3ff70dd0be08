"""Is a point a local minimum or a saddle? A verdict from its gradient and Hessian products."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.numerics.lanczos import BASIS_BYTES, Lanczos, Product

Verdict = Literal["second-order stationary", "saddle", "not stationary", "inconclusive"]
STATIONARY: Verdict = "second-order stationary"
SADDLE: Verdict = "saddle"
NOT_STATIONARY: Verdict = "not stationary"
INCONCLUSIVE: Verdict = "inconclusive"

MAX_LISTED_DIRECTION = 10_000
_SETTLED = 1e-6


@dataclass(frozen=True)
class Certificate:
    """What is known about a point."""

    verdict: Verdict
    """Second-order stationary, saddle, not stationary or inconclusive."""
    reason: str
    """Why, in words."""
    loss: float
    """The value at the point."""
    gradient_norm: float
    """The Euclidean norm of the gradient there."""
    least_eigenvalue: float
    """The least curvature found, which bounds the Hessian's least eigenvalue from above."""
    residual: float
    """Some eigenvalue is this near to it."""
    direction: np.ndarray = field(repr=False)
    """A unit vector with that curvature, shaped like the gradient: at a saddle, the way down."""
    eps: float
    """The tolerance of that norm."""
    gamma: float
    """The tolerance of the curvature."""
    failure_probability: float
    """The most that the chance can be of passing a point with an eigenvalue below -gamma."""
    hessian_products: int
    """How many the test took."""
    warnings: tuple[str, ...] = ()
    """Reasons to doubt the Hessian, as sentences."""

    def save(self, path: Path, **more: Any) -> None:
        """Write JSON. A long direction goes to ``direction.npy`` beside it.

        Args:
            path: The file to write.
            more: Further keys.
        """
        content = vars(self) | more
        if self.direction.size > MAX_LISTED_DIRECTION:
            content["direction"] = "direction.npy"
            np.save(path.with_name("direction.npy"), self.direction)
        write_json(path, content)


def certify_products(
    loss: float,
    gradient: np.ndarray,
    product: Product,
    *,
    eps: float = 1e-3,
    gamma: float | None = None,
    failure_probability: float = 1e-6,
    max_products: int = 2000,
    seed: int | np.random.Generator = 0,
    memory: int = BASIS_BYTES,
    sharpen: bool = True,
    error: float = 0.0,
) -> Certificate:
    """Test whether |gradient| <= eps and the Hessian has no eigenvalue below -gamma.

    Lanczos runs from a Gaussian vector. A Ritz value of -gamma/2 or less proves negative
    curvature. A higher one proves nothing by itself, so the run goes on until an eigenvector
    below -gamma could hide only by being nearly orthogonal to the start, which has at most
    ``failure_probability``. If ``max_products`` steps come first, the verdict is inconclusive.
    So it is where rounding, which grows with the largest eigenvalue, could change it.

    Args:
        loss: The value at the point, for the record.
        gradient: The gradient there, of any shape.
        product: The Hessian times a flat vector.
        eps: The tolerance of the gradient's norm.
        gamma: The tolerance of the curvature; by default sqrt(eps).
        failure_probability: See above.
        max_products: The most Lanczos steps.
        seed: Of the start.
        memory: The most bytes to keep Lanczos vectors in.
        sharpen: Whether to refine the least eigenvalue of a point that has passed.
        error: A bound on the error of the products, beyond their rounding.
    """
    gamma = math.sqrt(max(eps, 0)) if gamma is None else gamma
    if not (eps > 0 and gamma > 0 and 0 < failure_probability < 1 and max_products >= 1):
        raise InputError(
            "eps, gamma and max_products must be positive, and failure_probability between 0 and 1"
        )
    norm = float(np.linalg.norm(gradient))
    if not math.isfinite(loss) or not math.isfinite(norm):
        raise InputError("the loss or its gradient is NaN or infinite at this point")
    run = Lanczos(product, np.random.default_rng(seed).standard_normal(gradient.size), memory)
    # A random unit vector's coordinate has a density below sqrt(d / 2 pi) near 0.
    unlikely = failure_probability * math.sqrt(math.pi / (2 * gradient.size))

    def falls(value: float) -> bool:
        return value <= -gamma / 2 and value + run.noise + error < 0

    def hidden(value: float) -> bool:
        return value - run.noise - error <= -gamma or value <= -gamma / 2

    def passes() -> bool:
        return run.exhausted or run.overlap_below(run.noise + error - gamma) <= unlikely

    decided = 0
    while run.steps < max_products:
        run.step()
        value, residual = run.ritz()
        known = norm > eps or hidden(value)
        decided = (decided or run.steps) if known or passes() else 0
        # Once the verdict is known, a bounded number of further steps sharpens the eigenvalue.
        settled = residual <= _SETTLED * max(abs(value), gamma) or run.steps >= decided + 30
        if run.exhausted or (decided and (settled or not (sharpen or known))):
            break
    least = run.pair()
    found = f"the least curvature found is {least.value:.4g}"
    if norm > eps:
        verdict, reason = NOT_STATIONARY, f"The gradient's norm {norm:.3g} is above {eps:.3g}."
    elif falls(least.value):
        verdict, reason = SADDLE, f"The gradient is small, but {found}: the loss falls that way."
    elif hidden(least.value):
        verdict = INCONCLUSIVE
        reason = (
            f"The gradient is small and {found}, but rounding or a kink may have moved that by "
            f"{run.noise + error:.3g}. If the function is smooth, rescale its variables."
        )
    elif decided:
        verdict = STATIONARY
        reason = f"The gradient is small and no eigenvalue lies below {-gamma:.3g}; {found}."
    else:
        verdict = INCONCLUSIVE
        reason = (
            f"The budget of {max_products} Hessian products ran out, and {found}; "
            "a lower one may be hidden. Raise max_products or gamma."
        )
    return Certificate(
        verdict,
        reason,
        float(loss),
        norm,
        least.value,
        least.residual,
        least.vector.reshape(gradient.shape),
        eps,
        gamma,
        failure_probability,
        least.products,
    )
