"""Probe a short fine-tune of a pretrained Hugging Face model."""

from pathlib import Path

from torch import Tensor, nn

from optatlas.formats.corpus import prepare_corpus
from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.probing import record_run
from optatlas.training.l1.recipes import Recipe
from optatlas.training.l1.runs import probed_run
from optatlas.training.pretrained import load_pretrained
from optatlas.training.settings import Probing, Text, Training


class Logits(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = load_pretrained(name, "pretrained")[0]
        self.vocabulary = self.model.config.vocab_size

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens, use_cache=False).logits


def main(step: Step) -> None:
    training, text = (
        step.setting("training", Training).replace(evaluation_windows=4),
        step.setting("text", Text),
    )
    corpus = prepare_corpus(
        step.optional("file", Path), step / "tokens", context=training.context, **text.model_dump()
    )
    model = Logits(step.problem).train().to(step.device)
    recipe = Recipe(lr=5e-5, weight_decay=0.01)
    probe, _ = probed_run(model, recipe, corpus, training, step.setting("probing", Probing), 0)
    record_run(step, model, probe, step.problem)
