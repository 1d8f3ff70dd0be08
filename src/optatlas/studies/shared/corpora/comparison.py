"""Comparing the models that were trained on a corpus."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import best_first


def ranked(step: Step) -> list[str]:
    """The methods that trained, best first on validation text: the test text chooses nothing."""
    losses = best_first(step.metrics(), "validation_loss")
    if not np.isfinite(losses).any():
        raise InputError(
            "every trial diverged; lower tuning.rate, or look for NaN in the validation data"
        )
    return list(losses[np.isfinite(losses)].index)


def corpus_note(step: Step) -> str:
    card = read_json(step.input("corpus") / "tokens/corpus.json")
    return f"The corpus has {card['vocabulary']:,} kinds of token, and SHA-256 {card['sha256']}."


def loss_findings(
    step: Step, pair: Matchup, losses: Mapping[str, np.ndarray], after: str = "", **rest: Any
) -> Findings:
    """The method against its rival, on their paired test losses."""
    (method, baseline), own = pair, losses[pair.method]
    sentence = f"{step.labels[method]} ends at {own.mean():.3f} nats a token on test text{after}"
    if baseline:
        other = losses[baseline].mean()
        sentence += f"; the strongest other method ({step.labels[baseline]}) at {other:.3f}"
    headline = Headline("Test loss", mean_interval(own), "nats a token")
    rest = {"score": Score("test_loss", "Test loss")} | rest
    return pair.findings(headline, pair.by_difference(losses), sentence + ".", **rest)
