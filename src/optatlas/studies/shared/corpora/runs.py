"""Reading the tokens."""

from optatlas.formats.corpus import Corpus, open_corpus
from optatlas.pipeline.step import Step


def corpus_of(step: Step) -> Corpus:
    return open_corpus(step.input("corpus") / "tokens")
