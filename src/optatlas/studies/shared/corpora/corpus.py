"""Tokenise the corpus."""

from pathlib import Path

from optatlas.formats.corpus import SPLITS, prepare_corpus
from optatlas.pipeline.step import Step
from optatlas.training.settings import Text


def main(step: Step) -> None:
    corpus = prepare_corpus(
        step.optional("file", Path),
        step / "tokens",
        context=step.setting("context", int),
        validation=step.optional("validation", Path),
        test=step.optional("test", Path),
        **step.setting("text", Text).model_dump(),
    )
    for split in SPLITS:
        step.measure(f"{split}_tokens", len(getattr(corpus, split)), problem="corpus")
