"""Settings of the networks. This module loads no torch."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from optatlas.core.settings import Settings

MAX_DIMENSION = 8
TRAINING_FAMILIES = ("ball", "ellipsoid", "box", "mixture")
Kind = Literal["ball", "ellipsoid", "shell"]
SHAPE_MODELS = {
    "frozen": "Encode-process-decode, frozen",
    "end_to_end": "Encode-process-decode, end to end",
    "features": "Without the kernel step",
    "direct": "Direct SumFormer",
    "constant": "The mean label",
}


class Architecture(Settings):
    """A kernel network's sizes, and its training."""

    processor: Literal["sumformer", "transformer"] = "sumformer"
    """The kind of block."""
    blocks: PositiveInt = 2
    """How many blocks there are."""
    embedding: PositiveInt = 16
    """The features of a point between blocks."""
    hidden: PositiveInt = 32
    """The width of the hidden layers."""
    deep: bool = False
    """Whether each MLP has the paper's depth, and the pooled vector its 256 features."""
    steps: PositiveInt = 1200
    """Training steps, each on fresh clouds."""
    batch: PositiveInt = 16
    """Clouds in a step."""
    points: int = Field(default=64, ge=16)
    """Points in a training cloud."""
    rate: PositiveFloat = 1e-2
    """The peak of the one-cycle step size."""


class NetworkSpec(Architecture):
    """All that decides a kernel network."""

    dimension: int = Field(default=2, ge=2, le=MAX_DIMENSION)
    """The most coordinates that it takes."""
    size: int = Field(default=16, ge=2)
    """The number k of kernel points."""
    tuned: bool = True
    """Ours: anchor directions, whitened training clouds and a loss on the worst widths."""
    extremes: bool = False
    """Ours too: the network learns and runs on the extreme points of large clouds."""
    families: tuple[str, ...] = TRAINING_FAMILIES
    """The kinds of training cloud."""


class ShapeTraining(Settings):
    """Models that predict a shape, and their labelled clouds."""

    dimension: int = Field(default=2, ge=2, le=MAX_DIMENSION)
    """The clouds' coordinates."""
    clouds: PositiveInt = 1000
    """Labelled training clouds."""
    test_clouds: int = Field(default=200, ge=2)
    """Labelled test clouds."""
    points: int = Field(default=64, ge=16)
    """Points in each."""
    steps: PositiveInt = 1200
    """Training steps of each model."""
    batch: PositiveInt = 16
    """Clouds in a step."""
    hidden: PositiveInt = 32
    """The width of the encoder's hidden layers; the decoder's is twice that."""
    layers: PositiveInt = 2
    """Hidden layers of each."""
    rate: PositiveFloat = 5e-3
    """The peak of the one-cycle step size."""
