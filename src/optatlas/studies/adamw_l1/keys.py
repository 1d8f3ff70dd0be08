"""The keys of the adamw_l1 study."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from optatlas.studies.shared.corpora.keys import CorpusBenchmark, ModelCase
from optatlas.training.settings import Probing, Sweep


class L1Benchmark(CorpusBenchmark):
    """Rates on a test function, and the density of language models' gradients."""

    sweep: Sweep = Sweep()
    widths: tuple[Annotated[int, Field(gt=0, multiple_of=8)], ...] = Field(min_length=2)
    """The widths of the probed models."""
    repeats: PositiveInt = 1
    """Seeds for each width."""
    probing: Probing = Probing()
    pretrained: str | None = None
    """A Hugging Face model, such as distilbert/distilgpt2, to probe in a fine-tune as well."""
    pretrained_steps: int = Field(default=20, ge=3)
    """Steps of that fine-tune."""


class L1Case(Probing, ModelCase):
    """The density and noise of the user's gradients."""

    lr: PositiveFloat = 0.003
    """The peak rate of everyday AdamW; unless it is set, a fine-tune uses 0.0001."""
    weight_decay: NonNegativeFloat = 0.1
    """Its decay, which is compared with the theorem's limit."""
