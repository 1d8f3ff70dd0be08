"""The keys of the asgo study."""

from typing import Any

from pydantic import NonNegativeInt, PositiveInt

from optatlas.core.settings import Settings
from optatlas.studies.shared.corpora.keys import CorpusBenchmark, ModelCase
from optatlas.training.settings import Tuning


class Comparison(Settings):
    """How optimisers are compared."""

    tuning: Tuning = Tuning()
    variants: dict[str, list[dict[str, Any]]] = {}  # noqa: RUF012
    """By method: the keyword arguments of its last trials, in place of the built-in two."""
    turns: NonNegativeInt = 10
    """Turns of ten steps in which each optimiser is timed; 0 ranks by steps alone."""
    equal_time: bool | tuple[str, ...] = True
    """Whether to train each again, for as many steps as fit in the fastest one's time; or which."""


class AsgoBenchmark(Comparison, CorpusBenchmark):
    """Tuned optimisers on a language model, and the convex theory."""

    convex_steps: PositiveInt = 300
    """Steps on the convex problems."""
    convex_draws: PositiveInt = 3
    """Random instances of each."""


class AsgoCase(Comparison, ModelCase):
    """The best optimiser for the user's model or text, and the model that it trained."""

    tuning: Tuning = Tuning(trials=5)
