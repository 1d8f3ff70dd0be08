"""The size of the language model, and how it is trained."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings

_PRESETS = {"tiny": (64, 2, 4), "small": (128, 4, 4), "base": (768, 12, 12)}


class ModelSize(Settings):
    """A preset, and the figures that differ from it."""

    preset: Literal["tiny", "small", "base"] = "tiny"
    """Width, blocks and heads: tiny is 64, 2, 4; small 128, 4, 4; base 768, 12, 12."""
    width: PositiveInt | None = None
    """The width of the residual stream; null keeps the preset's."""
    blocks: PositiveInt | None = None
    """The number of blocks; null keeps the preset's."""
    heads: PositiveInt | None = None
    """Attention heads; null keeps the preset's."""

    @property
    def figures(self) -> tuple[int, int, int, int]:
        """Width, blocks, heads and the feed-forward width, 8/3 of the first rounded up."""
        width, blocks, heads = _PRESETS[self.preset]
        width = self.width or width
        return width, self.blocks or blocks, self.heads or heads, -(-8 * width // 48) * 16

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        width, _, heads, _ = self.figures
        if width % (2 * heads):
            raise InputError(f"width {width} must be a multiple of twice the {heads} heads")
        return self


class Training(Settings):
    """One training run, but for its optimiser."""

    model: ModelSize = ModelSize()
    """The model's size."""
    steps: PositiveInt = 300
    """Optimiser steps."""
    batch: PositiveInt = 8
    """Windows in one forward pass."""
    context: int = Field(default=64, ge=2)
    """Tokens in a window."""
    accumulation: PositiveInt = 1
    """Forward passes (micro-batches) in a step; with replicas, for each of them."""
    clip: PositiveFloat = 1.0
    """The largest global norm of a gradient."""
    evaluation_windows: PositiveInt = 256
    """Fixed windows that a final loss is measured on; curves use a quarter of them."""

    @property
    def tokens(self) -> int:
        """Tokens in a step."""
        return self.batch * self.context * self.accumulation


class Reading(Settings):
    """Where the text of a corpus is."""

    field: str | None = None
    """The JSON key or the table's column that holds the text; null is text, or chat messages."""
    include: str = "**/*"
    """In a folder, the pattern that files must match."""


class Scoring(Reading):
    """Measuring a saved model on other text."""

    tokens: PositiveInt = 1_000_000
    """How much of the text to score, from its start."""


class Text(Reading):
    """How a corpus becomes tokens."""

    tokenizer: str | None = None
    """A Hugging Face tokenizer, by name or absolute folder; null makes each byte a token."""


class Tuning(Settings):
    """The same search for every optimiser."""

    trials: PositiveInt = 8
    """Runs for each. From five up, the last two try any variants at the best rate."""
    rate: PositiveFloat = 0.01
    """The first rate tried."""
    factor: float = Field(default=3.0, gt=1)
    """The step between rates. A best rate on the edge extends the grid; one inside refines it."""


class Probing(Settings):
    """How often gradients are looked at."""

    every: PositiveInt = 10
    """Steps between records of the mini-batch gradient."""
    averages: int = Field(default=5, ge=2)
    """Estimates in a run of the full gradient, its noise and the smoothness."""
    average: int = Field(default=16, ge=2)
    """Batches in each such estimate."""


class Sweep(Settings):
    """AdamW's rate experiment: K varies at one d, and d at one K."""

    steps: tuple[Annotated[int, Field(ge=2)], ...] = Field(
        default=(256, 1024, 4096, 16384, 65536), min_length=2
    )
    """The run lengths K."""
    at_dimension: PositiveInt = 64
    """The d that they use."""
    dimensions: tuple[PositiveInt, ...] = Field(default=(16, 64, 256, 1024), min_length=2)
    """The dimensions d."""
    at_steps: int = Field(default=1024, ge=2)
    """The K that they use."""
    noises: tuple[NonNegativeFloat, ...] = Field(default=(4.0,), min_length=1)
    """The noise levels s. Slopes are judged at the first."""
