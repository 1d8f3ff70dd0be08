"""Settings of the flows. This module loads no torch."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from optatlas.core.settings import Settings

START_LAWS = ("normal", "uniform", "zeros")


class FlowSettings(Settings):
    """When a flow perturbs its particles, and when it stops."""

    steps: NonNegativeInt = 5000
    """The most steps; 0 only certifies the start."""
    length: PositiveFloat | None = None
    """The particles' usual spread; null measures it."""
    unit: PositiveFloat | None = None
    """How much F changes over that length; null measures it where a short L-BFGS run ends."""
    eps: PositiveFloat | None = None
    """The tolerance of the gradient's norm; null is 0.003 unit / length."""
    delta: PositiveFloat | None = None
    """The tolerance of the curvature; null is the root of eps, in the same units."""
    noise: PositiveFloat = 0.01
    """The norm of a perturbation, in lengths."""
    rescale_noise: bool = True
    """False multiplies the Gaussian process's sample by noise, whatever its norm."""
    trial_steps: PositiveInt = 100
    """The steps that a perturbation gets to prove itself."""
    gain: PositiveFloat = 1e-3
    """The fall of F, in units, that it must bring."""
    step_size: PositiveFloat | None = None
    """A fixed step; null searches for one at each step."""


class Instance(Settings):
    """A generated functional."""

    kind: Literal["matrix", "features", "mmd"] = "matrix"
    """Matrix decomposition, in-context feature learning, or an MMD fit to a ring and a blob."""
    particles: int = Field(default=100, ge=2)
    """The number N of particles."""
    outputs: int = Field(default=3, ge=2)
    """The k outputs of the network."""
    inputs: PositiveInt = 5
    """Its l inputs."""
    samples: int = Field(default=200, ge=2)
    """The n fixed inputs, or the points to fit."""
