"""Reading the tokens, and comparing the models that were trained on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.core.intervals import mean_interval
from optatlas.formats.corpus import Corpus, open_corpus
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, compare


def corpus_of(step: Step) -> Corpus:
    return open_corpus(step.input("corpus") / "tokens")


def ranked(step: Step) -> list[str]:
    """The methods that trained, best first on validation text: the test text chooses nothing."""
    metrics = step.metrics()
    losses = (
        metrics[metrics["metric"] == "validation_loss"]
        .groupby("method", sort=False)["value"]
        .mean()
    )
    if not np.isfinite(losses).any():
        raise InputError("every trial diverged; lower tuning.rate, or raise tuning.trials")
    return list(losses[np.isfinite(losses)].sort_values(kind="stable").index)


def corpus_note(step: Step) -> str:
    card = read_json(step.input("corpus") / "tokens/corpus.json")
    return f"The corpus has {card['vocabulary']:,} kinds of token, and SHA-256 {card['sha256']}."


def loss_findings(
    step: Step, methods: Sequence[str], losses: Sequence[np.ndarray], after: str = "", **rest: Any
) -> Findings:
    """The first method against the second, if there is one, on their paired test losses."""
    (method, *others), own = methods, losses[0]
    sentence = f"{step.labels[method]} ends at {own.mean():.3f} nats a token on test text{after}"
    if others:
        sentence += (
            f"; the strongest other method ({step.labels[others[0]]}) at {losses[1].mean():.3f}"
        )
    outcome = compare(mean_interval(losses[1] - own if others else []), 0)
    headline = Headline("Test loss", mean_interval(own), "nats a token")
    return Findings(headline, method, next(iter(others), None), outcome, sentence + ".", **rest)
