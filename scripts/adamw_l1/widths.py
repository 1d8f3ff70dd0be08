"""Probe language models of several widths, and show where a large decay stops AdamW."""

from dataclasses import asdict

import torch

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.probing import record_run
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.training.l1.optimizer import AnalysedAdamW
from optatlas.training.l1.recipes import Recipe
from optatlas.training.l1.runs import probed_run
from optatlas.training.model import LanguageModel
from optatlas.training.settings import ModelSize, Probing, Training

RECIPE = Recipe(lr=0.002, weight_decay=0.1)


def main(step: Step) -> None:
    corpus, training = corpus_of(step), step.setting("training", Training)
    for seed in step.seeds():
        for size in step.setting("models", list[ModelSize]):
            model = LanguageModel(size, corpus.vocabulary, seed).to(step.device)
            probe, _ = probed_run(
                model, RECIPE, corpus, training, step.setting("probing", Probing), seed
            )
            record_run(step, model, probe, f"width {size.width}")
    write_json(step / "recording/run.json", {"recipe": asdict(RECIPE)})

    optimizer = AnalysedAdamW([x := torch.zeros(1, dtype=torch.float64)], 0.02, weight_decay=1)
    for _ in range(1000):
        x.grad = x - 5
        optimizer.step()
    step.measure("resting_point", x.item(), problem="(x - 5)² / 2 with decay 1")
