"""The theorem's settings and bound. Its constants 8, 30 and 72 are as implemented here: the
paper's body could not be consulted."""

import math
from dataclasses import dataclass

from optatlas.core.errors import InputError

GAUSSIAN_DENSITY = math.sqrt(2 / math.pi)


@dataclass(frozen=True)
class Constants:
    """What the theorem knows of a problem."""

    steps: int
    """K."""
    dimension: int
    """d, the number of parameters."""
    smoothness: float
    """L, in the l2 norm."""
    gap: float
    """D = f(x_1) - f*."""
    noise: float
    """s, the root of the summed variances of a stochastic gradient's coordinates."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (0 < value < math.inf or (name, value) == ("noise", 0)):
                raise InputError(f"{name} must be a positive number, not {value}")


@dataclass(frozen=True)
class TheoremSettings:
    """Constant settings for one run of K steps, and what they guarantee."""

    lr: float
    theta: float
    """The momentum, torch's first beta."""
    beta: float
    """The largest that is covered; any from theta up to it is."""
    eps: float
    """Inside the root. For torch.optim.AdamW the nearest is its square root."""
    weight_decay: float
    """The largest that is covered."""
    largest_start: float
    """The largest magnitude that a starting weight may have."""
    bound: float
    """On the run's mean l1 norm of the true gradient."""


def theorem_settings(constants: Constants, gamma: float = 1.0) -> TheoremSettings:
    """Compute AdamW's settings under which the mean l1 norm is O(sqrt(d) / K^(1/4)).

    Args:
        constants: What is known of the problem.
        gamma: In (0, 1]. The noise's variance is taken to be at least L D / (K gamma²).

    Returns:
        ``lr``, ``theta``, ``beta``, ``eps`` and ``weight_decay``, with the ``largest_start`` that
        the theorem allows and its ``bound`` on the gradient's mean l1 norm.
    """
    if not 0 < gamma <= 1:
        raise InputError(f"gamma must be in (0, 1], not {gamma}")
    k, d, smooth, gap = constants.steps, constants.dimension, constants.smoothness, constants.gap
    variance = max(constants.noise**2, smooth * gap / (k * gamma**2))
    theta = max(0.0, 1 - math.sqrt(smooth * gap / (k * variance)))
    return TheoremSettings(
        lr=math.sqrt(gap / (4 * k * d * smooth)),
        theta=theta,
        beta=math.sqrt(theta),
        eps=variance / d,
        weight_decay=math.sqrt(d / 72) * k**-0.75 * (smooth**3 / (variance * gap)) ** 0.25,
        largest_start=math.sqrt(k * gap / (d * smooth)),
        bound=8 * math.sqrt(d) * (variance * smooth * gap / k) ** 0.25
        + 30 * math.sqrt(d * smooth * gap / k),
    )


def gaussian_norms(dimension: int) -> tuple[float, float]:
    """The expected l1 and l2 norms of a standard Gaussian vector."""
    l2 = math.sqrt(2) * math.exp(math.lgamma((dimension + 1) / 2) - math.lgamma(dimension / 2))
    return dimension * GAUSSIAN_DENSITY, l2
