"""The methods that are compared. Each turns a problem's constants into candidate settings."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

from optatlas.training.l1.theory import Constants, theorem_settings


@dataclass(frozen=True)
class Recipe:
    """The settings of one run."""

    lr: float
    """The learning rate."""
    theta: float = 0.9
    """The decay of the first moment."""
    beta: float = 0.999
    """The decay of the second."""
    eps: float = 1e-8
    """What keeps the denominator above 0."""
    weight_decay: float = 0.0
    """The decoupled decay."""
    everyday: bool = True
    """Torch's form, with bias correction and eps outside the root, in place of the analysed one."""


class RecipeMethod(Protocol):
    """What a method is."""

    def __call__(self, constants: Constants, usual: Recipe, /) -> list:
        """Propose settings for AdamW.

        Args:
            constants: What is known of the problem.
            usual: What one would run without theory.

        Returns:
            Recipes, of which the best is used.
        """


def theorem(constants: Constants, usual: Recipe) -> list[Recipe]:
    """The analysed AdamW, with the largest beta and decay that the theorem covers."""
    s = theorem_settings(constants)
    return [Recipe(s.lr, s.theta, s.beta, s.eps, s.weight_decay, everyday=False)]


def adam(constants: Constants, usual: Recipe) -> list[Recipe]:
    """The same without decay."""
    return [replace(theorem(constants, usual)[0], weight_decay=0.0)]


def adamw(constants: Constants, usual: Recipe) -> list[Recipe]:
    """Everyday AdamW at a fixed rate."""
    return [usual]


def adamw_tuned(constants: Constants, usual: Recipe) -> list[Recipe]:
    """Everyday AdamW at rates from 3 times the usual one down to 1/2187 of it."""
    return [replace(usual, lr=usual.lr * 3.0**power) for power in range(1, -8, -1)]


def sgd(constants: Constants, usual: Recipe) -> list[Recipe]:
    """SGD at the step of its l2 theorem: with beta = 1 and eps = 1 the divisor stays 1."""
    c, lr = constants, 1 / constants.smoothness
    if c.noise:
        lr = min(lr, math.sqrt(2 * c.gap / (c.smoothness * c.noise**2 * c.steps)))
    return [Recipe(lr, theta=0.0, beta=1.0, eps=1.0, everyday=False)]
