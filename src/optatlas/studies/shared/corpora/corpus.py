"""Tokenise the corpus."""

from pathlib import Path

from optatlas.formats.corpus import SPLITS, prepare_corpus
from optatlas.formats.hub import fetch, read_config
from optatlas.pipeline.step import Step
from optatlas.training.settings import Text


def main(step: Step) -> None:
    if name := step.optional("pretrained", str):  # a wrong one is told before the long work
        place = f"model: '{name}'"
        folder = Path(name) if Path(name).exists() else fetch(name, place, ["config.json"])
        read_config(folder / "config.json", place)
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
