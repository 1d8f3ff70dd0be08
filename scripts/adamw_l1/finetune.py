"""Probe a short fine-tune of a pretrained Hugging Face model."""

from pathlib import Path

from optatlas.formats.corpus import prepare_corpus
from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.probing import record_run
from optatlas.training.l1.recipes import Recipe
from optatlas.training.l1.runs import probed_run
from optatlas.training.pretrained import load_causal
from optatlas.training.settings import Probing, Text, Training


def main(step: Step) -> None:
    training, text = (
        step.setting("training", Training).replace(evaluation_windows=4),
        step.setting("text", Text),
    )
    corpus = prepare_corpus(
        step.optional("file", Path), step / "tokens", context=training.context, **text.model_dump()
    )
    model = load_causal(step.problem, corpus.vocabulary, training.context, key="pretrained")
    model.to(step.device)
    recipe = Recipe(lr=5e-5, weight_decay=0.01)
    probe, _ = probed_run(model, recipe, corpus, training, step.setting("probing", Probing), 0)
    record_run(step, model, probe, step.problem)
